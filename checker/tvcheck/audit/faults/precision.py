"""Faults that lose more bits than the accuracy rules allow."""

import math

import ml_dtypes
import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    drop_bits,
    is_single_round,
    pool_counts,
    pool_means,
    pool_windows,
    rescale_output,
    rescale_products,
    resized,
    round_trip,
)
from tvcheck.backends.cpu.integers import rounding_shift, saturate, unsigned
from tvcore.model.types import Array


def _is_single(n: NodeView) -> bool:
    return n.type == "float32"


def _coarse(x: Array, bits: int) -> Array:
    """Finite normal float32 values, rounded to lose the last `bits` of the fraction."""
    fraction, exponent = np.frexp(x)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, 24 - bits)), exponent - 24 + bits))


@fault("matmul", _is_single)
def products_in_tf32(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """float32 factors are rounded to 10 bits of fraction."""
    return call.right(_coarse(a, 13), _coarse(b, 13))


@fault("conv2d", _is_single)
def products_in_two_bfloat16(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """float32 factors are split into two bfloat16 values, which keep 16 bits."""
    return call.right(_coarse(x, 8), _coarse(weight, 8))


@fault("depthwise_conv2d transpose_conv2d conv3d", _is_single)
def weights_in_float16(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """float32 weights are packed with the precision of float16."""
    return call.right(x, _coarse(weight, 13))


@fault("matmul", lambda n: n.type == "float16" and n.out_type == "float32")
def result_through_float16(call: Call, *_: Array) -> Output:
    """The float32 result has passed through float16."""
    return round_trip(call.right(), np.float16)


@fault("conv2d", lambda n: n.type == "float16" and n.acc_type == "FP32" and n.terms > 1)
def accumulator_type_ignored(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """The running sum is rounded to float16 after each sixteenth of it, though acc_type is FP32."""
    total = np.zeros(call.out, np.float32)
    for share in np.array_split(np.arange(call.terms), min(call.terms, 16)):
        chosen = np.isin(np.arange(call.terms), share).reshape(weight.shape[1:])
        total = round_trip(total + call.right(x, weight * chosen, bias * 0), np.float16)
    return total + bias


@fault("avg_pool2d", lambda n: n.type == "bfloat16" and n.terms > 2)
def window_sum_in_bfloat16(call: Call, x: Array, *_: Array) -> Output:
    """The sum of each window runs in bfloat16."""
    taps = pool_windows(call, x).reshape(*call.out, -1).astype(ml_dtypes.bfloat16)
    sums = np.add.accumulate(taps, axis=-1)[..., -1]
    return pool_means(call, sums.astype(np.float32), pool_counts(call))


@fault("reduce_sum reduce_product", _is_single)
def reduction_in_half_precision(call: Call, x: Array) -> Output:
    """float32 inputs are reduced with the precision of float16."""
    return call.right(_coarse(x, 13))


@fault("matmul", lambda n: n.type == "int8" and n.terms > 256)
def integer_product_in_float32(call: Call, *_: Array) -> Output:
    """int8 matrices are multiplied in float32, which rounds sums above 2**24."""
    return round_trip(call.right(), np.float32)


@fault("equal greater", lambda n: n.type == "int32")
def integers_compared_as_floats(call: Call, a: Array, b: Array) -> Output:
    """int32 values are compared as float32."""
    return call.right(a.astype(np.float32), b.astype(np.float32))


@fault("add sub abs reduce_max", lambda n: n.type == "int32")
def integers_through_float32(call: Call, *arguments: Array) -> Output:
    """int32 values pass through float32."""
    return saturate(
        call.right(*(round_trip(array.astype(np.int64), np.float32) for array in arguments)),
        "int32",
    )


@fault("intdiv")
def quotient_in_float32(call: Call, a: Array, b: Array) -> Output:
    """The quotient is found in float32."""
    return np.trunc(a.astype(np.float32) / b.astype(np.float32)).astype(np.int64)


@fault("clz")
def clz_from_float_exponent(call: Call, x: Array) -> Output:
    """The count comes from the exponent of a float32, which rounds up just below a power of two."""
    return 32 - np.minimum(np.frexp(unsigned(x).astype(np.float32))[1], 32)


@fault("log2_floor_shape log2_ceil_shape")
def log2_in_float32(call: Call, x: Array) -> Output:
    """The size is rounded to float32 first."""
    return call.right(round_trip(x, np.float32))


@fault("equal greater_equal", _is_single)
def compared_with_tolerance(call: Call, a: Array, b: Array) -> Output:
    """Neighbouring floats count as equal."""
    return call.right() | (np.nextafter(a, b) == b)


@fault("argmax", _is_single)
def index_packed_in_low_bits(call: Call, x: Array) -> Output:
    """The low 8 bits of each value make room for its index."""
    return call.right(np.where(np.isnan(x), x, drop_bits(x, 8)))


@fault("max_pool2d reduce_min", _is_single)
def extreme_in_half_precision(call: Call, x: Array) -> Output:
    """float32 values are compared and stored with the precision of float16."""
    return call.right(_coarse(x, 13))


@fault("gather transpose concat", lambda n: n.type == "int32")
def data_moved_as_floats(call: Call, *_: Array) -> Output:
    """int32 data is converted to float32 to be moved."""
    return saturate(round_trip(call.right().astype(np.int64), np.float32), "int32")


@fault("rescale", lambda n: n.scale32 and n.rounding_mode != "INEXACT_ROUND")
def multiplier_in_16_bits(call: Call, x: Array, multiplier: Array, *_: Array) -> Output:
    """A 32-bit multiplier keeps its high half."""
    return call.right(x, multiplier & -(2**16))


@fault("rescale", lambda n: is_single_round(n) and n.out_type == "int8" and n.scale32)
def rescale_in_float32(call: Call, *_: Array) -> Output:
    """The product is rounded to float32 before it is shifted."""
    product, shift = rescale_products(call)
    return rescale_output(call, rounding_shift(round_trip(product, np.float32), shift))


@fault("cast", lambda n: n.type == "int32" and n.out_type == "float32")
def integer_to_float_truncates(call: Call, x: Array) -> Output:
    """An integer above 2**24 is cut to float32, and not rounded."""
    nearest = x.astype(np.float32)
    return np.where(
        np.abs(nearest.astype(np.int64)) > np.abs(x.astype(np.int64)),
        np.nextafter(nearest, np.float32(0)),
        nearest,
    )


@fault("table", lambda n: n.type == "int16")
def interpolation_drops_a_bit(call: Call, x: Array, entries: Array) -> Output:
    """The fraction between two entries has 6 bits, and not 7."""
    return call.right(x & ~1)


@fault("reciprocal rsqrt", _is_single)
def one_newton_step(call: Call, x: Array) -> Output:
    """An estimate is refined once, which leaves the last 3 bits wrong."""
    return _coarse(call.right(), 3)


@fault("exp log sigmoid tanh erf pow", _is_single)
def short_polynomial(call: Call, *_: Array) -> Output:
    """The polynomial is good to 17 bits."""
    return _coarse(call.right(), 7)


@fault("exp", _is_single)
def exp_input_clamped(call: Call, x: Array) -> Output:
    """Inputs from 88 to 89 are computed as 88, so the largest results are too small."""
    return call.right(np.where((x > 88) & (x < 89), np.float32(88), x))


@fault("erf", _is_single)
def erf_cancels_near_zero(call: Call, x: Array) -> Output:
    """It is 1 - erfc(x), which loses small results."""
    return np.copysign(1 - (1 - np.abs(call.right())), x)


@fault("sigmoid", _is_single)
def sigmoid_from_tanh(call: Call, x: Array) -> Output:
    """It is (1 + tanh(x / 2)) / 2, which loses small results."""
    return (1 + np.tanh(x / 2)) / 2


@fault("sin cos", _is_single)
def one_step_of_range_reduction(call: Call, x: Array) -> Output:
    """At most one period is taken off the argument, and the polynomial stops at half of one."""
    return call.right(np.where(np.isinf(x), x, x.clip(-3 * math.pi, 3 * math.pi)))


@fault("fft2d rfft2d", lambda n: max(n.x[1:]) > 4)
def twiddles_in_half_precision(call: Call, *_: Array) -> Output:
    """The results have the precision of float16 twiddle factors."""
    return tuple(_coarse(output.astype(np.float32), 13) for output in call.right())


@fault("resize", lambda n: _is_single(n) and n.mode == "BILINEAR")
def weights_in_4_bits(call: Call, *_: Array) -> Output:
    """Interpolation weights are cut to sixteenths."""
    return resized(call, lambda at, unit: (at // unit, at % unit * 16 // unit * unit / 16))


@fault("quantized_add quantized_mul", lambda n: n.type == "int16")
def scale_in_8_bits(call: Call, *_: Array) -> Output:
    """The first input's scale keeps 8 bits."""
    return call.right(input1_scale=_coarse(np.array(call.input1_scale, np.float32), 16))
