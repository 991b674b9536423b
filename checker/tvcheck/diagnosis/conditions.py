"""Chooses the condition that is stated for one cause."""

import math
from collections.abc import Iterable, Sequence

from tvcheck.diagnosis.choices import are_twins
from tvcheck.diagnosis.prices import is_fringe, markup, price
from tvcheck.diagnosis.search import EXACT, Sample, conjunction, cost, density, passes
from tvcheck.diagnosis.terms import Condition, Term

_MOST_TERMS_IN_ALL = 7
# A term is more than a fringe if the share of failures falls below this much without it.
_FRINGE = 0.7


def stated(samples: Sequence[Sample], offered: Iterable[Condition]) -> Condition:
    """One clause, unless alternatives halve its passes. Unlike ones must also make it exact."""
    whole: Condition = (conjunction(*samples),)
    is_exact = density(whole, samples) >= EXACT

    def charged(condition: Condition) -> float:
        if len(condition) == 1 or 2 * passes(condition, samples) > passes(whole, samples):
            return math.inf
        if is_twin_choice(condition):
            return cost(condition, samples)
        terms = {term for clause in condition for term in clause}
        if is_exact or density(condition, samples) < EXACT or len(terms) > _MOST_TERMS_IN_ALL:
            return math.inf
        extra = sum(price(term) * (markup(term) - 1) for term in _unshared(condition))
        return cost(condition, samples) + extra / 2

    best = min([whole, *offered], key=charged)
    return best if charged(best) < cost(whole, samples) else whole


def trimmed(condition: Condition, samples: Sequence[Sample]) -> Condition:
    """Where many cases pass anyway, a term that rules out a fringe only says where it can show."""
    if len(condition) > 1 or density(condition, samples) >= EXACT:
        return condition
    [clause] = condition
    for term in filter(is_fringe, reversed(clause)):
        rest = tuple(each for each in clause if each != term)
        if rest and density((rest,), samples) >= _FRINGE * density((clause,), samples):
            clause = rest
    return (clause,)


def is_twin_choice(condition: Condition) -> bool:
    """Whether its clauses differ only as `H > 4` and `W > 4` do."""
    own = _unshared(condition)
    return len(own) == len(condition) > 1 and are_twins(own)


def _unshared(condition: Condition) -> list[Term]:
    terms = dict.fromkeys(term for clause in condition for term in clause)
    return [term for term in terms if not all(term in clause for clause in condition)]
