"""Faults with NaN, infinities and zeros: in one lane, or filling a whole window."""

import numpy as np

from tvcheck.audit.fault import Result, fault
from tvcheck.audit.launch import Launch
from tvcheck.audit.parts import (
    chopped,
    has_tail,
    ignores,
    padded,
    part,
    propagates,
    whole,
)
from tvcore.model.types import TYPES, Array


def _signed_order(x: Array) -> Array:
    """Integers in the order of these floats, with -0 below +0 and NaN beyond infinity."""
    bits = x.view(np.int32)
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


def _lowest(k: Launch) -> Array:
    return np.array(TYPES[k.type].lowest, np.float32)


@fault("max_pool2d", lambda n: n.type == "float32", report="uxlfoundation/oneDNN/pull/1677")
def maximum_starts_at_flt_min(k: Launch, x: Array) -> Result:
    """The running maximum starts at the smallest positive float."""
    return np.maximum(k.right(), np.float32(TYPES["float32"].smallest_normal))


@fault("maximum minimum clamp", propagates, report="apache/tvm/issues/19579")
def nan_in_first_operand_lost(k: Launch, a: Array, *others: Array) -> Result:
    """A NaN in the first operand gives way to the other."""
    return np.where(np.isnan(a), k.right(nan_mode="IGNORE"), k.right())


@fault(
    "cast",
    lambda n: (n.type, n.out_type) == ("float32", "float16"),
    report="ROCm/rocm-libraries/pull/11325",
)
def low_payload_becomes_infinity(k: Launch, x: Array) -> Result:
    """A NaN whose payload lies in the bits that are dropped becomes infinity."""
    return np.where(np.isnan(x), chopped(x, 13), x)


@fault(
    "reduce_max", lambda n: TYPES[n.type].has_infinity, report="tensorflow/tensorflow/issues/4131"
)
def maximum_starts_at_lowest(k: Launch, x: Array) -> Result:
    """The running maximum starts at the lowest finite value, so a row of -inf gives that."""
    return np.maximum(k.right(), _lowest(k))


@fault("argmax", lambda n: TYPES[n.type].has_infinity, report="NVIDIA/cub/issues/642")
def argmax_of_infinite_row(k: Launch, x: Array) -> Result:
    """Nothing in a row of -inf beats the finite starting value, whose index 1 is reported."""
    return np.where((x == -np.inf).all(k.axis), 1, k.right())


@fault("cast", lambda n: (n.type, n.out_type) == ("float32", "bfloat16"))
def nan_rounds_to_zero(k: Launch, x: Array) -> Result:
    """Rounding adds to the bits of a NaN too, so one with a full payload wraps to zero."""
    return np.where(x.view(np.int32) & 0x7FFFFFFF >= 0x7FFF8000, 0, x)


@fault("cast", lambda n: n.type.startswith("float8"))
def float8_subnormals_flushed(k: Launch, x: Array) -> Result:
    """fp8 subnormals become zero, which only wider types may do."""
    return np.where(np.abs(x) < TYPES[k.type].smallest_normal, x * 0, x)


@fault("cast", lambda n: n.type == "float8_e4m3")
def e4m3_has_infinities(k: Launch, x: Array) -> Result:
    """The top exponent of e4m3 is decoded as in IEEE 754, and not as numbers from 256."""
    return np.where(np.abs(x) >= 256, x * np.inf, x)


@fault("cast", lambda n: n.is_float and TYPES[n.out_type].kind == "int")
def infinity_becomes_lowest(k: Launch, x: Array) -> Result:
    """+inf converts to the lowest integer, as on x86."""
    return np.where(x == np.inf, TYPES[k.out_type].lowest, k.right())


@fault("max_pool2d", lambda n: TYPES[n.type].has_infinity and any(n.pad))
def padding_is_lowest_finite(k: Launch, x: Array) -> Result:
    """The padding holds the lowest finite value, which beats a window of -inf."""
    return k.right(padded(x, k.pad, _lowest(k)), pad=[0] * 4)


@fault("max_pool2d", lambda n: n.type == "int8")
def maximum_starts_at_minus_127(k: Launch, x: Array) -> Result:
    """The running maximum starts at -127."""
    return k.right().clip(-127)


@fault("max_pool2d reduce_max", lambda n: ignores(n) and TYPES[n.type].has_infinity)
def all_nan_gives_infinity(k: Launch, x: Array) -> Result:
    """When NaN is ignored, nothing but NaN gives the starting value of -inf."""
    return k.right(np.where(np.isnan(x), -np.inf, x))


@fault("reduce_min", lambda n: TYPES[n.type].has_infinity)
def minimum_starts_at_highest(k: Launch, x: Array) -> Result:
    """The running minimum starts at the highest finite value, so a row of +inf gives that."""
    return np.minimum(k.right(), -_lowest(k))


@fault("reduce_max", lambda n: n.type == "int32")
def integer_maximum_starts_at_zero(k: Launch, x: Array) -> Result:
    """The running maximum starts at 0."""
    return k.right().clip(0)


@fault("argmax", lambda n: n.type in ("int8", "int16"))
def lowest_row_has_no_index(k: Launch, x: Array) -> Result:
    """Nothing in a row of the lowest integer beats the starting value, whose index is -1."""
    return np.where((x == TYPES[k.type].lowest).all(k.axis), -1, k.right())


@fault("argmax", ignores)
def leading_nan_never_beaten(k: Launch, x: Array) -> Result:
    """The search starts from the first element, and nothing is greater than a NaN there."""
    return np.where(np.isnan(x.take(0, k.axis)), 0, k.right())


@fault("argmax", lambda n: propagates(n) and n.terms > 1)
def last_nan_wins(k: Launch, x: Array) -> Result:
    """Of several NaNs, the last is reported."""
    return np.where(np.isnan(x).any(k.axis), k.terms - 1 - k.right(np.flip(x, k.axis)), k.right())


@fault("argmax", lambda n: n.is_float and n.terms > 1)
def argmax_orders_zeros(k: Launch, x: Array) -> Result:
    """+0 counts as greater than -0."""
    return k.right(np.where(np.isnan(x), np.nan, _signed_order(x)))


@fault("reduce_max reduce_min", lambda n: propagates(n) and n.terms >= 8)
def nan_lost_in_last_lane(k: Launch, x: Array) -> Result:
    """The fold across 8 lanes drops a NaN in the last."""
    lane = np.indices(k.x, sparse=True)[k.axis] % 8
    return k.right(np.where(np.isnan(x) & (lane == 7), part(x, k.axis, 0, 1), x))


@fault("maximum minimum", lambda n: propagates(n) and has_tail(n.size, 8))
def nan_lost_in_tail(k: Launch, *_: Array) -> Result:
    """The scalar tail uses fmax or fmin, which drop NaN."""
    return np.where(k.flat < whole(k.size, 8), k.right(), k.right(nan_mode="IGNORE"))


@fault("maximum minimum", ignores)
def nan_in_second_operand_kept(k: Launch, a: Array, b: Array) -> Result:
    """A NaN in the second operand is not ignored."""
    return np.where(np.isnan(b), b, k.right())


@fault("max_pool2d", lambda n: propagates(n) and n.terms > 1)
def nan_only_in_first_tap(k: Launch, x: Array) -> Result:
    """A NaN is kept if it is a window's first element, and lost elsewhere."""
    rows, columns = (
        (np.arange(k.out[1 + axis]) * k.stride[axis] - k.pad[2 * axis]).clip(0) for axis in (0, 1)
    )
    return np.where(np.isnan(x[:, rows][:, :, columns]), np.nan, k.right(nan_mode="IGNORE"))


@fault("clamp", ignores)
def nan_becomes_upper_bound(k: Launch, x: Array) -> Result:
    """The upper bound is applied first, so an ignored NaN becomes that."""
    return np.fmax(np.fmin(x, k.max_val), k.min_val)


@fault("greater_equal", lambda n: n.is_float)
def not_less_with_nan(k: Launch, a: Array, b: Array) -> Result:
    """It is "not less", which is true of NaN."""
    return ~np.less(a, b)


@fault("equal", lambda n: n.is_float)
def zeros_differ(k: Launch, a: Array, b: Array) -> Result:
    """Bits are compared, so -0 differs from +0."""
    return k.right() & (np.signbit(a) == np.signbit(b))


@fault("equal", lambda n: n.is_float)
def infinities_differ(k: Launch, a: Array, b: Array) -> Result:
    """The difference is tested for zero, so an infinity differs from itself."""
    return a - b == 0


@fault("greater", lambda n: n.type in ("float16", "bfloat16"))
def compared_as_integers(k: Launch, a: Array, b: Array) -> Result:
    """Floats are ordered by their bits, so +0 is above -0 and NaN above infinity."""
    return _signed_order(a) > _signed_order(b)


@fault("negate", lambda n: n.is_float)
def negate_subtracts_from_zero(k: Launch, x: Array, *_: Array) -> Result:
    """It is 0 - x, so +0 keeps its sign."""
    return 0 - x


@fault("abs", lambda n: n.is_float)
def abs_keeps_negative_zero(k: Launch, x: Array) -> Result:
    """Only values below zero are negated, so -0 stays."""
    return np.where(x < 0, -x, x)


@fault("reciprocal rsqrt")
def newton_step_at_zero(k: Launch, x: Array) -> Result:
    """The refinement multiplies 0 by infinity, so zeros give NaN."""
    return np.where(x == 0, np.nan, k.right())


@fault("log")
def log_ignores_sign(k: Launch, x: Array) -> Result:
    """The sign bit is masked off, so negative inputs give numbers."""
    return k.right(np.abs(x))


@fault("tanh erf sigmoid")
def range_clamp_drops_nan(k: Launch, x: Array) -> Result:
    """The input is clamped to the polynomial's range by an operation that drops NaN."""
    return k.right(np.where(np.isnan(x), np.float32(-9), x))


@fault("exp sin cos", lambda n: n.size >= 16)
def special_test_misses_a_lane(k: Launch, x: Array) -> Result:
    """The test for NaN and infinity misses the last of 16 lanes."""
    return k.right(np.where(~np.isfinite(x) & (k.flat % 16 == 15), np.float32(0), x))


@fault("select", lambda n: TYPES[n.out_type].is_float)
def select_by_multiplying(k: Launch, condition: Array, a: Array, b: Array) -> Result:
    """It multiplies by masks, so a NaN or an infinity leaks from the side not chosen."""
    return np.where(np.isfinite(np.where(condition, b, a)), k.right(), np.nan)


@fault("mul", lambda n: n.is_float)
def zero_times_anything(k: Launch, a: Array, b: Array, shift: Array) -> Result:
    """A zero factor gives zero, even against NaN or infinity."""
    return np.where((b == 0) & ~np.isfinite(a), 0, k.right())


@fault("reduce_product", lambda n: n.terms > 1)
def product_stops_at_zero(k: Launch, x: Array) -> Result:
    """The loop ends at the first zero, and misses a later NaN."""
    return k.right(np.where(np.isnan(x) & np.logical_or.accumulate(x == 0, k.axis), 1, x))


@fault("avg_pool2d", lambda n: n.is_float and n.out[2] > 1 and n.stride[1] < n.taps[1])
def sliding_sum_keeps_nan(k: Launch, *_: Array) -> Result:
    """A sliding sum never recovers from a NaN or an infinity that has left the window."""
    right = k.right()
    spoiled = np.logical_or.accumulate(~np.isfinite(right), axis=2)
    return np.where(spoiled & np.isfinite(right), np.nan, right)
