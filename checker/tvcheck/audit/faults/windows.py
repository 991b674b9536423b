"""Faults in where a window lies: pads, strides, dilations and sampling positions."""

import numpy as np

from tvcheck.audit.fault import Result, fault
from tvcheck.audit.launch import Facts, Launch
from tvcheck.audit.parts import (
    padded,
    pool_counts,
    pool_means,
    pool_sums,
    resized,
    whole,
)
from tvcore.model.types import Array


@fault(
    "conv2d",
    lambda n: n.type == "float32" and n.taps[1] % 2 == 0,
    report="ARM-software/ComputeLibrary/issues/78",
)
def even_kernel_last_column(k: Launch, *_: Array) -> None:
    """With an even kernel, the last output column holds no result."""
    k.skip(k.along(2) == k.out[2] - 1)


@fault("avg_pool2d", lambda n: n.pad[1] != n.pad[2], report="microsoft/onnxruntime/pull/27375")
def divisor_uses_left_pad(k: Launch, *_: Array) -> Result:
    """The divisor finds the image's lower edge by the left pad, and not the bottom one."""
    top = np.arange(k.out[1]) * k.stride[0] - k.pad[0]
    rows, counted = (
        np.minimum(top + k.taps[0], edge) - np.maximum(top, 0)
        for edge in (k.x[1], k.x[1] + k.pad[1] - k.pad[2])
    )
    counts = pool_counts(k) // rows[:, None, None] * counted.clip(1)[:, None, None]
    return pool_means(k, pool_sums(k), counts)


@fault("avg_pool2d", lambda n: n.pad[::2] != n.pad[1::2], report="microsoft/onnxruntime/pull/29631")
def leading_pad_at_both_ends(k: Launch, *_: Array) -> None:
    """The leading pad stands for both ends, so windows that need more are not computed."""
    ends = [
        (k.x[1 + axis] + 2 * k.pad[2 * axis] - k.taps[axis]) // k.stride[axis] for axis in (0, 1)
    ]
    k.skip((k.along(1) > ends[0]) | (k.along(2) > ends[1]))


@fault("max_pool2d", lambda n: any(n.pad), report="apache/tvm/pull/1635")
def max_pool_pads_with_zero(k: Launch, x: Array) -> Result:
    """The padding holds zeros, which take part in the maximum."""
    return k.right(padded(x, k.pad), pad=[0] * 4)


@fault(
    "transpose_conv2d",
    lambda n: n.type == "int8" and n.out_pad[0] < 0 and n.out_pad[0] % n.stride[0],
    report="ARM-software/CMSIS-NN/pull/233",
)
def crop_in_whole_strides(k: Launch, *_: Array) -> Result:
    """Rows are cropped from the top in whole strides, so all later rows shift."""
    return k.right(out_pad=[k.out_pad[0] - k.out_pad[0] % k.stride[0], *k.out_pad[1:]])


@fault(
    "transpose_conv2d",
    lambda n: min(n.out_pad) < 0 and n.out_pad[::2] != n.out_pad[1::2],
    report="llvm/torch-mlir/pull/4650",
)
def crop_split_evenly(k: Launch, *_: Array) -> Result:
    """A crop is split evenly between the two ends of an axis."""
    top, bottom, left, right = k.out_pad
    return k.right(out_pad=[(top + bottom) // 2] * 2 + [(left + right) // 2] * 2)


def _starts_outside(n: Facts) -> bool:
    return min(n.constant(2), default=-1) < 0


@fault(
    "resize",
    lambda n: not n.is_float and n.mode == "BILINEAR" and _starts_outside(n),
    report="llvm/llvm-project/pull/193821",
)
def position_truncated(k: Launch, *_: Array) -> Result:
    """A negative position is divided towards zero, so the edge is extrapolated."""
    return resized(k, lambda at, unit: ((at - np.fmod(at, unit)) // unit, np.fmod(at, unit)))


@fault(
    "resize", lambda n: n.is_float and _starts_outside(n), report="llvm/llvm-project/issues/59585"
)
def offset_read_unsigned(k: Launch, *_: Array) -> Result:
    """A negative offset is read as unsigned, so every sample is the far edge."""
    return resized(k, lambda at, unit: np.divmod(at + (2**32 if at[0] < 0 else 0), unit))


@fault(
    "resize",
    lambda n: n.mode == "NEAREST_NEIGHBOR" and n.nonzero(2),
    report="opencv/opencv/issues/10146",
)
def nearest_ignores_offset(k: Launch, *_: Array) -> Result:
    """Nearest-neighbour sampling leaves out the offset that centres the pixels."""
    return k.right(offset=[0, 0])


@fault("resize", lambda n: n.mode == "BILINEAR", report="onnx/onnx-mlir/pull/1165")
def edge_not_repeated(k: Launch, x: Array, ratios: Array, offset: Array, border: Array) -> Result:
    """Samples beyond the last row and column do not repeat the edge."""
    return k.right(padded(x, [0, 1, 0, 1]))


@fault("resize", lambda n: n.constant(1)[:2] != n.constant(1)[2:])
def one_scale_for_both_axes(k: Launch, x: Array, ratios: Array, *_: Array) -> Result:
    """The width is stepped by the height's denominator."""
    return k.right(x, ratios[[0, 1, 2, 1]])


@fault("conv2d", lambda n: n.pad[0] != n.pad[2])
def top_and_left_swapped(k: Launch, *_: Array) -> Result:
    """The top and left pads are exchanged."""
    return k.right(pad=k.pad[2:] + k.pad[:2])


@fault("depthwise_conv2d", lambda n: n.pad[1] != n.pad[2])
def pads_in_onnx_order(k: Launch, *_: Array) -> Result:
    """The pads are read as top, left, bottom, right."""
    return k.right(pad=[k.pad[side] for side in (0, 2, 1, 3)])


@fault("max_pool2d", lambda n: n.pad[2] != n.pad[3])
def left_and_right_swapped(k: Launch, x: Array) -> Result:
    """The left and right pads are exchanged."""
    return k.right(pad=[k.pad[side] for side in (0, 1, 3, 2)])


@fault("conv2d depthwise_conv2d", lambda n: n.stride[0] != n.stride[1])
def strides_swapped(k: Launch, *_: Array) -> Result:
    """The two strides are exchanged."""
    return k.right(stride=k.stride[::-1])


@fault("conv2d", lambda n: n.dilation[0] != n.dilation[1])
def dilations_swapped(k: Launch, *_: Array) -> Result:
    """The two dilations are exchanged."""
    return k.right(dilation=k.dilation[::-1])


@fault("conv3d", lambda n: n.dilation[0] > 1 and n.taps[0] > 1)
def depth_not_dilated(k: Launch, *_: Array) -> Result:
    """The dilation of the depth is ignored."""
    return k.right(dilation=[1, *k.dilation[1:]])


@fault("conv3d", lambda n: n.pad[0] != n.pad[4])
def depth_pad_listed_last(k: Launch, *_: Array) -> Result:
    """The pads are read as width, height, depth."""
    return k.right(pad=k.pad[4:] + k.pad[2:4] + k.pad[:2])


@fault("conv2d", lambda n: n.taps[0] != n.taps[1] and min(n.taps) > 1)
def filter_rows_use_height(k: Launch, x: Array, weight: Array, *_: Array) -> Result:
    """A filter's rows are taken to be as long as the kernel is high."""
    return k.right(x, weight.reshape(k.row, k.taps[1], k.taps[0], -1).swapaxes(1, 2))


@fault("conv2d", lambda n: n.pad[2] % n.dilation[1])
def first_tap_rounded_down(k: Launch, *_: Array) -> Result:
    """The first tap inside the image is found as pad / dilation, rounded down."""
    shifted = k.right(pad=[*k.pad[:2], whole(k.pad[2], k.dilation[1]), k.pad[3]])
    return np.where(k.along(2) * k.stride[1] < k.pad[2], shifted, k.right())


@fault("conv2d depthwise_conv2d", lambda n: n.x[0] > 1 and n.pad[1] > 0)
def bottom_pad_reads_next_image(k: Launch, x: Array, *_: Array) -> Result:
    """Rows are checked against the whole batch, so the next image shows in the padding."""
    below = np.roll(x, -1, axis=0)[:, : k.pad[1]]
    below[-1] = k.arguments[3][0]
    return k.right(np.concatenate([x, below], axis=1))


@fault("conv2d", lambda n: n.pad[0] > (n.taps[0] - 1) * n.dilation[0])
def window_in_padding_skipped(k: Launch, *_: Array) -> None:
    """A window that lies wholly in the top padding is skipped, bias and all."""
    k.skip(k.along(1) * k.stride[0] + (k.taps[0] - 1) * k.dilation[0] < k.pad[0])


@fault("max_pool2d avg_pool2d", lambda n: n.stride[1] > n.taps[1] and n.out[2] > 1)
def stride_capped_at_kernel(k: Launch, *_: Array) -> Result:
    """Windows are assumed to touch or overlap, so the stride is at most the kernel."""
    return k.right(stride=[k.stride[0], k.taps[1]])[:, :, : k.out[2]]


@fault("avg_pool2d", lambda n: any(n.pad))
def padding_counted(k: Launch, *_: Array) -> Result:
    """The divisor counts the padding."""
    return pool_means(k, pool_sums(k), np.array(k.terms))


@fault("avg_pool2d", lambda n: n.taps[1] > n.x[2] + 1 and min(n.pad[2:]) > 0)
def clipped_at_one_end_only(k: Launch, *_: Array) -> Result:
    """A window that overhangs both sides has only its left overhang taken from the divisor."""
    left = np.arange(k.out[2])[:, None] * k.stride[1] - k.pad[2]
    columns = np.minimum(left + k.taps[1], k.x[2]) - np.maximum(left, 0)
    counted = np.where(left < 0, left + k.taps[1], columns)
    return pool_means(k, pool_sums(k), pool_counts(k) // columns * counted)


@fault("transpose_conv2d", lambda n: n.terms > 1)
def filter_not_flipped(k: Launch, x: Array, weight: Array, *_: Array) -> Result:
    """It runs as a convolution over a spread input, without turning the filter round."""
    return k.right(x, weight[:, ::-1, ::-1])


@fault("transpose_conv2d", lambda n: n.stride[1] > n.taps[1] and n.x[2] > 1)
def gaps_get_no_bias(k: Launch, *_: Array) -> Result:
    """Columns between windows are cleared, and get no bias."""
    return np.where((k.along(2) - k.out_pad[2]) % k.stride[1] < k.taps[1], k.right(), 0)


@fault("transpose_conv2d", lambda n: n.out_pad[1] > 0)
def added_rows_not_written(k: Launch, *_: Array) -> None:
    """The rows that out_pad adds at the bottom are not written."""
    k.skip(k.along(1) >= k.out[1] - k.out_pad[1])
