"""What `tvcheck --audit` does."""

from collections.abc import Sequence
from pathlib import Path

import click

from tvcheck.audit import report
from tvcheck.audit.faults import FAULTS
from tvcheck.audit.run import audit
from tvcheck.reports import files
from tvcore.cli.progress import progress
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry


def run_audit(suite: Suite, entries: Sequence[Entry], jobs: int, json_path: Path | None) -> int:
    """Audit these cases, report, and give the exit status."""
    with progress("auditing", len(FAULTS)) as advance:
        findings = audit(suite, entries, jobs, advance)
    if all(each.status == "absent" for each in findings):
        raise UserError(
            f"{suite.folder}: the library has no fault for these operators; "
            "audit cases of the built-in operators"
        )
    try:
        if json_path:
            files.write_report(json_path, report.as_json(suite, findings))
    finally:
        click.echo(report.summary(suite, findings))
    return int(any(each.status == "survived" for each in findings))
