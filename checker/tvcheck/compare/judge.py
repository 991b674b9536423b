"""Decides whether one tensor is right, and describes it if not."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from tvcheck.compare import poison, ties
from tvcheck.compare.buffers import LARGE, Bytes
from tvcheck.compare.tolerances import Tolerance
from tvcheck.results.extent import Extent, measure
from tvcheck.results.outcome import PASS, Element, Mismatch, Outcome
from tvcore.model.acceptance import has_spare_bits
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, ElementType, as_float64

# These tell any two float32 values apart, and any two float64 values.
_DIGITS, _ALL_DIGITS = 9, 17
# Up to this many bytes, a copy of a right result is kept: comparing is quicker than judging.
_MOST_REMEMBERED = 1 << 24


class Judge:
    """For one output of one data set. Every mode asks it, so it remembers its work.

    With `strict`, the tolerance may only narrow what the spec accepts. `declared` is the spec's
    bound under `--precision`, and `wider` gives those under further names, to try on a failure.
    """

    def __init__(
        self,
        expected: Expected,
        tolerance: Tolerance | None = None,
        strict: bool = False,
        declared: Expected | None = None,
        wider: Callable[[], dict[str, Expected]] = dict,
    ) -> None:
        self._plain, self._spec = expected, declared or expected
        self._tolerance, self._find_wider = tolerance, wider
        self._own = self._with_tolerance(self._spec)
        # The bounds by which a wrong tensor is described.
        self.expected = self._spec if strict else self._own
        self._poison: dict[int, Bytes] = {}
        self._remembers = expected.value.nbytes < LARGE
        # Bytes that are known to pass or fail: most backends give the same ones each time.
        is_exact = self._remembers and expected.unit is None
        self._passed = (expected.value.tobytes() if is_exact else None), PASS
        self._failed: dict[int | None, tuple[bytes, Outcome]] = {}

    def poison(self, kind: int) -> Bytes:
        if not self._remembers:
            return poison.wrong_values(self.expected, kind)
        if kind not in self._poison:
            self._poison[kind] = poison.wrong_values(self.expected, kind)
        return self._poison[kind]

    def array(self, contents: Bytes) -> Array:
        traits, shape = TYPES[self.expected.type], self.expected.value.shape
        if traits.kind == "bool":
            return np.frombuffer(contents, np.uint8).astype(np.bool_).reshape(shape)
        return np.ndarray(shape, traits.dtype, contents)

    def decide(self, contents: Bytes, kind: int | None = None) -> Outcome:
        """Judge an output that began as this `kind` of poison."""
        # Unlike `==`, this is quick on a memoryview. The lengths are the same.
        if self._passed[0] and self._passed[0].startswith(contents):
            return self._passed[1]
        if kind in self._failed and contents == self._failed[kind][0]:
            return self._failed[kind][1]
        actual = self.array(contents)
        if failure := _failure(self.expected, actual, kind):
            names = (name for name, bound in self._wider.items() if _meets(bound, actual))
            outcome = replace(failure, passes_under=tuple(names))
        elif self.expected is not self._own:
            outcome = _failure(self._own, actual, kind) or PASS
        elif self._own is not self._spec and not _meets(self._spec, actual):
            outcome = Outcome("pass", tolerated=True)
        elif self._spec is not self._plain and not _meets(self._plain, actual):
            outcome = Outcome("pass", widened=True)
        else:
            outcome = PASS
        if self._remembers and outcome.failed:
            self._failed[kind] = bytes(contents), outcome
        elif not outcome.failed and len(contents) <= _MOST_REMEMBERED:
            self._passed = bytes(contents), outcome
        return outcome

    @cached_property
    def _wider(self) -> dict[str, Expected]:
        return {name: self._with_tolerance(bound) for name, bound in self._find_wider().items()}

    def _with_tolerance(self, expected: Expected) -> Expected:
        return self._tolerance.apply(expected) if self._tolerance else expected


def _meets(expected: Expected, actual: Array) -> bool:
    return expected.accepts_all(actual) and not expected.spread(actual)


def _failure(expected: Expected, actual: Array, kind: int | None) -> Outcome | None:
    if not expected.accepts_all(actual):
        mismatch, extent = _mismatch(expected, actual, kind)
        message = f"{mismatch.wrong} of {mismatch.total} elements of {expected.name} wrong"
        if (
            expected.ties is not None
            and ties.has_right_label(expected, actual)[mismatch.first.index]
        ):
            message += f"; a row has the index {mismatch.first.actual} twice"
        return Outcome("fail", message, mismatch, symptoms=("values",), extent=extent)
    if excess := expected.spread(actual):
        message = f"each element of {expected.name} is in range, but {excess}"
        return Outcome("fail", message, symptoms=("values",), extent=Extent())
    return None


def _mismatch(expected: Expected, actual: Array, kind: int | None) -> tuple[Mismatch, Extent]:
    # Each slab's first and worst wrong element, by flat index.
    firsts, worsts, extent = [], [], Extent()
    count = start = 0
    for slab, part in expected.parts():
        if (wrong := np.flatnonzero(~part.accepts(actual[slab]))).size:
            with np.errstate(all="ignore"):
                found = as_float64(actual[slab].reshape(-1)[wrong])
                distance = np.abs(found - part.reference.reshape(-1)[wrong])
            distance[np.isnan(distance)] = np.inf
            firsts.append(start + wrong[0])
            worsts.append((distance.max(), start + wrong[distance.argmax()]))
            extent |= measure(part, wrong, found)
        count, start = count + wrong.size, start + part.value.size
    places = firsts[0], max(worsts, key=lambda each: each[0])[1]
    first, worst = (_element(expected, actual, int(at), kind) for at in places)
    return Mismatch(expected.name, count, actual.size, first, worst), extent


def _element(expected: Expected, actual: Array, at: int, kind: int | None) -> Element:
    index = tuple(map(int, np.unravel_index(at, actual.shape)))
    slab = tuple(slice(each, each + 1) for each in index) or ...
    right, found = expected.part(slab), actual[slab]
    is_float = TYPES[expected.type].is_float
    accepted, digits = "", _DIGITS
    if right.unit is not None:
        low, high = right.range.low.item(), right.range.high.item()
        if is_float:
            # A refused value must not read the same as an end of the range.
            ends = value_text(low, True), value_text(high, True)
            if low < high and value_text(float(found.item()), True) in ends:
                digits = _ALL_DIGITS
            accepted = _float_range(TYPES[expected.type], right.value.item(), low, high, digits)
        elif low < high:
            accepted = f"{low:.0f} to {high:.0f}"
    untouched = kind is not None and poison.wrong_values(right, kind) == found.tobytes()
    # A bool's poison is the only wrong value that there is, so it proves nothing.
    untouched &= expected.type != "bool"
    value, text = (value_text(each.item(), is_float, digits) for each in (right.value, found))
    if has_spare_bits(found, TYPES[expected.type].bits).any():
        text = f"0x{found.tobytes().hex()}"
    if expected.ties is not None:
        value, accepted = ties.describe(expected, actual, index)
    return Element(index, value, text, accepted, untouched)


def _float_range(traits: ElementType, value: float, low: float, high: float, digits: int) -> str:
    """Word the accepted values, unless `value` says it all. An infinite end has overflowed."""
    if low == high and math.isinf(low):
        return f"only {low}" * (low != value) if traits.has_infinity else "only NaN"
    if not low < high:
        return ""
    if traits.has_infinity or math.isfinite(high - low):
        return f"{low:.{digits}g} to {high:.{digits}g}"
    return f"{max(low, traits.lowest):.{digits}g} to {min(high, traits.highest):.{digits}g}, or NaN"


def value_text(value: float, is_float: bool, digits: int = _DIGITS) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if is_float or value % 1:
        return str(float(f"{value:.{digits}g}"))
    return str(int(value))
