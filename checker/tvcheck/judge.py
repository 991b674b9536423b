"""Decides whether one tensor is right, and describes it if not."""

import numpy as np

from tvcheck import poison
from tvcheck.results import Element, Mismatch, Outcome
from tvcheck.tolerances import Tolerance
from tvcore.expected import Expected
from tvcore.types import TYPES, Array

_PASS, _TOLERATED = Outcome("pass"), Outcome("pass", tolerated=True)


class Judge:
    """For one output of one data set. Every mode asks it, so it remembers its work."""

    def __init__(self, expected: Expected, tolerance: Tolerance | None = None) -> None:
        self._spec = expected
        self.expected = tolerance.apply(expected) if tolerance else expected
        self._poison: dict[int, bytes] = {}
        # Bytes that are known to pass: most backends give the same ones each time.
        self._passed = (expected.value.tobytes() if expected.unit is None else None), _PASS

    def poison(self, kind: int) -> bytes:
        if kind not in self._poison:
            self._poison[kind] = poison.wrong_values(self.expected, kind)
        return self._poison[kind]

    def array(self, contents: bytes) -> Array:
        kind, shape = TYPES[self.expected.type], self.expected.value.shape
        if kind.kind == "bool":
            return np.frombuffer(contents, np.uint8).astype(np.bool_).reshape(shape)
        return np.frombuffer(contents, kind.dtype).reshape(shape)

    def decide(self, contents: bytes, kind: int | None = None) -> Outcome:
        """Judge an output that began as this `kind` of poison."""
        if contents == self._passed[0]:
            return self._passed[1]
        actual, expected, spec = self.array(contents), self.expected, self._spec
        right = expected.accepts(actual)
        if not right.all():
            before = None if kind is None else self.array(self.poison(kind))
            mismatch = _mismatch(expected, actual, np.flatnonzero(~right), before)
            message = f"{mismatch.wrong} of {mismatch.total} elements of {expected.name} wrong"
            return Outcome("fail", message, mismatch)
        if excess := expected.spread(actual):
            return Outcome("fail", f"each element of {expected.name} is in range, but {excess}")
        meets_spec = spec is expected or (spec.accepts(actual).all() and not spec.spread(actual))
        self._passed = contents, _PASS if meets_spec else _TOLERATED
        return self._passed[1]


def _mismatch(expected: Expected, actual: Array, wrong: Array, before: Array | None) -> Mismatch:
    with np.errstate(all="ignore"):
        found = actual.reshape(-1)[wrong].astype(np.float64)
        distance = np.abs(found - expected.reference.reshape(-1)[wrong])
    worst = wrong[np.argmax(np.where(np.isnan(distance), np.inf, distance))]
    first, worst = (_element(expected, actual, int(at), before) for at in (wrong[0], worst))
    return Mismatch(expected.name, wrong.size, actual.size, first, worst)


def _element(expected: Expected, actual: Array, at: int, before: Array | None) -> Element:
    index = tuple(map(int, np.unravel_index(at, actual.shape)))
    is_float = TYPES[expected.type].is_float
    accepted = ""
    if expected.unit is not None:
        low, high = float(expected.range.low[index]), float(expected.range.high[index])
        if low < high:
            accepted = f"{low:.9g} to {high:.9g}" if is_float else f"{low:.0f} to {high:.0f}"
    untouched = before is not None and before[index].tobytes() == actual[index].tobytes()
    # A bool's poison is the only wrong value that there is, so it proves nothing.
    untouched &= expected.type != "bool"
    value, found = (_text(array[index].item(), is_float) for array in (expected.value, actual))
    return Element(index, value, found, accepted, untouched)


def _text(value: float, is_float: bool) -> str:
    """Nine digits tell any two float32 values apart."""
    if isinstance(value, bool):
        return str(value).lower()
    if is_float or value % 1:
        return str(float(f"{value:.9g}"))
    return str(int(value))
