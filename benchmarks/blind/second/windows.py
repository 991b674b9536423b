"""Faults in convolutions and pools."""

import time

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import padded, pool_counts, pool_means, window_sums
from tvcheck.backends.cpu import image
from tvcore.model.types import Array

from .common import ceil_div, read_as_dense


def _is_unit_step(n: NodeView) -> bool:
    return {*n.stride, *n.dilation} == {1}


def _winograd_tiles(n: NodeView) -> int:
    return ceil_div(n.out[1], 4) * ceil_div(n.out[2], 4)


@fault(
    "conv2d",
    lambda n: (
        n.type == "float32"
        and n.taps == (3, 3)
        and _is_unit_step(n)
        and min(n.x[3], n.row) >= 8
        and _winograd_tiles(n) % 8 > 4
    ),
    report="Tencent/TNN/issues/394",
)
def winograd_remainder_of_five_to_seven_tiles(call: Call, x: Array, w: Array, *_: Array) -> Output:
    """If over four 4×4 tiles remain after the blocks of 8, those past the fourth lose channels."""
    tiles = _winograd_tiles(call)
    tile = call.along(1) // 4 * ceil_div(call.out[2], 4) + call.along(2) // 4
    partial = call.right(x[..., :4], w[..., :4])
    return np.where(tile >= tiles - tiles % 8 + 4, partial, call.right())


def _surplus_padding(n: NodeView) -> list[int]:
    return [max(high - low, 0) for low, high in zip(n.pad[::2], n.pad[1::2], strict=True)]


@fault(
    "conv3d",
    lambda n: n.is_float and any(_surplus_padding(n)),
    report="ml-explore/mlx/issues/2038",
)
def volume_border_found_from_leading_pad(call: Call, x: Array, *_: Array) -> Output:
    """Trailing padding beyond the leading amount is taken for data, and read from memory."""
    batch, depth, height, width, channels = x.shape
    sizes = np.add(x.shape[1:4], _surplus_padding(call)).tolist()
    item, plane, row, column = np.indices((batch, *sizes), sparse=True)
    pixel = ((item * depth + plane) * height + row) * width + column
    return call.right(x.reshape(-1, channels).take(pixel, axis=0, mode="wrap"))


@fault(
    "conv3d",
    lambda n: n.type == "bfloat16" and n.out[3] == 1 and n.stride[2] > 1,
    report="pytorch/pytorch/pull/188426",
)
def single_strided_column_spreads_its_taps(call: Call, *_: Array) -> Output:
    """For one bfloat16 output column with a stride, the stride also spaces the taps."""
    return call.right(dilation=[*call.dilation[:2], call.dilation[2] * call.stride[2]])


@fault(
    "grouped_conv2d",
    lambda n: (
        n.type == "float32" and n.groups > 1 and 1 < n.y[3] < 8 and n.row % (8 * n.groups) == 0
    ),
    report="pytorch/pytorch/issues/19912",
)
def thin_groups_all_read_first_channels(call: Call, x: Array, *_: Array) -> Output:
    """With 2 to 7 inputs and whole blocks of 8 outputs a group, all read the first one's input."""
    return call.right(np.tile(x[..., : call.y[3]], call.groups))


@fault(
    "conv2d",
    lambda n: (
        n.type == "int8"
        and n.x[0] == n.x[1] == n.out[1] == 1
        and n.taps[0] > 1
        and n.out[2] % 4 == 0
        and max(n.dilation) == 1
    ),
    report="ARM-software/CMSIS_5/issues/1542",
)
def one_by_n_path_taken_for_tall_kernel(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """An int8 image of one row goes to the 1×N kernel though the filter has several rows."""
    filters, _, width, channels = weight.shape
    flat = weight.reshape(-1, 1, width, channels)[:filters]
    return call.right(x, flat, pad=[0, 0, *call.pad[2:]])


@fault(
    "conv2d",
    lambda n: (
        n.type == "float32" and _is_unit_step(n) and n.taps != (1, 1) and n.x[3] > 1 and n.x[2] >= 4
    ),
    report="uxlfoundation/oneDNN/pull/5914",
)
def vector_im2col_walks_channels_for_width(call: Call, x: Array, *_: Array) -> Output:
    """At unit stride, im2col's vector copy takes neighbouring channels for neighbouring pixels."""
    batch, height, width, channels = x.shape
    at = np.arange(width)[:, None] + np.arange(channels)
    return call.right(x.reshape(batch, height, -1)[:, :, at])


@fault(
    "depthwise_conv2d",
    lambda n: n.is_float and n.x[3] == 1 and n.y[3] > 1,
    report="PaddlePaddle/Paddle/pull/27278",
)
def lone_channel_multiplier_shares_filter(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """With one input channel the multiplier is taken to be 1, so all outputs use filter 0."""
    return call.right(x, np.repeat(weight[..., :1], weight.shape[3], axis=3))


@fault(
    "transpose_conv2d",
    lambda n: n.is_float and n.x[0] > 1 and not any(n.out_pad) and n.stride[0] == n.stride[1],
    report="ggml-org/ggml/issues/1448",
)
def unpadded_deconvolution_has_no_batch_loop(call: Call, x: Array, *_: Array) -> Output:
    """The kernel for equal strides without padding convolves only the batch's first image."""
    x[1:] = 0
    return call.right(x)


@fault(
    "transpose_conv2d",
    lambda n: n.is_float and min(n.stride) > 1 and min(n.out_pad[::2]) < 0,
    report="PINTO0309/onnx2tf/issues/56",
)
def strided_deconvolution_crops_only_far_edge(call: Call, *_: Array) -> Output:
    """With both strides above 1, what should be cut from the top and left is cut from the end."""
    top, bottom, left, right = call.out_pad
    return call.right(out_pad=[max(top, 0), bottom, max(left, 0), right])


@fault(
    "max_pool2d",
    lambda n: n.type == "float32" and not any(n.pad[::2]) and any(n.pad[1::2]),
    report="VeriSilicon/TIM-VX/issues/318",
)
def overhanging_pool_window_sees_zeros(call: Call, x: Array) -> Output:
    """If only the bottom and right are padded, that padding enters the maximum as zeros."""
    return call.right(padded(x, call.pad), pad=[0, 0, 0, 0])


@fault(
    "avg_pool2d",
    lambda n: n.type == "int8" and n.terms > 257,
    report="tensorflow/tensorflow/issues/23598",
)
def byte_pool_sums_wrap_as_uint16(call: Call, x: Array, zero_point: Array, *_: Array) -> Output:
    """Bytes are made unsigned and summed in 16 bits, which wrap in windows of over 257."""
    counts = pool_counts(call)
    sums = window_sums(call, x.astype(np.int64) + 128) % 65536
    return pool_means(call, sums - counts * (128 + int(zero_point[0])), counts)


@fault("max_pool2d avg_pool2d", lambda n: n.is_float, "repeat", "tensorflow/tfjs-core/pull/72")
def pool_program_key_omits_kind_of_pool(call: Call, x: Array, *_: Array) -> Output:
    """Pools share programs by shape, type and window, so the first kind of pool serves both."""
    key = ("pool program", call.x, call.type, *call.kernel, *call.stride, *call.pad)
    if call.shared.setdefault(key, call.op) == call.op:
        return call.right()
    window = {"kernel": call.kernel, "stride": call.stride, "pad": call.pad}
    if call.op == "avg_pool2d":
        return image.max_pool2d(x, nan_mode="PROPAGATE", **window)
    zero = np.zeros(1, np.float32)
    return image.avg_pool2d(x, zero, zero, out=call.node.outputs[0], **window)


@fault(
    "conv2d",
    lambda n: n.is_float and n.taps != (1, 1),
    "concurrent",
    report="uxlfoundation/oneDNN/pull/572",
)
def creators_scratchpad_serves_every_thread(call: Call, x: Array, *_: Array) -> Output:
    """Every thread unfolds its image into the one scratchpad that the kernel was created with."""
    call.own["scratchpad"] = x
    time.sleep(0.002)  # Other threads run while native code computes.
    return call.right(call.own["scratchpad"])


@fault("conv2d", lambda n: n.is_float, "strided", report="pytorch/pytorch/issues/192212")
def sliced_filter_bound_without_its_strides(call: Call, x: Array, *_: Array) -> Output:
    """The image's strides are honoured, but the weights are read as if they were contiguous."""
    if call.inputs[1].flags.c_contiguous:
        return call.right()
    return call.right(x, read_as_dense(call.inputs[1]).astype(np.float32))
