"""Chooses the condition to report for one cause, and whether it has an "or"."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from tvcheck.diagnosis import search
from tvcheck.diagnosis.costs import penalty_factor, residual_cost, term_cost, terms_cost
from tvcheck.diagnosis.search import EXACT_RATE, Sample, best_clause, condition_cost, failure_rate
from tvcheck.diagnosis.terms import Clause, Condition, Term, all_terms, shared_terms, without

_MOST_TERMS_IN_ALL = 7
# A weak term is dropped if the failure rate without it is at least this share of that with it.
_KEPT_RATE = 0.7
_MOST_CHOICES = 3
_STARTS = 4


def choose_condition(samples: Sequence[Sample], offered: Iterable[Condition]) -> Condition:
    """Choose the best single clause, unless an offered "or" halves the passes that meet it."""
    whole: Condition = (best_clause(*samples),)
    is_exact = failure_rate(whole, samples) >= EXACT_RATE
    whole_passes = search.count_passing(whole, samples)

    def penalised_cost(condition: Condition) -> float:
        if len(condition) == 1 or 2 * search.count_passing(condition, samples) > whole_passes:
            return math.inf
        if is_analogous_choice(condition):
            return condition_cost(condition, samples)
        # Alternatives that are not analogous must also make the condition exact.
        is_long = len(all_terms(condition)) > _MOST_TERMS_IN_ALL
        if is_exact or is_long or failure_rate(condition, samples) < EXACT_RATE:
            return math.inf
        extra = sum(term_cost(term) * (penalty_factor(term) - 1) for term in _own_terms(condition))
        return condition_cost(condition, samples) + extra / 2

    best = min([whole, *offered], key=penalised_cost)
    return best if penalised_cost(best) < condition_cost(whole, samples) else whole


def drop_weak_terms(condition: Condition, samples: Sequence[Sample]) -> Condition:
    """Drop weak terms from an inexact condition: they only say where the fault can show."""
    if len(condition) > 1 or failure_rate(condition, samples) >= EXACT_RATE:
        return condition
    [clause] = condition
    for term in [term for term in reversed(clause) if term.is_weak]:
        rest = without(clause, term)
        if rest and failure_rate((rest,), samples) >= _KEPT_RATE * failure_rate((clause,), samples):
            clause = rest
    return (clause,)


def is_analogous_choice(condition: Condition) -> bool:
    """Whether a condition's clauses differ only as `H > 4` and `W > 4` do."""
    own = _own_terms(condition)
    return len(own) == len(condition) > 1 and are_analogous(own)


def _own_terms(condition: Condition) -> list[Term]:
    shared = shared_terms(condition)
    return [term for term in all_terms(condition) if term not in shared]


def conditions_with_choice(sample: Sample) -> Iterator[Condition]:
    """Yield conditions of the form "a and b and (c or d)" that cover the failures."""
    table, failing, passing = sample
    # Some terms of the best single clause may only stand in for the choice, so also try without.
    for left in dict.fromkeys((passing & table.where((best_clause(sample),)), passing)):
        found = sorted(_covering_choices(Sample(table, failing, left)), key=itemgetter(0))
        analogous = [(bits, choice) for bits, choice in found if are_analogous(choice)]
        for choice in dict.fromkeys(choice for _, choice in found[:1] + analogous[:1]):
            met = table.where(tuple((term,) for term in choice))
            shared = best_clause(Sample(table, failing, passing & met))
            yield tuple((*shared, term) for term in choice)


def are_analogous(terms: Sequence[Term]) -> bool:
    """Whether the terms apply one test to similar facts, or name several values of one fact."""
    if all(term.test == "==" and isinstance(term.value, str) for term in terms):
        return len({term.fact for term in terms}) == 1
    return len({(_generic_name(term.fact), term.test, term.value) for term in terms}) == 1


def _generic_name(fact: str) -> str:
    """Strip the axis and the operand from a fact's name."""
    return re.sub(r"-?\d+|[A-Z]+|\b[a-z]+(?=_zp)", "", fact)


def _covering_choices(sample: Sample) -> Iterator[tuple[float, Clause]]:
    """Yield sets of terms of which every failure meets at least one, each after its cost."""
    table, failing, passing = sample

    def with_cost(masks: Sequence[int], met: int) -> tuple[float, Clause]:
        terms = tuple(table.terms[mask][0] for mask in masks)
        bits = terms_cost(terms, clauses=len(terms))
        return bits + residual_cost(failing.bit_count(), (passing & met).bit_count()), terms

    for first in search.best_separators(sample, _STARTS):
        chosen, met = [first], first
        while failing & ~met and len(chosen) < _MOST_CHOICES:
            rest = Sample(table, failing & ~met, passing & ~met)
            closing = (mask for mask in table.supersets(rest.failing) if rest.passing & ~mask)
            yield from (with_cost([*chosen, mask], met | mask) for mask in closing)
            if not (following := search.best_separators(rest, 1)):
                break
            chosen, met = chosen + following, met | following[0]
