"""Matrix products, convolutions and Fourier transforms. Sums are in float32 or int64."""

from functools import partial

import numpy as np

from tvcheck.backends.cpu.integers import centred
from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore import Operand
from tvcore.model.types import Array, Shape


def _taps(
    counts: Shape,
    kernel: Shape,
    sizes: Shape,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
) -> tuple[Array, ...]:
    """Locate each tap of each window: an index array for each axis, shaped [*counts, *kernel].

    A tap outside `sizes` gets the index just past the end.
    """
    grid = np.indices(counts + kernel, sparse=True)
    taps = []
    for axis, size in enumerate(sizes):
        at = grid[axis] * stride[axis] + grid[len(sizes) + axis] * dilation[axis] - pad[2 * axis]
        taps.append(np.where((at >= 0) & (at < size), at, size))
    return tuple(taps)


def _windows(
    x: Array, kernel: Shape, out: Operand, pad: list[int], stride: list[int], dilation: list[int]
) -> Array:
    """Gather the windows as [N, *positions, *kernel, C]. One row of zeros is all the padding."""
    taps = _taps(out.shape[1:-1], kernel, x.shape[1:-1], pad, stride, dilation)
    return np.pad(x, [(0, 0), *[(0, 1)] * len(kernel), (0, 0)])[:, *taps]


@operator
def matmul(a: Array, b: Array, a_zp: Array, b_zp: Array) -> Array:
    return np.asarray(centred(a, a_zp) @ centred(b, b_zp))


def _conv(
    is_depthwise: bool,
    x: Array,
    weight: Array,
    bias: Array,
    x_zp: Array,
    weight_zp: Array,
    *,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    out: Operand,
) -> Array:
    kernel = weight.shape[:2] if is_depthwise else weight.shape[1:-1]
    windows = _windows(centred(x, x_zp), kernel, out, pad, stride, dilation)
    filters = centred(weight, weight_zp)
    if is_depthwise:
        sums = np.einsum("nyxhwc,hwcm->nyxcm", windows, filters)
    else:
        sums = windows.reshape(-1, filters[0].size) @ filters.reshape(len(filters), -1).T
    return np.asarray(sums.reshape(out.shape) + bias)


OPERATORS["conv2d"] = OPERATORS["conv3d"] = partial(_conv, False)
OPERATORS["depthwise_conv2d"] = partial(_conv, True)


@operator
def grouped_conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    *,
    groups: int,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    out: Operand,
) -> Array:
    windows = _windows(x, weight.shape[1:3], out, pad, stride, dilation)
    by_group = np.moveaxis(windows.reshape(*windows.shape[:-1], groups, -1), -2, 0)
    filters = weight.reshape(groups, -1, weight[0].size)
    sums = by_group.reshape(groups, -1, weight[0].size) @ filters.swapaxes(1, 2)
    return np.asarray(sums.swapaxes(0, 1).reshape(out.shape) + bias)


@operator
def transpose_conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    x_zp: Array,
    weight_zp: Array,
    *,
    out_pad: list[int],
    stride: list[int],
    out: Operand,
) -> Array:
    """Add each input's products to a window of outputs. A spare row takes those outside."""
    filters = centred(weight, weight_zp).transpose(3, 1, 2, 0)
    products = np.tensordot(centred(x, x_zp), filters, axes=1)
    batch, height, width, channels = out.shape
    pad = [-side for side in out_pad]
    taps = _taps(x.shape[1:3], weight.shape[1:3], (height, width), pad, stride, [1, 1])
    sums = np.zeros((height + 1, width + 1, batch, channels), products.dtype)
    np.add.at(sums, taps, np.moveaxis(products, 0, -2))
    return np.asarray(np.moveaxis(sums[:-1, :-1], -2, 0) + bias)


@operator
def fft2d(real: Array, imag: Array, *, inverse: bool) -> tuple[Array, Array]:
    x = np.empty(real.shape, np.complex64)
    x.real, x.imag = real, imag
    result = np.fft.ifft2(x, norm="forward") if inverse else np.fft.fft2(x)
    return result.real, result.imag


@operator
def rfft2d(real: Array) -> tuple[Array, Array]:
    result = np.fft.rfft2(real)
    return result.real, result.imag
