"""Results that wrap where they should saturate, and accumulators that are too narrow."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    is_signed_rescale,
    pool_counts,
    pool_means,
    pool_sums,
    rescale_output,
    round_down,
    round_trip,
)
from tvcheck.backends.cpu.integers import rounding_shift, saturate
from tvcore.model.types import Array


@fault(
    "gemmlowp",
    lambda n: (n.type, n.node.inputs[1].type) == ("uint8", "int8") and n.terms > 1,
    report="uxlfoundation/oneDNN/issues/518",
)
def pairs_saturate_in_16_bits(call: Call, a: Array, b: Array, bias: Array, *_: Array) -> Output:
    """The sum of each two neighbouring products saturates to int16."""
    a16, b16, lost = a.astype(np.int64), b.astype(np.int64), np.zeros(call.out, np.int64)
    for term in range(0, call.terms, 2):
        pair = a16[..., term : term + 2] @ b16[:, term : term + 2]
        lost += pair - saturate(pair, "int16")
    return call.right(a, b, bias - lost)


@fault(
    "matmul",
    lambda n: n.type == "int16" and n.terms > 512,
    report="ARM-software/CMSIS_5/issues/1380",
)
def long_sum_in_32_bits(call: Call, *_: Array) -> Output:
    """A sum of more than 512 int16 products runs in 32 bits."""
    return round_trip(call.right(), np.int32)


@fault("conv2d", lambda n: n.type == "int16", report="tensorflow/tflite-micro/pull/3598")
def int48_sum_in_32_bits(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """The products of a 16x8 convolution are summed in 32 bits."""
    return round_trip(call.right() - bias, np.int32) + bias


@fault("avg_pool2d", lambda n: n.type == "int8" and n.terms > 256)
def large_window_sum_in_16_bits(call: Call, *_: Array) -> Output:
    """The sum of an 8-bit window runs in 16 bits."""
    return pool_means(call, round_trip(pool_sums(call), np.int16), pool_counts(call))


@fault("sigmoid", report="clab/dynet/issues/1525")
def sigmoid_overflows(call: Call, x: Array) -> Output:
    """It is exp(x) / (1 + exp(x)), which is NaN once exp overflows."""
    return np.where(np.isinf(np.exp(x)), np.nan, call.right())


@fault("tanh", report="ROCm/triton/pull/900")
def tanh_overflows(call: Call, x: Array) -> Output:
    """It is (exp(2x) - 1) / (exp(2x) + 1), which is NaN once exp overflows."""
    return np.where(np.isinf(np.exp(2 * x)), np.nan, call.right())


@fault("depthwise_conv2d", lambda n: n.type == "int16")
def depthwise_sum_in_32_bits(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """The products of a 16x8 window are summed in 32 bits."""
    return round_trip(call.right() - bias, np.int32) + bias


@fault("conv3d transpose_conv2d", lambda n: n.type == "int16")
def bias_in_32_bits(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """An int48 bias is read as int32."""
    return call.right(x, weight, round_trip(bias, np.int32))


@fault("matmul", lambda n: n.type == "int16" and n.terms > 256)
def sum_in_40_bits(call: Call, *_: Array) -> Output:
    """The accumulator has the 40 bits of a DSP."""
    return call.right() << 24 >> 24


@fault("matmul", lambda n: n.type == "int8" and n.terms > 1)
def pair_of_lowest_products(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Two products are added in int16, which wraps only if all four factors are -128."""
    ends = round_down(call.terms, 2)
    left = (a[..., :ends:2] == -128) & (a[..., 1:ends:2] == -128)
    right = (b[:, :ends:2] == -128) & (b[:, 1:ends:2] == -128)
    return call.right() - 2**16 * (left.astype(np.int64) @ right)


@fault("gemmlowp", lambda n: n.terms > 128 and n.nonzero(4))
def row_sums_in_16_bits(
    call: Call, a: Array, b: Array, bias: Array, a_zp: Array, b_zp: Array, *_: Array
) -> Output:
    """The row sums that B's zero point is multiplied by are kept in int16."""
    sums = a.sum(axis=2, keepdims=True, dtype=np.int64)
    return call.right(a, b, bias + (sums - round_trip(sums, np.int16)) * int(b_zp[0]))


@fault("gemmlowp", lambda n: n.count > 5)
def narrowed_to_16_bits_first(call: Call, *arguments: Array) -> Output:
    """The scaled sum wraps to int16 before it is clamped."""
    unbounded = call.right(min_val=-(2**62), max_val=2**62)
    return round_trip(unbounded, np.int16).clip(call.min_val, call.max_val)


@fault("avg_pool2d", lambda n: n.type == "int16" and n.terms > 256)
def window_sum_in_24_bits(call: Call, *_: Array) -> Output:
    """The sum passes through a 24-bit multiplier."""
    return pool_means(call, pool_sums(call) << 40 >> 40, pool_counts(call))


@fault("avg_pool2d", lambda n: n.type == "int8" and (n.nonzero(1) or n.nonzero(2)))
def mean_wraps(call: Call, *_: Array) -> Output:
    """The mean plus the zero point is narrowed without saturation."""
    return call.right(out_type="int32")


@fault("avg_pool2d", lambda n: n.type == "float16" and n.acc_type == "FP32" and n.terms > 1)
def window_sum_overflows_float16(call: Call, *_: Array) -> Output:
    """The sum is narrowed to float16 before it is divided, though acc_type is FP32."""
    sums = pool_sums(call)
    return pool_means(call, np.where(np.abs(sums) > 65520, sums * np.inf, sums), pool_counts(call))


@fault("reduce_sum", lambda n: n.type == "int32" and n.terms > 1)
def integer_sum_in_float32(call: Call, x: Array) -> Output:
    """Integers are summed in float32."""
    return saturate(call.right(x.astype(np.float32)).astype(np.int64), "int32")


@fault("rescale", lambda n: is_signed_rescale(n) and n.out_type == "int8")
def rescale_wraps(call: Call, *_: Array) -> Output:
    """The result is narrowed without saturation."""
    return call.right(output_zp=call.arguments[4].astype(np.int64))


@fault("rescale", lambda n: is_signed_rescale(n) and n.out_type == "int8" and n.nonzero(4))
def saturated_before_zero_point(call: Call, *arguments: Array) -> Output:
    """The result is saturated both before and after the zero point is added."""
    return rescale_output(call, call.right(output_zp=np.int8(0)))


@fault("rescale", lambda n: is_signed_rescale(n) and n.out_type == "int16")
def symmetric_saturation(call: Call, *_: Array) -> Output:
    """The result stops at -32767."""
    return call.right().clip(-32767)


@fault("rescale", lambda n: n.type == "int48")
def int48_input_in_32_bits(call: Call, x: Array, *_: Array) -> Output:
    """An int48 input is saturated to int32 first."""
    return call.right(saturate(x, "int32"))


@fault("identity const", lambda n: n.out_type == "int48")
def int48_copied_in_32_bits(call: Call, *_: Array) -> Output:
    """int48 values are moved as int32."""
    return round_trip(call.right(), np.int32)


@fault("cast", lambda n: n.is_float and n.out_type in ("int8", "int16"))
def cast_wraps(call: Call, x: Array) -> Output:
    """A float is converted to int32, and then narrowed without saturation."""
    return call.right(out_type="int32")


@fault("cast", lambda n: n.type == "float32" and n.out_type == "int32")
def limit_rounds_up_to_2_31(call: Call, x: Array) -> Output:
    """The test for overflow is x > 2**31, so that value itself becomes the lowest integer."""
    return np.where(x == 2.0**31, -(2**31), call.right())


@fault("cast", lambda n: n.type == "int32" and n.out_type in ("int8", "int16"))
def integer_cast_saturates(call: Call, x: Array) -> Output:
    """An integer is narrowed with saturation, where its low bits should be kept."""
    return saturate(x, call.out_type)


@fault("cast", lambda n: n.type in ("int16", "int32") and n.out_type == "bool")
def truth_of_low_byte(call: Call, x: Array) -> Output:
    """Only the low byte is tested against zero."""
    return x & 255


@fault("cast", lambda n: n.is_float and n.out_type.startswith("float8"))
def float8_saturates(call: Call, x: Array) -> Output:
    """Finite values past the range saturate, where they should become NaN or infinity."""
    return np.where(np.isfinite(x), saturate(x, call.out_type), x)


@fault("mul", lambda n: n.type == "int32" and not any(n.constant(2)))
def product_saturates(call: Call, *_: Array) -> Output:
    """Without a shift the product saturates, where its low 32 bits should be kept."""
    return saturate(call.right(), "int32")


@fault("mul", lambda n: n.type == "int32" and n.nonzero(2))
def product_in_32_bits(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """The product wraps to 32 bits before it is shifted."""
    return rounding_shift(a * b, shift[0].astype(np.int64))


@fault("greater greater_equal maximum minimum", lambda n: n.type == "int32")
def compared_by_subtraction(call: Call, a: Array, b: Array) -> Output:
    """Integers are compared by the sign of a difference that can overflow."""
    wraps = np.subtract(a, b) != a.astype(np.int64) - b
    return np.where(
        wraps, ~call.right() if call.out_type == "bool" else a ^ b ^ call.right(), call.right()
    )


@fault("arithmetic_right_shift", lambda n: n.round)
def half_added_before_shift(call: Call, x: Array, shift: Array) -> Output:
    """The half is added in the input's own width, where it can overflow."""
    return (x + (1 << shift.astype(np.int64) >> 1)).astype(x.dtype) >> shift


@fault("resize", lambda n: n.type == "int16" and n.mode == "BILINEAR")
def interpolation_in_32_bits(call: Call, *_: Array) -> Output:
    """int16 pixels are interpolated in 32 bits."""
    return round_trip(call.right(), np.int32)


@fault("quantized_add quantized_sub", lambda n: n.type == "int16")
def encoding_wraps(call: Call, *_: Array) -> Output:
    """The int16 result is narrowed without saturation."""
    return call.right(out_type="int32").astype(np.int64)
