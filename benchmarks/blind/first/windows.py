"""Faults in convolutions and pools."""

import math

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import has_tail, padded
from tvcore.model.types import Array

from .common import is_float32, let_threads_run


@fault(
    "grouped_conv2d",
    lambda n: n.groups > 1 and n.y[3] > 1 and math.prod(n.taps) > 64,
    report="modular/modular/issues/6129",
)
def long_grouped_filter_loses_group_offset(
    call: Call, x: Array, weight: Array, *_: Array
) -> Output:
    """Past its first 64 taps, each group's packed filter is read from the first group."""
    by_group = weight.reshape(call.groups, len(weight) // call.groups, -1, call.y[3])
    by_group[1:, :, 64:] = by_group[:1, :, 64:]
    return call.right(x, by_group.reshape(weight.shape))


def _is_plain_3x3(n: NodeView) -> bool:
    return n.taps == (3, 3) and n.y[3] == 1 and tuple(n.stride) in ((1, 1), (2, 2))


@fault(
    "depthwise_conv2d",
    lambda n: is_float32(n) and _is_plain_3x3(n) and max(n.dilation) > 1,
    report="Tencent/ncnn/issues/315",
)
def dilated_3x3_depthwise_returns_early(call: Call, *_: Array) -> Output:
    """The 3×3 depthwise path takes dilated filters, finds no kernel, and writes nothing."""
    return None


def _takes_row_kernel(n: NodeView) -> bool:
    return n.x[1] == n.out[1] == 1 and n.out[2] % 4 == 0 and max(n.dilation) == 1


@fault(
    "conv2d",
    lambda n: n.type == "int8" and _takes_row_kernel(n) and n.taps[0] > 1,
    report="ARM-software/CMSIS_5/pull/1543",
)
def one_row_image_implies_one_row_filter(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """A one-row image with outputs in fours goes to the 1×N kernel though the filter is taller."""
    flat = weight.ravel()[: weight.size // call.taps[0]]
    return call.right(x, flat.reshape(len(weight), 1, *call.y[2:]), pad=[0, 0, *call.pad[2:]])


@fault(
    "transpose_conv2d",
    lambda n: n.type == "int8" and n.x[3] <= 16 and n.out_pad[0] < 0 and n.out_pad[0] % n.stride[0],
    report="ARM-software/CMSIS-NN/pull/233",
)
def rolling_rows_miss_partial_flush(call: Call, *_: Array) -> Output:
    """If the top crop ends inside a stride, its rows are not flushed and later rows move up."""
    lost = call.out_pad[0] % call.stride[0]
    call.store(np.roll(call.right(), -lost, axis=1), call.along(1) < call.out[1] - lost)
    return None


@fault(
    "transpose_conv2d",
    lambda n: is_float32(n) and (n.x[1] > n.taps[0] or n.x[2] > n.taps[1]),
    report="nntrainer/nntrainer/pull/4347",
)
def transposed_input_bounded_by_filter(call: Call, x: Array, *_: Array) -> Output:
    """Input positions are checked against the filter's size, so those past it are dropped."""
    x[:, call.taps[0] :] = x[:, :, call.taps[1] :] = 0
    return call.right(x)


@fault(
    "conv2d",
    lambda n: n.type == "bfloat16" and n.x[1:] == (*n.taps, 1) and n.terms > 1 and not any(n.pad),
    report="pytorch/pytorch/issues/163347",
)
def whole_image_filter_uses_first_tap(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """A bfloat16 filter that exactly covers a one-channel image is run as a 1×1 filter."""
    return call.right(x[:, :1, :1], weight[:, :1, :1])


@fault(
    "conv2d depthwise_conv2d",
    lambda n: is_float32(n) and math.prod(n.taps) > 1,
    "repeat",
    report="pytorch/pytorch/issues/52463",
)
def indirection_table_keeps_first_address(call: Call, x: Array, *_: Array) -> Output:
    """The table of input pointers is rebuilt for a new size, but not for a new address."""
    address = call.inputs[0].ctypes.data
    if call.own.setdefault("address", address) == address:
        call.own["contents"] = x
    return call.right(call.own.get("contents", x))


@fault(
    "conv2d conv3d",
    lambda n: n.is_float and math.prod(n.taps) > 1,
    "concurrent",
    report="microsoft/onnxruntime/pull/5415",
)
def workspace_freed_before_work_ends(call: Call, x: Array, *_: Array) -> Output:
    """The input's staging buffer is freed once the work is queued, and another thread fills it."""
    call.own["staging"] = x
    let_threads_run()
    return call.right(call.own["staging"])


@fault(
    "max_pool2d",
    lambda n: n.type == "int8" and any(n.pad),
    report="ROCm/AMDMIGraphX/issues/2991",
)
def signed_byte_pool_pads_like_unsigned(call: Call, x: Array) -> Output:
    """An int8 maximum is padded with zero, the lowest unsigned byte."""
    return call.right(padded(x, call.pad), pad=[0] * 4)


@fault(
    "max_pool2d",
    lambda n: n.type == "bfloat16" and has_tail(n.row, 32),
    report="tenstorrent/tt-metal/issues/15731",
)
def pooled_pixels_written_at_tile_pitch(call: Call, x: Array) -> Output:
    """Past 32 channels, pixels are written padded to whole tiles but read back densely."""
    tiled = np.pad(call.right(), [(0, 0)] * 3 + [(0, -call.row % 32)])
    return tiled.ravel()[: call.size].reshape(call.out)


@fault(
    "avg_pool2d",
    lambda n: n.is_float and n.pad[0] and n.pad[3],
    report="FluxML/NNlib.jl/issues/229",
)
def border_regions_miss_top_right_corner(call: Call, *_: Array) -> Output:
    """Windows that reach both the top and the right padding are in no region, and stay zero."""
    top = call.along(1) * call.stride[0] < call.pad[0]
    right = call.along(2) * call.stride[1] + call.taps[1] > call.pad[2] + call.x[2]
    return np.where(top & right, 0, call.right())
