"""How much of its suite a run reached."""

from typing import NamedTuple

from tvcheck.reports.report import Report


class Reach(NamedTuple):
    # Counts of cases: those with a result, those that were meant to get one, and all.
    reached: int
    selected: int
    in_suite: int
    # The suite's operators of which no case was selected.
    other_ops: list[str]


def reach_of(report: Report) -> Reach:
    reached = {result.entry.id: result.entry.op for result in report.run.results}
    selected = reached | {entry.id: entry.op for entry, _ in report.run.pending}
    parts = report.config.suite.parts
    other_ops = sorted({part.op for part in parts}.difference(selected.values()))
    return Reach(len(reached), len(selected), sum(part.cases for part in parts), other_ops)
