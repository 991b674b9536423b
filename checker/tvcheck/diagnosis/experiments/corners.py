"""Takes out of a condition the terms that only rule out a corner where the fault cannot show.

A wrong scale shows in no output that is clamped to one value. That is true, and no help in
finding the fault. The run's cases say what is a corner, since experiments crowd round them.
"""

from collections.abc import Sequence

from tvcheck.diagnosis.search import Sample, count_passing, failure_rate
from tvcheck.diagnosis.terms import Clause, Condition, Term, all_terms, shared_terms, without_terms

# It takes so many cases to tell that some are rare, and this share of them is. A suspect term may
# exclude more.
_ENOUGH, _RARE, _SUSPECT = 20, 0.05, 0.15


def corner_terms(
    tested: Condition, inferred: Condition, run: Sequence[Sample], has_passes: bool
) -> Clause:
    """`has_passes` if some experiments pass although they meet the tested condition."""
    cases = sum(sample.failing.bit_count() for sample in run) + count_passing(tested, run)
    rate, known, terms = failure_rate(tested, run), all_terms(inferred), all_terms(tested)
    corners: Clause = ()
    for term in filter(_only_excludes, reversed(shared_terms(tested))):
        # Where cases pass anyway, a new term has mostly met with unlucky values.
        is_suspect = has_passes and term not in known and not term.is_extent_guard
        rest = without_terms(tested, (*corners, term))
        is_alone = sum(other.fact == term.fact for other in terms) == 1
        if is_alone and (all(rest) or not known) and (is_suspect or cases >= _ENOUGH):
            least = 1 - (_SUSPECT if is_suspect else _RARE)
            corners += (term,) * (failure_rate(rest, run) >= least * rate)
    return corners


def _only_excludes(term: Term) -> bool:
    """Whether a term says what a case is not: tiny, huge, or one special thing."""
    fact, test, value = term
    if isinstance(value, str | bool):
        return value is False and " " in fact
    is_other = (test == "!=" and value != 0) or (test == "<=" and fact.endswith("_zp"))
    return is_other or term.is_size_guard or term.is_extent_guard or term.is_weak
