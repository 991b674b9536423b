"""Decides whether the experiments confirm a condition."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from tvcheck.diagnosis.experiments.choice import breaking_alone
from tvcheck.diagnosis.experiments.corners import corner_terms, lucky_terms
from tvcheck.diagnosis.experiments.evidence import Evidence
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.experiments.thresholds import open_gap
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.terms import Condition, all_terms, without_terms
from tvcore.errors import count


def conclude(
    inferred: Group,
    condition: Condition,
    found: Mapping[str, Evidence],
    is_steady: bool,
    is_settled: bool,
) -> Group:
    """`is_steady` if the failure always shows, and `is_settled` if the last round was whole."""
    run = [*inferred.samples.values()]
    both = [found[op].sample if op in found else own for op, own in inferred.samples.items()]
    condition = without_terms(condition, lucky_terms(condition, run, both))
    corners = corner_terms(condition, inferred.condition, run)
    tested = inferred.under(without_terms(condition, corners))

    def total(cases: Callable[[Evidence], int]) -> int:
        return sum(cases(evidence).bit_count() for evidence in found.values())

    pairs = [(clause, term) for clause in condition for term in clause if term not in corners]
    untested = [
        term
        for clause, term in pairs
        if not any(e.passing & breaking_alone(e, condition, clause, term) for e in found.values())
    ]
    unmet = [
        c for c in condition if not any(e.failing & e.table.where((c,)) for e in found.values())
    ]
    gaps = [[open_gap(e, condition, *pair) for e in found.values()] for pair in pairs]
    changed = (name for e in found.values() for c in e.select(e.tried) for name in c.changed)
    record = Experiments(
        ops=tuple(found),
        varied=tuple(sorted({name.partition("[")[0] for name in changed})),
        failing=total(lambda e: e.failing),
        passing=total(lambda e: e.passing & e.table.where(condition)),
        passing_otherwise=total(lambda e: e.passing & ~e.table.where(condition)),
        inconclusive=total(lambda e: e.tried & ~e.failing & ~e.passing),
        needed=tuple(term for term in all_terms(tested.condition) if term not in untested),
        dropped=tuple(
            term
            for term in all_terms(inferred.condition)
            if term not in all_terms(condition)
            and any(e.failing & ~e.table.mask(term) for e in found.values())
        ),
        corners=corners,
        gaps=tuple(dict.fromkeys(first for first, *_ in gaps if first)),
    )
    doubt = ""
    if not is_steady:
        doubt = "the failure comes and goes, so a pass proves nothing"
    elif record.passing:
        inside = count(record.passing + record.failing, "experiment")
        doubt = f"it holds in {inside}, and {record.passing:,} of those passed"
    elif untested:
        doubt = f"no experiment could break {untested[0]} alone"
    elif unmet:
        doubt = f"no experiment met {' and '.join(map(str, unmet[0]))}"
    elif not is_settled:
        doubt = "the experiments ran out before it settled"
    elif record.failing < 2:
        doubt = "no other case could be tried"
    return replace(tested, experiments=replace(record, doubt=doubt))
