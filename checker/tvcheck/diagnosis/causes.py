"""Sorts failures into causes. It parts or joins them only where the evidence says so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.search import Sample, conjunction, cost, explain
from tvcheck.diagnosis.table import Table
from tvcheck.diagnosis.terms import ALWAYS, Condition
from tvcheck.results import Outcome, Result
from tvcheck.selection import MODES

_MOSTLY = 0.9
# A joint condition may lose this share of what two separate ones explain.
_SLACK = 0.25
# What a shared pattern is worth, in bits.
_LIKENESS = 30


class Cases(NamedTuple):
    """One operator's cases: their facts, and for each its results by mode."""

    op: str
    table: Table
    results: Sequence[Mapping[str, Result]]

    def passing(self, mode: str) -> int:
        passed = (mode in each and each[mode].outcome.status == "pass" for each in self.results)
        return sum(1 << row for row, true in enumerate(passed) if true)


@dataclass(frozen=True, eq=False)
class Cause:
    """`mode` is the first in which it shows. `leads` has each case's first failure, by its row."""

    mode: str
    samples: dict[str, Sample]
    leads: dict[tuple[str, int], Result]
    condition: Condition

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [result.outcome for result in self.leads.values()]

    @cached_property
    def pattern(self) -> patterns.Pattern:
        return patterns.pattern(self.outcomes)

    @cached_property
    def cost(self) -> float:
        return cost(self.condition, self.samples.values())


def causes(operators: Sequence[Cases]) -> list[Cause]:
    found: list[Cause] = []
    for cases in operators:
        for cause in _of_operator(cases):
            for at, other in enumerate(found):
                if joined := _across_operators(other, cause):
                    found[at] = joined
                    break
            else:
                found.append(cause)
    return found


def _of_operator(cases: Cases) -> list[Cause]:
    found: list[Cause] = []
    for mode, leads in _leads(cases).items():
        earlier = len(found)
        for cause in _split(cases, mode, leads):
            related = (at for at in range(earlier) if _shows_again(found[at], cause, cases))
            if (at := next(related, None)) is None:
                found.append(cause)
            else:
                rows = {row: lead for (_, row), lead in (found[at].leads | cause.leads).items()}
                found[at] = _cause(cases, found[at].mode, rows)
    return found


def _leads(cases: Cases) -> dict[str, dict[int, Result]]:
    """A case that fails in one mode fails in the harder ones too, which says nothing more."""
    leads: dict[str, dict[int, Result]] = {mode: {} for mode in MODES}
    for row, results in enumerate(cases.results):
        failed = [mode for mode in MODES if mode in results and results[mode].outcome.failed]
        for mode in {*failed[:1], *{"validate"}.intersection(failed)}:
            leads[mode][row] = results[mode]
    return {mode: rows for mode, rows in leads.items() if rows}


def _cause(cases: Cases, mode: str, leads: dict[int, Result]) -> Cause:
    failing = sum(1 << row for row in leads)
    sample = Sample(cases.table, failing, cases.passing(mode) & ~failing)
    alike = patterns.alike({row: lead.outcome for row, lead in leads.items()})
    condition = explain(sample, [sum(1 << row for row in rows) for rows in alike])
    named = {(cases.op, row): lead for row, lead in leads.items()}
    return Cause(mode, {cases.op: sample}, named, condition)


def _split(cases: Cases, mode: str, leads: dict[int, Result]) -> Iterator[Cause]:
    """Alternatives in a condition are separate causes if their failures look different."""
    whole = _cause(cases, mode, leads)
    parts: list[dict[int, Result]] = []
    masks = [cases.table.where((clause,)) for clause in whole.condition]
    for at, mask in enumerate(masks):
        rows = {
            row: lead
            for row, lead in leads.items()
            if mask >> row & 1 and not any(other >> row & 1 for other in masks[:at])
        }
        same = (part for part in parts if not patterns.differ(_outcomes(part), _outcomes(rows)))
        if (part := next(same, None)) is not None:
            part.update(rows)
        elif rows:
            parts.append(rows)
    yield from [whole] if len(parts) == 1 else (_cause(cases, mode, part) for part in parts)


def _outcomes(leads: dict[int, Result]) -> list[Outcome]:
    return [lead.outcome for lead in leads.values()]


def _shows_again(first: Cause, later: Cause, cases: Cases) -> bool:
    """Whether a harder mode has only caught more cases of the same cause."""
    if later.mode == "validate":
        return False
    if patterns.agree(first.outcomes, later.outcomes):
        return True
    failing = later.samples[cases.op].failing
    covered = (failing & cases.table.where(first.condition)).bit_count()
    is_remnant = len(later.leads) < (1 - _MOSTLY) * len(first.leads)
    if (
        first.condition == ALWAYS
        and not is_remnant
        and patterns.differ(first.outcomes, later.outcomes)
    ):
        return False
    return covered >= _MOSTLY * failing.bit_count()


def _across_operators(first: Cause, second: Cause) -> Cause | None:
    """One cause, if one condition serves both nearly as well as two, and that is no accident."""
    if first.mode != second.mode or first.samples.keys() & second.samples.keys():
        return None
    described = all(each.pattern.text != patterns.NO_PATTERN for each in (first, second))
    alike = described and patterns.agree(first.outcomes, second.outcomes)
    if not alike and first.pattern.how and second.pattern.how:
        return None
    samples = first.samples | second.samples
    offered = (first.condition, second.condition, (conjunction(list(samples.values())),))
    condition = min(offered, key=lambda each: cost(each, samples.values()))
    apart = first.cost + second.cost
    gained = cost(ALWAYS, samples.values()) - apart
    if cost(condition, samples.values()) > apart + _SLACK * max(gained, 0) + _LIKENESS * alike:
        return None
    if not (alike or first.mode != "plain" or _tied(first, second, condition)):
        return None
    return Cause(first.mode, samples, first.leads | second.leads, condition)


def _tied(first: Cause, second: Cause, joint: Condition) -> bool:
    """Some condition fits any two causes. It counts only if each had led to it alone."""
    own = [{term for clause in each.condition for term in clause} for each in (first, second)]
    if all(own):
        return bool(own[0] & own[1])
    # One has too few failures for a condition of its own.
    return (
        joint != ALWAYS
        and joint in (first.condition, second.condition)
        and not patterns.differ(first.outcomes, second.outcomes)
    )
