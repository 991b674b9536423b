"""Poison for the memory that only a recipe knows of: scratch, images' guards and local memory.

Such memory may be read as any type, so the poison repeats two bytes that suit all floats at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tvcheck.api import allocation
from tvcore import Node
from tvcore.model.types import TYPES, Array

# The high bytes of NaN, of a large positive number and of a large negative one.
_NAN, _HIGH, _LOW = 0xFF, 0x7B, 0xFB
_LOW_BYTES = range(0xF1, 0xFF)
_ALIGNMENT = 64


class Poison(NamedTuple):
    high_byte: int
    # The bytes on each side of a buffer. A sanitizer gets none, since they would hide faults.
    guard: int

    def word(self, number: int = 0) -> int:
        """Return 16 bits of poison. Buffers differ by `number`, so that a copied guard shows."""
        return self.high_byte << 8 | _LOW_BYTES[number % len(_LOW_BYTES)]

    def memory(self, size: int, number: int = 0) -> Array:
        """Return `size` bytes of poison, in an array of their own."""
        memory = np.full(size, self.high_byte, np.uint8)
        memory[::2] = self.word(number) & 0xFF
        return memory


def poison_of_call(stored: Node, inputs: Sequence[Array], outputs: Sequence[Array]) -> Poison:
    """Follow the checker's own guards, so that a call, its rerun and its reproducer all agree."""
    guard = allocation(outputs[0]).offset // _ALIGNMENT * _ALIGNMENT if outputs else 0
    for operand, array in zip(stored.inputs, inputs, strict=True):
        memory, offset, _ = allocation(array)
        is_shared = any(np.may_share_memory(memory, output) for output in outputs)
        if offset >= array.itemsize and operand.type != "bool" and not is_shared:
            traits, found = TYPES[operand.type], memory[: array.itemsize].view(array.dtype)[0]
            ends = {traits.highest: _HIGH, traits.lowest: _LOW}
            return Poison(ends.get(found.item(), _NAN), guard)
    return Poison(_NAN, guard)
