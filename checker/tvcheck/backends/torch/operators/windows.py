"""Convolutions, pools and resizing. PyTorch gets views that put the channels second."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tvcheck.backends.torch.operators.layout import last_axis_first
from tvcheck.backends.torch.operators.products import centred
from tvcheck.backends.torch.operators.registry import (
    OPERATORS,
    operator,
    require,
    require_propagation,
)


@operator
def grouped_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    groups: int = 1,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    input_zp: list[int] | None = None,
    weight_zp: list[int] | None = None,
    out: Tensor,
) -> Tensor:
    if input_zp and weight_zp:
        x, weight = centred(x, input_zp, out), centred(weight, weight_zp, out)
    x, weight, even = x.movedim(-1, 1), weight.movedim(-1, 1), pad[::2]
    if even != pad[1::2]:
        x, even = functional.pad(x, last_axis_first(pad)), [0] * len(even)
    convolve = functional.conv2d if x.ndim == 4 else functional.conv3d
    bias = bias.expand(len(weight))
    return convolve(x, weight, bias, stride, even, dilation, groups).movedim(1, -1)


OPERATORS.update(conv2d=grouped_conv2d, conv3d=grouped_conv2d)


@operator
def depthwise_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    input_zp: list[int],
    weight_zp: list[int],
    out: Tensor,
) -> Tensor:
    x, weight = centred(x, input_zp, out), centred(weight, weight_zp, out)
    filters = weight.flatten(2).movedim(-1, 0)[..., None]
    return grouped_conv2d(
        x, filters, bias, groups=x.size(-1), pad=pad, stride=stride, dilation=dilation, out=out
    )


@operator
def transpose_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    out_pad: list[int],
    stride: list[int],
    input_zp: list[int],
    weight_zp: list[int],
    out: Tensor,
) -> Tensor:
    x, bias = centred(x, input_zp, out).movedim(-1, 1), bias.expand(len(weight))
    weight = centred(weight, weight_zp, out).movedim(-1, 0)
    top, bottom, left, right = out_pad
    extra = [bottom - top, right - left]
    if max(top, left) <= 0 and all(0 <= extra[axis] < stride[axis] for axis in (0, 1)):
        result = functional.conv_transpose2d(x, weight, bias, stride, [-top, -left], extra)
        return result.movedim(1, -1)
    # Other margins are cut from the whole result, or hold the bias alone.
    whole = functional.conv_transpose2d(x, weight, bias, stride)
    sides = last_axis_first(out_pad)
    inside = functional.pad(torch.ones_like(whole, dtype=torch.bool), sides)
    return torch.where(inside, functional.pad(whole, sides), bias[:, None, None]).movedim(1, -1)


def _pads_at_most_half(kernel: list[int], pad: list[int]) -> bool:
    return 2 * pad[0] <= kernel[0] and 2 * pad[2] <= kernel[1]


@operator
def max_pool2d(
    x: Tensor, *, kernel: list[int], stride: list[int], pad: list[int], nan_mode: str
) -> Tensor:
    require_propagation(x, nan_mode)
    x, even = x.movedim(-1, 1), pad[::2]
    if even != pad[1::2] or not _pads_at_most_half(kernel, pad):
        # A window that reaches the padding holds the edge, so copies of the edge change nothing.
        x, even = functional.pad(x, last_axis_first(pad), mode="replicate"), [0, 0]
    return functional.max_pool2d(x, kernel, stride, even).movedim(1, -1)


@operator
def avg_pool2d(
    x: Tensor, *, kernel: list[int], stride: list[int], pad: list[int], out: Tensor
) -> Tensor:
    require(_pads_at_most_half(kernel, pad), "mean with more padding than half its window")
    # Padding does not count, so its far side decides only how many windows there are.
    ceil_mode = pad[1] > pad[0] or pad[3] > pad[2]
    require(x.size(1) + 2 * pad[0] >= kernel[0], "mean with this uneven padding")
    require(x.size(2) + 2 * pad[2] >= kernel[1], "mean with this uneven padding")
    means = functional.avg_pool2d(
        x.movedim(-1, 1), kernel, stride, pad[::2], ceil_mode, count_include_pad=False
    )
    return _cropped(means, out, "mean with this uneven padding")


@operator
def resize(
    x: Tensor, *, scale: list[int], offset: list[int], border: list[int], mode: str, out: Tensor
) -> Tensor:
    require(x.dtype == out.dtype, "interpolation that widens")
    x, axes = x.movedim(-1, 1), list(zip(scale[::2], scale[1::2], offset, strict=True))
    if mode == "BILINEAR" and offset == border == [0, 0]:
        result = functional.interpolate(x, out.shape[1:3], mode="bilinear", align_corners=True)
        return result.movedim(1, -1)
    if all(2 * start == down - up for up, down, start in axes):  # Pixels' centres are aligned.
        method = "bilinear" if mode == "BILINEAR" else "nearest-exact"
    else:
        floors = all(0 <= 2 * start + up < 2 * math.gcd(up, down) for up, down, start in axes)
        require(floors and mode != "BILINEAR", "interpolation with these offsets")
        method = "nearest"
    factors = [up / down for up, down, _ in axes]
    require(min(x.size(2) * factors[0], x.size(3) * factors[1]) >= 1, "such border")
    return _cropped(functional.interpolate(x, None, factors, method), out, "such border")


def _cropped(result: Tensor, out: Tensor, form: str) -> Tensor:
    """Drop the rows and columns that the node does not ask for, and decline it if any lack."""
    height, width = out.shape[1:3]
    require(result.size(2) >= height and result.size(3) >= width, form)
    return result[:, :, :height, :width].movedim(1, -1)
