"""Small pieces that several of these faults share."""

import numpy as np

from tvcheck.audit.helpers import raw_memory
from tvcore.model.types import Array

HALVES = ("float16", "bfloat16")


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_from(count: int) -> int:
    """Return the least power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def read_as_dense(array: Array) -> Array:
    """Return what a kernel reads if it ignores the strides, with zeros past the allocation."""
    dense = np.zeros(array.size, array.dtype)
    memory = raw_memory(array)[: array.size]
    dense[: memory.size] = memory
    return dense.reshape(array.shape)
