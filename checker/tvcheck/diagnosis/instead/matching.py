"""Holds a prediction against what a kernel gave, and weighs how much a match proves."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from tvcheck.diagnosis.instead.computation import stored
from tvcheck.harness.observation import Observation
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, as_float64

# The share of wrong elements that must be far nearer to the prediction than to the right value.
# The others are those that are barely wrong.
_CLOSE_SHARE = 0.9
_MOST_PLACE_BITS = 8


class Output:
    """One output of an observed call, flattened."""

    def __init__(self, expected: Expected, actual: Array) -> None:
        self.expected, self.traits = expected, TYPES[expected.type]
        self.is_wrong = ~np.ravel(expected.accepts(actual))
        self.wrong = np.flatnonzero(self.is_wrong)
        self.found, self.right = as_float64(actual.reshape(-1)), expected.reference.reshape(-1)
        self.error = np.nan_to_num(np.abs(self.found - self.right), nan=np.inf, posinf=np.inf)
        self.tolerance = self._tolerance()
        # A match explains the digits of the value and of its error, whichever are fewer.
        size = np.maximum(np.abs(self.found), np.where(self.error < np.inf, self.error / 512, 0))
        self._scale = np.fmin(self.error, size)[self.wrong]

    def _tolerance(self) -> Array:
        """The case's bound, moved from the right value to the one that was found."""
        expected, size = self.expected, np.nan_to_num(np.abs(self.found), posinf=0)
        if expected.unit is None:
            return np.zeros(size.shape)
        radius = np.nan_to_num(expected.units.reshape(-1) * max(expected.limit), posinf=0)
        if not self.traits.is_float:  # The prediction may lie at a tie.
            return np.asarray(np.floor(radius) + (self.error > 3))
        grown = np.fmin(radius * size / np.abs(self.right), size / 128)
        rounding = self.traits.ulp(size) + size * 2.0**-19 + self.traits.smallest_normal
        return np.asarray(np.fmax(radius, grown) + rounding)

    def residuals(self, predicted: Array, at: Array | slice) -> Array:
        values = stored(predicted.reshape(-1)[at], self.expected.type).astype(np.float64)
        found = self.found[at]
        distance = np.abs(values - found)
        distance[(values == found) | (np.isnan(values) & np.isnan(found))] = 0
        return np.asarray(distance)

    def is_reproduced_by(self, predicted: Array) -> bool:
        wrong = self.wrong
        if not wrong.size:
            return True
        residuals = self.residuals(predicted, wrong)
        if not (residuals <= self.tolerance[wrong]).all():
            return False
        if (zeros := wrong[self.error[wrong] == 0]).size:  # Only their sign can be wrong.
            signs = np.signbit(predicted.reshape(-1)[zeros].astype(np.float64))
            if (signs != np.signbit(self.found[zeros])).any():
                return False
        return bool(np.mean(~(2 * residuals > self._scale)) >= _CLOSE_SHARE)

    def agrees_elsewhere(self, predicted: Array) -> bool:
        """Whether the prediction also fits the elements that the kernel got right."""
        is_near = self.residuals(predicted, slice(None)) <= self.tolerance
        if is_near.all():
            return True
        is_right = self.expected.accepts(stored(predicted, self.expected.type))
        return bool((is_near | np.ravel(is_right) | self.is_wrong).all())

    def value_bits(self, predicted: Array) -> Array:
        """For each wrong value that proves anything, how unlikely so close a match is by chance."""
        residuals = self.residuals(predicted, self.wrong)[self._distinct]
        at = self.wrong[self._distinct]
        bits = np.log2(self._scale[self._distinct] / np.fmax(2 * residuals, _grain(self.found[at])))
        return np.asarray(bits[(bits > 0) & (bits < np.inf)])

    @cached_property
    def _distinct(self) -> Array:
        """The wrong elements, less those that repeat another's value or its error."""
        found, right = self.found[self.wrong], self.right[self.wrong]
        first = np.unique(np.abs(found), return_index=True)[1]
        errors = np.where(np.isfinite(right), found - right, found)
        return np.asarray(first[np.unique(errors[first], return_index=True)[1]])

    @property
    def place_bits(self) -> float:
        """How unlikely it is to guess which elements are wrong. They are seldom independent."""
        fewer = min(self.wrong.size, self.found.size - self.wrong.size, _MOST_PLACE_BITS)
        return min(math.log2(math.comb(self.found.size, fewer)), _MOST_PLACE_BITS)


@lru_cache(maxsize=256)
def outputs(seen: Observation) -> Sequence[Output]:
    return [Output(*pair) for pair in zip(seen.expected, seen.actual, strict=True)]


def _grain(values: Array) -> Array:
    """The worth of each value's lowest set bit. Round values match easily, so they prove less."""
    fractions, exponents = np.frexp(np.nan_to_num(values, posinf=0, neginf=0))
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(digits != 0, np.ldexp((digits & -digits).astype(float), exponents - 53), np.inf)
