"""The command `tvcheck --audit`, which shares the library's faults among worker processes."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

import click

from tvcheck.audit import report
from tvcheck.audit.auditor import Auditor, Finding
from tvcheck.audit.faults import FAULTS
from tvcheck.reports import files
from tvcore.cli.progress import progress
from tvcore.errors import UserError
from tvcore.parallel.processes import Pool
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry

_auditor: Auditor


def run_audit(suite: Suite, entries: Sequence[Entry], jobs: int, json_path: Path | None) -> int:
    """Audit these cases, report, and give the exit status."""
    findings = _audit(suite, entries, jobs)
    if all(finding.status == "absent" for finding in findings):
        raise UserError(
            f"{suite.folder}: the library has no fault for these operators; "
            "audit cases of the built-in operators"
        )
    try:
        if json_path:
            files.write_report(json_path, report.as_json(suite, findings))
    finally:
        click.echo(report.summary(suite, findings))
    return int(any(finding.status == "survived" for finding in findings))


def _audit(suite: Suite, entries: Sequence[Entry], jobs: int) -> list[Finding]:
    """Return a finding for each fault, in the library's order."""
    with progress("auditing", len(FAULTS)) as advance:
        pool = Pool(jobs, partial(_start, suite, entries))
        try:
            futures = pool.submit(_try_fault, FAULTS)
            for future in as_completed(futures):
                future.result()
                advance(1)
            return [future.result() for future in futures]
        except BrokenProcessPool:
            raise UserError("a worker died, perhaps for lack of memory; try a smaller -j") from None
        finally:
            pool.close()


def _start(suite: Suite, entries: Sequence[Entry]) -> None:
    global _auditor
    _auditor = Auditor(suite, entries)


def _try_fault(name: str) -> Finding:
    return _auditor.try_fault(FAULTS[name])
