"""Packs every result for the page's script, compactly enough for the page to open quickly."""

import shlex
from collections.abc import Hashable, Iterator
from typing import Any, Generic, TypeVar

from tvcheck.config import RunConfig
from tvcheck.reports import wording
from tvcheck.reports.page.standings import NOT_RUN, STANDINGS, standing_key
from tvcheck.reports.report import Report
from tvcheck.results.earlier import Key
from tvcheck.results.outcome import PASS, Outcome
from tvcore.errors import printable
from tvcore.model.types import TYPES
from tvcore.suite.selection import Entry

NEW = "newly failing"
_Item = TypeVar("_Item", bound=Hashable)


class _Numbering(dict[_Item, int], Generic[_Item]):
    """Gives each item the next number, when it is first looked up."""

    def __missing__(self, item: _Item) -> int:
        return self.setdefault(item, len(self))


def changes_of(report: Report) -> dict[Key, str]:
    """Say how each result compares with the baseline, if it has changed or still fails."""
    if not report.changes:
        return {}
    named = {
        (entry.id, mode): name
        for name, results in wording.changed(report.changes)
        for entry, mode, _ in results
    }
    for entry, mode, outcome in report.run.results:
        if outcome.failed:
            named.setdefault((entry.id, mode), "still failing")
    return named


def pack_results(report: Report, changes: dict[Key, str]) -> dict[str, Any]:
    """Pack each result into six numbers.

    Each line of text is stored once, since long messages such as a compiler's share most of theirs.
    """
    texts, messages = _Numbering[str]({"": 0}), _Numbering[tuple[int, ...]]({(): 0})
    standings = {standing.key: at for at, standing in enumerate(STANDINGS)}
    cases: dict[str, tuple[int, list[str | int]]] = {}
    rows: list[int] = []
    for entry, mode, standing, lines in _results(report):
        if entry.id not in cases:
            cases[entry.id] = len(cases), [entry.id, texts[entry.op], texts[entry.type]]
        rows += (
            cases[entry.id][0],
            texts[mode],
            standings[standing],
            messages[tuple(texts[line] for line in lines)] if lines else 0,
            report.group_numbers.get((entry.id, mode), -1) + 1,
            texts[changes.get((entry.id, mode), "")],
        )
    failed = {entry.id for entry, _, outcome in report.run.results if outcome.failed}
    return {
        "texts": [printable(text) for text in texts],
        "messages": list(messages),
        "cases": [case for _, case in cases.values()],
        "rows": rows,
        "standings": [standing._asdict() for standing in STANDINGS],
        "types": [name for name in TYPES if name in texts],
        "modes": report.run.modes,
        # A failure's command is that of its mode and then its id, which a shell may need quoted.
        "commands": {
            mode: report.config.rerun("", mode).removesuffix("''") for mode in report.run.modes
        },
        "quoted": {cases[id][0]: word for id in sorted(failed) if (word := shlex.quote(id)) != id},
    }


def _results(report: Report) -> Iterator[tuple[Entry, str, str, list[str]]]:
    """Yield each result's case, mode, standing and message, and then those that were not run."""
    for entry, mode, outcome in report.run.results:
        lines = [] if outcome is PASS else _message(report.config, outcome)
        yield entry, mode, standing_key(outcome), lines
    for entry, mode in report.run.pending:
        yield entry, mode, NOT_RUN.key, []


def _message(config: RunConfig, outcome: Outcome) -> list[str]:
    lines = outcome.excuse.splitlines()
    if outcome.failed:
        lines += [*wording.details(outcome), *wording.would_pass(outcome)]
    else:
        lines += outcome.message.splitlines()
    if outcome.status == "pass":
        lines += wording.passes_only(config, outcome).splitlines()
    return [*lines, *(f"shape value in {line}" for line in outcome.shape_values)]
