"""Moves one tensor's elements to their stored places, and back.

Reproducers carry a copy of this file, so it needs only NumPy.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# `(axis, step, size)` stands for `index[axis] // step % size` of a logical index.
Digit = tuple[int, int, int]


@dataclass(frozen=True)
class Packing:
    """A layout, worked out for one operand.

    The digits of a logical axis cover it exactly once, and may reach past its end, into padding.
    """

    shape: tuple[int, ...]
    # The logical axes' names.
    names: tuple[str, ...]
    # Each stored axis, as its digits from the outermost in.
    axes: tuple[tuple[Digit, ...], ...]
    # With two elements to a byte, the half that holds the first: "low" or "high". The last of
    # `axes` then lies within the byte.
    first_nibble: str = ""
    # What the padding holds: a number, "any" or "kept". It is empty if the layout does not say.
    pad: float | str = ""

    @cached_property
    def extents(self) -> tuple[int, ...]:
        """The stored shape in elements, which for nibbles ends with a 2."""
        return tuple(math.prod(size for _, _, size in digits) for digits in self.axes)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return self.extents[:-1] if self.first_nibble else self.extents

    @property
    def is_padded(self) -> bool:
        return math.prod(self.extents) > math.prod(self.shape)

    @cached_property
    def padding(self) -> Any:
        """Mark the padding, in the shape `extents`."""
        return self.arranged(np.zeros(self.shape, bool), True)

    def arranged(self, array: Any, fill: Any) -> Any:
        """Return a logical array's elements in the shape `extents`, with `fill` as the padding."""
        if self.is_padded:
            padded = np.full(self._padded_shape, fill, array.dtype)
            padded[tuple(map(slice, self.shape))] = array
            array = padded
        sizes = [self._digits[at][2] for at in self._logical_order]
        return array.reshape(sizes).transpose(np.argsort(self._logical_order)).reshape(self.extents)

    def pack(self, array: Any, fill: bytes) -> Any:
        """Return the stored array. `fill` is one element, for the padding."""
        unsigned = f"u{array.itemsize}"
        bits = self.arranged(array.view(unsigned), np.frombuffer(fill, unsigned)[0])
        if not self.first_nibble:
            return bits.view(array.dtype)
        low = int(self.first_nibble == "high")
        return np.asarray((bits[..., low] & 15) | (bits[..., 1 - low] << 4), np.uint8)

    def elements(self, stored: Any, dtype: Any) -> Any:
        """Return a stored array's elements, in the logical `dtype` and the shape `extents`."""
        if not self.first_nibble:
            return stored
        halves = [stored & 15, stored >> 4][:: 1 if self.first_nibble == "low" else -1]
        found = np.stack(halves, -1).astype(np.uint8).view(dtype)
        return (found ^ 8) - 8 if found.dtype.kind == "i" else found

    def unpack(self, stored: Any, dtype: Any) -> Any:
        """Return the logical array."""
        digits = self.elements(stored, dtype).reshape([size for _, _, size in self._digits])
        padded = digits.transpose(self._logical_order).reshape(self._padded_shape)
        return padded[(*map(slice, self.shape), ...)]

    def wrong_padding(self, stored: Any, before: Any, dtype: Any) -> Any:
        """Return the indices into `extents` at which an output's padding is not as stated."""
        if self.pad in ("", "any") or not self.is_padded:
            return ()
        found = self.elements(stored, dtype)
        if self.pad == "kept":
            unsigned = f"u{found.itemsize}"
            wrong = found.view(unsigned) != self.elements(before, dtype).view(unsigned)
        else:
            with np.errstate(invalid="ignore"):
                wrong = found.astype(np.float64) != self.pad
        return np.argwhere(wrong & self.padding)

    def position(self, index: Sequence[int]) -> tuple[int, ...]:
        """Return the index into `extents` of a logical element."""
        found = []
        for digits in self.axes:
            at = 0
            for axis, step, size in digits:
                at = at * size + index[axis] // step % size
            found.append(at)
        return tuple(found)

    def stored_index(self, position: Sequence[int]) -> tuple[tuple[int, ...], str]:
        """Split an index into `extents` into one of the stored array, and "low", "high" or ""."""
        index = tuple(map(int, position))
        if not self.first_nibble:
            return index, ""
        return index[:-1], "low" if (self.first_nibble == "low") == (index[-1] == 0) else "high"

    def repeating_axes(self, logical: Collection[int]) -> tuple[int, ...]:
        """The stored axes along which a tensor repeats, if it does along the `logical` ones."""
        whole = {axis for axis in logical if self._padded_shape[axis] == self.shape[axis]}
        return tuple(
            at
            for at, length in enumerate(self.stored_shape)
            if length > 1 and all(axis in whole or size == 1 for axis, _, size in self.axes[at])
        )

    @cached_property
    def _digits(self) -> list[Digit]:
        return [digit for digits in self.axes for digit in digits]

    @cached_property
    def _logical_order(self) -> list[int]:
        digits = self._digits
        return sorted(range(len(digits)), key=lambda at: (digits[at][0], -digits[at][1]))

    @cached_property
    def _padded_shape(self) -> tuple[int, ...]:
        return tuple(
            math.prod(size for owner, _, size in self._digits if owner == axis)
            for axis in range(len(self.shape))
        )


def stored_place(index: Sequence[int], nibble: str) -> str:
    """Write a stored index, as in `[2, 0]` or `[2, 0], low nibble`."""
    return f"{list(index)}" + f", {nibble} nibble" * bool(nibble)
