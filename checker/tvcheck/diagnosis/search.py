"""Finds the simplest clause that is true of all the failures and of few passes.

The best clause is the shortest description: the price of its terms, plus the bits that it then
takes to say which of the cases that meet it failed. A term that only fits by chance saves less
than it costs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tvcheck.diagnosis.prices import NAMING, STEEP, clause_price, markup, price
from tvcheck.diagnosis.table import Table
from tvcheck.diagnosis.terms import Clause, Condition, Term

MOST_TERMS = 5
FEW = 3
# A condition is as good as exact if this share of its cases fail.
EXACT = 0.9
# What each alternative after the first costs, in bits.
CLAUSE_PRICE = 6.0
_BEAM = 4
# With this many passes to each failure, terms cost the most.
_NOISY = 0.2
_SCALAR = Term("output.size", "==", 1)
_CHARGED, _TOTAL = attrgetter("charged"), attrgetter("total")


class Sample(NamedTuple):
    """Cases of one operator. Those in neither set say nothing of this cause."""

    table: Table
    failing: int
    passing: int


class _State(NamedTuple):
    # The description's bits, with the markups and without.
    charged: float
    total: float
    clause: Clause
    # The passes that meet the clause.
    left: int
    # The terms' price, and what their markups add to it.
    paid: float
    extra: float


def cost(condition: Condition, samples: Iterable[Sample]) -> float:
    """Infinite if it misses a failure."""
    bits = clause_price(tuple({term for clause in condition for term in clause}))
    bits += CLAUSE_PRICE * (len(condition) - 1)
    for table, failing, passing in samples:
        met = table.where(condition)
        if failing & ~met:
            return math.inf
        bits += doubt(failing.bit_count(), (passing & met).bit_count())
    return bits


def passes(condition: Condition, samples: Iterable[Sample]) -> int:
    """How many cases meet the condition, and pass."""
    return sum((passing & table.where(condition)).bit_count() for table, _, passing in samples)


def density(condition: Condition, samples: Sequence[Sample]) -> float:
    """The share of the cases that meet the condition which fail."""
    failures = sum(each.failing.bit_count() for each in samples)
    return failures / (failures + passes(condition, samples))


def purest(sample: Sample, count: int) -> list[int]:
    """The terms, by their cases, that do most to part many failures from the passes."""
    table, failing, passing = sample
    masks = list(table.terms)
    hits = np.array([(failing & mask).bit_count() for mask in masks])
    misses = np.array([(passing & mask).bit_count() for mask in masks])
    before = failing.bit_count() / (failing | passing).bit_count()
    gain = hits * np.log2((hits + 1e-9) / (hits + misses + 1e-9) / before)
    return [masks[at] for at in np.argsort(-gain, kind="stable")[:count] if gain[at] > 1]


@lru_cache(maxsize=256)
def conjunction(*samples: Sample) -> Clause:
    """A beam search, which adds a term at each step."""
    necessary = _necessary(samples)
    masks, terms = list(necessary), list(necessary.values())
    names = np.array([term.fact for term in terms])
    failures = sum(each.failing.bit_count() for each in samples)
    passing = _side_by_side(samples, [each.passing for each in samples])
    prices = np.array([price(term) for term in terms])
    markups = np.array(list(_markups(samples, necessary, passing)))
    doubts = np.array([doubt(failures, count) for count in range(passing.bit_count() + 1)])

    def grow(state: _State) -> Iterator[_State]:
        left = np.array([(state.left & mask).bit_count() for mask in masks], int)
        due = prices - NAMING * sum(names == fact for fact in {t.fact for t in state.clause})
        paid, extra = state.paid + due, state.extra + due * (markups - 1)
        total = np.where(left < state.left.bit_count(), paid + doubts[left], np.inf)
        chance = 1 if failures < FEW else np.minimum(1, left / failures / _NOISY)
        charged = total + chance * extra
        for at in np.argsort([charged, total], kind="stable")[:, :_BEAM].flat:
            if total[at] < np.inf and paid[at] < best.charged:
                clause, narrower = (*state.clause, terms[at]), state.left & masks[at]
                yield _State(charged[at], total[at], clause, narrower, paid[at], extra[at])

    best = _State(doubts[-1], doubts[-1], (), passing, 0, 0)
    beam = [best]
    for _ in range(MOST_TERMS):
        grown: dict[int, _State] = {}
        for state in sorted((each for old in beam for each in grow(old)), key=_CHARGED):
            grown.setdefault(state.left, state)
        states = list(grown.values())
        best = min([best, *states], key=_CHARGED)
        # Markups fall away once a clause is exact, so the best by either measure may lead on.
        beam = list(dict.fromkeys([*states[:_BEAM], *sorted(states, key=_TOTAL)[:_BEAM]]))
    return tuple(sorted(best.clause, key=price))


def _necessary(samples: Sequence[Sample]) -> dict[int, Term]:
    """Terms that are true of all failures, the simplest first, by the passes that they let by."""
    offered = {
        term: mask & passing
        for table, failing, passing in samples
        for mask in table.including(failing)
        if passing & mask != passing
        for term in table.terms[mask][: None if len(samples) > 1 else 1]
    }
    if len(samples) > 1:
        offered = {
            term: _side_by_side(samples, [each.passing & each.table.mask(term) for each in samples])
            for term in sorted(offered, key=price)
            if not any(each.failing & ~each.table.mask(term) for each in samples)
        }
    distinct: dict[int, Term] = {}
    for term, mask in offered.items():
        distinct.setdefault(mask, term)
    return distinct


def _markups(samples: Sequence[Sample], terms: dict[int, Term], passes: int) -> Iterator[float]:
    """Many a term is false only of scalars, which pass for want of elements to get wrong."""
    scalars = passes & _side_by_side(samples, [each.table.mask(_SCALAR) for each in samples])
    are_rare = 2 * scalars.bit_count() < passes.bit_count()
    for mask, term in terms.items():
        is_proxy = are_rare and 2 * (scalars & ~mask).bit_count() > (passes & ~mask).bit_count()
        yield STEEP if is_proxy else markup(term)


def _side_by_side(samples: Sequence[Sample], masks: Sequence[int]) -> int:
    """One set of cases, from a set for each sample."""
    joined = 0
    for sample, mask in zip(samples, masks, strict=True):
        joined = joined << sample.table.size | mask
    return joined


@lru_cache(maxsize=2**16)
def doubt(failing: int, passing: int) -> float:
    """The bits that say how many of these cases failed, unless all did, and then which."""
    ways = math.lgamma(failing + passing + 1) - math.lgamma(failing + 1) - math.lgamma(passing + 1)
    return ways / math.log(2) + (passing and 1 + math.log2(min(failing, passing) + 1))
