"""Refuses an error bound under which every result would pass, or no result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.slabs import SLAB
from tvcore.model.types import TYPES, Array, widen
from tvgen.spec.model import Accuracy


def check_finite(accuracy: Accuracy, expected: Expected, unstated: Callable[[], Array]) -> None:
    """A formula must be finite where the result is, unless it gives `inf` in so many words.

    `unstated` works out the formula with each such `inf` taken as 0.
    """
    assert accuracy.bound and isinstance(expected.unit, np.ndarray)
    if np.count_nonzero(finite := np.isfinite(expected.unit)) == finite.size:
        return
    element = TYPES[expected.type]
    is_open = ~finite & (
        np.abs(expected.value) <= (element.highest if element.is_float else np.inf)
    )
    if is_open.any() and (is_open := is_open & ~np.isfinite(unstated())).any():
        at = _first(is_open)
        accuracy.bound.place.fail(
            f"the bound is {expected.units[at]} where {_element(expected, at)}, so anything "
            "would pass; keep it finite there, or write where(CONDITION, inf, ...) if that is meant"
        )


def check_reachable(accuracy: Accuracy, expected: Expected) -> None:
    """The correctly rounded result is the best that a backend can give, so it must pass."""
    element = TYPES[expected.type]
    if element.is_float and accuracy.ulp and min(accuracy.ulp) >= 0.5:
        return
    if _is_plainly_reachable(expected):
        return
    # On a copy, so that the ranges worked out here are not kept with the case.
    for _, part in replace(expected).parts():
        if element.is_float and part.accepts_all(part.value.astype(element.dtype)):
            continue
        nearest = _correctly_rounded(part)
        if (refused := ~part.accepts(nearest)).any():
            at = _first(refused)
            remedy = (
                "a dot product must name every operand that can be negative, as input, weight or "
                "bias; or give a bound"
                if accuracy.dot_product
                else "allow at least half a unit in the last place"
            )
            accuracy.place.fail(
                f"this refuses the correctly rounded {element.name} result: "
                f"{_element(part, at)}, which rounds to {float(nearest[at]):.9g}, and the "
                f"bound is {part.units[at] * min(part.limit):.3g}; {remedy}"
            )


def _is_plainly_reachable(expected: Expected) -> bool:
    """Say that a cast keeps every element within its bound, or return False if in doubt."""
    element, value, unit = TYPES[expected.type], expected.value, expected.unit
    if not (element.has_infinity and isinstance(unit, np.ndarray) and value.size <= SLAB):
        return False
    # Where the result is not finite, the error is NaN. The cast keeps such results.
    error = np.abs(widen(value.astype(element.dtype)) - value)
    return not np.count_nonzero(error > unit * min(expected.limit))


def _correctly_rounded(expected: Expected) -> Array:
    """In one step: a cast from float64 to a narrow type may round to float32 on the way."""
    element, value = TYPES[expected.type], expected.reference
    if element.is_float:
        nearest = element.nearest(value)
    else:
        nearest = np.clip(np.rint(value), element.lowest, element.highest)
    return np.asarray(nearest).astype(element.dtype)


def _first(where: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(where), np.shape(where))))


def _element(expected: Expected, at: tuple[int, ...]) -> str:
    return f"{expected.name} is {expected.value[at]:.9g}"
