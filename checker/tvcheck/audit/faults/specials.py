"""Faults with NaN, infinities and zeros: in one lane, or filling a whole window."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    drop_bits,
    has_tail,
    ignores_nan,
    padded,
    propagates_nan,
    round_down,
    slice_axis,
)
from tvcore.model.types import TYPES, Array


def _signed_order(x: Array) -> Array:
    """Map floats to integers in the same order, with -0 below +0 and NaN beyond infinity."""
    bits = x.view(np.int32)
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


def _lowest(call: Call) -> Array:
    return np.array(TYPES[call.type].lowest, np.float32)


@fault("max_pool2d", lambda n: n.type == "float32", report="uxlfoundation/oneDNN/pull/1677")
def maximum_starts_at_flt_min(call: Call, x: Array) -> Output:
    """The running maximum starts at the smallest positive float."""
    return np.maximum(call.right(), np.float32(TYPES["float32"].smallest_normal))


@fault("maximum minimum clamp", propagates_nan, report="apache/tvm/issues/19579")
def nan_in_first_operand_lost(call: Call, a: Array, *others: Array) -> Output:
    """A NaN in the first operand gives way to the other."""
    return np.where(np.isnan(a), call.right(nan_mode="IGNORE"), call.right())


@fault(
    "cast",
    lambda n: (n.type, n.out_type) == ("float32", "float16"),
    report="ROCm/rocm-libraries/pull/11325",
)
def low_payload_becomes_infinity(call: Call, x: Array) -> Output:
    """A NaN whose payload lies in the bits that are dropped becomes infinity."""
    return np.where(np.isnan(x), drop_bits(x, 13), x)


@fault(
    "reduce_max", lambda n: TYPES[n.type].has_infinity, report="tensorflow/tensorflow/issues/4131"
)
def maximum_starts_at_lowest(call: Call, x: Array) -> Output:
    """The running maximum starts at the lowest finite value, so a row of -inf gives that."""
    return np.maximum(call.right(), _lowest(call))


@fault("argmax", lambda n: TYPES[n.type].has_infinity, report="NVIDIA/cub/issues/642")
def argmax_of_infinite_row(call: Call, x: Array) -> Output:
    """Nothing in a row of -inf beats the finite starting value, whose index 1 is reported."""
    return np.where((x == -np.inf).all(call.axis), 1, call.right())


@fault("cast", lambda n: (n.type, n.out_type) == ("float32", "bfloat16"))
def nan_rounds_to_zero(call: Call, x: Array) -> Output:
    """Rounding adds to the bits of a NaN too, so one with a full payload wraps to zero."""
    return np.where(x.view(np.int32) & 0x7FFFFFFF >= 0x7FFF8000, 0, x)


@fault("cast", lambda n: n.type.startswith("float8"))
def float8_subnormals_flushed(call: Call, x: Array) -> Output:
    """fp8 subnormals become zero, which only wider types may do."""
    return np.where(np.abs(x) < TYPES[call.type].smallest_normal, x * 0, x)


@fault("cast", lambda n: n.type == "float8_e4m3")
def e4m3_has_infinities(call: Call, x: Array) -> Output:
    """The top exponent of e4m3 is decoded as in IEEE 754, and not as numbers from 256."""
    return np.where(np.abs(x) >= 256, x * np.inf, x)


@fault("cast", lambda n: n.is_float and TYPES[n.out_type].kind == "int")
def infinity_becomes_lowest(call: Call, x: Array) -> Output:
    """+inf converts to the lowest integer, as on x86."""
    return np.where(x == np.inf, TYPES[call.out_type].lowest, call.right())


@fault("max_pool2d", lambda n: TYPES[n.type].has_infinity and any(n.pad))
def padding_is_lowest_finite(call: Call, x: Array) -> Output:
    """The padding holds the lowest finite value, which beats a window of -inf."""
    return call.right(padded(x, call.pad, _lowest(call)), pad=[0] * 4)


@fault("max_pool2d", lambda n: n.type == "int8")
def maximum_starts_at_minus_127(call: Call, x: Array) -> Output:
    """The running maximum starts at -127."""
    return call.right().clip(-127)


@fault("max_pool2d reduce_max", lambda n: ignores_nan(n) and TYPES[n.type].has_infinity)
def all_nan_gives_infinity(call: Call, x: Array) -> Output:
    """When NaN is ignored, nothing but NaN gives the starting value of -inf."""
    return call.right(np.where(np.isnan(x), -np.inf, x))


@fault("reduce_min", lambda n: TYPES[n.type].has_infinity)
def minimum_starts_at_highest(call: Call, x: Array) -> Output:
    """The running minimum starts at the highest finite value, so a row of +inf gives that."""
    return np.minimum(call.right(), -_lowest(call))


@fault("reduce_max", lambda n: n.type == "int32")
def integer_maximum_starts_at_zero(call: Call, x: Array) -> Output:
    """The running maximum starts at 0."""
    return call.right().clip(0)


@fault("argmax", lambda n: n.type in ("int8", "int16"))
def lowest_row_has_no_index(call: Call, x: Array) -> Output:
    """Nothing in a row of the lowest integer beats the starting value, whose index is -1."""
    return np.where((x == TYPES[call.type].lowest).all(call.axis), -1, call.right())


@fault("argmax", ignores_nan)
def leading_nan_never_beaten(call: Call, x: Array) -> Output:
    """The search starts from the first element, and nothing is greater than a NaN there."""
    return np.where(np.isnan(x.take(0, call.axis)), 0, call.right())


@fault("argmax", lambda n: propagates_nan(n) and n.terms > 1)
def last_nan_wins(call: Call, x: Array) -> Output:
    """Of several NaNs, the last is reported."""
    return np.where(
        np.isnan(x).any(call.axis), call.terms - 1 - call.right(np.flip(x, call.axis)), call.right()
    )


@fault("argmax", lambda n: n.is_float and n.terms > 1)
def argmax_orders_zeros(call: Call, x: Array) -> Output:
    """+0 counts as greater than -0."""
    return call.right(np.where(np.isnan(x), np.nan, _signed_order(x)))


@fault("reduce_max reduce_min", lambda n: propagates_nan(n) and n.terms >= 8)
def nan_lost_in_last_lane(call: Call, x: Array) -> Output:
    """The fold across 8 lanes drops a NaN in the last."""
    lane = np.indices(call.x, sparse=True)[call.axis] % 8
    return call.right(np.where(np.isnan(x) & (lane == 7), slice_axis(x, call.axis, 0, 1), x))


@fault("maximum minimum", lambda n: propagates_nan(n) and has_tail(n.size, 8))
def nan_lost_in_tail(call: Call, *_: Array) -> Output:
    """The scalar tail uses fmax or fmin, which drop NaN."""
    return np.where(
        call.flat < round_down(call.size, 8), call.right(), call.right(nan_mode="IGNORE")
    )


@fault("maximum minimum", ignores_nan)
def nan_in_second_operand_kept(call: Call, a: Array, b: Array) -> Output:
    """A NaN in the second operand is not ignored."""
    return np.where(np.isnan(b), b, call.right())


@fault("max_pool2d", lambda n: propagates_nan(n) and n.terms > 1)
def nan_only_in_first_tap(call: Call, x: Array) -> Output:
    """A NaN is kept if it is a window's first element, and lost elsewhere."""
    rows, columns = (
        (np.arange(call.out[1 + axis]) * call.stride[axis] - call.pad[2 * axis]).clip(0)
        for axis in (0, 1)
    )
    return np.where(np.isnan(x[:, rows][:, :, columns]), np.nan, call.right(nan_mode="IGNORE"))


@fault("clamp", ignores_nan)
def nan_becomes_upper_bound(call: Call, x: Array) -> Output:
    """The upper bound is applied first, so an ignored NaN becomes that."""
    return np.fmax(np.fmin(x, call.max_val), call.min_val)


@fault("greater_equal", lambda n: n.is_float)
def not_less_with_nan(call: Call, a: Array, b: Array) -> Output:
    """It is "not less", which is true of NaN."""
    return ~np.less(a, b)


@fault("equal", lambda n: n.is_float)
def zeros_differ(call: Call, a: Array, b: Array) -> Output:
    """Bits are compared, so -0 differs from +0."""
    return call.right() & (np.signbit(a) == np.signbit(b))


@fault("equal", lambda n: n.is_float)
def infinities_differ(call: Call, a: Array, b: Array) -> Output:
    """The difference is tested for zero, so an infinity differs from itself."""
    return a - b == 0


@fault("greater", lambda n: n.type in ("float16", "bfloat16"))
def compared_as_integers(call: Call, a: Array, b: Array) -> Output:
    """Floats are ordered by their bits, so +0 is above -0 and NaN above infinity."""
    return _signed_order(a) > _signed_order(b)


@fault("negate", lambda n: n.is_float)
def negate_subtracts_from_zero(call: Call, x: Array, *_: Array) -> Output:
    """It is 0 - x, so +0 keeps its sign."""
    return 0 - x


@fault("abs", lambda n: n.is_float)
def abs_keeps_negative_zero(call: Call, x: Array) -> Output:
    """Only values below zero are negated, so -0 stays."""
    return np.where(x < 0, -x, x)


@fault("reciprocal rsqrt")
def newton_step_at_zero(call: Call, x: Array) -> Output:
    """The refinement multiplies 0 by infinity, so zeros give NaN."""
    return np.where(x == 0, np.nan, call.right())


@fault("log")
def log_ignores_sign(call: Call, x: Array) -> Output:
    """The sign bit is masked off, so negative inputs give numbers."""
    return call.right(np.abs(x))


@fault("tanh erf sigmoid")
def range_clamp_drops_nan(call: Call, x: Array) -> Output:
    """The input is clamped to the polynomial's range by an operation that drops NaN."""
    return call.right(np.where(np.isnan(x), np.float32(-9), x))


@fault("exp sin cos", lambda n: n.size >= 16)
def special_test_misses_a_lane(call: Call, x: Array) -> Output:
    """The test for NaN and infinity misses the last of 16 lanes."""
    return call.right(np.where(~np.isfinite(x) & (call.flat % 16 == 15), np.float32(0), x))


@fault("select", lambda n: TYPES[n.out_type].is_float)
def select_by_multiplying(call: Call, condition: Array, a: Array, b: Array) -> Output:
    """It multiplies by masks, so a NaN or an infinity leaks from the side not chosen."""
    return np.where(np.isfinite(np.where(condition, b, a)), call.right(), np.nan)


@fault("mul", lambda n: n.is_float)
def zero_times_anything(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """A zero factor gives zero, even against NaN or infinity."""
    return np.where((b == 0) & ~np.isfinite(a), 0, call.right())


@fault("reduce_product", lambda n: n.terms > 1)
def product_stops_at_zero(call: Call, x: Array) -> Output:
    """The loop ends at the first zero, and misses a later NaN."""
    return call.right(np.where(np.isnan(x) & np.logical_or.accumulate(x == 0, call.axis), 1, x))


@fault("avg_pool2d", lambda n: n.is_float and n.out[2] > 1 and n.stride[1] < n.taps[1])
def sliding_sum_keeps_nan(call: Call, *_: Array) -> Output:
    """A sliding sum never recovers from a NaN or an infinity that has left the window."""
    right = call.right()
    spoiled = np.logical_or.accumulate(~np.isfinite(right), axis=2)
    return np.where(spoiled & np.isfinite(right), np.nan, right)
