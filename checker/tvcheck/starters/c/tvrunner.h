/* Lets tvcheck run your kernels: tvcheck --backend exec:COMMAND. C99, with no dependencies.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef TVRUNNER_H
#define TVRUNNER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TV_MAX_RANK 8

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
    TV_FLOAT32 = 13
} tv_type;

typedef struct {
    const char *name;
    tv_type type;
    size_t element_size;
    int rank; /* In infer, -1 for an output whose shape is not set. */
    int64_t shape[TV_MAX_RANK];
    int64_t strides[TV_MAX_RANK]; /* In elements. Dense, unless you promise TV_STRIDED. */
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
    tv_attr *attrs;
    tv_tensor *inputs, *outputs;
    void *state; /* Yours, from prepare to release. */
} tv_node;

/* What your functions return. The reasons take printf's arguments. */
typedef struct {
    int code;
    char reason[200];
} tv_status;

tv_status tv_ok(void);
tv_status tv_unsupported(const char *reason, ...); /* Counted, and never a pass. */
tv_status tv_refuse(const char *reason, ...);      /* From infer: the node is invalid. */
tv_status tv_error(const char *reason, ...);       /* Reported as a crash. */

enum { TV_CONCURRENT = 4, TV_STRIDED = 8, TV_INPLACE = 16 };

/* Only run is required. */
typedef struct {
    /* Fills each out[i].data from each in[i].data. */
    tv_status (*run)(const tv_node *node, const tv_tensor *in, const tv_tensor *out);
    /* For the mode validate: sets the rank and shape of each output, or refuses the node. */
    tv_status (*infer)(tv_node *node);
    /* Called once before a node's runs, and once after them if prepare said tv_ok. */
    tv_status (*prepare)(tv_node *node);
    void (*release)(tv_node *node);
    unsigned modes;   /* What you promise besides plain and repeat, as in TV_STRIDED | TV_INPLACE. */
    const char *name; /* For reports. */
} tv_backend;

/* Answers tvcheck until standard input ends. Return its result from main. */
int tv_serve(const tv_backend *backend);

int tv_is(const tv_node *node, const char *op);

/* tv_find gives NULL for a missing attribute. The others end the runner, and say why. */
const tv_attr *tv_find(const tv_node *node, const char *name);
int64_t tv_int(const tv_node *node, const char *name, size_t index);
double tv_float(const tv_node *node, const char *name, size_t index);
const char *tv_text(const tv_node *node, const char *name);

/* The number of elements. */
int64_t tv_count(const tv_tensor *tensor);
/* The element at a row-major index, whatever the strides. */
void *tv_at(const tv_tensor *tensor, int64_t index);
/* The element of `tensor` that is broadcast to a row-major index of `to`, of the same rank. */
void *tv_broadcast(const tv_tensor *tensor, const tv_tensor *to, int64_t index);

#ifdef __cplusplus
}
#endif
#endif
