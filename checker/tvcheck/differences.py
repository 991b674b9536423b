"""Decides whether a backend's stated differences from TOSA account for its wrong values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tvcheck.results import Difference, OutcomeError
from tvcore.errors import unknown
from tvcore.expected import Expected
from tvcore.types import Array

_KEYS = ("reason", "source", "where", "within", "output")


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
        covered = left & np.broadcast_to(np.asarray(claim.get("where", True), bool), left.shape)
        if claim.get("within") is not None:
            covered &= _excess(expected, actual) <= claim["within"]
        if covered.any():
            first = first or Difference(str(claim["reason"]), str(claim["source"]))
            left = left & ~covered
    return None if left.any() else first


def _excess(expected: Expected, actual: Array) -> Array:
    """How far each element lies outside its accepted range. NaN for a NaN."""
    with np.errstate(all="ignore"):
        wide = actual.astype(np.float64)
        return np.asarray(np.maximum(expected.range.low - wide, wide - expected.range.high))


def _checked(claim: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(claim, Mapping) or not (claim.get("reason") and claim.get("source")):
        problem = f"differences gave {claim!r:.80}; expected a dict with a reason and a source"
        raise OutcomeError("crash", problem)
    for key in claim.keys() - _KEYS:
        raise OutcomeError("crash", f"differences: {unknown('key', str(key), _KEYS)}")
    return claim
