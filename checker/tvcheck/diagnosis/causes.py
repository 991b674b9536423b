"""Sorts failures into causes. It parts or joins them only where the evidence says so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.conditions import is_twin_choice, stated
from tvcheck.diagnosis.search import FEW, Sample, conjunction, cost
from tvcheck.diagnosis.splitting import Outcomes, one_condition, separate
from tvcheck.diagnosis.table import Table
from tvcheck.diagnosis.terms import ALWAYS, Condition, Term
from tvcheck.results.outcome import Outcome, Result
from tvcore.suite.selection import MODES

_MOSTLY = 0.9
# A joint condition may lose this share of what two separate ones explain.
_SLACK = 0.25
# What a shared pattern is worth, in bits.
_LIKENESS = 30
# A case of more elements than this may have fewer data sets.
_LARGE = 4096


class Cases(NamedTuple):
    """One operator's cases: their facts, and for each its results by mode."""

    op: str
    table: Table
    results: Sequence[Mapping[str, Result]]
    # The names of each case's data sets.
    data: Sequence[Sequence[str]]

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

    @property
    def terms(self) -> set[Term]:
        return {term for clause in self.condition for term in clause}

    @property
    def is_total(self) -> bool:
        """Whether all but a few of its operators' cases fail."""
        passing = sum(each.passing.bit_count() for each in self.samples.values())
        return len(self.leads) >= max(FEW, _MOSTLY * (len(self.leads) + passing))

    @cached_property
    def cost(self) -> float:
        return cost(self.condition, self.samples.values())


def causes(operators: Sequence[Cases]) -> list[Cause]:
    found: list[Cause] = []
    for cases in operators:
        for cause in _of_operator(cases):
            _add(cause, found)
    return found


def _add(cause: Cause, found: list[Cause]) -> None:
    """Two causes that join have a surer condition, which may draw in a third."""
    for other in found:
        if joined := _across_operators(other, cause):
            found.remove(other)
            _add(joined, found)
            return
    found.append(cause)


def _of_operator(cases: Cases) -> list[Cause]:
    found: list[Cause] = []
    for mode, leads in _leads(cases).items():
        earlier = len(found)
        for cause in _split(cases, mode, leads):
            related = (at for at in range(earlier) if _shows_again(found[at], cause, cases))
            if (at := next(related, None)) is None:
                found.append(cause)
            else:
                found[at] = _extended(found[at], cause, cases)
    return found


def _extended(first: Cause, later: Cause, cases: Cases) -> Cause:
    leads = {row: lead for (_, row), lead in (first.leads | later.leads).items()}
    return _cause(cases, first.mode, leads, one_condition(*_evidence(cases, first.mode, leads)))


def _leads(cases: Cases) -> dict[str, dict[int, Result]]:
    """A case that fails in one mode fails in the harder ones too, which says nothing more."""
    leads: dict[str, dict[int, Result]] = {mode: {} for mode in MODES}
    for row, results in enumerate(cases.results):
        failed = [mode for mode in MODES if mode in results and results[mode].outcome.failed]
        for mode in {*failed[:1], *{"validate"}.intersection(failed)}:
            leads[mode][row] = results[mode]
    return {mode: rows for mode, rows in leads.items() if rows}


def _sample(cases: Cases, mode: str, leads: dict[int, Result]) -> Sample:
    failing = sum(1 << row for row in leads)
    return Sample(cases.table, failing, cases.passing(mode) & ~failing & ~_untried(cases, leads))


def _untried(cases: Cases, leads: dict[int, Result]) -> int:
    """Large cases leave out most data sets, so their passes may say nothing of a fault."""
    showing = {lead.outcome.data for lead in leads.values()}
    if any(showing.intersection(cases.data[row][:1]) for row in leads):
        return 0
    tried = [not showing.isdisjoint(names) for names in cases.data]
    if not any(tried):
        return 0
    sizes = (next(iter(each.values())).entry.elements for each in cases.results)
    return sum(1 << row for row, size in enumerate(sizes) if size > _LARGE and not tried[row])


def _evidence(cases: Cases, mode: str, leads: dict[int, Result]) -> tuple[Sample, Outcomes]:
    return _sample(cases, mode, leads), {row: lead.outcome for row, lead in leads.items()}


def _cause(cases: Cases, mode: str, leads: dict[int, Result], condition: Condition) -> Cause:
    named = {(cases.op, row): lead for row, lead in leads.items()}
    return Cause(mode, {cases.op: _sample(cases, mode, leads)}, named, condition)


def _split(cases: Cases, mode: str, leads: dict[int, Result]) -> Iterator[Cause]:
    for condition, failing in separate(*_evidence(cases, mode, leads)):
        rows = {row: lead for row, lead in leads.items() if failing >> row & 1}
        yield _cause(cases, mode, rows, condition)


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
    alike = described and (
        patterns.bears(first.outcomes, second.pattern)
        or patterns.bears(second.outcomes, first.pattern)
    )
    if not alike and first.pattern.how and second.pattern.how:
        return None
    # Some condition fits any two causes. It counts only if each had led to it alone.
    needs_tie = not alike and first.mode == "plain"
    if needs_tie and first.terms and second.terms and first.terms.isdisjoint(second.terms):
        return None
    samples = first.samples | second.samples
    offered = (first.condition, second.condition, (conjunction(*samples.values()),))
    condition = min(offered, key=lambda each: cost(each, samples.values()))
    apart = first.cost + second.cost
    gained = cost(ALWAYS, samples.values()) - apart
    if cost(condition, samples.values()) > apart + _SLACK * max(gained, 0) + _LIKENESS * alike:
        return None
    if needs_tie and not _tied(first, second, condition):
        return None
    either = tuple(dict.fromkeys(first.condition + second.condition))
    condition = stated(list(samples.values()), [*offered, *filter(is_twin_choice, [either])])
    return Cause(first.mode, samples, first.leads | second.leads, condition)


def _tied(first: Cause, second: Cause, joint: Condition) -> bool:
    if first.terms and second.terms:
        return not first.terms.isdisjoint(second.terms)
    if not first.terms and not second.terms:
        return first.is_total and second.is_total
    # One has too few failures for a condition of its own.
    return (
        joint != ALWAYS
        and joint in (first.condition, second.condition)
        and not patterns.differ(first.outcomes, second.outcomes)
    )
