"""Finds the simplest condition that is true of all the failures and of few passes.

The best condition is the shortest description: the price of its terms, plus the bits that it
then takes to say which of the cases that meet it failed. A term that only fits by chance saves
less than it costs.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import and_, attrgetter
from typing import NamedTuple

from tvcheck.diagnosis.table import Table, is_overflow, price
from tvcheck.diagnosis.terms import Clause, Condition, Term

_MOST_TERMS = 5
_MOST_CLAUSES = 4
_BEAM = 4
FEW = 3
# With this many passes to each failure, terms cost the most.
_NOISY = 0.2
_WARINESS = 2.5
_CLAUSE_PRICE = 6.0
# Alternatives with no hint must rid the condition of this share of its passes, or they trace noise.
_WORTHWHILE = 0.75


class Sample(NamedTuple):
    """Cases of one operator. Those in neither set say nothing of this cause."""

    table: Table
    failing: int
    passing: int


class _State(NamedTuple):
    total: float
    paid: float
    clause: Clause
    # For each sample, the passes that meet the clause.
    left: tuple[int, ...]
    charged: float


def cost(condition: Condition, samples: Iterable[Sample]) -> float:
    """Infinite if it misses a failure."""
    bits = sum(map(price, {term for clause in condition for term in clause}))
    bits += _CLAUSE_PRICE * (len(condition) - 1)
    for table, failing, passing in samples:
        met = table.where(condition)
        if failing & ~met:
            return math.inf
        bits += _doubt(failing.bit_count(), (passing & met).bit_count())
    return bits


def conjunction(samples: Sequence[Sample]) -> Clause:
    distinct = _necessary(samples)
    counts = [each.failing.bit_count() for each in samples]
    failures = sum(counts)

    def state(left: tuple[int, ...], clause: Clause, paid: float) -> _State:
        passes = list(map(int.bit_count, left))
        doubt = sum(map(_doubt, counts, passes))
        return _State(
            paid + doubt, paid, clause, left, _charge(clause, paid, failures, sum(passes)) + doubt
        )

    best = state(tuple(each.passing for each in samples), (), 0)
    beam = [best]
    for _ in range(_MOST_TERMS):
        grown: dict[tuple[int, ...], _State] = {}
        for _, paid, clause, left, _ in beam:
            for masks, term in distinct.items():
                if (due := paid + price(term)) >= best.charged:
                    break
                narrower = tuple(map(and_, left, masks))
                if narrower != left and (narrower not in grown or due < grown[narrower].paid):
                    grown[narrower] = state(narrower, (*clause, term), due)
        beam = sorted(grown.values(), key=attrgetter("total"))[:_BEAM]
        best = min([best, *grown.values()], key=attrgetter("charged"))
    return tuple(sorted(best.clause, key=price))


def _necessary(samples: Sequence[Sample]) -> dict[tuple[int, ...], Term]:
    """Terms that are true of all failures, the simplest first, by the passes that they let by."""
    offered = dict.fromkeys(
        term
        for table, failing, passing in samples
        for term, mask in table.terms.items()
        if failing & mask == failing and passing & mask != passing
    )
    distinct: dict[tuple[int, ...], Term] = {}
    for term in sorted(offered, key=price):
        if all(each.failing & each.table.mask(term) == each.failing for each in samples):
            distinct.setdefault(tuple([s.passing & s.table.mask(term) for s in samples]), term)
    return distinct


def explain(sample: Sample, hints: Sequence[int] = (), room: int = _MOST_CLAUSES) -> Condition:
    """`hints` are sets of failures that look alike, and so may share a clause."""
    whole: Condition = (conjunction([sample]),)
    table, failing, passing = sample
    left = passing & table.where(whole)
    if room == 1 or not left:
        return whole
    found = [whole]
    cores = _cores(Sample(table, failing, left), 3 if room == _MOST_CLAUSES else 1)
    for seed in filter(None, dict.fromkeys([*hints, *cores])):
        first = conjunction([Sample(table, seed, passing)])
        if (rest := failing & ~table.where((first,))) not in (0, failing):
            split = (first, *explain(Sample(table, rest, passing), (), room - 1))
            rid = 1 - (passing & table.where(split)).bit_count() / left.bit_count()
            if seed in hints or rid >= _WORTHWHILE:
                found.append(split)
    return min(found, key=lambda condition: cost(condition, [sample]))


def _cores(sample: Sample, count: int) -> list[int]:
    """Large sets of failures that a few terms part from nearly all passes."""
    table, failing, passing = sample
    masks = list(dict.fromkeys(mask & (failing | passing) for mask in table.terms.values()))

    def best(within: int, count: int) -> list[int]:
        bad, good = failing & within, passing & within
        before = math.log2(bad.bit_count() / (bad | good).bit_count())

        def gain(mask: int) -> float:
            hits = (bad & mask).bit_count()
            return hits and hits * (math.log2(hits / (hits + (good & mask).bit_count())) - before)

        return [mask for mask in sorted(masks, key=gain, reverse=True)[:count] if gain(mask) > 0]

    cores = []
    for core in best(table.all, count):
        for _ in range(_MOST_TERMS - 1):
            if passing & core:
                core = reduce(and_, best(core, 1), core)
        cores.append(failing & core)
    return cores


def _charge(clause: Clause, paid: float, failing: int, passing: int) -> float:
    """Terms cost more where chance explains them more easily.

    Something sets any two cases apart, though seldom a size that overflows a counter. And while
    many cases that meet a condition still pass, a further term tends to say only where the fault
    is likelier to show.
    """
    if failing < FEW and not all(map(is_overflow, clause)):
        return paid * _WARINESS
    return paid * (1 + (_WARINESS - 1) * min(1, passing / failing / _NOISY))


@lru_cache(maxsize=2**16)
def _doubt(failing: int, passing: int) -> float:
    """The bits that say which of these cases failed."""
    ways = math.lgamma(failing + passing + 1) - math.lgamma(failing + 1) - math.lgamma(passing + 1)
    return ways / math.log(2)
