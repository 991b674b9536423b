"""Finds the simplest condition that is true of all the failures and of few passes.

The best condition is the shortest description: the price of its terms, plus the bits that it
then takes to say which of the cases that meet it failed. A term that only fits by chance saves
less than it costs.
"""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from tvcheck.diagnosis.table import Table, price
from tvcheck.diagnosis.terms import Clause, Condition, Term

_MOST_TERMS = 5
_MOST_CLAUSES = 4
_BEAM = 4
_CLAUSE_PRICE = 6.0
# Alternatives must rid the condition of this share of its passes, or they only trace noise.
_WORTHWHILE = 0.75


class Sample(NamedTuple):
    """Cases of one operator. Those in neither set say nothing of this cause."""

    table: Table
    failing: int
    passing: int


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
    offered = dict.fromkeys(
        term
        for table, failing, passing in samples
        for term in table.terms
        if not failing & ~(mask := table.mask(term)) and passing & ~mask
    )
    # Of terms that let the same passes through, the simplest stands for all.
    distinct: dict[tuple[int, ...], Term] = {}
    for term in sorted(offered, key=price):
        if not any(each.failing & ~each.table.mask(term) for each in samples):
            distinct.setdefault(tuple(s.passing & s.table.mask(term) for s in samples), term)
    counts = [each.failing.bit_count() for each in samples]

    def total(state: tuple[tuple[int, ...], Clause]) -> float:
        doubts = map(_doubt, counts, map(int.bit_count, state[0]))
        return sum(doubts) + sum(map(price, state[1]))

    best: tuple[tuple[int, ...], Clause] = tuple(each.passing for each in samples), ()
    beam = [best]
    for _ in range(_MOST_TERMS):
        grown = {
            frozenset((*clause, term)): (narrower, (*clause, term))
            for left, clause in beam
            for masks, term in distinct.items()
            if (narrower := tuple(map(and_, left, masks))) != left
        }
        beam = sorted(grown.values(), key=total)[:_BEAM]
        best = min([best, *beam], key=total)
    return tuple(sorted(best[1], key=price))


def explain(sample: Sample, hints: Iterable[int] = (), room: int = _MOST_CLAUSES) -> Condition:
    """`hints` are sets of failures that look alike, and so may share a clause."""
    whole: Condition = (conjunction([sample]),)
    table, failing, passing = sample
    left = passing & table.where(whole)
    if room == 1 or not left:
        return whole
    found = [whole]
    seeds = [*hints, *_cores(Sample(table, failing, left), 3 if room == _MOST_CLAUSES else 1)]
    for first in dict.fromkeys(conjunction([Sample(table, s, passing)]) for s in seeds if s):
        if (rest := failing & ~table.where((first,))) not in (0, failing):
            split = (first, *explain(Sample(table, rest, passing), (), room - 1))
            if (passing & table.where(split)).bit_count() <= left.bit_count() * (1 - _WORTHWHILE):
                found.append(split)
    return min(found, key=lambda condition: cost(condition, [sample]))


def _cores(sample: Sample, count: int) -> list[int]:
    """Large sets of failures that a few terms part from nearly all passes."""
    table, failing, passing = sample
    masks = list(dict.fromkeys(table.mask(term) & (failing | passing) for term in table.terms))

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


def _doubt(failing: int, passing: int) -> float:
    """The bits that say which of these cases failed."""
    ways = math.lgamma(failing + passing + 1) - math.lgamma(failing + 1) - math.lgamma(passing + 1)
    return ways / math.log(2)
