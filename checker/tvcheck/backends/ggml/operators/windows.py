"""Convolutions and pools. ggml gets views that put the channels second."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph, require, sizes
from tvcheck.backends.ggml.operators.layout import padded
from tvcheck.backends.ggml.operators.registry import OPERATORS, operator
from tvcore.model.types import Array

_MAXIMUM, _MEAN = 0, 1


class _Padding(NamedTuple):
    """ggml pads both sides of an axis alike, so it pads `even` and we drop `skipped` windows."""

    even: list[int]
    skipped: list[int]

    @staticmethod
    def of(pad: Sequence[int], stride: Sequence[int]) -> "_Padding":
        axes = list(zip(pad[::2], pad[1::2], stride, strict=True))
        skipped = [max(0, -((before - after) // step)) for before, after, step in axes]
        even = [
            before + count * step for (before, _, step), count in zip(axes, skipped, strict=True)
        ]
        return _Padding(even, skipped)


def planes(g: Graph, x: Array) -> Tensor:
    """Return an array with its channels second. Those of a volume merge with its first axis."""
    moved = np.moveaxis(x, -1, 1)
    if x.ndim == 4:
        return g.dense(moved)
    count, *volume, channels = x.shape
    return g.reshape(
        g.view(x.reshape(count, -1, channels).swapaxes(1, 2)), (count * channels, *volume)
    )


def _pixels(g: Graph, result: Tensor, start: Sequence[int], out: Array) -> Tensor:
    """Crop planes to the output's size, and view them with the channels last."""
    count, *extent, channels = out.shape
    if out.ndim == 4:
        return g.transpose(g.crop(result, (0, 0, *start), (count, channels, *extent)), 0, 2, 3, 1)
    volumes = g.crop(result, (0, *start), (count * channels, *extent))
    return g.transpose(g.reshape(volumes, (count, channels, math.prod(extent))), 0, 1, 3, 2)


def _biased(g: Graph, result: Tensor, bias: Array) -> Tensor:
    return g.op("add", result, g.cast(g.view(bias[:, None, None]), "f32"))


@operator
def grouped_conv2d(
    g: Graph,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    groups: int = 1,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    out: Array,
) -> Tensor:
    require(groups == 1 or groups == x.shape[-1] == len(weight), "convolution in such groups")
    even, skipped = _Padding.of(pad, stride)
    name = "conv_2d_direct" if groups == 1 else "conv_2d_dw_direct"
    tensors = planes(g, weight), g.cast(planes(g, x), "f32")
    result = g.op(name, *tensors, *stride[::-1], *even[::-1], *dilation[::-1])
    return _pixels(g, _biased(g, result, bias), skipped, out)


OPERATORS["conv2d"] = grouped_conv2d


@operator
def conv3d(
    g: Graph,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    out: Array,
) -> Tensor:
    even, skipped = _Padding.of(pad, stride)
    tensors = planes(g, weight), g.cast(planes(g, x), "f32")
    counts = x.shape[-1], len(x), len(weight)
    result = g.op("conv_3d_direct", *tensors, *stride[::-1], *even[::-1], *dilation[::-1], *counts)
    result = g.op("add", result, g.cast(g.view(bias[:, None, None, None]), "f32"))
    return _pixels(g, result, skipped, out)


@operator
def depthwise_conv2d(
    g: Graph,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    out: Array,
) -> Tensor:
    """Use ggml's kernel for channels-last tensors. `grouped_conv2d` reaches its other one."""
    height, width, channels, multiple = weight.shape
    pixels = g.cast(g.dense(x), "f32")
    if multiple > 1:
        copies = g.op("repeat_4d", g.reshape(pixels, (x.size, 1)), *sizes((x.size, multiple)))
        pixels = g.reshape(copies, (*x.shape[:3], channels * multiple))
    filters = g.dense(weight.reshape(height, width, 1, channels * multiple))
    tensors = g.transpose(filters, 3, 2, 0, 1), g.transpose(pixels, 0, 3, 1, 2)
    even, skipped = _Padding.of(pad, stride)
    result = g.op("conv_2d_dw_direct", *tensors, *stride[::-1], *even[::-1], *dilation[::-1])
    return _pixels(g, _biased(g, g.op("cont", result), bias), skipped, out)


@operator
def transpose_conv2d(
    g: Graph,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    out_pad: list[int],
    stride: list[int],
    out: Array,
) -> Tensor:
    require(stride[0] == stride[1], "transposed convolution with two strides")
    tensors = g.dense(np.moveaxis(weight, -1, 0)), g.cast(planes(g, x), "f32")
    result = g.op("conv_transpose_2d_p0", *tensors, stride[0])
    if max(out_pad) > 0:
        result = padded(g, result, np.reshape(out_pad, (2, 2)).clip(min=0).tolist())
    return _pixels(g, _biased(g, result, bias), [max(0, -side) for side in out_pad[::2]], out)


@operator
def max_pool2d(
    g: Graph, x: Array, *, kernel: list[int], stride: list[int], pad: list[int], out: Array
) -> Tensor:
    even, skipped = _Padding.of(pad, stride)
    sides = map(float, even[::-1])
    result = g.op("pool_2d", planes(g, x), _MAXIMUM, *kernel[::-1], *stride[::-1], *sides)
    return _pixels(g, result, skipped, out)


@operator
def avg_pool2d(
    g: Graph, x: Array, *zero_points: Array, kernel: list[int], stride: list[int], pad: list[int]
) -> Tensor:
    require(not any(pad), "mean that leaves the padding out")
    result = g.op("pool_2d", planes(g, x), _MEAN, *kernel[::-1], *stride[::-1], 0.0, 0.0)
    return g.transpose(result, 0, 2, 3, 1)
