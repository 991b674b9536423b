"""Finds the simplest clause that is true of all the failures and of few passes.

The best clause is the shortest description: the cost of its terms, plus the bits that it then
takes to say which of the cases that meet it failed. A term that only fits by chance saves less
than it costs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tvcheck.diagnosis import costs
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.terms import Clause, Condition, Term, all_terms

MOST_TERMS = 7
FEW_FAILURES = 3
# A condition is as good as exact if this share of its cases fail.
EXACT_RATE = 0.9
_BEAM = 4
# With this many passes to each failure, terms cost the most.
_NOISY = 0.2
_SCALAR = Term("output.size", "==", 1)
_PENALISED, _TOTAL = attrgetter("penalised"), attrgetter("total")


class Sample(NamedTuple):
    """One operator's failing and passing cases. A case in neither set is no evidence."""

    table: FactTable
    failing: int
    passing: int

    def only(self, failing: int) -> "Sample":
        """Return the sample with only these failures, and the same passes."""
        return self._replace(failing=failing)


class _Candidate(NamedTuple):
    # The description's bits, with the penalties and without.
    penalised: float
    total: float
    clause: Clause
    # The passes that meet the clause.
    passing: int
    # The terms' cost, and what their penalty factors add to it.
    cost: float
    penalty: float


def condition_cost(condition: Condition, samples: Iterable[Sample]) -> float:
    """Return the bits to describe the failures with a condition; infinite if it misses one."""
    bits = costs.terms_cost(all_terms(condition), len(condition))
    for table, failing, passing in samples:
        met = table.where(condition)
        if failing & ~met:
            return math.inf
        bits += costs.residual_cost(failing.bit_count(), (passing & met).bit_count())
    return bits


def count_passing(condition: Condition, samples: Iterable[Sample]) -> int:
    """Count the passing cases that meet a condition."""
    return sum((passing & table.where(condition)).bit_count() for table, _, passing in samples)


def failure_rate(condition: Condition, samples: Sequence[Sample]) -> float:
    """Return the share of failures among the cases that meet a condition."""
    failures = sum(sample.failing.bit_count() for sample in samples)
    return failures / (failures + count_passing(condition, samples))


def best_separators(sample: Sample, count: int) -> list[int]:
    """Return the masks of the `count` terms that best separate many failures from the passes."""
    table, failing, passing = sample
    masks = list(table.terms)
    hits = np.array([(failing & mask).bit_count() for mask in masks])
    misses = np.array([(passing & mask).bit_count() for mask in masks])
    before = failing.bit_count() / (failing | passing).bit_count()
    gain = hits * np.log2((hits + 1e-9) / (hits + misses + 1e-9) / before)
    return [masks[index] for index in np.argsort(-gain, kind="stable")[:count] if gain[index] > 1]


@lru_cache(maxsize=256)
def best_clause(*samples: Sample) -> Clause:
    """Find the cheapest clause that covers all failures, by a beam search over added terms."""
    necessary = _necessary_terms(samples)
    masks, terms = list(necessary), list(necessary.values())
    names = np.array([term.fact for term in terms])
    failures = sum(sample.failing.bit_count() for sample in samples)
    passing = _passes_meeting(samples, ())
    term_costs = np.array([costs.term_cost(term) for term in terms])
    factors = np.array(list(_penalty_factors(samples, necessary)))
    residuals = np.array([costs.residual_cost(failures, n) for n in range(passing.bit_count() + 1)])

    def grow(state: _Candidate) -> Iterator[_Candidate]:
        left = np.array([(state.passing & mask).bit_count() for mask in masks], int)
        is_named = sum(names == fact for fact in {term.fact for term in state.clause})
        added = term_costs - costs.FACT_NAME_COST * is_named
        cost, penalty = state.cost + added, state.penalty + added * (factors - 1)
        total = np.where(left < state.passing.bit_count(), cost + residuals[left], np.inf)
        chance = 1 if failures < FEW_FAILURES else np.minimum(1, left / failures / _NOISY)
        penalised = total + chance * penalty
        for i in np.argsort([penalised, total], kind="stable")[:, :_BEAM].flat:
            if total[i] < np.inf and cost[i] < best.penalised:
                clause, narrower = (*state.clause, terms[i]), state.passing & masks[i]
                yield _Candidate(penalised[i], total[i], clause, narrower, cost[i], penalty[i])

    best = _Candidate(residuals[-1], residuals[-1], (), passing, 0, 0)
    beam = [best]
    for _ in range(MOST_TERMS):
        grown: dict[int, _Candidate] = {}
        for state in sorted((child for old in beam for child in grow(old)), key=_PENALISED):
            grown.setdefault(state.passing, state)
        states = list(grown.values())
        best = min([best, *states], key=_PENALISED)
        # An exact clause has no penalty, so the best by either measure may lead to the winner.
        beam = list(dict.fromkeys([*states[:_BEAM], *sorted(states, key=_TOTAL)[:_BEAM]]))
    return tuple(sorted(best.clause, key=costs.term_cost))


def _necessary_terms(samples: Sequence[Sample]) -> dict[int, Term]:
    """Find the terms true of all failures, cheapest first, keyed by the passes that meet them."""
    offered = {
        term: mask & passing
        for table, failing, passing in samples
        for mask in table.supersets(failing)
        if passing & mask != passing
        for term in table.terms[mask][: None if len(samples) > 1 else 1]
    }
    if len(samples) > 1:
        offered = {
            term: _passes_meeting(samples, (term,))
            for term in sorted(offered, key=costs.term_cost)
            if not any(sample.failing & ~sample.table.mask(term) for sample in samples)
        }
    distinct: dict[int, Term] = {}
    for term, mask in offered.items():
        distinct.setdefault(mask, term)
    return distinct


def _penalty_factors(samples: Sequence[Sample], terms: dict[int, Term]) -> Iterator[float]:
    """Yield each term's penalty factor, which is high if it mostly rules out scalars."""
    # Scalars often pass only because they have so few elements to get wrong.
    passes, scalars = _passes_meeting(samples, ()), _passes_meeting(samples, (_SCALAR,))
    are_rare = 2 * scalars.bit_count() < passes.bit_count()
    for mask, term in terms.items():
        is_proxy = are_rare and 2 * (scalars & ~mask).bit_count() > (passes & ~mask).bit_count()
        yield costs.HIGH_PENALTY if is_proxy else costs.penalty_factor(term)


def _passes_meeting(samples: Sequence[Sample], clause: Clause) -> int:
    """Return the passes that meet a clause, with the samples' bits side by side in one mask."""
    joined = 0
    for table, _, passing in samples:
        joined = joined << table.size | passing & table.where((clause,))
    return joined
