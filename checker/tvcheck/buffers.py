"""An array inside a larger allocation, whose every other byte is watched."""

import ctypes
import math
from typing import NamedTuple, SupportsInt

import numpy as np

from tvcore import Operand
from tvcore.types import Array, Shape

GUARD = 256
_ALIGNMENT = 64


class Layout(NamedTuple):
    """Where an array lies in an allocation of `size` bytes. Dense arrays have no `strides`."""

    size: int
    offset: int
    strides: Shape | None = None


def dense(operand: Operand, guard: int) -> Layout:
    size = math.prod(operand.shape) * operand.dtype.itemsize
    guard = guard if size else GUARD  # No device allocates nothing.
    return Layout(guard + size + guard, guard)


def padded(operand: Operand, guard: int, variant: int) -> Layout:
    """Rows an odd pitch apart, from a base aligned only to the element.

    Each `variant` has another pitch. Planes get no padding of their own: the contract pads rows,
    so a right backend may know of one pitch alone.
    """
    if 0 in operand.shape:
        return dense(operand, guard)
    item, extra = operand.dtype.itemsize, 1 + 2 * variant
    strides: list[int] = []
    step = 1
    for length in reversed(operand.shape):
        strides.insert(0, step * item)
        step = step * length if len(strides) > 1 else (length + extra) | 1
    last = sum((length - 1) * each for length, each in zip(operand.shape, strides, strict=True))
    offset = guard + extra * item
    return Layout(offset + last + item + guard, offset, tuple(strides))


class Buffer:
    """Contents come and go as the bytes of the dense array, so that comparing them is cheap."""

    def __init__(self, operand: Operand, layout: Layout) -> None:
        self.operand, self.layout = operand, layout
        self._store = bytearray(layout.size + _ALIGNMENT)
        self._start = -ctypes.addressof(ctypes.c_char.from_buffer(self._store)) % _ALIGNMENT
        self._memory = np.frombuffer(self._store, np.uint8, layout.size, self._start)
        self._surroundings = self._image = b""
        self._end = 0
        self.array = self.view(operand)

    def view(self, operand: Operand) -> Array:
        _, offset, strides = self.layout
        return np.ndarray(operand.shape, operand.dtype, self._memory, offset, strides)

    def load(self, contents: bytes, surroundings: bytes) -> None:
        """Set the elements, and all other bytes to those at the same place in `surroundings`."""
        self._surroundings, self._end = surroundings, self.layout.offset + len(contents)
        self._image = self._image_of(contents)
        self._memory.data[:] = self._image

    def read(self) -> bytes:
        if self.layout.strides is None:
            return self._memory[self.layout.offset : self._end].tobytes()
        return self._elements(self._memory).tobytes()

    def damage(self, contents: bytes | None = None) -> str | None:
        """What has changed since `load`, other than the elements becoming `contents`."""
        image = self._image if contents is None else self._image_of(contents)
        if self._store.startswith(image, self._start):
            return None
        changed = np.flatnonzero(self._memory != np.frombuffer(image, np.uint8))
        return self._locate(changed - self.layout.offset)

    def _image_of(self, contents: bytes) -> bytes:
        around = self._surroundings
        if self.layout.strides is None:
            return b"".join((around[: self.layout.offset], contents, around[self._end :]))
        image = bytearray(around)
        elements = self._elements(image)
        elements[...] = np.ndarray(elements.shape, elements.dtype, contents)
        return bytes(image)

    def _elements(self, memory: Array | bytearray) -> Array:
        _, offset, strides = self.layout
        return np.ndarray(self.operand.shape, self.operand.dtype, memory, offset, strides)

    def _locate(self, changed: Array) -> str:
        """Describe changed bytes, which are counted from the first element."""
        array, name = self.view(self.operand), self.operand.name
        axes = list(zip(array.shape, array.strides, strict=True))
        end = (
            sum((length - 1) * step for length, step in axes) + array.itemsize if array.size else 0
        )
        if changed[0] < 0:
            count = np.count_nonzero(changed < 0)
            return f"underrun: {_bytes(count)} changed, up to {-changed[0]} before {name}"
        if changed[-1] >= end:
            count, reach = np.count_nonzero(changed >= end), changed[-1] - end + 1
            return f"overrun: {_bytes(count)} changed, up to {reach} past the end of {name}"
        index, rest = [], int(changed[0])
        for length, step in axes:
            index.append(min(rest // step, length - 1))
            rest -= index[-1] * step
        if rest >= array.itemsize:
            return f"padding overwritten: {_bytes(changed.size)} changed, first after {name}{index}"
        return f"input changed: {_bytes(changed.size)} written, first at {name}{index}"


def _bytes(count: SupportsInt) -> str:
    return "1 byte" if int(count) == 1 else f"{count} bytes"
