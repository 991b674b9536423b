"""Searches for a condition again, on the run's results and the experiments' together."""

from collections.abc import Iterator, Mapping, Sequence

from tvcheck.diagnosis.conditions import (
    choose_condition,
    conditions_with_choice,
    is_analogous_choice,
)
from tvcheck.diagnosis.costs import term_cost
from tvcheck.diagnosis.covers import candidate_covers
from tvcheck.diagnosis.experiments.evidence import Evidence
from tvcheck.diagnosis.search import EXACT_RATE, Sample, count_passing, failure_rate
from tvcheck.diagnosis.terms import Condition, all_terms, expand_tail_terms, without_terms

# Each side of a new "or" must account for so many failures alone. Any few fit some clause.
_LEAST_A_CLAUSE = 5
# With so many failures, a run can vouch for a single clause.
_MANY = 20
# A wider term may cost so many bits more than the one that it replaces.
_WIDER_BITS = 4


def revised(
    condition: Condition, run: Mapping[str, Sample], tested: Mapping[str, Evidence]
) -> Condition:
    for evidence in tested.values():
        evidence.offer_close_terms(condition)
    samples = [tested[op].sample if op in tested else sample for op, sample in run.items()]
    found = choose_condition(samples, [condition])
    if len(samples) == 1 and any(e.passing & e.table.where(found) for e in tested.values()):
        [own] = run.values()
        # Experiments crowd round a condition's edges, where an "or" can always be fitted.
        is_vouched = own.failing.bit_count() >= _MANY and failure_rate(found, [own]) >= EXACT_RATE
        choices = [c for c in _choices(samples[0]) if is_analogous_choice(c) or not is_vouched]
        found = choose_condition(samples, [condition, *choices])
    found = expand_tail_terms(_widened(found, samples) if len(samples) == 1 else found)
    for term in reversed(all_terms(found)):  # Half of a tail's test may follow from the rest.
        rest = without_terms(found, (term,))
        found = rest if count_passing(rest, samples) == count_passing(found, samples) else found
    return condition if {*map(frozenset, found)} == {*map(frozenset, condition)} else found


def _widened(condition: Condition, samples: Sequence[Sample]) -> Condition:
    """Replace each term by one that follows from it, if no pass speaks against that.

    `axis is the last` and `prod(input.shape[axis+1:]) == 1` differ only in rare cases. Only a pass
    could show that the narrower is needed.
    """
    [(table, _, _)], passes = samples, count_passing(condition, samples)
    for term in [term for term in all_terms(condition) if term.test == "=="]:
        for mask in table.supersets(table.mask(term)):
            wider = table.terms[mask][0]
            is_fit = wider.test == "==" and term_cost(wider) <= term_cost(term) + _WIDER_BITS
            if is_fit and mask != table.mask(term) and wider not in all_terms(condition):
                other = tuple(tuple(wider if t == term else t for t in c) for c in condition)
                if count_passing(other, samples) == passes:
                    condition = other
                    break
    return condition


def _choices(sample: Sample) -> Iterator[Condition]:
    table, failing, _ = sample
    covers = (tuple(branch.clause for branch in cover) for cover in candidate_covers(sample, ()))
    for condition in (*covers, *conditions_with_choice(sample)):
        others = (tuple(other for other in condition if other != clause) for clause in condition)
        alone = min((failing & ~table.where(rest)).bit_count() for rest in others)
        if alone >= _LEAST_A_CLAUSE or is_analogous_choice(condition):
            yield condition
