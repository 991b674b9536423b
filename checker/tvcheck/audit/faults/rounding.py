"""Faults in rounding, and in which of equal values wins."""

import numpy as np

from tvcheck.audit.fault import Result, fault
from tvcheck.audit.launch import Facts, Launch
from tvcheck.audit.parts import (
    chopped,
    encoded,
    is_signed,
    pool_counts,
    pool_sums,
    products,
    resized,
)
from tvcheck.backends.cpu.dot_products import matmul
from tvcheck.backends.cpu.integers import (
    rounding_shift,
    saturate,
)
from tvcore.model.types import TYPES, Array


def _to_integer(n: Facts) -> bool:
    return n.is_float and TYPES[n.out_type].kind == "int"


def _rounds_once(n: Facts) -> bool:
    return is_signed(n) and n.rounding_mode == "SINGLE_ROUND"


def _half_away(x: Array, shift: Array) -> Array:
    return np.asarray(np.sign(x) * rounding_shift(np.abs(x), shift))


@fault("argmax", lambda n: n.terms > 1, report="pytorch/pytorch/issues/93630")
def last_maximum_wins(k: Launch, x: Array) -> Result:
    """Of equal maxima, the last is reported."""
    return k.terms - 1 - k.right(np.flip(x, k.axis))


@fault(
    "cast",
    lambda n: n.type == "float16" and n.out_type == "int8",
    report="microsoft/onnxruntime/pull/32452",
)
def cast_truncates(k: Launch, x: Array) -> Result:
    """Fractions are cut off, and not rounded to nearest."""
    return k.right(np.trunc(x))


@fault(
    "rescale",
    lambda n: n.scale32 and n.rounding_mode == "SINGLE_ROUND",
    report="tensorflow/tensorflow/issues/25087",
)
def rounds_twice(k: Launch, *_: Array) -> Result:
    """It rounds after the high multiply and again after the shift, where once is asked for."""
    return k.right(rounding_mode="DOUBLE_ROUND")


@fault(
    "cast",
    lambda n: n.type in ("int16", "int32") and n.out_type == "bfloat16",
    report="tile-ai/tilelang/issues/2483",
)
def integer_to_bfloat16_truncates(k: Launch, x: Array) -> Result:
    """An integer becomes bfloat16 by dropping the low half of a float32."""
    return chopped(x.astype(np.float32), 16)


@fault("mul", lambda n: n.type == "int32" and n.nonzero(2), report="llvm/llvm-project/pull/137601")
def product_shift_truncates(k: Launch, a: Array, b: Array, shift: Array) -> Result:
    """The product is shifted without rounding."""
    return a.astype(np.int64) * b >> int(shift[0])


@fault("avg_pool2d", lambda n: not n.is_float and n.terms > 1, report="apache/tvm/pull/20298")
def mean_truncates(k: Launch, x: Array, x_zp: Array, output_zp: Array) -> Result:
    """The sum is divided with truncation."""
    return saturate(np.trunc(pool_sums(k) / pool_counts(k)) + output_zp[0], k.out_type)


@fault(
    "avg_pool2d", lambda n: n.nonzero(1) and n.terms > 1, report="tensorflow/tensorflow/pull/54333"
)
def mean_before_zero_point(k: Launch, x: Array, x_zp: Array, output_zp: Array) -> Result:
    """The stored integers are averaged before the zero point is taken off, which moves ties."""
    means = k.right(x, np.zeros_like(x_zp), np.zeros_like(x_zp))
    return saturate(means - int(x_zp[0]) + int(output_zp[0]), k.out_type)


@fault("intdiv", report="tensorflow/tensorflow/pull/89988")
def division_floors(k: Launch, a: Array, b: Array) -> Result:
    """Flooring and truncating division are taken for each other."""
    return a // b


@fault("avg_pool2d", lambda n: not n.is_float and n.terms > 1)
def mean_ties_to_even(k: Launch, x: Array, x_zp: Array, output_zp: Array) -> Result:
    """The mean is found in floating point, and its ties go to even."""
    return saturate(np.rint(pool_sums(k) / pool_counts(k)) + output_zp[0], k.out_type)


@fault("argmax", lambda n: n.terms > 8)
def lowest_lane_wins(k: Launch, x: Array) -> Result:
    """Of equal maxima, the one in the lowest of 8 lanes is reported."""
    order = np.argsort(np.arange(k.terms) % 8, kind="stable")
    return order[k.right(x.take(order, k.axis))]


@fault("cast", _to_integer)
def cast_ties_away(k: Launch, x: Array) -> Result:
    """Ties go away from zero, and not to even."""
    return k.right(np.where(np.abs(x) % 1 == 0.5, x + np.sign(x) / 2, x))


@fault("cast", lambda n: n.type == "float32" and _to_integer(n))
def negative_ties_go_up(k: Launch, x: Array) -> Result:
    """Negative ties go towards zero, and positive ones to even."""
    return k.right(np.where((x < 0) & (x % 1 == 0.5), np.ceil(x), x))


@fault("cast", lambda n: n.type == "float32" and n.out_type == "int32")
def magic_number_rounding(k: Launch, x: Array) -> Result:
    """It rounds by adding and subtracting 1.5 * 2**23, which fails from 2**22."""
    magic = np.float32(1.5 * 2**23)
    return k.right(x + magic - magic)


@fault("rescale", _rounds_once)
def rescale_ties_away(k: Launch, *_: Array) -> Result:
    """Negative ties go away from zero, and not upwards."""
    return encoded(k, _half_away(*products(k)))


@fault("rescale", _rounds_once)
def rescale_ties_to_even(k: Launch, *_: Array) -> Result:
    """Ties go to even, and not upwards."""
    product, shift = products(k)
    return encoded(k, rounding_shift(product - 1 + ((product >> shift) & 1), shift))


@fault("rescale", lambda n: n.rounding_mode == "DOUBLE_ROUND")
def rounds_once(k: Launch, *_: Array) -> Result:
    """DOUBLE_ROUND is run as SINGLE_ROUND."""
    return k.right(rounding_mode="SINGLE_ROUND")


@fault("rescale", lambda n: is_signed(n) and n.rounding_mode == "DOUBLE_ROUND")
def first_rounding_has_no_sign(k: Launch, *_: Array) -> Result:
    """The first of two roundings nudges negative values upwards too."""
    product, shift = products(k)
    return encoded(k, rounding_shift(product + (shift > 31) * 2**30, shift))


@fault(
    "rescale",
    lambda n: is_signed(n) and n.rounding_mode == "DOUBLE_ROUND" and 31 in (n.constant(2) or [31]),
)
def rounds_twice_at_shift_31(k: Launch, *_: Array) -> Result:
    """The second rounding starts at a shift of 31, and not above it."""
    product, shift = products(k)
    return encoded(k, rounding_shift(product + (shift >= 31) * np.sign(product) * 2**30, shift))


@fault("gemmlowp", lambda n: n.count > 5 and n.rounding_mode == "DOUBLE_ROUND")
def output_stage_rounds_once(k: Launch, *_: Array) -> Result:
    """The output stage ignores DOUBLE_ROUND."""
    return k.right(rounding_mode="SINGLE_ROUND")


@fault("gemmlowp", lambda n: n.count > 5 and n.rounding_mode == "SINGLE_ROUND")
def output_stage_ties_away(k: Launch, *arguments: Array) -> Result:
    """In the output stage, negative ties go away from zero."""
    a, b, bias, a_zp, b_zp, multiplier, shift, output_zp = arguments
    sums = matmul(a, b, a_zp, b_zp) + bias
    scaled = _half_away(sums * multiplier.astype(np.int64), shift.astype(np.int64))
    return np.clip(scaled + int(output_zp[0]), k.min_val, k.max_val)


@fault("mul", lambda n: n.type == "int32" and n.nonzero(2))
def product_ties_away(k: Launch, a: Array, b: Array, shift: Array) -> Result:
    """Negative ties of the shifted product go away from zero."""
    return _half_away(a.astype(np.int64) * b, shift[0])


@fault("arithmetic_right_shift", lambda n: n.round)
def shift_ties_away(k: Launch, x: Array, shift: Array) -> Result:
    """Negative ties go away from zero."""
    return _half_away(x.astype(np.int64), shift)


@fault("arithmetic_right_shift", lambda n: not n.round)
def shift_divides(k: Launch, x: Array, shift: Array) -> Result:
    """It divides by a power of two, so negative values go towards zero."""
    return np.sign(x) * (np.abs(x.astype(np.int64)) >> shift)


@fault("resize", lambda n: n.mode == "NEAREST_NEIGHBOR" and not n.is_float)
def nearest_ties_go_down(k: Launch, *_: Array) -> Result:
    """A position halfway between two pixels takes the first."""
    return resized(
        k, lambda at, unit: (at // unit, np.where(2 * (at % unit) == unit, 0, at % unit))
    )


@fault("add sub mul", lambda n: n.type == "bfloat16")
def result_truncated_to_bfloat16(k: Launch, *_: Array) -> Result:
    """The float32 result is cut to bfloat16, and not rounded."""
    return chopped(k.right(), 16)


@fault("ceil")
def ceil_is_floor_plus_one(k: Launch, x: Array) -> Result:
    """Positive whole numbers are raised by 1."""
    return np.where(x > 0, np.floor(x) + 1, k.right())


@fault("greater_equal", lambda n: n.type == "int32")
def equal_is_not_enough(k: Launch, a: Array, b: Array) -> Result:
    """Equal integers give false."""
    return a > b


@fault("quantized_greater")
def equal_reals_are_greater(k: Launch, a: Array, b: Array) -> Result:
    """Equal values give true."""
    return k.right() | k.right(op="quantized_equal")


@fault("quantized_add quantized_mul quantized_div")
def encoding_truncates(k: Launch, *_: Array) -> Result:
    """The result is encoded by truncation."""
    steps = k.right(output_scale=k.output_scale / 256, output_zp=0, out_type="int48")
    return saturate(np.trunc(steps / 256) + k.output_zp, k.out_type)
