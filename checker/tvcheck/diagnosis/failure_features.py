"""Measures how different two sets of failures look, by features too slight to report."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.results.outcome import Outcome

# Two sets differ in a feature if they have no more than this share of it in common.
_MOST_OVERLAP = 0.12


class Features(NamedTuple):
    """A coarse description of one failure."""

    sign: str
    # Which of the worst element's expected and actual values are zero, infinite or NaN.
    specials: tuple[str, ...] = ()
    # The rest often vary with the type or the size, whatever the cause.
    data: str = ""
    error: str = ""
    extent: str = ""


class Contrast(NamedTuple):
    """The bits that tell two sets of failures apart: from their values, and from any feature."""

    in_values: float
    in_all: float


def features_of(outcome: Outcome) -> Features:
    sign, mismatch = patterns.main_sign(outcome), outcome.mismatch
    if not mismatch:
        return Features(sign, data=outcome.data)
    expected, actual = map(_number, (mismatch.worst.expected, mismatch.worst.actual))
    specials = tuple("" if x and math.isfinite(x) else str(abs(x)) for x in (expected, actual))
    gap, share = abs(expected - actual), mismatch.wrong / mismatch.total
    error = "one" if gap == 1 else "slight" if gap < abs(expected) / 16 else "gross"
    extent = "most" if share > 3 / 4 else "some" if share > 1 / 8 else "few"
    return Features(sign, specials, outcome.data, error, extent)


def contrast(first: Sequence[Features], second: Sequence[Features]) -> Contrast:
    columns = zip(zip(*first, strict=True), zip(*second, strict=True), strict=True)
    sign, specials, *others = (_information_gain(Counter(a), Counter(b)) for a, b in columns)
    return Contrast(max(sign, specials), max(sign, specials, *others))


def _information_gain(first: Counter[object], second: Counter[object]) -> float:
    """Return the bits that one feature saves in saying which set each failure is in."""
    a, b = first.total(), second.total()
    if sum(min(first[key] / a, second[key] / b) for key in first) > _MOST_OVERLAP:
        return 0.0
    return max(
        0.0,
        _code_length(a, b) - sum(_code_length(first[key], second[key]) for key in first | second),
    )


def _code_length(a: int, b: int) -> float:
    """Return the length of the Krichevsky-Trofimov code for `a` zeros and `b` ones."""
    odds = math.lgamma(a + b + 1) - math.lgamma(a + 0.5) - math.lgamma(b + 0.5)
    return (odds + math.log(math.pi)) / math.log(2)


def _number(text: str) -> float:
    if text.startswith("0x"):  # A byte that is no value of its type
        return math.nan
    return float({"true": 1, "false": 0}.get(text.lower(), text))
