"""The JSON report, which `report.schema.json` describes."""

import json
from pathlib import Path
from typing import Any

from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.groups import Group
from tvcheck.reports.report import Report
from tvcheck.results import records
from tvcheck.results.earlier import VERSION, Key
from tvcheck.results.lines import encode_lines
from tvcheck.results.outcome import Result
from tvcheck.session.narrowed import fit_of, narrowed


def render(report: Report) -> str:
    run, config = report.run, report.config.encode()
    config["backend"] |= {"description": run.description, "code": run.code, "files": run.files}
    config["backend"] |= {"unchecked": run.unchecked, "lines": encode_lines(run.lines)}
    if report.config.selection.shard != (1, 1) or "shard" in report.config.typed:
        config["backend"]["folder"] = str(Path.cwd())
    config["suite"]["fit"] = fit_of(report.config.suite)
    config["suite"]["changed_specs"] = report.changed_specs
    head = {
        "version": VERSION,
        "summary": run.counts,
        "partial": run.not_run > 0 or run.interrupted,
        "not_run": run.not_run,
        "error": run.error or None,
        "verdict": report.verdict.encode(),
        "problems": run.problems,
        **config,
        "modes": run.modes,
        "modes_left_out": run.left_out,
        "cases_left_out": run.spared,
        "expect": _expect(report),
        "baseline": _baseline(report),
    }
    carried = baseline.carried(run.results) if (baseline := report.config.baseline) else {}
    lists = {
        "differences": [
            stated._asdict() | {"ops": sorted({r.entry.op for r in found}), "results": len(found)}
            for stated, found in run.differences.items()
        ],
        "groups": [_group(report, group) for group in report.groups],
        "results": [_result(report, result) for result in run.results],
        "pending": [
            {"id": id, "modes": list(modes)}
            for id, modes in _by_case({(e.id, mode): "" for e, mode in run.pending}).items()
        ],
        "carried": [{"id": id, "statuses": found} for id, found in _by_case(carried).items()],
    }
    fields = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in head.items()]
    for name, items in lists.items():
        # One item a line, so that grep and diff work on the file.
        lines = ",".join(f"\n  {json.dumps(item)}" for item in items)
        fields.append(f' "{name}": [{lines}\n ]')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _by_case(values: dict[Key, str]) -> dict[str, dict[str, str]]:
    cases: dict[str, dict[str, str]] = {}
    for (id, mode), value in values.items():
        cases.setdefault(id, {})[mode] = value
    return cases


def _expect(report: Report) -> dict[str, Any] | None:
    if not (known := report.config.excuses.known):
        return None
    entries = [
        {"line": entry.place.line, "reason": entry.reason}
        | {"failing": failing, "passing": passing, "stale": stale}
        for entry, failing, passing, stale in report.uses
    ]
    return {"path": str(known.path), "known": report.run.known, "entries": entries}


def _baseline(report: Report) -> dict[str, Any] | None:
    if not (baseline := report.config.baseline) or not report.changes:
        return None
    changes = {
        name: change if isinstance(change, int) else list(map(_key, change))
        for name, change in report.changes._asdict().items()
    }
    same_suite = baseline.digest == report.config.suite.digest
    promised = baseline.promised
    # Until the loss is accepted, the next run must be held against the wider conditions too.
    kept = {"fit": baseline.fit} if narrowed(report.config, baseline) else {}
    about = {"path": str(baseline.path), "same_suite": same_suite, "promised": promised}
    return about | kept | changes


def _key(result: Result) -> dict[str, str]:
    return {"id": result.entry.id, "mode": result.mode}


def _group(report: Report, group: Group) -> dict[str, Any]:
    counts = "failing", "passing", "passing_otherwise", "total", "graphs"
    record = {
        "op": group.smallest.entry.op,
        "ops": group.ops,
        "harm": group.harm.name.lower(),
        "condition": group.when,
        "pattern": group.pattern,
        "instead": group.instead,
        "clauses": [[term._asdict() for term in clause] for clause in group.condition],
        "only_modes": group.only_modes,
        "only_data": group.only_data,
        "cases": {name: getattr(group, name) for name in counts},
        "experiments": _experiments(group.experiments),
        "smallest": _key(group.smallest),
        "rerun": report.config.rerun(group.smallest.entry.id, group.smallest.mode),
    }
    if remedy := report.remedies.get(group):
        record["precision"] = remedy._asdict()
    if found := report.reproducers.get(group):
        record["reproducer"] = {"path": str(found.folder), "confirmed": found.confirmed}
    return record


def _experiments(found: Experiments) -> dict[str, Any]:
    counts = "failing", "passing", "passing_otherwise", "inconclusive"
    return {
        "confirmed": found.is_confirmed,
        "doubt": found.doubt or None,
        "ops": found.ops,
        "varied": found.varied,
        "cases": {name: getattr(found, name) for name in counts},
        "needed": [term._asdict() for term in found.needed],
        "dropped": [term._asdict() for term in found.dropped],
        "corners": [term._asdict() for term in found.corners],
        "gaps": [gap._asdict() | {"term": gap.term._asdict()} for gap in found.gaps],
    }


def _result(report: Report, result: Result) -> dict[str, Any]:
    entry, mode, outcome = result
    record = {"id": entry.id, "op": entry.op, "mode": mode, **records.encode(outcome)}
    if entry.ops:
        record["ops"] = entry.ops
    if outcome.failed:
        record["rerun"] = report.config.rerun(entry.id, mode)
    if outcome.is_unexpected:
        record["group"] = report.group_numbers[entry.id, mode]
    return record
