"""The report for programs. `report.schema.json` describes it."""

import json
import math
from dataclasses import asdict
from typing import Any

from tvcheck import records
from tvcheck.diagnosis.groups import Group
from tvcheck.history import VERSION
from tvcheck.reports.report import Report
from tvcheck.results import Result


def render(report: Report) -> str:
    plan, run = report.plan, report.run
    suite, own = plan.suite, plan.tolerances
    head = {
        "version": VERSION,
        "summary": run.counts,
        "partial": run.not_run > 0,
        "not_run": run.not_run,
        "error": run.error or None,
        "backend": {"name": plan.backend, "options": plan.options, "description": run.description},
        "suite": {
            "path": str(suite.folder),
            "digest": suite.digest,
            "tier": suite.tier,
            "seed": suite.seed,
        },
        "config": plan.config and str(plan.config),
        "selection": plan.selection and asdict(plan.selection),
        "device": plan.device,
        "timeout": plan.timeout if math.isfinite(plan.timeout) else None,
        "modes": run.modes,
        "modes_left_out": run.left_out,
        "sanitize": plan.sanitize,
        "tolerances": own
        and {
            "path": str(own.path),
            "rules": [
                {"op": rule.op, "type": rule.type, rule.measure: rule.amount}
                for rule in own.rules.values()
            ],
        },
        "require": plan.require,
        "expect": _expect(report),
        "baseline": _baseline(report),
    }
    lists = {
        "differences": [
            {**each._asdict(), "ops": sorted({r.entry.op for r in found}), "results": len(found)}
            for each, found in run.differences.items()
        ],
        "groups": [_group(report, each) for each in report.groups],
        "results": [_result(report, each) for each in run.results],
    }
    fields = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in head.items()]
    for name, items in lists.items():
        # One item a line, so that grep and diff work on the file.
        lines = ",".join(f"\n  {json.dumps(each)}" for each in items)
        fields.append(f' "{name}": [{lines}\n ]')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _expect(report: Report) -> dict[str, Any] | None:
    if not (known := report.plan.known):
        return None
    entries = [
        {"line": entry.place.line, "reason": entry.reason}
        | {"failing": failing, "passing": passing, "stale": stale}
        for entry, failing, passing, stale in report.uses
    ]
    return {"path": str(known.path), "known": report.run.known, "entries": entries}


def _baseline(report: Report) -> dict[str, Any] | None:
    if not report.baseline or not report.changes:
        return None
    changes = {
        name: each if isinstance(each, int) else list(map(_key, each))
        for name, each in report.changes._asdict().items()
    }
    same_suite = report.baseline.digest == report.plan.suite.digest
    return {"path": str(report.baseline.path), "same_suite": same_suite, **changes}


def _key(result: Result) -> dict[str, str]:
    return {"id": result.entry.id, "mode": result.mode}


def _group(report: Report, group: Group) -> dict[str, Any]:
    counts = "failing", "passing", "passing_otherwise", "total", "graphs"
    record = {
        "op": group.smallest.entry.op,
        "ops": group.ops,
        "condition": group.when,
        "pattern": group.pattern,
        "clauses": [[term._asdict() for term in clause] for clause in group.condition],
        "only_modes": group.only_modes,
        "only_data": group.only_data,
        "cases": {name: getattr(group, name) for name in counts},
        "smallest": _key(group.smallest),
        "rerun": report.plan.rerun(group.smallest.entry.id, group.smallest.mode),
    }
    if found := report.reproducers.get(group):
        record["reproducer"] = {"path": str(found.folder), "confirmed": found.confirmed}
    return record


def _result(report: Report, result: Result) -> dict[str, Any]:
    entry, mode, outcome = result
    record = {"id": entry.id, "op": entry.op, "mode": mode, **records.encode(outcome)}
    if entry.ops:
        record["ops"] = entry.ops
    if outcome.failed:
        record["rerun"] = report.plan.rerun(entry.id, mode)
    if outcome.known:
        record["known"] = outcome.known
    elif outcome.is_news:
        record["group"] = report.group_numbers[entry.id, mode]
    return record
