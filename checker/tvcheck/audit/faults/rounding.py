"""Faults in rounding, and in which of equal values wins."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    drop_bits,
    is_signed_rescale,
    is_single_round,
    pool_counts,
    pool_sums,
    rescale_output,
    rescale_products,
    resized,
)
from tvcheck.backends.cpu.dot_products import matmul
from tvcheck.backends.cpu.integers import rounding_shift, saturate
from tvcore.model.types import TYPES, Array


def _to_integer(n: NodeView) -> bool:
    return n.is_float and TYPES[n.out_type].kind == "int"


def _half_away(x: Array, shift: Array) -> Array:
    return np.asarray(np.sign(x) * rounding_shift(np.abs(x), shift))


@fault("argmax", lambda n: n.terms > 1, report="pytorch/pytorch/issues/93630")
def last_maximum_wins(call: Call, x: Array) -> Output:
    """Of equal maxima, the last is reported."""
    return call.terms - 1 - call.right(np.flip(x, call.axis))


@fault(
    "cast",
    lambda n: n.type == "float16" and n.out_type == "int8",
    report="microsoft/onnxruntime/pull/32452",
)
def cast_truncates(call: Call, x: Array) -> Output:
    """Fractions are cut off, and not rounded to nearest."""
    return call.right(np.trunc(x))


@fault(
    "rescale",
    lambda n: n.scale32 and n.rounding_mode == "SINGLE_ROUND",
    report="tensorflow/tensorflow/issues/25087",
)
def rounds_twice(call: Call, *_: Array) -> Output:
    """It rounds after the high multiply and again after the shift, where once is asked for."""
    return call.right(rounding_mode="DOUBLE_ROUND")


@fault(
    "cast",
    lambda n: n.type in ("int16", "int32") and n.out_type == "bfloat16",
    report="tile-ai/tilelang/issues/2483",
)
def integer_to_bfloat16_truncates(call: Call, x: Array) -> Output:
    """An integer becomes bfloat16 by dropping the low half of a float32."""
    return drop_bits(x.astype(np.float32), 16)


@fault("mul", lambda n: n.type == "int32" and n.nonzero(2), report="llvm/llvm-project/pull/137601")
def product_shift_truncates(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """The product is shifted without rounding."""
    return a.astype(np.int64) * b >> int(shift[0])


@fault("avg_pool2d", lambda n: not n.is_float and n.terms > 1, report="apache/tvm/pull/20298")
def mean_truncates(call: Call, x: Array, x_zp: Array, output_zp: Array) -> Output:
    """The sum is divided with truncation."""
    return saturate(np.trunc(pool_sums(call) / pool_counts(call)) + output_zp[0], call.out_type)


@fault(
    "avg_pool2d", lambda n: n.nonzero(1) and n.terms > 1, report="tensorflow/tensorflow/pull/54333"
)
def mean_before_zero_point(call: Call, x: Array, x_zp: Array, output_zp: Array) -> Output:
    """The stored integers are averaged before the zero point is taken off, which moves ties."""
    means = call.right(x, np.zeros_like(x_zp), np.zeros_like(x_zp))
    return saturate(means - int(x_zp[0]) + int(output_zp[0]), call.out_type)


@fault("intdiv", report="tensorflow/tensorflow/pull/89988")
def division_floors(call: Call, a: Array, b: Array) -> Output:
    """Flooring and truncating division are taken for each other."""
    return a // b


@fault("avg_pool2d", lambda n: not n.is_float and n.terms > 1)
def mean_ties_to_even(call: Call, x: Array, x_zp: Array, output_zp: Array) -> Output:
    """The mean is found in floating point, and its ties go to even."""
    return saturate(np.rint(pool_sums(call) / pool_counts(call)) + output_zp[0], call.out_type)


@fault("argmax", lambda n: n.terms > 8)
def lowest_lane_wins(call: Call, x: Array) -> Output:
    """Of equal maxima, the one in the lowest of 8 lanes is reported."""
    order = np.argsort(np.arange(call.terms) % 8, kind="stable")
    return order[call.right(x.take(order, call.axis))]


@fault("cast", _to_integer)
def cast_ties_away(call: Call, x: Array) -> Output:
    """Ties go away from zero, and not to even."""
    return call.right(np.where(np.abs(x) % 1 == 0.5, x + np.sign(x) / 2, x))


@fault("cast", lambda n: n.type == "float32" and _to_integer(n))
def negative_ties_go_up(call: Call, x: Array) -> Output:
    """Negative ties go towards zero, and positive ones to even."""
    return call.right(np.where((x < 0) & (x % 1 == 0.5), np.ceil(x), x))


@fault("cast", lambda n: n.type == "float32" and n.out_type == "int32")
def magic_number_rounding(call: Call, x: Array) -> Output:
    """It rounds by adding and subtracting 1.5 * 2**23, which fails from 2**22."""
    magic = np.float32(1.5 * 2**23)
    return call.right(x + magic - magic)


@fault("rescale", is_single_round)
def rescale_ties_away(call: Call, *_: Array) -> Output:
    """Negative ties go away from zero, and not upwards."""
    return rescale_output(call, _half_away(*rescale_products(call)))


@fault("rescale", is_single_round)
def rescale_ties_to_even(call: Call, *_: Array) -> Output:
    """Ties go to even, and not upwards."""
    product, shift = rescale_products(call)
    return rescale_output(call, rounding_shift(product - 1 + ((product >> shift) & 1), shift))


@fault("rescale", lambda n: n.rounding_mode == "DOUBLE_ROUND")
def rounds_once(call: Call, *_: Array) -> Output:
    """DOUBLE_ROUND is run as SINGLE_ROUND."""
    return call.right(rounding_mode="SINGLE_ROUND")


@fault("rescale", lambda n: is_signed_rescale(n) and n.rounding_mode == "DOUBLE_ROUND")
def first_rounding_has_no_sign(call: Call, *_: Array) -> Output:
    """The first of two roundings nudges negative values upwards too."""
    product, shift = rescale_products(call)
    return rescale_output(call, rounding_shift(product + (shift > 31) * 2**30, shift))


@fault(
    "rescale",
    lambda n: (
        is_signed_rescale(n) and n.rounding_mode == "DOUBLE_ROUND" and 31 in (n.constant(2) or [31])
    ),
)
def rounds_twice_at_shift_31(call: Call, *_: Array) -> Output:
    """The second rounding starts at a shift of 31, and not above it."""
    product, shift = rescale_products(call)
    return rescale_output(
        call, rounding_shift(product + (shift >= 31) * np.sign(product) * 2**30, shift)
    )


@fault("gemmlowp", lambda n: n.count > 5 and n.rounding_mode == "DOUBLE_ROUND")
def output_stage_rounds_once(call: Call, *_: Array) -> Output:
    """The output stage ignores DOUBLE_ROUND."""
    return call.right(rounding_mode="SINGLE_ROUND")


@fault("gemmlowp", lambda n: n.count > 5 and n.rounding_mode == "SINGLE_ROUND")
def output_stage_ties_away(call: Call, *arguments: Array) -> Output:
    """In the output stage, negative ties go away from zero."""
    a, b, bias, a_zp, b_zp, multiplier, shift, output_zp = arguments
    sums = matmul(a, b, a_zp, b_zp) + bias
    scaled = _half_away(sums * multiplier.astype(np.int64), shift.astype(np.int64))
    return np.clip(scaled + int(output_zp[0]), call.min_val, call.max_val)


@fault("mul", lambda n: n.type == "int32" and n.nonzero(2))
def product_ties_away(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """Negative ties of the shifted product go away from zero."""
    return _half_away(a.astype(np.int64) * b, shift[0])


@fault("arithmetic_right_shift", lambda n: n.round)
def shift_ties_away(call: Call, x: Array, shift: Array) -> Output:
    """Negative ties go away from zero."""
    return _half_away(x.astype(np.int64), shift)


@fault("arithmetic_right_shift", lambda n: not n.round)
def shift_divides(call: Call, x: Array, shift: Array) -> Output:
    """It divides by a power of two, so negative values go towards zero."""
    return np.sign(x) * (np.abs(x.astype(np.int64)) >> shift)


@fault("resize", lambda n: n.mode == "NEAREST_NEIGHBOR" and not n.is_float)
def nearest_ties_go_down(call: Call, *_: Array) -> Output:
    """A position halfway between two pixels takes the first."""
    return resized(
        call, lambda at, unit: (at // unit, np.where(2 * (at % unit) == unit, 0, at % unit))
    )


@fault("add sub mul", lambda n: n.type == "bfloat16")
def result_truncated_to_bfloat16(call: Call, *_: Array) -> Output:
    """The float32 result is cut to bfloat16, and not rounded."""
    return drop_bits(call.right(), 16)


@fault("ceil")
def ceil_is_floor_plus_one(call: Call, x: Array) -> Output:
    """Positive whole numbers are raised by 1."""
    return np.where(x > 0, np.floor(x) + 1, call.right())


@fault("greater_equal", lambda n: n.type == "int32")
def equal_is_not_enough(call: Call, a: Array, b: Array) -> Output:
    """Equal integers give false."""
    return a > b


@fault("quantized_greater")
def equal_reals_are_greater(call: Call, a: Array, b: Array) -> Output:
    """Equal values give true."""
    return call.right() | call.right(op="quantized_equal")


@fault("quantized_add quantized_mul quantized_div")
def encoding_truncates(call: Call, *_: Array) -> Output:
    """The result is encoded by truncation."""
    steps = call.right(output_scale=call.output_scale / 256, output_zp=0, out_type="int48")
    return saturate(np.trunc(steps / 256) + call.output_zp, call.out_type)
