"""Finds conditions of the form "a and b and (c or d)"."""

import re
from collections.abc import Iterator, Sequence

from tvcheck.diagnosis.prices import clause_price
from tvcheck.diagnosis.search import CLAUSE_PRICE, Sample, conjunction, doubt, purest
from tvcheck.diagnosis.terms import Clause, Condition, Term

_MOST_CHOICES = 3
_STARTS = 4


def with_choice(sample: Sample) -> Iterator[Condition]:
    """Some terms of the best single clause may only stand in for the choice, so try without."""
    table, failing, passing = sample
    for left in dict.fromkeys((passing & table.where((conjunction(sample),)), passing)):
        found = sorted(_choices(Sample(table, failing, left)), key=lambda each: each[0])
        twins = [each for each in found if are_twins(each[1])]
        for choice in dict.fromkeys(choice for _, choice in found[:1] + twins[:1]):
            met = table.where(tuple((term,) for term in choice))
            shared = conjunction(Sample(table, failing, passing & met))
            yield tuple((*shared, term) for term in choice)


def are_twins(terms: Sequence[Term]) -> bool:
    """Whether they are one test of like facts, or name several values of one fact."""
    if all(term.test == "==" and isinstance(term.value, str) for term in terms):
        return len({term.fact for term in terms}) == 1
    return len({(_stem(term.fact), term.test, term.value) for term in terms}) == 1


def _stem(fact: str) -> str:
    """A fact's name without its axis or operand."""
    return re.sub(r"-?\d+|[A-Z]+|\b[a-z]+(?=_zp)", "", fact)


def _choices(sample: Sample) -> Iterator[tuple[float, Clause]]:
    """Terms of which each failure meets at least one, and the bits of that description."""
    table, failing, passing = sample

    def priced(masks: Sequence[int], met: int) -> tuple[float, Clause]:
        terms = tuple(table.terms[mask][0] for mask in masks)
        bits = clause_price(terms) + CLAUSE_PRICE * (len(terms) - 1)
        return bits + doubt(failing.bit_count(), (passing & met).bit_count()), terms

    for first in purest(sample, _STARTS):
        chosen, met = [first], first
        while failing & ~met and len(chosen) < _MOST_CHOICES:
            rest = Sample(table, failing & ~met, passing & ~met)
            closing = (mask for mask in table.including(rest.failing) if rest.passing & ~mask)
            yield from (priced([*chosen, mask], met | mask) for mask in closing)
            if not (following := purest(rest, 1)):
                break
            chosen, met = chosen + following, met | following[0]
