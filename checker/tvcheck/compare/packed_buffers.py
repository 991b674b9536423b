"""A guarded buffer that holds an operand in the backend's own layout."""

from dataclasses import replace

import numpy as np

from tvcheck.compare import padding
from tvcheck.compare.buffers import Buffer, Bytes, Footprint, as_bytes
from tvcheck.layouts.packing import Packing
from tvcheck.results.outcome import Element, Outcome
from tvcore import Operand
from tvcore.model.types import Array


class PackedBuffer(Buffer):
    """`array` and `operand` are as the kernel sees them. Contents come and go in logical order."""

    def __init__(
        self, stored: Operand, footprint: Footprint, logical: Operand, packing: Packing
    ) -> None:
        super().__init__(stored, footprint)
        self._logical, self._packing = logical, packing
        # The element that the next load repeats in the layout's padding.
        self.fill = bytes(logical.dtype.itemsize)

    def load(self, contents: Bytes, pattern: bytes, is_output: bool = False) -> None:
        self._before = self._packed(contents)
        super().load(as_bytes(self._before), pattern, is_output)

    def write(self, contents: Bytes) -> None:
        self.array[...] = self._packed(contents)

    def read(self) -> Bytes:
        return as_bytes(self._packing.unpack(self._elements(self._memory), self._logical.dtype))

    def damage(self, is_output: bool = False) -> str | None:
        if (found := super().damage(is_output)) or not is_output:
            return found
        stored = self._elements(self._memory)
        return padding.damage(self._logical, self._packing, stored, self._before)

    def _packed(self, contents: Bytes) -> Array:
        array: Array = np.ndarray(self._logical.shape, self._logical.dtype, contents)
        packed: Array = self._packing.pack(array, self.fill)
        return packed


def with_stored_indices(outcome: Outcome, packing: Packing | None) -> Outcome:
    """Add to a mismatch where its elements lie in the kernel's own array."""
    if not packing or not (mismatch := outcome.mismatch):
        return outcome

    def placed(element: Element) -> Element:
        index, nibble = packing.stored_index(packing.position(element.index))
        return replace(element, stored_index=index, nibble=nibble)

    located = replace(mismatch, first=placed(mismatch.first), worst=placed(mismatch.worst))
    return replace(outcome, mismatch=located)
