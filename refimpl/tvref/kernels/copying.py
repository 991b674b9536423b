"""Moving elements: by NumPy when there are few, and by threads and kernels when there are many."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.threads import share

_ALIGNMENT = 64
_LARGE_BYTES = 1 << 20
_BYTES_PER_THREAD = 1 << 21


def copy(view: Array) -> Array:
    """Make a C-ordered copy of any view: transposed, reversed, sliced or broadcast."""
    if view.nbytes < _LARGE_BYTES:
        return view.copy()
    source = view.reshape(_merged_shape(view))
    target = _aligned(source.shape, source.dtype)
    outer = source.strides[:-1]
    axis = outer.index(source.itemsize) if source.itemsize in outer else -1
    if axis >= 0 and min(source.shape[axis], source.shape[-1]) >= 8:
        from tvref.kernels.transpose import transpose

        transpose(target, source, axis, view.nbytes // _BYTES_PER_THREAD)
    else:
        assign(target, source)
    return target.reshape(view.shape)


def _aligned(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Allocate a tensor that starts at a line of the cache."""
    memory = np.empty(prod(shape) * dtype.itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def _merged_shape(view: Array) -> list[int]:
    """Drop the axes of length 1 from a shape, and merge those that continue each other."""
    shape: list[int] = []
    previous = None
    for length, stride in zip(view.shape, view.strides, strict=True):
        if length > 1:
            shape.append(length * shape.pop() if previous == length * stride else length)
            previous = stride
    return shape


def as_contiguous(values: Array, dtype: np.dtype[Any]) -> Array:
    """Return `values` in C order and as `dtype`, copied only if need be."""
    if values.nbytes < _LARGE_BYTES or values.dtype == dtype:
        return np.ascontiguousarray(values, dtype)
    target: Array = np.empty(values.shape, dtype)
    assign(target, values)
    return target


def assign(target: Array, source: Array) -> None:
    """Copy `source` into `target`, which has the same shape."""

    def work(start: int, stop: int) -> None:
        part = (*[slice(None)] * axis, slice(start, stop))
        target[part] = source[part]

    axis = source.shape.index(max(source.shape[:-1] or source.shape))
    share(work, source.shape[axis], source.nbytes // _BYTES_PER_THREAD)


def join(parts: Sequence[Array], axis: int) -> Array:
    """Concatenate tensors of one type along `axis`."""
    size = sum(part.nbytes for part in parts)
    rows = prod(parts[0].shape[:axis])
    # While everything fits the cache, NumPy is as fast as can be, except on very short runs.
    short_runs = size <= 16 * rows * len(parts)
    if size < _LARGE_BYTES * (2 if short_runs else 16):
        return np.concatenate(parts, axis)
    from tvref.kernels.interleave import interleave

    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    target = _aligned(shape, np.result_type(*parts))
    sources = [np.ascontiguousarray(part, target.dtype) for part in parts]
    interleave(target, sources, rows, size // _BYTES_PER_THREAD)
    return target
