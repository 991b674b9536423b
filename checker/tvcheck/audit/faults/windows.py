"""Faults in where a window lies: pads, strides, dilations and sampling positions."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import padded, pool_counts, pool_means, pool_sums, resized, round_down
from tvcore.model.types import Array


@fault(
    "conv2d",
    lambda n: n.type == "float32" and n.taps[1] % 2 == 0,
    report="ARM-software/ComputeLibrary/issues/78",
)
def even_kernel_last_column(call: Call, *_: Array) -> None:
    """With an even kernel, the last output column holds no result."""
    call.skip(call.along(2) == call.out[2] - 1)


@fault("avg_pool2d", lambda n: n.pad[1] != n.pad[2], report="microsoft/onnxruntime/pull/27375")
def divisor_uses_left_pad(call: Call, *_: Array) -> Output:
    """The divisor finds the image's lower edge by the left pad, and not the bottom one."""
    top = np.arange(call.out[1]) * call.stride[0] - call.pad[0]
    rows, counted = (
        np.minimum(top + call.taps[0], edge) - np.maximum(top, 0)
        for edge in (call.x[1], call.x[1] + call.pad[1] - call.pad[2])
    )
    counts = pool_counts(call) // rows[:, None, None] * counted.clip(1)[:, None, None]
    return pool_means(call, pool_sums(call), counts)


@fault("avg_pool2d", lambda n: n.pad[::2] != n.pad[1::2], report="microsoft/onnxruntime/pull/29631")
def leading_pad_at_both_ends(call: Call, *_: Array) -> None:
    """The leading pad stands for both ends, so windows that need more are not computed."""
    ends = [
        (call.x[1 + axis] + 2 * call.pad[2 * axis] - call.taps[axis]) // call.stride[axis]
        for axis in (0, 1)
    ]
    call.skip((call.along(1) > ends[0]) | (call.along(2) > ends[1]))


@fault("max_pool2d", lambda n: any(n.pad), report="apache/tvm/pull/1635")
def max_pool_pads_with_zero(call: Call, x: Array) -> Output:
    """The padding holds zeros, which take part in the maximum."""
    return call.right(padded(x, call.pad), pad=[0] * 4)


@fault(
    "transpose_conv2d",
    lambda n: n.type == "int8" and n.out_pad[0] < 0 and n.out_pad[0] % n.stride[0],
    report="ARM-software/CMSIS-NN/pull/233",
)
def crop_in_whole_strides(call: Call, *_: Array) -> Output:
    """Rows are cropped from the top in whole strides, so all later rows shift."""
    return call.right(
        out_pad=[call.out_pad[0] - call.out_pad[0] % call.stride[0], *call.out_pad[1:]]
    )


@fault(
    "transpose_conv2d",
    lambda n: min(n.out_pad) < 0 and n.out_pad[::2] != n.out_pad[1::2],
    report="llvm/torch-mlir/pull/4650",
)
def crop_split_evenly(call: Call, *_: Array) -> Output:
    """A crop is split evenly between the two ends of an axis."""
    top, bottom, left, right = call.out_pad
    return call.right(out_pad=[(top + bottom) // 2] * 2 + [(left + right) // 2] * 2)


def _starts_outside(n: NodeView) -> bool:
    return min(n.constant(2), default=-1) < 0


@fault(
    "resize",
    lambda n: not n.is_float and n.mode == "BILINEAR" and _starts_outside(n),
    report="llvm/llvm-project/pull/193821",
)
def position_truncated(call: Call, *_: Array) -> Output:
    """A negative position is divided towards zero, so the edge is extrapolated."""
    return resized(call, lambda at, unit: ((at - np.fmod(at, unit)) // unit, np.fmod(at, unit)))


@fault(
    "resize", lambda n: n.is_float and _starts_outside(n), report="llvm/llvm-project/issues/59585"
)
def offset_read_unsigned(call: Call, *_: Array) -> Output:
    """A negative offset is read as unsigned, so every sample is the far edge."""
    return resized(call, lambda at, unit: np.divmod(at + (2**32 if at[0] < 0 else 0), unit))


@fault(
    "resize",
    lambda n: n.mode == "NEAREST_NEIGHBOR" and n.nonzero(2),
    report="opencv/opencv/issues/10146",
)
def nearest_ignores_offset(call: Call, *_: Array) -> Output:
    """Nearest-neighbour sampling leaves out the offset that centres the pixels."""
    return call.right(offset=[0, 0])


@fault("resize", lambda n: n.mode == "BILINEAR", report="onnx/onnx-mlir/pull/1165")
def edge_not_repeated(call: Call, x: Array, ratios: Array, offset: Array, border: Array) -> Output:
    """Samples beyond the last row and column do not repeat the edge."""
    return call.right(padded(x, [0, 1, 0, 1]))


@fault("resize", lambda n: n.constant(1)[:2] != n.constant(1)[2:])
def one_scale_for_both_axes(call: Call, x: Array, ratios: Array, *_: Array) -> Output:
    """The width is stepped by the height's denominator."""
    return call.right(x, ratios[[0, 1, 2, 1]])


@fault("conv2d", lambda n: n.pad[0] != n.pad[2])
def top_and_left_swapped(call: Call, *_: Array) -> Output:
    """The top and left pads are exchanged."""
    return call.right(pad=call.pad[2:] + call.pad[:2])


@fault("depthwise_conv2d", lambda n: n.pad[1] != n.pad[2])
def pads_in_onnx_order(call: Call, *_: Array) -> Output:
    """The pads are read as top, left, bottom, right."""
    return call.right(pad=[call.pad[side] for side in (0, 2, 1, 3)])


@fault("max_pool2d", lambda n: n.pad[2] != n.pad[3])
def left_and_right_swapped(call: Call, x: Array) -> Output:
    """The left and right pads are exchanged."""
    return call.right(pad=[call.pad[side] for side in (0, 1, 3, 2)])


@fault("conv2d depthwise_conv2d", lambda n: n.stride[0] != n.stride[1])
def strides_swapped(call: Call, *_: Array) -> Output:
    """The two strides are exchanged."""
    return call.right(stride=call.stride[::-1])


@fault("conv2d", lambda n: n.dilation[0] != n.dilation[1])
def dilations_swapped(call: Call, *_: Array) -> Output:
    """The two dilations are exchanged."""
    return call.right(dilation=call.dilation[::-1])


@fault("conv3d", lambda n: n.dilation[0] > 1 and n.taps[0] > 1)
def depth_not_dilated(call: Call, *_: Array) -> Output:
    """The dilation of the depth is ignored."""
    return call.right(dilation=[1, *call.dilation[1:]])


@fault("conv3d", lambda n: n.pad[0] != n.pad[4])
def depth_pad_listed_last(call: Call, *_: Array) -> Output:
    """The pads are read as width, height, depth."""
    return call.right(pad=call.pad[4:] + call.pad[2:4] + call.pad[:2])


@fault("conv2d", lambda n: n.taps[0] != n.taps[1] and min(n.taps) > 1)
def filter_rows_use_height(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """A filter's rows are taken to be as long as the kernel is high."""
    return call.right(x, weight.reshape(call.row, call.taps[1], call.taps[0], -1).swapaxes(1, 2))


@fault("conv2d", lambda n: n.pad[2] % n.dilation[1])
def first_tap_rounded_down(call: Call, *_: Array) -> Output:
    """The first tap inside the image is found as pad / dilation, rounded down."""
    shifted = call.right(
        pad=[*call.pad[:2], round_down(call.pad[2], call.dilation[1]), call.pad[3]]
    )
    return np.where(call.along(2) * call.stride[1] < call.pad[2], shifted, call.right())


@fault("conv2d depthwise_conv2d", lambda n: n.x[0] > 1 and n.pad[1] > 0)
def bottom_pad_reads_next_image(call: Call, x: Array, *_: Array) -> Output:
    """Rows are checked against the whole batch, so the next image shows in the padding."""
    below = np.roll(x, -1, axis=0)[:, : call.pad[1]]
    below[-1] = call.arguments[3][0]
    return call.right(np.concatenate([x, below], axis=1))


@fault("conv2d", lambda n: n.pad[0] > (n.taps[0] - 1) * n.dilation[0])
def window_in_padding_skipped(call: Call, *_: Array) -> None:
    """A window that lies wholly in the top padding is skipped, bias and all."""
    call.skip(call.along(1) * call.stride[0] + (call.taps[0] - 1) * call.dilation[0] < call.pad[0])


@fault("max_pool2d avg_pool2d", lambda n: n.stride[1] > n.taps[1] and n.out[2] > 1)
def stride_capped_at_kernel(call: Call, *_: Array) -> Output:
    """Windows are assumed to touch or overlap, so the stride is at most the kernel."""
    return call.right(stride=[call.stride[0], call.taps[1]])[:, :, : call.out[2]]


@fault("avg_pool2d", lambda n: any(n.pad))
def padding_counted(call: Call, *_: Array) -> Output:
    """The divisor counts the padding."""
    return pool_means(call, pool_sums(call), np.array(call.terms))


@fault("avg_pool2d", lambda n: n.taps[1] > n.x[2] + 1 and min(n.pad[2:]) > 0)
def clipped_at_one_end_only(call: Call, *_: Array) -> Output:
    """A window that overhangs both sides has only its left overhang taken from the divisor."""
    left = np.arange(call.out[2])[:, None] * call.stride[1] - call.pad[2]
    columns = np.minimum(left + call.taps[1], call.x[2]) - np.maximum(left, 0)
    counted = np.where(left < 0, left + call.taps[1], columns)
    return pool_means(call, pool_sums(call), pool_counts(call) // columns * counted)


@fault("transpose_conv2d", lambda n: n.terms > 1)
def filter_not_flipped(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """It runs as a convolution over a spread input, without turning the filter round."""
    return call.right(x, weight[:, ::-1, ::-1])


@fault("transpose_conv2d", lambda n: n.stride[1] > n.taps[1] and n.x[2] > 1)
def gaps_get_no_bias(call: Call, *_: Array) -> Output:
    """Columns between windows are cleared, and get no bias."""
    return np.where(
        (call.along(2) - call.out_pad[2]) % call.stride[1] < call.taps[1], call.right(), 0
    )


@fault("transpose_conv2d", lambda n: n.out_pad[1] > 0)
def added_rows_not_written(call: Call, *_: Array) -> None:
    """The rows that out_pad adds at the bottom are not written."""
    call.skip(call.along(1) >= call.out[1] - call.out_pad[1])
