"""How wrong a call's wrong elements are, in a form that a known failure can be held against."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array

# Ranges hold it in place of -0, so that the two zeros can be told apart by comparing.
_MINUS_ZERO = -math.ulp(0.0)
# People type a float with fewer digits than it has.
_TYPING_ERROR = 1e-7
_LARGEST_EXACT = 2.0**53


class Span(NamedTuple):
    """The values from `low` to `high`. Both are None for NaN."""

    low: float | None
    high: float | None

    @staticmethod
    def parse(text: str) -> "Span":
        """Read `nan`, `-0` or `480 to 496`. Other text raises ValueError."""
        ends = [float(end.lower().replace(".inf", "inf")) for end in text.split(" to ", 1)]
        if len(ends) == 1 and math.isnan(ends[0]):
            return Span(None, None)
        ends = [_MINUS_ZERO if str(end) == "-0.0" else end for end in ends]
        if not ends[0] <= ends[-1]:
            raise ValueError(text)
        return Span(ends[0], ends[-1])

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(map(_text, self)))

    @property
    def special(self) -> str:
        """Return "nan", "inf" or "0" if the span holds only that, of either sign."""
        if self.low is None:
            return "nan"
        if self.low != self.high:
            return ""
        return "inf" if math.isinf(self.low) else "0" * (self.low in (0, _MINUS_ZERO))

    def holds(self, other: "Span") -> bool:
        if self.low is None or self.high is None or other.low is None or other.high is None:
            return self == other
        return at_most(-other.low, -self.low) and at_most(other.high, self.high)


@dataclass(frozen=True, slots=True)
class Extent:
    # The furthest that an element lies outside its accepted range, as a value and in ulp.
    distance: float = 0.0
    ulps: float = 0.0
    # The right values of the wrong elements, and the values that came: a span for each class,
    # such as the negative numbers.
    expected: tuple[Span, ...] = ()
    actual: tuple[Span, ...] = ()

    def __or__(self, other: "Extent") -> "Extent":
        return Extent(
            max(self.distance, other.distance),
            max(self.ulps, other.ulps),
            _joined(self.expected, other.expected),
            _joined(self.actual, other.actual),
        )

    def encode(self) -> dict[str, Any]:
        """The extent as JSON. Numbers go as text, since JSON has no infinity."""
        spans = {"expected": list(map(str, self.expected)), "actual": list(map(str, self.actual))}
        return {"distance": _text(self.distance), "ulps": _text(self.ulps), **spans}

    @staticmethod
    def decode(record: dict[str, Any]) -> "Extent":
        spans = (tuple(map(Span.parse, record[side])) for side in ("expected", "actual"))
        return Extent(float(record["distance"]), float(record["ulps"]), *spans)


def measure(expected: Expected, wrong: Array, found: Array) -> Extent:
    """The extent of the elements at the flat indices `wrong`, whose values are `found`."""
    about, shape = TYPES[expected.type], expected.value.shape
    right = expected.reference.reshape(-1)[wrong]
    low = high = right
    if expected.unit is not None:
        low, high = (np.broadcast_to(end, shape).reshape(-1)[wrong] for end in expected.range[:2])
    with np.errstate(all="ignore"):
        outside = np.maximum(low - found, found - high)
        outside = np.where(np.isnan(outside), np.inf, np.maximum(outside, 0.0))
        least = about.smallest_normal * 2.0**-about.fraction_bits
        ulps = outside / np.maximum(about.ulp(right), least) if about.is_float else outside
    spans = tuple(_spans(right)), tuple(_spans(found))
    return Extent(float(outside.max()), float(ulps.max()), *spans)


def at_most(value: float, typed: float) -> bool:
    """Whether `value` is within a limit that a person typed. Whole numbers compare exactly."""
    if value <= typed:
        return True
    is_exact = typed.is_integer() and abs(typed) < _LARGEST_EXACT
    return not is_exact and math.isclose(value, typed, rel_tol=_TYPING_ERROR)


def _spans(values: Array) -> Iterator[Span]:
    """A span for each of -inf, the negative numbers, -0, 0, the positive numbers, inf and NaN."""
    ordered = np.sort(np.where((values == 0) & np.signbit(values), _MINUS_ZERO, values))
    tops = -np.inf, 2 * _MINUS_ZERO, _MINUS_ZERO, 0.0, sys.float_info.max, np.inf
    start = 0
    for stop in ordered.searchsorted(tops, "right").tolist():
        if stop > start:
            yield Span(float(ordered[start]), float(ordered[stop - 1]))
        start = stop
    if start < ordered.size:
        yield Span(None, None)


def _joined(first: tuple[Span, ...], second: Sequence[Span]) -> tuple[Span, ...]:
    if not first:
        return tuple(second)
    return tuple(_spans(np.array([*first, *second], np.float64).reshape(-1)))


def _text(value: float | None) -> str:
    if value is None or value == _MINUS_ZERO:
        return "nan" if value is None else "-0"
    return repr(value).removesuffix(".0")
