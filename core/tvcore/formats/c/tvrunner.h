/* What your kernels see, in C99 or C++. Link them with tvrunner.c for `tvcheck --backend exec:`,
 * or with the tvtests.c of `tvgen export --format c`.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef TVRUNNER_H
#define TVRUNNER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TV_MAX_RANK 8

#ifdef __GNUC__
#define TV_PRINTF __attribute__((format(printf, 1, 2)))
#else
#define TV_PRINTF
#endif

typedef enum {
    TV_BOOL = 1,         /* uint8_t */
    TV_INT4 = 2,         /* int8_t, one value in each */
    TV_INT8 = 3,
    TV_UINT8 = 4,
    TV_INT16 = 5,
    TV_INT32 = 6,
    TV_INT48 = 7,        /* int64_t */
    TV_SHAPE = 8,        /* int64_t */
    TV_FLOAT8_E4M3 = 9,  /* its bits, in a uint8_t */
    TV_FLOAT8_E5M2 = 10, /* its bits, in a uint8_t */
    TV_FLOAT16 = 11,     /* its bits, in a uint16_t */
    TV_BFLOAT16 = 12,    /* its bits, in a uint16_t */
    TV_FLOAT32 = 13,
    TV_UINT4 = 14,       /* uint8_t, one value in each */
    TV_FLOAT4_E2M1 = 15, /* its bits, at the low end of a uint8_t whose other bits are 0 */
    TV_FLOAT6_E2M3 = 16, /* likewise */
    TV_FLOAT6_E3M2 = 17, /* likewise */
    TV_FLOAT8_E8M0 = 18  /* uint8_t: 2 to the power of (it - 127), and 255 is NaN */
} tv_type;

typedef struct {
    const char *name;
    tv_type type;
    size_t element_size;
    int rank; /* In infer, -1 for an output whose shape is not set. */
    int64_t shape[TV_MAX_RANK];
    int64_t strides[TV_MAX_RANK]; /* In elements. Dense, but under TV_STRIDED and TV_VIEWS. */
    void *data;                   /* The first element. In a tv_node, NULL unless constant. */
} tv_tensor;

/* One of ints, floats and text is set. A number is a list of one, and a boolean is 0 or 1. */
typedef struct {
    const char *name;
    size_t length;
    const int64_t *ints;
    const double *floats;
    const char *text;
} tv_attr;

typedef struct {
    const char *op;
    size_t attr_count, input_count, output_count;
    const tv_attr *attrs;
    tv_tensor *inputs, *outputs;
    void *state; /* Yours, from prepare to release. */
} tv_node;

/* What your functions return. The reasons take printf's arguments. */
typedef struct {
    int code; /* TV_OK, TV_UNSUPPORTED, TV_REFUSED or TV_ERROR */
    char reason[200];
} tv_status;

enum { TV_OK = 129, TV_UNSUPPORTED, TV_REFUSED, TV_ERROR };

tv_status tv_ok(void);
tv_status tv_unsupported(const char *reason, ...) TV_PRINTF; /* Counted, and never a pass. */
tv_status tv_refuse(const char *reason, ...) TV_PRINTF;      /* From infer: the node is invalid. */
tv_status tv_error(const char *reason, ...) TV_PRINTF;       /* Reported as a crash. */
#undef TV_PRINTF

enum { TV_CONCURRENT = 4, TV_STRIDED = 8, TV_INPLACE = 16, TV_VIEWS = 64 };

/* Only run is required. In C++, start from `tv_backend backend{};`. */
typedef struct {
    /* Fills each out[i].data from each in[i].data. */
    tv_status (*run)(const tv_node *node, const tv_tensor *in, const tv_tensor *out);
    /* For the mode validate: sets the rank and shape of each output, or refuses the node. */
    tv_status (*infer)(tv_node *node);
    /* Called once before a node's runs, and once after them if prepare said tv_ok. */
    tv_status (*prepare)(tv_node *node);
    void (*release)(tv_node *node);
    unsigned modes;   /* Promised besides plain and repeat, as in TV_STRIDED | TV_INPLACE. */
    const char *name; /* For reports. */
    /* How run's tensors are stored: lines such as "input: N C H W\n", or NULL for the logical order.
     * Their rank, shape and strides are then the stored ones, while the node's stay logical.
     * Packed 4-bit elements keep their type, and their shape counts bytes. */
    const char *(*layouts)(const tv_node *node);
} tv_backend;

/* Runs the tests on your backend. Return its result from main. */
int tv_serve(const tv_backend *backend);

/* Whether two strings are equal, for boards that have no strcmp. */
static inline int tv_equal(const char *first, const char *second)
{
    while (*first && *first == *second)
        first++, second++;
    return *first == *second;
}

static inline int tv_is(const tv_node *node, const char *op)
{
    return tv_equal(node->op, op);
}

/* An attribute, or NULL if it is missing. */
static inline const tv_attr *tv_find(const tv_node *node, const char *name)
{
    for (size_t i = 0; i < node->attr_count; i++)
        if (tv_equal(node->attrs[i].name, name))
            return &node->attrs[i];
    return NULL;
}

/* Not for you: it fails the case for the next three functions. */
void tv_lacks_(const tv_node *node, const char *form, const char *name, size_t index);

/* An attribute's value. If it is missing or of another form, the case fails and says so. */
static inline int64_t tv_int(const tv_node *node, const char *name, size_t index)
{
    const tv_attr *attr = tv_find(node, name);
    if (attr && attr->ints && index < attr->length)
        return attr->ints[index];
    tv_lacks_(node, "integer", name, index);
    return 0;
}

static inline double tv_float(const tv_node *node, const char *name, size_t index)
{
    const tv_attr *attr = tv_find(node, name);
    if (attr && !attr->text && index < attr->length)
        return attr->floats ? attr->floats[index] : (double)attr->ints[index];
    tv_lacks_(node, "numeric", name, index);
    return 0;
}

static inline const char *tv_text(const tv_node *node, const char *name)
{
    const tv_attr *attr = tv_find(node, name);
    if (attr && attr->text)
        return attr->text;
    tv_lacks_(node, "text", name, 0);
    return "";
}

/* The number of elements. */
static inline int64_t tv_count(const tv_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* The element of `tensor` that is broadcast to a row-major index of `to`, of the same rank. */
static inline void *tv_broadcast(const tv_tensor *tensor, const tv_tensor *to, int64_t index)
{
    int64_t offset = 0;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] != 1)
            offset += index % to->shape[axis] * tensor->strides[axis];
        index /= to->shape[axis];
    }
    return (char *)tensor->data + offset * (int64_t)tensor->element_size;
}

/* The element at a row-major index, whatever the strides. */
static inline void *tv_at(const tv_tensor *tensor, int64_t index)
{
    return tv_broadcast(tensor, tensor, index);
}

/* That element's value, in a tensor of any integer type: a zero point, a shift or a shape. */
static inline int64_t tv_int_at(const tv_tensor *tensor, int64_t index)
{
    const void *element = tv_at(tensor, index);
    const int is_unsigned = tensor->type == TV_UINT8 || tensor->type == TV_UINT4;
    switch (tensor->element_size) {
    case 1: return is_unsigned ? *(const uint8_t *)element : *(const int8_t *)element;
    case 2: return is_unsigned ? *(const uint16_t *)element : *(const int16_t *)element;
    case 4: return is_unsigned ? (int64_t)*(const uint32_t *)element : *(const int32_t *)element;
    default: return *(const int64_t *)element;
    }
}

#ifdef __cplusplus
}
#endif
#endif
