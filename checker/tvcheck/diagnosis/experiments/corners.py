"""Takes out of a condition the terms that are true of every failure, and no help in finding it.

The run's cases say how much a term excludes, since experiments crowd round its edges.
"""

from collections.abc import Sequence

from tvcheck.diagnosis.search import EXACT_RATE, Sample, count_passing, failure_rate
from tvcheck.diagnosis.terms import Clause, Condition, Term, all_terms, shared_terms, without_terms

# It takes so many cases to tell that some are rare, and this share of them is.
_ENOUGH, _RARE = 20, 0.05
# A sure term explains this many passes for each that the whole condition does not.
_SURE = 2


def lucky_terms(condition: Condition, run: Sequence[Sample], both: Sequence[Sample]) -> Clause:
    """The terms that may only have met with unlucky values. `both` has the experiments too.

    Where cases pass though they meet the condition, a few more that pass outside prove nothing.
    """
    rate, unexplained = failure_rate(condition, run), count_passing(condition, both)
    lucky: Clause = ()
    for term in reversed(shared_terms(condition)):
        rest = without_terms(condition, (*lucky, term))
        explained = count_passing(without_terms(condition, (term,)), both) - unexplained
        is_choice = term.test == "==" and term.value is not False
        if not is_choice and explained < _SURE * unexplained:
            lucky += (term,) * (failure_rate(rest, run) >= EXACT_RATE * rate)
    return lucky


def corner_terms(tested: Condition, inferred: Condition, run: Sequence[Sample]) -> Clause:
    """The terms that only rule out a corner where the fault cannot show.

    A wrong scale shows in no output that is clamped to one value.
    """
    cases = sum(sample.failing.bit_count() for sample in run) + count_passing(tested, run)
    is_whole = sum((sample.failing | sample.passing).bit_count() for sample in run) >= _ENOUGH
    rate, known, terms = failure_rate(tested, run), all_terms(inferred), all_terms(tested)
    corners: Clause = ()
    for term in reversed(shared_terms(tested)):
        if cases >= _ENOUGH:
            is_minor = _only_excludes(term) or (term.is_limit and term not in known)
        else:
            # With few failures, the run cannot tell a corner from what a kernel branches on.
            is_plain = (term.is_weak and "(" not in term.fact) or " broadcast" in term.fact
            is_minor = is_whole and _only_excludes(term) and not is_plain
        rest = without_terms(tested, (*corners, term))
        is_alone = sum(other.fact == term.fact for other in terms) == 1
        if is_minor and is_alone and (all(rest) or not known):
            corners += (term,) * (failure_rate(rest, run) >= (1 - _RARE) * rate)
    return corners


def _only_excludes(term: Term) -> bool:
    """Whether a term says what a case is not: tiny, huge, or one special thing."""
    fact, test, value = term
    if isinstance(value, str | bool):
        return value is False and " " in fact
    is_other = (test == "!=" and value != 0) or (test == "<=" and fact.endswith("_zp"))
    return is_other or term.is_size_guard or term.is_extent_guard or term.is_weak
