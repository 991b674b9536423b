"""Joins causes on what was learnt of them after the run."""

from collections.abc import Iterable
from dataclasses import replace

from tvcheck.diagnosis.groups import Group, worst_first
from tvcheck.diagnosis.instead.search import Finding
from tvcheck.diagnosis.patterns import NO_PATTERN, find_pattern
from tvcheck.diagnosis.search import condition_cost
from tvcheck.diagnosis.terms import all_terms


def joined(groups: Iterable[Group]) -> tuple[Group, ...]:
    """A shared type is no reason to join operators, but one mistake or one specific term is."""
    found: list[Group] = []
    for group in groups:
        for index, other in enumerate(found):
            if both := _as_one(other, group):
                found[index] = both
                break
        else:
            found.append(group)
    return worst_first(found)


def _as_one(first: Group, second: Group) -> Group | None:
    shared = {*all_terms(first.condition)} & {*all_terms(second.condition)}
    is_linked = first.pattern == second.pattern and any(term.is_specific for term in shared)
    if not (is_linked or _mistake(first)):
        return None
    if _nature(first) != _nature(second):
        return None
    if {*first.ops} & {*second.ops}:
        return _rejoined(first, second)
    # A pattern that either's experiments have refuted must not come back.
    has_pattern = NO_PATTERN not in (first.pattern, second.pattern)
    samples = {**first.samples, **second.samples}
    # One of the two conditions must serve both operators as well as their own do.
    best, other = sorted(
        (first, second), key=lambda group: condition_cost(group.condition, samples.values())
    )
    is_tested = other.experiments.is_confirmed and {*other.condition} == {*best.condition}
    doubt = best.experiments.doubt or f"it was not confirmed for {other.ops[0]}" * (not is_tested)
    both = replace(
        best,
        ops=(*first.ops, *second.ops),
        pattern=find_pattern(first.outcomes + second.outcomes).text if has_pattern else NO_PATTERN,
        failing=first.failing + second.failing,
        total=first.total + second.total,
        results=(*first.results, *second.results),
        graphs=first.graphs + second.graphs,
        samples=samples,
        counted={**first.counted, **second.counted},
        entries={**first.entries, **second.entries},
        experiments=replace(best.experiments, doubt=doubt),
    ).under(best.condition)
    is_covered = not any(s.failing & ~s.table.where(best.condition) for s in samples.values())
    return both if is_covered and both.passing <= first.passing + second.passing else None


def _rejoined(first: Group, second: Group) -> Group | None:
    """Undo a split by looks, if both parts have come to one condition and one mistake."""
    if not _mistake(first) or (first.ops, first.condition) != (second.ops, second.condition):
        return None
    samples = {
        op: own._replace(failing=own.failing | second.samples[op].failing)
        for op, own in first.samples.items()
    }
    has_pattern = {first.pattern, second.pattern} != {NO_PATTERN}
    return replace(
        first,
        pattern=find_pattern(first.outcomes + second.outcomes).text if has_pattern else NO_PATTERN,
        failing=first.failing + second.failing,
        results=(*first.results, *second.results),
        graphs=first.graphs + second.graphs,
        samples=samples,
        experiments=(second if first.experiments.is_confirmed else first).experiments,
    )


def _nature(group: Group) -> tuple[object, ...]:
    """What must be equal, since the joint group says it of every operator."""
    computed = group.claim and group.claim.text
    return computed, group.kind, group.harm, group.only_modes, set(group.only_data)


def _mistake(group: Group) -> str:
    """A hypothesis with numbers of its own fits many faults, so it joins none."""
    claim = group.claim
    return claim.text if isinstance(claim, Finding) and not claim.hypothesis.discount else ""
