"""How much of its suite a run reached, and why the backend declined some of that."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tvcheck.reports.report import Report
from tvcheck.results.outcome import Result
from tvcore.userfiles.takes import OUTSIDE

_MOST_REASONS = 5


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


def commonest_reasons(unsupported: Iterable[Result]) -> list[tuple[str, int]]:
    """Count the backend's reasons, less the kernels' conditions, which have lines of their own."""
    lines = (result.outcome.message.partition("\n")[0] for result in unsupported)
    reasons = Counter(line for line in lines if line and not line.startswith(OUTSIDE))
    return reasons.most_common(_MOST_REASONS)
