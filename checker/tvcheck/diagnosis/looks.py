"""Whether two sets of failures look different, by signs that are too slight to report."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.results.outcome import Outcome

# Two sets differ in a respect if they have no more than this share of it in common.
_OVERLAP = 0.12


class Look(NamedTuple):
    """One failure, in a few respects."""

    sign: str
    # Which of the worst element's expected and actual values are zero, infinite or NaN.
    specials: tuple[str, ...] = ()
    # The rest often vary with the type or the size, whatever the cause.
    data: str = ""
    error: str = ""
    extent: str = ""


class Contrast(NamedTuple):
    """The bits that looks give towards telling two sets apart."""

    in_values: float
    in_all: float


def look(outcome: Outcome) -> Look:
    sign, mismatch = patterns.foremost(outcome), outcome.mismatch
    if not mismatch:
        return Look(sign, data=outcome.data)
    right, found = map(_number, (mismatch.worst.expected, mismatch.worst.actual))
    specials = tuple("" if x and math.isfinite(x) else str(abs(x)) for x in (right, found))
    gap, share = abs(right - found), mismatch.wrong / mismatch.total
    error = "one" if gap == 1 else "slight" if gap < abs(right) / 16 else "gross"
    extent = "most" if share > 3 / 4 else "some" if share > 1 / 8 else "few"
    return Look(sign, specials, outcome.data, error, extent)


def contrast(first: Sequence[Look], second: Sequence[Look]) -> Contrast:
    respects = zip(zip(*first, strict=True), zip(*second, strict=True), strict=True)
    sign, specials, *others = (_telling(Counter(a), Counter(b)) for a, b in respects)
    return Contrast(max(sign, specials), max(sign, specials, *others))


def _telling(first: Counter[object], second: Counter[object]) -> float:
    """The bits that one respect saves in saying which set each failure is in."""
    a, b = first.total(), second.total()
    if sum(min(first[each] / a, second[each] / b) for each in first) > _OVERLAP:
        return 0.0
    return max(0.0, _bits(a, b) - sum(_bits(first[each], second[each]) for each in first | second))


def _bits(a: int, b: int) -> float:
    """The Krichevsky-Trofimov code's length, for so many of two symbols."""
    odds = math.lgamma(a + b + 1) - math.lgamma(a + 0.5) - math.lgamma(b + 0.5)
    return (odds + math.log(math.pi)) / math.log(2)


def _number(text: str) -> float:
    return float({"true": 1, "false": 0}.get(text.lower(), text))
