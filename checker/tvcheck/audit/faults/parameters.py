"""Faults at the ends of a parameter's range, or of an input's."""

import math

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import is_single_round, rescale_output, rescale_products, round_trip
from tvcheck.backends.cpu.integers import bit_length, rounding_shift, saturate
from tvcore.model.types import TYPES, Array


def _shifts(n: NodeView) -> list[int]:
    """Return a rescale's shifts, or the ends of their range if they come only at run time."""
    return n.constant(2) or [2, 62]


@fault("arithmetic_right_shift", lambda n: n.round, report="llvm/llvm-project/pull/159930")
def rounding_at_shift_zero(call: Call, x: Array, shift: Array) -> Output:
    """The rounding bit is fetched by a shift of -1 when the count is 0."""
    return (x >> shift) + ((x >> ((shift - 1) % TYPES[call.type].bits)) & 1)


@fault("intdiv", report="tenstorrent/tt-metal/issues/51476")
def lowest_dividend(call: Call, a: Array, b: Array) -> Output:
    """The lowest dividend has no absolute value in int32, and its quotient comes out wrong."""
    return np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b.astype(np.int64)))


@fault("floor", lambda n: n.type == "float32", report="divideconcept/FastTrigo/issues/5")
def floor_through_int32(call: Call, x: Array) -> Output:
    """Values pass through int32, which does not hold those from 2**31."""
    return np.where(np.isfinite(x) & (np.abs(x) >= 2.0**31), -(2.0**31), call.right())


@fault("clamp", lambda n: n.is_float, report="llvm/llvm-project/issues/57095")
def bounds_exchanged(call: Call, x: Array) -> Output:
    """It takes the minimum with the lower bound, and the maximum with the upper."""
    return np.maximum(np.minimum(x, call.min_val), call.max_val)


@fault("clamp", lambda n: n.min_val == n.max_val)
def equal_bounds_mean_none(call: Call, x: Array) -> Output:
    """Equal bounds are taken to mean that there are none."""
    return x


@fault("clamp", lambda n: n.is_float and math.inf in (-n.min_val, n.max_val))
def infinite_bound_made_finite(call: Call, x: Array) -> Output:
    """An infinite bound is replaced by the largest finite value."""
    return saturate(call.right(), call.type)


@fault("clamp", lambda n: n.type == "int16" and not -128 <= n.min_val <= n.max_val <= 127)
def bounds_in_8_bits(call: Call, x: Array) -> Output:
    """The bounds are saturated to int8 for every integer type."""
    return saturate(call.right(), "int8")


@fault("gemmlowp", lambda n: n.count > 5 and n.nonzero(7))
def clamped_before_zero_point(call: Call, *arguments: Array) -> Output:
    """The bounds are applied before the output's zero point is added."""
    return saturate(call.right(output_zp=0) + int(arguments[7][0]), call.out_type)


@fault("rescale", lambda n: max(_shifts(n)) == 62)
def largest_shift_cut(call: Call, x: Array, multiplier: Array, shift: Array, *_: Array) -> Output:
    """The shift is limited to 61."""
    return call.right(x, multiplier, shift.clip(0, 61))


@fault("rescale", lambda n: n.scale32 and min(_shifts(n)) < 31)
def no_left_shift(call: Call, x: Array, multiplier: Array, shift: Array, *_: Array) -> Output:
    """Scales are assumed to be below 1, so the shift is at least 31."""
    return call.right(x, multiplier, shift.clip(31, 62))


@fault("rescale", lambda n: is_single_round(n) and max(_shifts(n)) > 32)
def rounding_constant_in_32_bits(call: Call, *_: Array) -> Output:
    """The half to add is a 32-bit 1 shifted left, so it is lost above a shift of 32."""
    product, shift = rescale_products(call)
    return rescale_output(
        call, np.where(shift > 32, product >> shift, rounding_shift(product, shift))
    )


@fault("rescale", lambda n: 0 in (n.constant(1) or [0]))
def zero_multiplier_means_unset(call: Call, x: Array, multiplier: Array, *_: Array) -> Output:
    """A multiplier of 0 is taken for a missing one, and a half stands in."""
    return call.right(x, np.where(multiplier == 0, 2**30 if call.scale32 else 2**14, multiplier))


@fault("mul", lambda n: n.type == "int32" and max(n.constant(2), default=32) > 31)
def product_shift_in_5_bits(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """The shift keeps its low 5 bits."""
    return call.right(a, b, shift & 31)


@fault("logical_left_shift", lambda n: n.type == "int32")
def shift_by_31(call: Call, x: Array, shift: Array) -> Output:
    """It multiplies by a power of two that saturates at 2**31 - 1."""
    return x * saturate(1 << shift.astype(np.int64), "int32")


@fault("clz")
def clz_of_zero(call: Call, x: Array) -> Output:
    """Zero gives 31, as a bit scan of x | 1 does."""
    return call.right(x | 1)


@fault("table", lambda n: n.type == "int16")
def last_table_entry_unused(call: Call, x: Array, entries: Array) -> Output:
    """The table is taken to have 512 entries, so the last interval is flat."""
    entries[512] = entries[511]
    return call.right(x, entries)


@fault("gather", lambda n: n.x[1] > 1)
def last_index_refused(call: Call, values: Array, indices: Array) -> Output:
    """The bounds check is off by one, and the last row comes back as zeros."""
    return np.where(indices[..., None] < call.x[1] - 1, call.right(), 0)


@fault("pad", lambda n: n.x == n.out)
def no_padding_no_copy(call: Call, *_: Array) -> None:
    """When every pad is 0, it returns without copying."""


@fault("fft2d", lambda n: n.inverse and math.prod(n.x[1:]) > 1)
def inverse_normalised(call: Call, *_: Array) -> Output:
    """The inverse transform divides by the number of points."""
    return tuple(output / math.prod(call.x[1:]) for output in call.right())


@fault("fft2d rfft2d", lambda n: n.x[1:] == (1, 1))
def one_point_has_no_stage(call: Call, *_: Array) -> None:
    """The last stage writes the output, and a single point has no stage."""


@fault("pow")
def pow_of_zero(call: Call, a: Array, b: Array) -> Output:
    """The base is raised to the smallest normal number before its logarithm is taken."""
    return call.right(np.where(a == 0, np.float32(TYPES[call.type].smallest_normal), a))


@fault("log2_ceil_shape")
def log2_of_a_power_of_two(call: Call, x: Array) -> Output:
    """It is the floor plus 1, even for a power of two."""
    return bit_length(x)


@fault("div_ceil_shape")
def ceiling_of_zero(call: Call, a: Array, b: Array) -> Output:
    """It is (a - 1) / b + 1 with truncation, which makes 1 of 0."""
    return np.where((a == 0) & (b > 1), 1, call.right())


@fault("div_ceil_shape")
def ceiling_sum_overflows(call: Call, a: Array, b: Array) -> Output:
    """It is (a + b - 1) / b in int32, where the sum can overflow."""
    return round_trip(a + b - 1, np.int32) // b


@fault("mod_shape")
def modulus_by_mask(call: Call, a: Array, b: Array) -> Output:
    """Any even divisor is taken for a power of two."""
    return np.where(b % 2, a % b, a & (b - 1))


@fault("sub_shape max_shape min_shape div_floor_shape")
def size_zero_means_one(call: Call, a: Array, b: Array) -> Output:
    """A size of 0 in the result is raised to 1."""
    result = call.right()
    return np.where(result == 0, 1, result)
