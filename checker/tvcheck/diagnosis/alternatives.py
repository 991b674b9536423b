"""Covers failures with several clauses, where that is a shorter description than one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tvcheck.diagnosis.search import CLAUSE_PRICE, MOST_TERMS, Sample, conjunction, cost, purest
from tvcheck.diagnosis.terms import Clause

_MOST_CLAUSES = 4
_STARTS = 3


class Part(NamedTuple):
    """A clause, and the failures that it stands for. Only the last part may have no terms."""

    clause: Clause
    failing: int


def covers(sample: Sample, hints: Sequence[int]) -> list[list[Part]]:
    """Ways to cover the failures, first that with one clause. `hints` are sets that look alike."""
    table, failing, passing = sample
    whole = single(sample)
    left = passing & table.where((whole.clause,))
    seeds = list(hints)
    if left:
        seeds += _cores(Sample(table, failing, left), _STARTS)
        for hint in hints:
            seeds += _cores(Sample(table, hint, left | failing & ~hint), 1)
    firsts = dict.fromkeys(_widened(sample, seed) for seed in dict.fromkeys(seeds) if seed)
    found = [[whole]]
    for first in firsts:
        if rest := failing & ~first.failing:
            found.append([first, *_rest(Sample(table, rest, passing), _MOST_CLAUSES - 1)])
    return found


def length(parts: Sequence[Part], sample: Sample) -> float:
    """The bits that describe the failures, if each part is a cause."""
    each = (cost((clause,), [sample._replace(failing=failing)]) for clause, failing in parts)
    return sum(each) + CLAUSE_PRICE * (len(parts) - 1)


def single(sample: Sample) -> Part:
    """One clause for all the failures."""
    return Part(conjunction(sample), sample.failing)


def _widened(sample: Sample, seed: int) -> Part:
    clause = conjunction(sample._replace(failing=seed))
    return Part(clause, sample.failing & sample.table.where((clause,)))


def _rest(sample: Sample, room: int) -> list[Part]:
    table, failing, passing = sample
    whole = single(sample)
    left = passing & table.where((whole.clause,))
    found = [[whole]]
    for seed in _cores(Sample(table, failing, left), 1) if left and room > 1 else ():
        first = _widened(sample, seed)
        if rest := failing & ~first.failing:
            found.append([first, *_rest(Sample(table, rest, passing), room - 1)])
    return min(found, key=lambda parts: length(parts, sample))


def _cores(sample: Sample, count: int) -> Iterator[int]:
    """Large sets of failures that a few terms part from nearly all passes."""
    table, failing, passing = sample
    for core in purest(sample, count):
        for _ in range(MOST_TERMS - 1):
            inside = Sample(table, failing & core, passing & core)
            if not inside.passing or not (narrower := purest(inside, 1)):
                break
            core &= narrower[0]
        yield failing & core
