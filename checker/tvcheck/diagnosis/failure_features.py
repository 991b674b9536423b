"""Measures how different two sets of failures look, by features too slight to report.

As in a `FactTable`, a set of failures is an int with a bit for each row.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.results.extent import Span
from tvcheck.results.outcome import Outcome

# Two sets differ in a feature if they have no more than this share of it in common.
_MOST_OVERLAP = 0.12
# It tells them apart if it also saves this share of the bits that sort them, or this many.
_TELLING_SHARE, _TELLING_BITS = 0.4, 20
# These aspects say how the values are wrong. The others often vary with the type or the size,
# whatever the cause.
_OF_VALUES = ("sign", "specials")
# A smaller tensor says nothing of where a fault strikes, and fewer wrong elements of their sign.
_LEAST_ELEMENTS, _LEAST_WRONG = 4, 3


class Feature(NamedTuple):
    """One way in which failures differ.

    Those of one aspect say much the same, and its main one has no name.
    """

    aspect: str
    name: str = ""


_ONLY_VALUES = Feature("sign", "only values")


class Contrast(NamedTuple):
    """The bits that tell two sets of failures apart: from their values, and from any feature."""

    in_values: float
    in_all: float


class _Tally(NamedTuple):
    """For each value of a feature: its failures, and how many of them each of two sets has."""

    feature: Feature
    counts: dict[int, tuple[int, int]]
    # The bits that the feature saves in saying which set each failure is in.
    gain: float
    overlap: float

    @property
    def is_clear(self) -> bool:
        return self.overlap <= _MOST_OVERLAP

    @property
    def weight(self) -> float:
        return self.gain * (1 - self.overlap)


class FeatureTable:
    """The features of one operator's failures. `data` names each row's data sets."""

    def __init__(self, outcomes: Mapping[int, Outcome], data: Sequence[Sequence[str]]) -> None:
        self._all = sum(1 << row for row in outcomes)
        columns: defaultdict[Feature, defaultdict[Hashable, int]]
        columns = defaultdict(lambda: defaultdict(int))
        for row, outcome in outcomes.items():
            for feature, value in _features(outcome, data[row] if data else ()):
                columns[feature][value] |= 1 << row
        self._columns = {key: [*rows.values()] for key, rows in columns.items() if len(rows) > 1}

    def sets(self, feature: Feature) -> list[int]:
        """List the sets that agree in a feature, unless all the failures do."""
        return self._columns.get(feature, [])

    def distinct_sets(self) -> list[int]:
        """List the sets that agree in any feature, first those that differ most from the rest."""

        def cost(rows: int) -> tuple[float, int]:
            rest = self._all & ~rows
            return _sorting_bits(rows, rest) - self.difference(rows, rest), rows

        found = {rows for column in self._columns.values() for rows in column}
        return sorted({max(rows, self._all & ~rows) for rows in found}, key=cost)

    def contrast(self, first: int, second: int) -> Contrast:
        """Contrast two sets by the main feature of each aspect."""
        main = (tally for tally in self._tallies(first, second) if not tally.feature.name)
        gains = {tally.feature.aspect: tally.gain for tally in main if tally.is_clear}
        of_values = max(gains.get(aspect, 0) for aspect in _OF_VALUES)
        return Contrast(of_values, max(gains.values(), default=0))

    def unlike_aspects(self, first: int, second: int) -> set[str]:
        """Return the aspects in which some feature tells the two sets apart."""
        least = min(_TELLING_SHARE * _sorting_bits(first, second), _TELLING_BITS)
        clear = (tally for tally in self._tallies(first, second) if tally.is_clear)
        return {tally.feature.aspect for tally in clear if tally.gain >= least}

    def differ_in_symptoms(self, first: int, second: int) -> bool:
        """Whether one set is just those failures that have wrong values and nothing else."""
        return {first, second} == set(self.sets(_ONLY_VALUES))

    def difference(self, first: int, second: int) -> float:
        """Return the bits by which two sets differ, summed over the aspects."""
        return sum(tally.weight for tally in self._most_telling(first, second))

    def odds(self, first: int, second: int) -> Iterator[tuple[int, float]]:
        """Yield sets of failures, each with bits by which it looks more like `first`."""
        for tally in self._most_telling(first, second):
            a, b = map(sum, zip(*tally.counts.values(), strict=True))
            for rows, (own, other) in tally.counts.items():
                prior = (own + other) / (a + b)
                yield rows, math.log2((own + prior) / (a + 1) * (b + 1) / (other + prior))

    def _most_telling(self, first: int, second: int) -> Iterable[_Tally]:
        tallies = sorted(self._tallies(first, second), key=lambda tally: tally.weight)
        return {tally.feature.aspect: tally for tally in tallies}.values()

    def _tallies(self, first: int, second: int) -> Iterator[_Tally]:
        for feature, column in self._columns.items():
            counts = {
                rows: ((rows & first).bit_count(), (rows & second).bit_count())
                for rows in column
                if rows & (first | second)
            }
            a, b = (sum(pair[side] for pair in counts.values()) for side in (0, 1))
            gain = _code_length(a, b) - sum(_code_length(*pair) for pair in counts.values())
            if a and b and gain > 0:
                overlap = sum(min(own / a, other / b) for own, other in counts.values())
                yield _Tally(feature, counts, gain, overlap)


def _features(outcome: Outcome, data: Sequence[str]) -> Iterator[tuple[Feature, Hashable]]:
    failures = outcome.failures
    yield Feature("sign"), patterns.main_sign(outcome)
    yield _ONLY_VALUES, outcome.symptoms == ("values",)
    yield Feature("data"), outcome.data
    failed = {failure.data for failure in failures}
    yield from ((Feature("data", name), name in failed) for name in data)
    if not (mismatch := outcome.mismatch):
        return
    expected, actual = map(_number, (mismatch.worst.expected, mismatch.worst.actual))
    yield Feature("specials"), (_special(expected), _special(actual))
    gap, share = abs(expected - actual), mismatch.wrong / mismatch.total
    yield Feature("error"), "one" if gap == 1 else "slight" if gap < abs(expected) / 16 else "gross"
    if gap > 0:
        yield Feature("error", "too high"), actual > expected
        yield Feature("error", "too large"), abs(actual) > abs(expected)
    yield Feature("place"), "most" if share > 3 / 4 else "some" if share > 1 / 8 else "few"
    if mismatch.total >= _LEAST_ELEMENTS:
        yield Feature("place", "from the start"), not any(mismatch.first.index)
    if extents := [failure.extent for failure in failures if failure.extent]:
        right = [span for extent in extents for span in extent.expected]
        found = [span for extent in extents for span in extent.actual]
        yield Feature("specials", "expected"), _only_specials(right)
        yield Feature("specials", "actual"), _only_specials(found)
        signs = frozenset(span.low < 0 for span in right if span.low and not span.special)
        if len(signs) > 1 or mismatch.wrong >= _LEAST_WRONG:
            yield Feature("error", "of negative results"), signs


def _special(value: float) -> str:
    return "" if value and math.isfinite(value) else str(abs(value))


def _only_specials(spans: Sequence[Span]) -> frozenset[str]:
    """Return which of zero, infinity and NaN the values are, or nothing if some are other."""
    found = frozenset(span.special for span in spans)
    return frozenset() if "" in found else found


def _sorting_bits(first: int, second: int) -> float:
    """Return the bits that it takes to say which of two sets each failure is in."""
    return _code_length(first.bit_count(), second.bit_count())


@lru_cache(maxsize=2**16)
def _code_length(a: int, b: int) -> float:
    """Return the length of the Krichevsky-Trofimov code for `a` zeros and `b` ones."""
    odds = math.lgamma(a + b + 1) - math.lgamma(a + 0.5) - math.lgamma(b + 0.5)
    return (odds + math.log(math.pi)) / math.log(2)


def _number(text: str) -> float:
    if text.startswith("0x"):  # A byte that is no value of its type
        return math.nan
    return float({"true": 1, "false": 0}.get(text.lower(), text))
