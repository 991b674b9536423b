"""Decides whether a backend's stated differences from TOSA account for its wrong values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from tvcheck.results.outcome import Difference
from tvcore.errors import UserError, unknown
from tvcore.model.expected import Expected
from tvcore.model.types import Array, Shape, as_float64

_LIMITS = {
    "where": "booleans",
    "within": "a number or an array",
    "values": "a list of numbers or arrays",
    "between": "two numbers or arrays",
}
_KEYS = ("reason", "source", *_LIMITS, "output")


def covering(
    claims: Iterable[Mapping[str, Any]], wrong: Mapping[int, tuple[Expected, Array]]
) -> Difference | None:
    """The first claim that is needed, if together they cover each element of the `wrong` outputs.

    `wrong` holds what was expected and what came, by the output's index.
    """
    claims = [_checked(each) for each in claims]
    used = [_cover(claims, index, *tensors) for index, tensors in wrong.items()]
    return used[0] if all(used) else None


def _cover(
    claims: Sequence[Mapping[str, Any]], index: int, expected: Expected, actual: Array
) -> Difference | None:
    left = ~expected.accepts(actual)
    if not left.any():  # A limit on the errors as a whole is broken, and all share the blame.
        left = ~left
    first = None
    for claim in claims:
        if claim.get("output", index) != index:
            continue
        _check_limits(claim, actual.shape)
        covered = left & _allows(claim, expected, actual)
        if covered.any():
            first = first or Difference(str(claim["reason"]), str(claim["source"]))
            left = left & ~covered
    return None if left.any() else first


def _allows(claim: Mapping[str, Any], expected: Expected, actual: Array) -> Array:
    """Mark the elements of `actual` that meet every limit of the claim."""
    allowed = np.broadcast_to(np.asarray(claim.get("where", True), bool), actual.shape).copy()
    with np.errstate(all="ignore"):
        wide = as_float64(actual)
        if (within := claim.get("within")) is not None:
            excess = np.maximum(expected.range.low - wide, wide - expected.range.high)
            # An infinity from NumPy's arithmetic, as in 1e-6 * abs(x), was not meant as "anything".
            is_unlimited = type(within) is float and within == math.inf
            allowed &= is_unlimited or (excess <= within) & np.less(within, np.inf)
        if (between := claim.get("between")) is not None:
            low, high = (np.asarray(end, np.float64) for end in between)
            allowed &= (low <= wide) & (wide <= high)
        if (values := claim.get("values")) is not None:
            is_listed, is_nan = np.zeros_like(allowed), np.isnan(wide)
            for value in (np.asarray(value, np.float64) for value in values):
                is_listed |= (wide == value) | (is_nan & np.isnan(value))
            allowed &= is_listed
    return allowed


def _checked(claim: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(claim, Mapping) or not (claim.get("reason") and claim.get("source")):
        _refuse(f"it gave {claim!r:.80}; yield a dict with a reason and a source")
    for key in claim.keys() - _KEYS:
        _refuse(unknown("key", str(key), _KEYS))
    if not isinstance(output := claim.get("output", 0), int | np.integer) or output < 0:
        _refuse(f"output is {output!r:.80}; give an output's index, from 0")
    return claim


def _check_limits(claim: Mapping[str, Any], shape: Shape) -> None:
    for key, wanted in _LIMITS.items():
        value = claim.get(key)
        if value is None and (key != "where" or key not in claim):
            continue
        try:
            parts = list(claim[key]) if key in ("values", "between") else [value]
            is_sound = key != "between" or len(parts) == 2
            for part in map(np.asarray, parts):
                np.broadcast_to(part, shape)
                is_number = part.dtype.kind not in "OSU"
                is_sound &= part.dtype == np.bool_ if key == "where" else is_number
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound:
            given = " ".join(repr(value).split())
            _refuse(f"{key} is {given:.60}; expected {wanted}, for an output of {list(shape)}")


def _refuse(problem: str) -> NoReturn:
    """The statement is at fault and not the kernel, so this is no result."""
    raise UserError(f"the backend's differences: {problem}")
