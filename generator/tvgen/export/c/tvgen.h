/* What your kernel sees. Include this, and define tv_kernel. */
#ifndef TVGEN_H
#define TVGEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* bool and int4 are stored in 8 bits; int48 and shape in 64. */
typedef enum {
  TV_BOOL, TV_UINT8, TV_INT4, TV_INT8, TV_INT16, TV_INT32, TV_INT48, TV_SHAPE,
  TV_FLOAT8_E4M3, TV_FLOAT8_E5M2, TV_FLOAT16, TV_BFLOAT16, TV_FLOAT32
} tv_type;

typedef struct {
  const char *name;
  tv_type type;
  size_t rank;
  const size_t *shape;
  size_t count;     /* of elements */
  size_t item_size; /* in bytes */
  int is_constant;  /* known at compile time; it is passed like any other input */
} tv_operand;

/* Read `value`. It is set through `bits`, as C has no literal for infinity or NaN. */
typedef union {
  uint64_t bits;
  double value;
} tv_real;

/* An enum is `text`. Numbers and booleans are `reals`, and `ints` too unless they are floats. */
typedef struct {
  const char *name;
  const char *text;
  size_t count;
  const int64_t *ints;
  const tv_real *reals;
} tv_attr;

typedef struct {
  const char *op;
  size_t attr_count;
  const tv_attr *attrs;
  size_t input_count;
  const tv_operand *inputs;
  size_t output_count;
  const tv_operand *outputs;
} tv_node;

typedef enum { TV_OK, TV_UNSUPPORTED, TV_ERROR } tv_status;

/* Yours: fill each of `outputs`. All tensors are contiguous, in row-major order. */
tv_status tv_kernel(const tv_node *node, const void *const *inputs, void *const *outputs);

/* Whether two strings are equal. */
int tv_equal(const char *first, const char *second);

/* The attribute of this name, or a null pointer. */
const tv_attr *tv_attribute(const tv_node *node, const char *name);

/* Run every test. It returns 0 if something passed and nothing failed, and 1 if not. */
int tv_run(void);

#ifdef __cplusplus
}
#endif
#endif
