"""The accepted results in a form that needs only comparisons: ranges in the tensor's own type."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, ElementType

NAN, PLUS_ZERO, MINUS_ZERO = 1, 2, 4


class Accepted(NamedTuple):
    """The ranges that each element may lie in, stacked along the first axis of `low` and `high`.

    A float's NaNs and zeros are judged by `flags` alone. A range with `low > high` is empty.
    """

    low: Array
    high: Array
    flags: Array


def accepted(expected: Expected) -> Accepted:
    """Work out the ranges and flags that accept just what `expected.accepts` does, ties aside."""
    traits, shape = TYPES[expected.type], expected.value.shape
    choices = [expected, expected.flushed] if expected.flushed else [expected]
    low, high = (np.stack(ends) for ends in zip(*map(ends_of, choices), strict=True))
    flags = np.zeros(shape, np.uint8)
    if traits.is_float:
        for flag, value in ((NAN, np.nan), (PLUS_ZERO, 0.0), (MINUS_ZERO, -0.0)):
            if traits.has_nan if flag == NAN else traits.lowest <= 0:
                flags[expected.accepts(np.full(shape, value, traits.dtype))] |= flag
    return Accepted(low, high, flags)


def tie_labels(expected: Expected) -> Array:
    """Return the labels of tied places as int32, whatever type the suite has them in."""
    assert expected.ties is not None
    labels = np.unique(expected.ties, return_inverse=True)[1]
    return labels.reshape(expected.ties.shape).astype(np.int32)


def ends_of(expected: Expected) -> tuple[Array, Array]:
    """Return the least and the greatest value of the type in each element's range."""
    traits = TYPES[expected.type]
    if expected.unit is None and not traits.is_float:
        return expected.value, expected.value
    low, high = expected.range.low, expected.range.high
    if not traits.is_float:
        return np.asarray(low).astype(traits.dtype), np.asarray(high).astype(traits.dtype)
    bottom, top = (-np.inf, np.inf) if traits.has_infinity else (traits.lowest, traits.highest)
    low, high = np.maximum(low, bottom), np.minimum(high, top)
    low, high = np.where(low <= high, low, top), np.where(low <= high, high, bottom)
    return _inward(low, traits, top), _inward(high, traits, bottom)


def right_value(expected: Expected) -> Array:
    """Return the accepted result that is nearest to the reference, with subnormals kept."""
    if expected.unit is None:
        return expected.value
    traits, (low, high) = TYPES[expected.type], ends_of(expected)
    with np.errstate(all="ignore"):
        if not traits.is_float:
            return np.asarray(np.clip(np.rint(expected.reference), low, high)).astype(traits.dtype)
        nearest = expected.reference.astype(traits.dtype)
        inside = np.where(nearest < low, low, high)
    return np.where(replace(expected, flushed=None).accepts(nearest), nearest, inside)


def _inward(ends: Array, traits: ElementType, limit: float) -> Array:
    """Round float64 values to a float type, towards its highest or its lowest value, `limit`."""
    with np.errstate(all="ignore"):
        nearest = ends.astype(traits.dtype)
        wide, following = (
            nearest.astype(np.float64),
            np.nextafter(nearest, traits.dtype.type(limit)),
        )
    return np.where(wide < ends if limit >= traits.highest else wide > ends, following, nearest)
