"""An array inside a larger allocation, whose every other byte is watched."""

import ctypes
import math
from functools import lru_cache
from typing import NamedTuple, SupportsInt

import numpy as np

from tvcore import Operand
from tvcore.model.types import Array, Shape

GUARD = 256
# From this many bytes on, tensors are neither copied nor remembered where that can be avoided.
LARGE = 1 << 20
_ALIGNMENT = 64

Bytes = bytes | bytearray | memoryview


class Footprint(NamedTuple):
    """Where an array lies in an allocation of `size` bytes. Dense arrays have no `strides`."""

    size: int
    offset: int
    strides: Shape | None = None


class Placement(NamedTuple):
    """How many bytes past an aligned address an array starts, and its strides in elements."""

    shift: int = 0
    strides: Shape | None = None


DENSE = Placement()


def footprint_of(operand: Operand, guard: int, placement: Placement = DENSE) -> Footprint:
    shape, item = operand.shape, operand.dtype.itemsize
    if 0 in shape:  # No device allocates nothing.
        return Footprint(2 * GUARD, GUARD)
    offset, steps = guard + placement.shift, placement.strides
    if steps is None:
        return Footprint(offset + math.prod(shape) * item + guard, offset)
    last = sum((length - 1) * step for length, step in zip(shape, steps, strict=True))
    return Footprint(
        offset + (last + 1) * item + guard, offset, tuple(step * item for step in steps)
    )


def as_bytes(array: Array) -> Bytes:
    """The elements in order. Those of a large array are not copied, if they lie so already."""
    if array.nbytes < LARGE:
        return array.tobytes()
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


class Buffer:
    """Contents come and go as the bytes of the dense array, so that comparing them is cheap."""

    def __init__(self, operand: Operand, footprint: Footprint) -> None:
        self.operand, self.footprint = operand, footprint
        self._store = bytearray(footprint.size + _ALIGNMENT)
        self._start = -ctypes.addressof(ctypes.c_char.from_buffer(self._store)) % _ALIGNMENT
        self._memory = np.frombuffer(self._store, np.uint8, footprint.size, self._start)
        # What the allocation should hold, as pieces by their offsets.
        self._image: list[tuple[int, Bytes]] = []
        self.array = self.view(operand)

    def view(self, operand: Operand) -> Array:
        _, offset, strides = self.footprint
        return np.ndarray(operand.shape, operand.dtype, self._memory, offset, strides)

    def load(self, contents: Bytes, pattern: bytes, is_output: bool = False) -> None:
        """Set the elements, and repeat `pattern` in all other bytes."""
        (size, offset, strides), memory = self.footprint, self._memory.data
        if strides is None:
            end = offset + len(contents)
            memory[offset:end] = contents
            after = _repeated(pattern, end % len(pattern), size - end)
            self._image = [(0, _repeated(pattern, 0, offset)), (end, after)]
        else:
            image = bytearray(pattern) * -(-size // len(pattern))
            del image[size:]
            self._elements(image)[...] = np.ndarray(
                self.operand.shape, self.operand.dtype, contents
            )
            self._image = [(0, image)]
        for at, piece in self._image:
            memory[at : at + len(piece)] = piece
        if strides is None and not is_output:
            self._image.append((offset, contents))

    def write(self, contents: Bytes) -> None:
        """Replace the elements of an output that has been loaded."""
        self.array[...] = np.ndarray(self.operand.shape, self.operand.dtype, contents)

    def read(self) -> Bytes:
        """Large contents last only until the next call."""
        return as_bytes(self._elements(self._memory))

    def damage(self, is_output: bool = False) -> str | None:
        """What has changed since `load`, other than an output's elements."""
        if is_output and self.footprint.strides is not None:
            self._elements(self._image[0][1])[...] = self._elements(self._memory)
        for at, piece in self._image:
            if not self._store.startswith(piece, self._start + at):
                return self._locate(self._changed() - self.footprint.offset)
        return None

    def _changed(self) -> Array:
        found = [
            at
            + np.flatnonzero(self._memory[at : at + len(piece)] != np.frombuffer(piece, np.uint8))
            for at, piece in sorted(self._image, key=lambda each: each[0])
        ]
        return np.concatenate(found)

    def _elements(self, memory: Array | Bytes) -> Array:
        _, offset, strides = self.footprint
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
        index, rest = [0] * array.ndim, int(changed[0])
        for axis, (length, step) in sorted(enumerate(axes), key=lambda pair: -pair[1][1]):
            index[axis] = min(rest // step, length - 1) if step else 0
            rest -= index[axis] * step
        if rest >= array.itemsize:
            return f"padding overwritten: {_bytes(changed.size)} changed, first after {name}{index}"
        return f"input changed: {_bytes(changed.size)} written, first at {name}{index}"


@lru_cache(maxsize=1024)
def _repeated(pattern: bytes, first: int, size: int) -> bytes:
    """So many bytes of the pattern, repeated without end, from a place in it."""
    return (pattern * -(-(first + size) // len(pattern)))[first : first + size]


def _bytes(count: SupportsInt) -> str:
    return "1 byte" if int(count) == 1 else f"{count} bytes"
