"""Random numbers that are the same on every machine and in every NumPy.

NumPy promises stable raw bits, but not stable distributions, so these are built from the bits
with exact arithmetic.
"""

import hashlib
import math
from typing import Any

import numpy as np

from tvcore.model.types import Array, Shape
from tvcore.suite.compact import repeated

_ONE = np.uint64(1)
# NumPy has vector code for dividing by one number, and none for the remainder.
_LEAST_TO_DIVIDE = 1000
# A shuffle is slow on large tensors. There each number is planted once among random ones.
_LEAST_TO_PLANT, _LEAST_GAP = 1 << 15, 16


class Stream:
    """With a `period`, the numbers in a tensor repeat after so many."""

    def __init__(self, key: str, period: int = 0) -> None:
        self.period = period
        # The first 16 bytes as one number, already cut into the words that NumPy would make.
        seed = np.frombuffer(hashlib.sha256(key.encode()).digest()[15::-1], "<u4")
        self._bits = np.random.PCG64(seed.astype(np.uint32, copy=False))

    def raw(self, shape: Shape) -> Array:
        """Draw whole numbers of 63 bits."""
        if self._repeats_in(shape):
            return repeated(self.raw((self.period,)), shape)
        return self.fresh(shape)

    def _repeats_in(self, shape: Shape) -> bool:
        return 0 < self.period < math.prod(shape)

    def fresh(self, shape: Shape) -> Array:
        """The same, with no period."""
        bits = self._bits.random_raw(math.prod(shape))
        bits >>= _ONE
        return bits.view(np.int64).reshape(shape)

    def below(self, count: Any, shape: Shape) -> Array:
        if type(count) is int and self._repeats_in(shape):
            return repeated(self.below(count, (self.period,)), shape)
        values = self.raw(shape)
        if type(count) is int and values.size > _LEAST_TO_DIVIDE:
            values -= values // count * count
            return values
        return np.asarray(values % count)

    def pick(self, count: int) -> int:
        return int(self._bits.random_raw()) % count

    def uniform(self, shape: Shape) -> Array:
        """Draw real numbers from 0 up to 1."""
        if self._repeats_in(shape):
            return repeated(self.uniform((self.period,)), shape)
        return np.asarray((self.raw(shape) >> 10) * 2.0**-53)

    def shuffled(self, count: int, shape: Shape) -> Array:
        """Draw numbers below `count`, each of them at least once if there is room."""
        size = math.prod(shape)
        if size < count or self._repeats_in(shape):
            return self.below(count, shape)
        if size >= _LEAST_TO_PLANT and (gap := size // count) >= _LEAST_GAP:
            values, numbers = self.below(count, (size,)), np.arange(count)
            values[numbers * gap + self.below(gap, (count,))] = numbers
            return values.reshape(shape)
        # The quicker sort orders ties by the CPU, but 2**17 keys tie once in 10**9 draws.
        order = np.argsort(self.raw((size,)), kind="stable" if size > 1 << 17 else None)
        return (order % count).reshape(shape)
