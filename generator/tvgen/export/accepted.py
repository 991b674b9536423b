"""The accepted results in a form that needs only comparisons: ranges in the tensor's own type."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, ElementType

NAN, PLUS_ZERO, MINUS_ZERO = 1, 2, 4


class Accepted(NamedTuple):
    """`low` and `high` have an extra first axis: an element may lie in any one of its ranges.

    A float's NaNs and zeros are judged by `flags` alone. A range with `low > high` is empty.
    """

    low: Array
    high: Array
    flags: Array


def accepted(expected: Expected) -> Accepted:
    """Accepts just what `expected.accepts` does."""
    kind, shape = TYPES[expected.type], expected.value.shape
    choices = [expected, expected.flushed] if expected.flushed else [expected]
    low, high = (np.stack(ends) for ends in zip(*map(ends_of, choices), strict=True))
    flags = np.zeros(shape, np.uint8)
    if kind.is_float:
        for flag, value in ((NAN, np.nan), (PLUS_ZERO, 0.0), (MINUS_ZERO, -0.0)):
            if kind.has_nan if flag == NAN else kind.lowest <= 0:
                flags[expected.accepts(np.full(shape, value, kind.dtype))] |= flag
    return Accepted(low, high, flags)


def ends_of(expected: Expected) -> tuple[Array, Array]:
    """The least and the greatest value of the type in each element's range."""
    kind = TYPES[expected.type]
    if expected.unit is None and not kind.is_float:
        return expected.value, expected.value
    low, high = expected.range.low, expected.range.high
    if not kind.is_float:
        return np.asarray(low).astype(kind.dtype), np.asarray(high).astype(kind.dtype)
    bottom, top = (-np.inf, np.inf) if kind.has_infinity else (kind.lowest, kind.highest)
    low, high = np.maximum(low, bottom), np.minimum(high, top)
    low, high = np.where(low <= high, low, top), np.where(low <= high, high, bottom)
    return _inward(low, kind, 1), _inward(high, kind, -1)


def right_value(expected: Expected) -> Array:
    """The accepted result that is nearest to the reference, with subnormals kept."""
    if expected.unit is None:
        return expected.value
    kind, (low, high) = TYPES[expected.type], ends_of(expected)
    with np.errstate(all="ignore"):
        if not kind.is_float:
            return np.asarray(np.clip(np.rint(expected.reference), low, high)).astype(kind.dtype)
        nearest = expected.reference.astype(kind.dtype)
        inside = np.where(nearest < low, low, high)
    return np.where(replace(expected, flushed=None).accepts(nearest), nearest, inside)


def _inward(ends: Array, kind: ElementType, direction: int) -> Array:
    """Round up (1) or down (-1)."""
    with np.errstate(over="ignore"):
        nearest = ends.astype(kind.dtype)
    wide = nearest.astype(np.float64)
    outside = wide * direction < ends * direction
    step = np.where(np.signbit(wide), -direction, direction) * outside
    bits = f"u{kind.dtype.itemsize}"
    return np.asarray(nearest.view(bits) + step).astype(bits).view(kind.dtype)
