/* The tests' layout, and the judging of one element. Only integers are used, so the verdict
 * does not depend on the board's floating point. */
#ifndef TVGEN_CHECK_H
#define TVGEN_CHECK_H

#include "tvrunner.h"

#define TV_GUARD 64
#define TV_POISONS 3

enum { TV_NAN = 1, TV_PLUS_ZERO = 2, TV_MINUS_ZERO = 4 };

/* An element type's traits. Only a float has the bit patterns: its sign bit or 0, its greatest
 * magnitude that is not a NaN, its greatest finite one, and a NaN. In some types that takes the
 * place of -0, and in a type without one it is a byte with spare bits set. */
typedef struct {
  int is_float, is_signed;
  uint64_t sign, top, largest, nan;
} tv_traits;

/* The export defines this in cases.h, from its table of types. */
static const tv_traits *tv_traits_of(tv_type type);

/* `low` and `high` hold `ranges` tensors of bit patterns; an element may lie in any range.
 * A float's NaNs and zeros are judged by `flags` alone.
 * With `ties`, an element is an index into a row of `places` labels. Any index with the label of
 * the one in `low` is right, unless its row has given it before. */
typedef struct {
  size_t ranges;
  const void *low, *high;
  const uint8_t *flags;
  size_t places;
  const uint32_t *ties;
} tv_accepted;

typedef struct {
  const char *name;
  const void *const *inputs;
  const tv_accepted *outputs;
} tv_data;

/* Smaller than a tv_tensor, as flash holds one for each operand of each case. */
typedef struct {
  const char *name;
  tv_type type;
  int rank;
  const size_t *shape;
  size_t count, item_size;
  int is_constant;
} tv_operand;

typedef struct {
  const char *id, *op;
  size_t row; /* In tv_rows */
  size_t attr_count;
  const tv_attr *attrs;
  size_t input_count, output_count;
  const tv_operand *operands; /* The inputs, and then the outputs. */
  size_t data_count;
  const tv_data *data;
} tv_case;

/* Its cases follow those of the operator before it. `is_named` says that --op chose it. */
typedef struct {
  const char *name;
  size_t cases;
  int is_named;
} tv_operator;

/* An operator with one combination of types */
typedef struct {
  size_t op;
  const char *types;
} tv_row;

typedef union {
  unsigned char bytes[8];
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
} tv_element;

/* Elements move as bytes, which may alias whatever type the kernel wrote. */
static uint64_t tv_load(const void *tensor, size_t size, size_t at) {
  tv_element element;
  element.u64 = 0;
  for (size_t i = 0; i < size; i++) element.bytes[i] = ((const unsigned char *)tensor)[at * size + i];
  return size == 1 ? element.u8 : size == 2 ? element.u16 : size == 4 ? element.u32 : element.u64;
}

static void tv_store(void *tensor, size_t size, size_t at, uint64_t bits) {
  tv_element element;
  element.u64 = bits;
  if (size == 1) element.u8 = (uint8_t)bits;
  if (size == 2) element.u16 = (uint16_t)bits;
  if (size == 4) element.u32 = (uint32_t)bits;
  for (size_t i = 0; i < size; i++) ((unsigned char *)tensor)[at * size + i] = element.bytes[i];
}

static int tv_is_float(const tv_operand *operand) { return tv_traits_of(operand->type)->is_float; }

static uint64_t tv_sign(const tv_operand *operand) {
  if (tv_is_float(operand)) return tv_traits_of(operand->type)->sign;
  return (uint64_t)1 << (8 * operand->item_size - 1);
}

/* An unsigned number that orders bit patterns as their values. */
static uint64_t tv_order(const tv_operand *operand, uint64_t bits) {
  uint64_t sign = tv_sign(operand);
  if (operand->type == TV_BOOL) return bits != 0;
  if (!tv_traits_of(operand->type)->is_signed) return bits;
  if (tv_is_float(operand) && (bits & sign)) return ~bits & (sign - 1);
  return bits ^ sign;
}

static size_t tv_row_length(const tv_operand *operand) { return operand->shape[operand->rank - 1]; }

/* Whether element `at` may have these bits, whatever the others have. */
static int tv_accepts(const tv_operand *operand, const tv_accepted *accepted, size_t at,
                      uint64_t bits) {
  const tv_traits *traits = tv_traits_of(operand->type);
  uint64_t order = tv_order(operand, bits), magnitude = bits & (tv_sign(operand) - 1);
  if (accepted->ties) {
    const uint32_t *labels = accepted->ties + at / tv_row_length(operand) * accepted->places;
    return order >= tv_order(operand, 0) && bits < accepted->places &&
           labels[bits] == labels[tv_load(accepted->low, operand->item_size, at)];
  }
  if (traits->is_float) {
    if (bits != magnitude && bits - magnitude != traits->sign) return 0; /* A spare bit is set. */
    if (magnitude > traits->top || bits == traits->nan) return accepted->flags[at] & TV_NAN;
    if (magnitude == 0 && traits->is_signed) /* A float with no sign has no zero. */
      return accepted->flags[at] & (bits ? TV_MINUS_ZERO : TV_PLUS_ZERO);
  }
  for (size_t range = 0; range < accepted->ranges; range++, at += operand->count) {
    if (tv_order(operand, tv_load(accepted->low, operand->item_size, at)) <= order &&
        order <= tv_order(operand, tv_load(accepted->high, operand->item_size, at)))
      return 1;
  }
  return 0;
}

static int tv_is_repeated(const tv_operand *operand, const tv_accepted *accepted,
                          const void *tensor, size_t at) {
  size_t size = operand->item_size;
  if (!accepted->ties) return 0;
  for (size_t before = at - at % tv_row_length(operand); before < at; before++)
    if (tv_load(tensor, size, before) == tv_load(tensor, size, at)) return 1;
  return 0;
}

static int tv_is_right(const tv_operand *operand, const tv_accepted *accepted, const void *tensor,
                       size_t at) {
  return tv_accepts(operand, accepted, at, tv_load(tensor, operand->item_size, at)) &&
         !tv_is_repeated(operand, accepted, tensor, at);
}

/* NaN (bytes of 0xa5 for a type without one), the largest value, or the lowest. */
static uint64_t tv_poison(const tv_operand *operand, size_t kind) {
  const tv_traits *traits = tv_traits_of(operand->type);
  uint64_t sign = tv_sign(operand), largest = traits->is_float ? traits->largest : sign - 1;
  if (operand->type == TV_BOOL) return kind == 1;
  if (traits->is_float && kind == 2) return traits->is_signed ? sign | largest : 0;
  if (traits->is_float) return kind == 0 ? traits->nan : largest;
  return kind == 0 ? 0xa5a5a5a5a5a5a5a5u & (sign | largest) : kind == 1 ? largest : sign;
}

/* Poison for an output. Where this kind would be a right result, another stands in. */
static uint64_t tv_wrong(const tv_operand *operand, const tv_accepted *accepted, size_t at,
                         size_t kind) {
  for (size_t tried = 0; tried < TV_POISONS; tried++) {
    uint64_t bits = tv_poison(operand, kind);
    if (!tv_accepts(operand, accepted, at, bits)) return bits;
    if (++kind == TV_POISONS) kind = 0;
  }
  return 0;
}

#endif
