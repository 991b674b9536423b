"""Sliding windows: which input each tap of each output reads."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcore.model.node import Node
from tvcore.model.types import Array
from tvref.kernels.threads import share

_ELEMENTS_AT_ONCE = 1 << 20


class Axis(NamedTuple):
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


def visit_windows(
    values: Array, axes: tuple[Axis, ...], fill: float, visit: Callable[[slice, Array, Array], None]
) -> None:
    """Show each window of `values[N, ..., C]` once, in batches that threads may share.

    `visit` takes a slice of the flattened outputs, their `patches[N, windows, taps, C]` with
    `fill` as padding, and the mask `inside[windows, taps]`.
    """
    batch, channels = values.shape[0], values.shape[-1]
    filler = np.full((batch, 1, channels), fill, values.dtype)
    pixels = np.concatenate([values.reshape(batch, -1, channels), filler], axis=1)
    count = prod(axis.outputs for axis in axes)
    step = max(1, _ELEMENTS_AT_ONCE // (batch * channels * prod(axis.taps for axis in axes)))

    def work(first: int, last: int) -> None:
        for start in range(first, last, step):
            sources = _sources(axes, start, stop := min(start + step, last))
            visit(slice(start, stop), pixels.take(sources, axis=1), sources >= 0)

    share(work, count, -(-count // step))


def map_windows(
    values: Array, axes: tuple[Axis, ...], fill: float, fold: Callable[[Array, Array], Array]
) -> Array:
    """Fold each window into an output with the channels and the type of `values`.

    `fold` takes the patches and the mask of `visit_windows`, and returns `[N, windows, C]`.
    """
    out = np.empty((len(values), *(axis.outputs for axis in axes), values.shape[-1]), values.dtype)
    flat = out.reshape(len(out), -1, out.shape[-1])

    def visit(windows: slice, patches: Array, inside: Array) -> None:
        flat[:, windows] = fold(patches, inside)

    visit_windows(values, axes, fill, visit)
    return out


@lru_cache(maxsize=4)  # A node is computed many times in a row, once or more for each data set.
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
