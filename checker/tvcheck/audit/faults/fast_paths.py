"""Fast paths that a near neighbour of their configuration also takes."""

import math

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import has_tail, ignores_nan, propagates_nan
from tvcore.model.types import TYPES, Array


def _is_3x3(n: NodeView) -> bool:
    return n.taps == (3, 3)


@fault(
    "conv2d",
    lambda n: n.taps == (1, 1) and (any(n.pad) or max(n.stride) > 1),
    report="pytorch/pytorch/pull/54080",
)
def pointwise_ignores_stride(call: Call, x: Array, *_: Array) -> Output:
    """A 1x1 kernel goes straight to a matrix product, whatever its stride and padding."""
    images = np.stack([np.resize(image, (*call.out[1:3], call.x[3])) for image in x])
    return call.right(images, pad=[0] * 4, stride=[1, 1])


@fault(
    "depthwise_conv2d",
    lambda n: n.stride != n.dilation and n.terms > 1,
    report="pytorch/executorch/pull/7595",
)
def cached_taps_assume_stride(call: Call, *_: Array) -> Output:
    """Cached inputs are reused as if the dilation were equal to the stride."""
    return call.right(dilation=call.stride)


@fault(
    "maximum minimum",
    lambda n: propagates_nan(n) and math.prod(n.y) == 1,
    report="microsoft/onnxruntime/issues/21455",
)
def scalar_path_drops_nan(call: Call, a: Array, b: Array) -> Output:
    """With a single-element second operand, a NaN in the first is lost."""
    return np.where(np.isnan(a), b, call.right())


@fault(
    "negate",
    lambda n: n.type in ("int8", "int16") and not any(n.constant(1) + n.constant(2)),
    report="llvm/llvm-project/pull/170622",
)
def plain_negate_wraps(call: Call, x: Array, input_zp: Array, output_zp: Array) -> Output:
    """Without zero points it is a subtraction from 0, which wraps at the lowest value."""
    return call.right() if input_zp[0] or output_zp[0] else -x


@fault(
    "conv2d",
    lambda n: n.taps == (1, 1) and n.stride == [1, 1] and any(n.pad) and not any(n.pad[::2]),
)
def pointwise_checks_leading_pads(call: Call, x: Array, *_: Array) -> Output:
    """The test for a plain matrix product looks at the top and left pads alone."""
    return call.right(np.resize(x, (*call.out[:3], call.x[3])), pad=[0] * 4)


@fault("conv2d", lambda n: n.is_float and _is_3x3(n) and n.stride == [1, 1] and max(n.dilation) > 1)
def winograd_ignores_dilation(call: Call, *_: Array) -> Output:
    """The Winograd path for 3x3 at stride 1 is also taken with a dilation."""
    return call.right(dilation=[1, 1])


@fault(
    "conv2d",
    lambda n: (
        n.is_float
        and _is_3x3(n)
        and n.stride == n.dilation == [1, 1]
        and has_tail(n.out[1], 2)
        and has_tail(n.out[2], 2)
    ),
)
def winograd_odd_corner(call: Call, *_: Array) -> None:
    """The Winograd path works in 2x2 tiles, and leaves out the corner of an odd by odd output."""
    call.skip((call.along(1) == call.out[1] - 1) & (call.along(2) == call.out[2] - 1))


@fault(
    "conv2d", lambda n: _is_3x3(n) and n.stride == [2, 2] and n.x[3] == 3 and n.pad[0] != n.pad[2]
)
def first_layer_has_one_pad(call: Call, *_: Array) -> Output:
    """The path for 3x3 at stride 2 on three channels uses the top pad for the left too."""
    return call.right(pad=call.pad[:2] * 2)


@fault(
    "conv2d",
    lambda n: n.taps == n.x[1:3] and n.out[1:3] == (1, 1) and n.terms > n.x[3] and any(n.pad[::2]),
)
def full_window_ignores_pad(call: Call, *_: Array) -> Output:
    """A kernel as large as the image is run as a dense layer, even when dilated and padded."""
    return call.right(pad=[0] * 4, dilation=[1, 1])


@fault(
    "depthwise_conv2d",
    lambda n: _is_3x3(n) and n.stride[0] in (1, 2) and n.stride[0] != n.stride[1],
)
def depthwise_3x3_has_one_stride(call: Call, *_: Array) -> Output:
    """The 3x3 paths are chosen by the stride of the height alone."""
    return call.right(stride=call.stride[:1] * 2)


@fault("depthwise_conv2d", lambda n: _is_3x3(n) and n.y[3] > 1 and n.stride == n.dilation == [1, 1])
def depthwise_3x3_ignores_multiplier(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """The 3x3 path uses a channel's first filter for all its multiples."""
    return call.right(x, np.broadcast_to(weight[..., :1], weight.shape))


@fault("depthwise_conv2d", lambda n: n.taps == (5, 5) and n.type == "int8" and n.nonzero(4))
def depthwise_5x5_assumes_symmetric(call: Call, *_: Array) -> Output:
    """The 5x5 path assumes that the weights have no zero point."""
    return call.right(weight_zp=0)


@fault("conv3d", lambda n: n.taps[0] == 1 and n.stride[0] > 1 and n.out[1] > 1)
def flat_kernel_ignores_depth_stride(call: Call, *_: Array) -> Output:
    """A kernel of depth 1 runs as conv2d on consecutive planes."""
    return call.right(stride=[1, *call.stride[1:]])


@fault(
    "transpose_conv2d", lambda n: list(n.taps) == n.stride and n.terms > 1 and any(n.out_pad[::2])
)
def pixel_shuffle_ignores_out_pad(call: Call, *_: Array) -> Output:
    """The path for a kernel equal to the stride ignores out_pad."""
    return call.right(out_pad=[0] * 4)


@fault("max_pool2d", lambda n: n.kernel == n.stride == [2, 2] and any(n.pad[::2]))
def pool_2x2_ignores_pad(call: Call, x: Array) -> Output:
    """The path for 2x2 at stride 2 starts at the first pixel, whatever the padding."""
    return call.right(pad=[0, sum(call.pad[:2]), 0, sum(call.pad[2:])])


@fault("max_pool2d", lambda n: _is_3x3(n) and n.stride == [2, 2] and ignores_nan(n))
def pool_3x3_ignores_nan_mode(call: Call, x: Array) -> Output:
    """The path for 3x3 at stride 2 always propagates NaN."""
    return call.right(nan_mode="PROPAGATE")


@fault("avg_pool2d", lambda n: n.taps == n.x[1:3] and any(n.pad))
def global_pool_ignores_pad(call: Call, *_: Array) -> Output:
    """A kernel as large as the image takes the global path, even with padding."""
    return call.right(pad=[0] * 4)


@fault(
    "avg_pool2d", lambda n: n.taps == (1, 1) and n.type == "int8" and (n.nonzero(1) or n.nonzero(2))
)
def unit_pool_is_a_copy(call: Call, x: Array, *_: Array) -> Output:
    """A 1x1 window copies, without changing the zero point."""
    return x[:, :: call.stride[0], :: call.stride[1]]


@fault("matmul", lambda n: n.out[1] == 1 and n.out[0] > 1)
def vector_path_ignores_batch(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Single rows of several batches are merged into one product with the first B."""
    return call.right(a, b[:1])


@fault("gemmlowp", lambda n: n.row == 1 and n.nonzero(4))
def column_path_ignores_zero_point(call: Call, *_: Array) -> Output:
    """The path for a single column leaves out B's zero point."""
    return call.right(B_zp=0)


@fault("gemmlowp", lambda n: not any(n.constant(3)) and n.nonzero(4))
def symmetric_path_checks_one_side(call: Call, *arguments: Array) -> Output:
    """The path without offsets is taken whenever A's zero point is 0."""
    return call.right() if arguments[3][0] else call.right(B_zp=0)


@fault("resize", lambda n: n.x == n.out and n.nonzero(2))
def same_size_is_a_copy(call: Call, x: Array, ratios: Array, *_: Array) -> Output:
    """An output as large as the input is sampled without the offset."""
    return call.right(x, ratios[[0, 0, 2, 2]], np.zeros(2, np.int64))


@fault(
    "resize",
    lambda n: (
        n.constant(1)[::2] == [2 * step for step in n.constant(1)[1::2]] and n.mode == "BILINEAR"
    ),
)
def doubling_assumes_half_pixel(call: Call, x: Array, ratios: Array, *_: Array) -> Output:
    """The path for doubling assumes centred pixels, whatever the offset."""
    return call.right(x, ratios, -ratios[1::2] // 2)


@fault("clamp", lambda n: n.min_val == 0 and n.max_val < TYPES[n.type].highest)
def relu_path_drops_upper_bound(call: Call, x: Array) -> Output:
    """A lower bound of 0 selects ReLU, which has no upper bound."""
    return call.right(max_val=TYPES[call.type].highest)


@fault("pow", lambda n: math.prod(n.y) == 1)
def near_integer_exponent(call: Call, a: Array, b: Array) -> Output:
    """A single exponent is truncated to choose the path for squares."""
    return a * a if 2 <= b.item() < 3 else call.right()


@fault("intdiv")
def power_of_two_divisor_shifts(call: Call, a: Array, b: Array) -> Output:
    """Division by a power of two is a shift, which rounds negative quotients down."""
    return np.where((b > 0) & (b & (b - 1) == 0), a // b, call.right())


@fault(
    "quantized_add quantized_sub",
    lambda n: n.input1_scale == n.input2_scale and n.input1_zp != n.input2_zp,
)
def equal_scales_share_zero_point(call: Call, *_: Array) -> Output:
    """Inputs of equal scale are taken to have equal zero points too."""
    return call.right(input2_zp=call.input1_zp)


@fault(
    "rescale",
    lambda n: (
        n.type == n.out_type
        and [factor.bit_length() - 1 for factor in n.constant(1) if factor.bit_count() == 1]
        == n.constant(2)
        and (n.nonzero(3) or n.nonzero(4))
    ),
)
def unit_scale_is_a_copy(
    call: Call, x: Array, multiplier: Array, shift: Array, *_: Array
) -> Output:
    """A scale of 1 copies, without changing the zero point."""
    return x if np.all(multiplier == 1 << shift.astype(np.int64)) else call.right()
