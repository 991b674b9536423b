"""Decides whether one operator's failures, in one mode, have one cause or several."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise, permutations
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.conditions import (
    choose_condition,
    conditions_with_choice,
    is_analogous_choice,
)
from tvcheck.diagnosis.covers import (
    Branch,
    are_apart,
    candidate_covers,
    cover_cost,
    single_clause,
    tidied,
)
from tvcheck.diagnosis.failure_features import Contrast, Feature, FeatureTable
from tvcheck.diagnosis.halves import best_halves
from tvcheck.diagnosis.search import EXACT_RATE, FEW_FAILURES, Sample, count_passing, failure_rate
from tvcheck.diagnosis.terms import Clause, Condition
from tvcheck.results.outcome import Outcome

# The failures, by their rows.
Outcomes = Mapping[int, Outcome]
# The names of each row's data sets.
DataNames = Sequence[Sequence[str]]

_MOST_HINTS = 4
_MOST_TRIES = 3
# A clause explains nothing if less than this share of its cases fail.
_SPARSE = 0.05
# The bits that a split must save if it leaves some failures unexplained.
_MARGIN = 20
# The bits of contrast at which two branches are unlike, and the most that it counts.
_UNLIKE, _MOST_CONTRAST = 2, 25
# The bits that two unrelated clauses must save.
_CLEARLY = 15
# One fault looks different in its corners too, so the bits of looks count for this share.
_LOOKS = 0.25


class Explanation(NamedTuple):
    """A condition, and the set of failures that it accounts for."""

    condition: Condition
    failing: int


def split_by_cause(sample: Sample, outcomes: Outcomes, data: DataNames = ()) -> list[Explanation]:
    features = FeatureTable(outcomes, data)
    splitter = _Splitter(sample, outcomes, features)
    whole, *others = candidate_covers(sample, splitter.hints())
    saved = [(cover_cost(whole, sample) - cover_cost(cover, sample), cover) for cover in others]
    saved.sort(key=lambda pair: -pair[0] - splitter.contrast_bonus(pair[1]))
    for bits, cover in saved[:_MOST_TRIES]:
        clusters = splitter.clusters(cover) if splitter.is_worthwhile(cover, bits) else []
        if len(clusters) > 1 and not splitter.are_one_cause(whole[0], clusters):
            offers = {_all_failing(cluster): [cluster] for cluster in clusters}
            if any(is_analogous_choice(tuple(own.clause for own in each)) for each in clusters):
                return [_explain(sample.only(rows), offer) for rows, offer in offers.items()]
            if not splitter.overlap(parts := splitter.tidied(offers)):
                return [_explain(sample.only(rows), offers.get(rows, ())) for _, rows in parts]
    has_pattern = bool(patterns.find_pattern([*outcomes.values()]).how)
    if halves := best_halves(sample, features, has_pattern):
        parts = splitter.tidied(half.failing for half in halves)
        return [_explain(sample.only(rows), ()) for _, rows in parts]
    for cover in (cover for bits, cover in saved[:_MOST_TRIES] if bits > 0):
        parts = splitter.tidied(branch.failing for branch in cover)
        if splitter.are_unrelated(whole[0], parts):
            return [_explain(sample.only(rows), ()) for _, rows in parts]
    return [_explain(sample, others)]


def one_condition(sample: Sample, outcomes: Outcomes) -> Condition:
    """Find the condition of failures that are known to have one cause."""
    hints = _Splitter(sample, outcomes, FeatureTable(outcomes, ())).hints()
    return _explain(sample, candidate_covers(sample, hints)).condition


def _explain(sample: Sample, offered: Sequence[Sequence[Branch]]) -> Explanation:
    conditions = [tuple(branch.clause for branch in cover) for cover in offered]
    conditions += conditions_with_choice(sample)
    return Explanation(choose_condition([sample], conditions), sample.failing)


def _select(outcomes: Outcomes, rows: int) -> list[Outcome]:
    return [outcome for row, outcome in outcomes.items() if rows >> row & 1]


def _all_failing(cover: Sequence[Branch]) -> int:
    return sum(branch.failing for branch in cover)


class _Splitter:
    """Decides which branches of a cover have the same cause."""

    def __init__(self, sample: Sample, outcomes: Outcomes, features: FeatureTable) -> None:
        self._sample, self._outcomes, self._features = sample, outcomes, features

    def hints(self) -> list[int]:
        """Return the largest sets of failures that share a trait which the others lack."""
        rows_by_trait: dict[object, int] = {}
        for row, outcome in self._outcomes.items():
            for trait in patterns.traits(outcome):
                rows_by_trait[trait] = rows_by_trait.get(trait, 0) | 1 << row
        sizes = range(FEW_FAILURES, len(self._outcomes))
        sets = *rows_by_trait.values(), *self._features.sets(Feature("specials"))
        some = {rows for rows in sets if rows.bit_count() in sizes}
        return sorted(some, key=lambda rows: (-rows.bit_count(), rows))[:_MOST_HINTS]

    def contrast_bonus(self, cover: Sequence[Branch]) -> float:
        """Return the bits that a split earns if its values are wrong in different ways."""
        if not all(branch.clause for branch in cover):
            return 0
        return min(_MOST_CONTRAST, *(self._contrast(*pair).in_values for pair in pairwise(cover)))

    def tidied(self, parts: Iterable[int]) -> list[Branch]:
        def bonus(first: int, second: int) -> float:
            return _LOOKS * self._features.difference(first, second)

        return tidied(self._sample, [*parts], bonus)

    def overlap(self, cover: Sequence[Branch]) -> bool:
        """Whether two exact clauses share most of one's failures, which could then be either's."""
        table = self._sample.table
        return all(self._failure_rate(branch) >= EXACT_RATE for branch in cover) and any(
            2 * (own.failing & table.where((other.clause,))).bit_count() > own.failing.bit_count()
            for own, other in permutations(cover, 2)
            if len(cover) == 2
        )

    def are_unrelated(self, whole: Branch, cover: Sequence[Branch]) -> bool:
        """Whether two clauses are far shorter than one, and nothing else links their failures."""
        saved = cover_cost([whole], self._sample) - cover_cost(cover, self._sample)
        if len(cover) != 2 or saved < _CLEARLY:
            return False
        larger, smaller = sorted(cover, key=lambda branch: -branch.failing.bit_count())
        seen = [_select(self._outcomes, branch.failing) for branch in (larger, smaller)]
        if patterns.are_same(*seen) or is_analogous_choice((larger.clause, smaller.clause)):
            return False
        low, high = sorted(map(self._failure_rate, cover))
        is_exact = self._failure_rate(larger) >= EXACT_RATE
        if is_exact and smaller.failing.bit_count() > FEW_FAILURES and patterns.differ(*seen):
            return True
        if high >= EXACT_RATE and low >= 1 / 2 and are_apart(self._sample, cover):
            own = (tuple(t for t in a.clause if t not in b.clause) for a, b in (cover, cover[::-1]))
            first, second = map(_subjects, own)
            return saved >= 3 * _CLEARLY or (bool(first and second) and first.isdisjoint(second))
        return False

    def is_worthwhile(self, cover: Sequence[Branch], saved: float) -> bool:
        least = min(map(self._failure_rate, cover))
        is_distinct = least >= _SPARSE and all(self._are_unlike(*pair) for pair in pairwise(cover))
        margin = 0 if least >= EXACT_RATE else _MARGIN / 4 if is_distinct else _MARGIN
        return saved + self.contrast_bonus(cover) > margin

    def clusters(self, cover: Sequence[Branch]) -> list[list[Branch]]:
        found: list[list[Branch]] = []
        for branch in cover:
            related = [old for old in found if any(self._share_cause(own, branch) for own in old)]
            related = related or [old for old in found if self._can_merge(old, branch)][:1]
            found = [old for old in found if old not in related]
            found.append([*chain.from_iterable(related), branch])
        return found

    def are_one_cause(self, whole: Branch, clusters: Sequence[Sequence[Branch]]) -> bool:
        """Whether the clusters look alike, and each far outnumbers the passes in `whole`."""
        sets = [Branch((), _all_failing(cluster)) for cluster in clusters]
        least = min(merged.failing.bit_count() for merged in sets)
        is_full = 0 < count_passing((whole.clause,), [self._sample]) <= least / 4
        return is_full and not any(self._are_unlike(*pair) for pair in pairwise(sets))

    def _share_cause(self, first: Branch, later: Branch) -> bool:
        seen = _select(self._outcomes, first.failing), _select(self._outcomes, later.failing)
        if patterns.conflict(*seen):
            return False
        if self._failure_rate(later) < _SPARSE:
            # Outliers share the cause only if weak terms are all that exclude them.
            core = tuple(
                term for term in first.clause if not term.is_weak and not term.is_size_guard
            )
            outside = later.failing & ~self._sample.table.where((core,))
            return core != first.clause and any(term.is_specific for term in core) and not outside
        if later.clause and self._contrast(first, later).in_values >= _UNLIKE:
            return False
        # A core in which all fail, within a clause in which many do, is where a fault shows best.
        inside = first.failing & self._sample.table.where((later.clause,))
        if 2 * inside.bit_count() > first.failing.bit_count():
            return True
        if self._are_unlike(first, later):
            return False
        # Exact clauses that overlap widely, and whose failures look alike, are one condition.
        is_wide = 4 * inside.bit_count() > first.failing.bit_count()
        if is_wide and self._failure_rate(later) >= EXACT_RATE:
            return True
        return bool(_subjects(first.clause) & _subjects(later.clause)) or patterns.are_same(*seen)

    def _can_merge(self, cluster: Sequence[Branch], branch: Branch) -> bool:
        """Whether one clause for a cluster and a branch does about as well as two."""
        sample, own = self._sample, _all_failing(cluster)
        if patterns.conflict(_select(self._outcomes, own), _select(self._outcomes, branch.failing)):
            return False
        first, both = (single_clause(sample.only(rows)) for rows in (own, own | branch.failing))
        if not branch.clause and self._failure_rate(both) >= EXACT_RATE:
            return True
        if branch.clause:
            margin = -self.contrast_bonus([first, branch])
        else:
            margin = 0 if self._are_unlike(first, branch) else _MARGIN / 2
        return cover_cost([both], sample) <= cover_cost([first, branch], sample) + margin

    def _are_unlike(self, first: Branch, second: Branch) -> bool:
        return self._contrast(first, second).in_all >= _UNLIKE

    def _contrast(self, first: Branch, second: Branch) -> Contrast:
        """Contrast two branches' failures, unless the clauses share a specific term."""
        # One fault looks different in different corners of its condition.
        if any(term.is_specific for term in {*first.clause} & {*second.clause}):
            return Contrast(0, 0)
        return self._features.contrast(first.failing, second.failing)

    def _failure_rate(self, branch: Branch) -> float:
        return failure_rate((branch.clause,), [self._sample.only(branch.failing)])


def _subjects(clause: Clause) -> set[str]:
    """Return what a clause tests, ignoring the axis, operand, width and end of a range."""
    return {
        re.sub(r"-?\d+|min|max", "", str(term) if isinstance(term.value, str) else term.fact)
        for term in clause
        if term.fact != "kind" and not term.is_size_guard and not term.is_extent_guard
    }
