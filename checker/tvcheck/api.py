"""What a backend may import: the type of a kernel, and where an array lies in its allocation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tvcore.model.types import Array

# A prepared node: it is called with the inputs and the outputs, and fills the outputs.
Kernel = Callable[[list[Array], list[Array]], object]

# How many threads call one kernel at once in the mode concurrent.
THREADS = 3
# The files that a backend's compiler may read without Python's knowing.
SOURCE_ENDINGS = frozenset({".cl", ".clh", ".h", ".hpp", ".inc", ".c", ".cpp", ".cu", ".cuh"})


class Allocation(NamedTuple):
    """All the bytes around an array, guards and padding too. Offset and strides count bytes."""

    memory: Array
    offset: int
    strides: tuple[int, ...]


def allocation(array: Array) -> Allocation:
    """The allocation that `array` is a view into, as a writable 1-D uint8 array.

    A device backend copies `memory` both ways, so that guards and poison work on the device.
    An output that is run in place has the same address in `memory` as its input.
    """
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    memory = owner.reshape(-1, order="A").view(np.uint8)
    return Allocation(memory, array.ctypes.data - owner.ctypes.data, array.strides)
