"""An audit's findings, for a person and for programs."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from tvcheck.audit.auditor import Finding, Status
from tvcheck.audit.faults import FAULTS
from tvcore.errors import count, printable
from tvcore.suite.reader import Suite

VERSION = 1


def summary(suite: Suite, findings: Sequence[Finding]) -> str:
    counts = _counts(findings)
    lines = [
        line for finding in findings if finding.status == "survived" for line in _survivor(finding)
    ]
    lines.append(
        f"{'suite':<14}{suite.folder}: {suite.tier} tier, seed {suite.seed}, {suite.digest[:12]}"
    )
    present = [finding for finding in findings if finding.status != "absent"]
    caught = Counter(FAULTS[found.name].category for found in present if found.status == "caught")
    for category, total in Counter(FAULTS[finding.name].category for finding in present).items():
        lines.append(f"{category:<14}{caught[category]} of {total} caught")
    if counts["absent"]:
        absent = count(counts["absent"], "fault")
        lines.append(f"{'left out':<14}{absent} of operators that have no case here")
    word = "FAIL" if counts["survived"] else "PASS"
    tally = f"{counts['caught']} of {count(len(present), 'fault')} caught"
    lines.append(f"{word}: {tally}, {counts['survived']} survived")
    return printable("\n".join(lines))


def as_json(suite: Suite, findings: Sequence[Finding]) -> str:
    about = {
        "path": str(suite.folder),
        "digest": suite.digest,
        "tier": suite.tier,
        "seed": suite.seed,
    }
    report = {
        "version": VERSION,
        "summary": _counts(findings),
        "suite": about,
        "faults": list(map(_record, findings)),
    }
    return json.dumps(report, indent=1) + "\n"


def _counts(findings: Sequence[Finding]) -> dict[str, int]:
    found = Counter(finding.status for finding in findings)
    return {status: found[status] for status in get_args(Status)}


def _survivor(finding: Finding) -> Iterator[str]:
    fault = FAULTS[finding.name]
    yield f"SURVIVED {fault.name} ({', '.join(fault.ops)})"
    yield f"  {fault.description}"
    if fault.source:
        yield f"  from {fault.source}"
    if finding.tried:
        yield f"  not shown by the {count(finding.tried, 'case')} on which it triggers"
    else:
        yield "  it triggers on no case"
    if finding.accident:
        yield f"  not counted: {finding.accident}"
    yield ""


def _record(finding: Finding) -> dict[str, Any]:
    fault, outcome = FAULTS[finding.name], finding.outcome
    record: dict[str, Any] = {
        "name": fault.name,
        "status": finding.status,
        "description": fault.description,
        "kind": fault.category,
        "ops": fault.ops,
        "modes": fault.modes,
        "source": fault.source or None,
        "tried": finding.tried,
    }
    if outcome:
        record["caught_by"] = {
            "id": finding.id,
            "mode": finding.mode,
            "data": outcome.data,
            "message": outcome.message,
        }
    return record | ({"accident": finding.accident} if finding.accident else {})
