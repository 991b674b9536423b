"""Covers the failures with several clauses, where that is a shorter description than one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from tvcheck.diagnosis import costs, search
from tvcheck.diagnosis.search import Sample, best_clause, best_separators
from tvcheck.diagnosis.terms import Clause, without

_MOST_CLAUSES = 4
_MOST_SHARED = 0.15
_STARTS, _MOST_NARROWINGS, _MOST_MOVES = 3, 4, 4


class Branch(NamedTuple):
    """One clause of a cover, and its failures. Only a cover's last clause may be empty."""

    clause: Clause
    failing: int


def candidate_covers(sample: Sample, hints: Sequence[int]) -> list[list[Branch]]:
    """List covers of the failures, the single clause first. `hints` are sets that look alike."""
    table, failing, passing = sample
    whole = single_clause(sample)
    left = passing & table.where((whole.clause,))
    seeds = list(hints)
    if left:
        seeds += dense_subsets(Sample(table, failing, left), _STARTS)
        for hint in hints:
            seeds += dense_subsets(Sample(table, hint, left | failing & ~hint), 1)
    firsts = dict.fromkeys(grow_seed(sample, seed) for seed in dict.fromkeys(seeds) if seed)
    found = [[whole]]
    for first in firsts:
        if rest := failing & ~first.failing:
            found.append([first, *_cheapest_cover(Sample(table, rest, passing), _MOST_CLAUSES - 1)])
    return found


def cover_cost(cover: Sequence[Branch], sample: Sample) -> float:
    """Return the bits that describe the failures, if each branch is a separate cause."""
    bits = sum(search.condition_cost((clause,), [sample.only(rows)]) for clause, rows in cover)
    return bits + costs.CLAUSE_COST * (len(cover) - 1)


def are_apart(sample: Sample, cover: Sequence[Branch]) -> bool:
    """Whether few of any branch's failures meet the clause of another."""
    return all(
        (own.failing & sample.table.where((other.clause,))).bit_count()
        <= _MOST_SHARED * own.failing.bit_count()
        for own, other in permutations(cover, 2)
    )


def single_clause(sample: Sample) -> Branch:
    """Cover all the failures with their best single clause."""
    return Branch(best_clause(sample), sample.failing)


def grow_seed(sample: Sample, seed: int) -> Branch:
    clause = best_clause(sample.only(seed))
    return Branch(clause, sample.failing & sample.table.where((clause,)))


def tidied(
    sample: Sample, parts: Sequence[int], bonus: Callable[[int, int], float]
) -> list[Branch]:
    """Move failures between the causes for as long as that shortens their description.

    The first clause to be found is the densest, and leaves its fringe to another cause. `bonus`
    gives the bits by which two sets of failures look different.
    """

    def cost(cover: Sequence[Branch]) -> float:
        looks = (bonus(own.failing, sample.failing & ~own.failing) for own in cover)
        return cover_cost(cover, sample) - sum(looks) / len(cover)

    best = [single_clause(sample.only(rows)) for rows in parts]
    for _ in range(_MOST_MOVES):
        moved = dict.fromkeys(_moves(sample, best))
        covers = ([single_clause(sample.only(rows)) for rows in each] for each in moved)
        if (found := min([best, *covers], key=cost)) is best:
            break
        best = found
    return best


def _moves(sample: Sample, cover: Sequence[Branch]) -> Iterator[tuple[int, ...]]:
    """Yield the parts after one cause has taken those failures of another that nearly fit it."""
    for taker, giver in permutations(cover, 2):
        rest = [branch.failing for branch in cover if branch not in (taker, giver)]
        own = taker.clause
        for clause in (own, own[:-2], *(without(own, term) for term in own)):
            taken = giver.failing & sample.table.where((clause,))
            parts = taker.failing | taken, giver.failing & ~taken, *rest
            if taken and len(left := sorted(filter(None, parts))) > 1:
                yield tuple(left)


def _cheapest_cover(sample: Sample, limit: int) -> list[Branch]:
    table, failing, passing = sample
    whole = single_clause(sample)
    left = passing & table.where((whole.clause,))
    found = [[whole]]
    for seed in dense_subsets(Sample(table, failing, left), 1) if left and limit > 1 else ():
        first = grow_seed(sample, seed)
        if rest := failing & ~first.failing:
            found.append([first, *_cheapest_cover(Sample(table, rest, passing), limit - 1)])
    return min(found, key=lambda cover: cover_cost(cover, sample))


def dense_subsets(sample: Sample, count: int) -> Iterator[int]:
    """Yield large sets of failures that a few terms separate from nearly all passes."""
    table, failing, passing = sample
    for core in best_separators(sample, count):
        for _ in range(_MOST_NARROWINGS):
            inside = Sample(table, failing & core, passing & core)
            if not inside.passing or not (narrower := best_separators(inside, 1)):
                break
            core &= narrower[0]
        yield failing & core
