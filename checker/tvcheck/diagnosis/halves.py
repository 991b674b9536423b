"""Parts one operator's failures in two, starting from how they look.

A cover starts from the clauses, and so misses two faults that one loose clause spans. Here each
failure goes to the half that it resembles, and the halves' clauses must then bear that out.
"""

import math
from typing import NamedTuple

from tvcheck.diagnosis.conditions import are_analogous
from tvcheck.diagnosis.covers import (
    Branch,
    are_apart,
    cover_cost,
    dense_subsets,
    grow_seed,
    single_clause,
)
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.failure_features import FeatureTable
from tvcheck.diagnosis.search import EXACT_RATE, FEW_FAILURES, Sample, failure_rate
from tvcheck.diagnosis.terms import Clause, Term

_MOST_SEEDS, _MOST_NARROWED, _STARTS = 4, 2, 3
# The bits by which it counts against a half that a failure does not meet its clause.
_OUTSIDE_BITS = 7
# A clause is good, loose or poor if at least, under, or under this share of its cases fail.
_GOOD, _LOOSE, _POOR = 0.85, 0.7, 0.3
# Two clauses are clearly a shorter or a longer description than one at this many bits. Outliers
# need save only the fewer.
_CLEAR_BITS, _OUTLIER_BITS = 15, 8
# A term that more of the cases meet only rules out those in which no fault could show.
_USUAL = 0.75
# Outliers are at most this share of the rest.
_RARE = 1 / 8


class Halves(NamedTuple):
    larger: Branch
    smaller: Branch


def best_halves(sample: Sample, features: FeatureTable, has_pattern: bool) -> Halves | None:
    """Part the failures in two, if there is evidence of two causes.

    With `has_pattern`, the values of all are wrong in one way, so clauses alone are no evidence.
    """
    halver = _Halver(sample, features, has_pattern)
    return max(filter(halver.are_two, halver.candidates()), key=halver.merit, default=None)


def telling_terms(clause: Clause, table: FactTable) -> set[Term]:
    """Return the terms that unrelated faults would not share: specific, and false of many cases."""
    specific = (term for term in clause if term.is_specific)
    return {term for term in specific if table.mask(term).bit_count() <= _USUAL * table.size}


class _Halver:
    def __init__(self, sample: Sample, features: FeatureTable, has_pattern: bool) -> None:
        self._sample, self._features, self._has_pattern = sample, features, has_pattern
        self._whole = single_clause(sample)

    def candidates(self) -> list[Halves]:
        table, failing, passing = sample = self._sample
        seeds = self._features.distinct_sets()[:_MOST_SEEDS]
        left = passing & self._met(self._whole)
        dense = list(dense_subsets(Sample(table, failing, left), _STARTS)) if left else []
        for seed in seeds[:_MOST_NARROWED]:
            for rows in (seed, failing & ~seed):
                dense += dense_subsets(Sample(table, rows, left | failing & ~rows), 1)
        seeds += [grow_seed(sample, rows).failing for rows in dict.fromkeys(dense) if rows]
        found = dict.fromkeys(self._halves(rows) for rows in seeds if 0 < rows < failing)
        return list(dict.fromkeys([*found, *map(self._settled, found)]))

    def merit(self, halves: Halves) -> float:
        # The aspects of a failure are not independent, so their bits count half.
        larger, smaller = halves
        return self._saved(halves) + self._features.difference(larger.failing, smaller.failing) / 2

    def are_two(self, halves: Halves) -> bool:
        if self._one_clause_serves() and self._saved(halves) < _CLEAR_BITS:
            return False
        if self._features.differ_in_symptoms(halves.larger.failing, halves.smaller.failing):
            return True
        return self._are_unrelated(halves) or self._are_outliers(halves)

    def _halves(self, rows: int) -> Halves:
        sides = sorted((rows, self._sample.failing & ~rows), key=lambda x: (-x.bit_count(), x))
        return Halves(*(single_clause(self._sample.only(side)) for side in sides))

    def _settled(self, halves: Halves) -> Halves:
        """Move each failure to the half that is likelier, given its looks and the clauses."""
        (larger, smaller), failing = halves, self._sample.failing
        prior = math.log2(self._rate(larger) / self._rate(smaller))
        odds = [*self._features.odds(larger.failing, smaller.failing)]
        odds += (self._met(larger), _OUTSIDE_BITS), (self._met(smaller), -_OUTSIDE_BITS)
        rows = (1 << row for row in range(failing.bit_length()) if failing >> row & 1)
        chosen = sum(row for row in rows if sum(bits for of, bits in odds if of & row) > -prior)
        return self._halves(chosen) if 0 < chosen < failing else halves

    def _one_clause_serves(self) -> bool:
        """Whether one clause fits well, and is neither a mere type nor fitted to a few cases."""
        clause, failing = self._whole
        is_telling = not clause or any(term.is_specific for term in clause)
        is_tested = failing.bit_count() >= 2 * FEW_FAILURES
        return is_telling and is_tested and self._rate(self._whole) >= _GOOD

    def _are_unrelated(self, halves: Halves) -> bool:
        """Whether each half has a clause to itself, and the two are not sides of one "or"."""
        if not are_apart(self._sample, halves):
            return False
        first, second = (telling_terms(half.clause, self._sample.table) for half in halves)
        numeric = (term for term in first - second if not isinstance(term.value, bool | str))
        if any(are_analogous((own, other)) for own in numeric for other in second - first):
            return False
        saved, rate = self._saved(halves), self._rate(self._whole)
        unlike = self._features.unlike_aspects(halves.larger.failing, halves.smaller.failing)
        if len(unlike) > 1 and (rate < _GOOD or not first & second):
            return True
        if saved > _CLEAR_BITS and min(map(self._rate, halves)) >= _GOOD and not self._has_pattern:
            # Cutting a good clause in two at some value of a fact only sharpens it.
            is_cut = not {term.fact for term in first}.isdisjoint(term.fact for term in second)
            return not (first & second or (is_cut and rate >= _GOOD))
        # Which data sets fail often varies with the type alone.
        if unlike - {"data"} and saved > -_CLEAR_BITS and not first & second:
            return rate < _LOOSE
        return saved > 0 and rate < _POOR and not self._has_pattern

    def _are_outliers(self, halves: Halves) -> bool:
        """Whether a few failures lie outside a clause that is exact for the rest."""
        larger, smaller = halves
        most = max(FEW_FAILURES, _RARE * larger.failing.bit_count())
        if smaller.failing.bit_count() > most or smaller.failing & self._met(larger):
            return False
        # An upper limit is seldom sharp: past it, a fault only shows less often.
        is_sharp = not any(term.is_weak and not term.is_extent_guard for term in larger.clause)
        is_exact = is_sharp and self._rate(larger) >= EXACT_RATE
        is_alone = self._rate(smaller) < 1 / 2 or are_apart(self._sample, halves)
        return is_exact and is_alone and self._saved(halves) >= _OUTLIER_BITS

    def _met(self, branch: Branch) -> int:
        return self._sample.table.where((branch.clause,))

    def _rate(self, branch: Branch) -> float:
        return failure_rate((branch.clause,), [self._sample.only(branch.failing)])

    def _saved(self, halves: Halves) -> float:
        return cover_cost([self._whole], self._sample) - cover_cost(halves, self._sample)
