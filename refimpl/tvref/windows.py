"""Sliding windows: which input each tap of each output reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcore.model.node import Node
from tvcore.model.types import Array

_ELEMENTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Axis:
    """Tap `k` of output `o` reads input `(o * stride + k * dilation - before) / spacing`.

    Where that is not a whole number within the input, the tap meets padding.
    """

    inputs: int
    outputs: int
    taps: int
    before: int
    stride: int = 1
    dilation: int = 1
    spacing: int = 1


def sliding(
    node: Node,
    kernel: Sequence[int],
    pad: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int] = (1, 1),
) -> tuple[Axis, ...]:
    """Describe the spatial axes of a convolution or a pool."""
    sizes = node.inputs[0].shape[1:-1], node.outputs[0].shape[1:-1]
    return tuple(map(Axis, *sizes, kernel, pad[::2], stride, dilation))


def map_windows(
    values: Array, axes: tuple[Axis, ...], fill: float, fold: Callable[[Array, Array], Array]
) -> Array:
    """Fold each window of `values[N, ..., C]` into an output, a batch of windows at a time.

    `fold` takes `patches[N, windows, taps, C]`, with `fill` as padding, and the mask
    `inside[windows, taps]`. It returns `[N, windows, channels]`.
    """
    batch, channels = values.shape[0], values.shape[-1]
    filler = np.full((batch, 1, channels), fill, values.dtype)
    pixels = np.concatenate([values.reshape(batch, -1, channels), filler], axis=1)
    shape = [axis.outputs for axis in axes]
    count = prod(shape)
    step = max(1, _ELEMENTS_AT_ONCE // (batch * channels * prod(axis.taps for axis in axes)))
    parts = []
    for start in range(0, count, step):
        sources = _sources(axes, start, min(start + step, count))
        parts.append(fold(pixels.take(sources, axis=1), sources >= 0))
    return np.concatenate(parts, axis=1).reshape(batch, *shape, -1)


@lru_cache(maxsize=2)  # A node is computed many times in a row, once or more for each data set.
def _sources(axes: tuple[Axis, ...], start: int, stop: int) -> Array:
    """Find the flat index of the pixel that each tap of some windows reads; -1 is padding."""
    outputs = np.unravel_index(np.arange(start, stop), [axis.outputs for axis in axes])
    flat: Array = np.zeros((stop - start, 1), np.intp)
    for offsets, output in zip(_offsets(axes), outputs, strict=True):
        flat = (flat[:, :, None] + offsets[output][:, None, :]).reshape(len(flat), -1)
    return np.maximum(flat, -1, out=flat)


@lru_cache(maxsize=2)
def _offsets(axes: tuple[Axis, ...]) -> list[Array]:
    """List what each axis's `[output, tap]` adds to the flat index. Padding makes it negative.

    Each is a view of one line, so it takes no memory for each tap.
    """
    pitch = pixels = prod(axis.inputs for axis in axes)
    views = []
    for axis in axes:
        pitch //= axis.inputs
        reach = (axis.taps - 1) * axis.dilation
        line = np.arange(min(reach, 0), (axis.outputs - 1) * axis.stride + max(reach, 0) + 1)
        index, rest = np.divmod(line - axis.before, axis.spacing)
        line = np.where((rest == 0) & (index >= 0) & (index < axis.inputs), index * pitch, -pixels)
        views.append(sliding_window_view(line, abs(reach) + 1)[:: axis.stride, :: axis.dilation])
    return views
