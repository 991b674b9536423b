"""The report for programs."""

import json
from dataclasses import asdict
from typing import Any

from tvcheck.plan import Plan
from tvcheck.results import Result, Run

VERSION = 1


def render(plan: Plan, run: Run) -> str:
    suite, own = plan.suite, plan.tolerances
    head = {
        "version": VERSION,
        "summary": run.counts,
        "partial": run.not_run > 0,
        "not_run": run.not_run,
        "backend": {"name": plan.backend, "description": run.description},
        "suite": {
            "path": str(suite.folder),
            "digest": suite.digest,
            "tier": suite.tier,
            "seed": suite.seed,
        },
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
    }
    # One result a line, so that grep and diff work on the file.
    fields = [f" {json.dumps(name)}: {json.dumps(value)},\n" for name, value in head.items()]
    results = ",\n".join(f"  {json.dumps(_result(plan, each))}" for each in run.results)
    return f'{{\n{"".join(fields)} "results": [\n{results}\n ]\n}}\n'


def _result(plan: Plan, result: Result) -> dict[str, Any]:
    entry, mode, outcome = result
    record: dict[str, Any] = {"id": entry.id, "op": entry.op, "mode": mode}
    record["status"] = outcome.status
    optional = {
        "ops": entry.ops,
        "message": outcome.message,
        "data": outcome.data,
        "phase": outcome.phase,
        "node": outcome.node,
        "tolerated": outcome.tolerated,
    }
    record |= {name: value for name, value in optional.items() if value}
    if mismatch := outcome.mismatch:
        record |= {"expected": mismatch.first.expected, "actual": mismatch.first.actual}
        record |= asdict(mismatch)
    if outcome.failed:
        record["rerun"] = plan.rerun(entry.id, mode)
    return record
