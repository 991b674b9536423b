"""The HTML report: one page that loads nothing from elsewhere."""

import math
from typing import Any

from tvcheck.diagnosis.groups import Group
from tvcheck.reports import wording
from tvcheck.reports.report import Report
from tvcore.errors import printable
from tvcore.model.types import TYPES, Array

_LONGEST_MESSAGE = 400
# A picture shows a pattern well from this many elements on.
_AMPLE = 96


def render(report: Report) -> str:
    # Most runs write no page, and need not wait for this import.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("tvcheck.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("page.html.j2").render(
        report=report,
        config=report.config,
        run=report.run,
        wording=wording,
        pictures=[_picture(group) for group in report.groups],
        table=_table(report),
    )
    return printable(page)


def _table(report: Report) -> dict[str, Any]:
    """Pack each result into six numbers, with each text stored once, so the page opens quickly."""
    texts: dict[str, int] = {"": 0}

    def number(text: str) -> int:
        return texts.setdefault(text, len(texts))

    changed: dict[tuple[str, str], str] = {}
    if changes := report.changes:
        for name, results in wording.changed(changes):
            changed |= {(result.entry.id, result.mode): name for result in results}
    cases: dict[str, tuple[int, list[str | int]]] = {}
    rows: list[int] = []
    for entry, mode, outcome in report.run.results:
        if entry.id not in cases:
            cases[entry.id] = len(cases), [entry.id, number(entry.op), number(entry.type)]
        message = "\n".join(wording.details(outcome)) if outcome.failed else outcome.message
        if outcome.excuse:
            message = f"{outcome.excuse}\n{message}"
        rows += (
            cases[entry.id][0],
            number(mode),
            number(outcome.status),
            number(wording.clipped(printable(message), _LONGEST_MESSAGE)),
            report.group_numbers.get((entry.id, mode), -1),
            number(changed.get((entry.id, mode), "")),
        )
    return {
        "texts": list(texts),
        "cases": [case for _, case in cases.values()],
        "rows": rows,
        "types": [name for name in TYPES if name in texts],
        "modes": report.run.modes,
    }


def _picture(group: Group) -> dict[str, Any] | None:
    """Return heat map data for the smallest case that is large enough to show a pattern."""
    found = [
        (result, evidence.picture)
        for result in group.results
        if (evidence := result.outcome.evidence) and evidence.picture and result.outcome.mismatch
    ]
    if not found:
        return None
    result, picture = max(
        found, key=lambda pair: (min(pair[1].wrong.size, _AMPLE), not pair[1].wrong.all())
    )
    assert result.outcome.mismatch
    return {
        "id": result.entry.id,
        "data": result.outcome.data,
        "tensor": result.outcome.mismatch.tensor,
        "shape": picture.shape,
        "corner": picture.corner,
        "expected": _numbers(picture.expected),
        "actual": _numbers(picture.actual),
        "wrong": picture.wrong.astype(int).tolist(),
    }


def _numbers(array: Array) -> list[list[float | str]]:
    """Convert an array for JSON, which lacks infinity and NaN: those become JavaScript's names."""
    names = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [[v if math.isfinite(v) else names.get(v, "NaN") for v in row] for row in array.tolist()]
