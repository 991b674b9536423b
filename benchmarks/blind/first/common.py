"""Small pieces that several of these faults use."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tvcheck.audit.call import NodeView
from tvcore.model.types import Array

HALVES = ("float16", "bfloat16")


def is_float32(n: NodeView) -> bool:
    return n.type == "float32"


def on_last_axis(n: NodeView) -> bool:
    return bool(n.axis % len(n.x) == len(n.x) - 1)


def let_threads_run() -> None:
    """Pause, as a thread does while native code computes."""
    time.sleep(0.003)


def extent(shape: Sequence[int], strides: Sequence[int]) -> int:
    """Return the bytes from a view's first element to its last."""
    return sum((length - 1) * step for length, step in zip(shape, strides, strict=True))


def read_with_strides(array: Array, strides: Sequence[int]) -> Array:
    """Read a tensor's memory with other strides, unless that would leave its bounds."""
    if min(array.strides) < 0 or extent(array.shape, strides) > extent(array.shape, array.strides):
        return np.array(array)
    bits = as_strided(array.view(f"u{array.itemsize}"), array.shape, strides, writeable=False)
    return np.array(bits).view(array.dtype)


def read_densely(array: Array) -> Array:
    """Read a tensor's memory as if it had no gaps."""
    return read_with_strides(array, np.empty(array.shape, array.dtype).strides)
