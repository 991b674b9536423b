"""Asks the checker which cases fail. It is run as a program, on a suite written for the purpose."""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tvcore.errors import UserError
from tvcore.model.case import TRIAL_MARK, Case
from tvcore.suite.reader import MANIFEST
from tvcore.suite.writer import publish, refuse_foreign, staging, write_part
from tvgen.build.origins import facts
from tvgen.plan.choices import Settings


class Failure(NamedTuple):
    mode: str
    status: str
    data: str
    message: str


def failure_in(record: dict[str, Any]) -> Failure | None:
    """Read one result of a report. A failure that is excused has no group, and is none."""
    if "group" not in record:
        return None
    message = record.get("message", "")
    if "expected" in record:
        message += f": expected {record['expected']}, got {record['actual']}"
    return Failure(record["mode"], record["status"], record.get("data", ""), message)


def refuse_built_suite(folder: Path) -> None:
    """Refuse to put a shrunk case in place of anything but an earlier one, which has no specs."""
    refuse_foreign(folder)
    try:
        is_built = bool(json.loads((folder / MANIFEST).read_bytes()).get("specs"))
    except FileNotFoundError:
        return
    except (ValueError, AttributeError):
        is_built = True
    if is_built:
        raise UserError(
            f"{folder}: this is a built suite, which one shrunk case would replace; "
            "give -o a new or empty folder"
        )


@dataclass(frozen=True)
class Oracle:
    """`company` are cases that go into every suite unjudged, for a fault that needs other nodes."""

    arguments: tuple[str, ...]
    settings: Settings
    mode: str | None = None
    status: str | None = None
    company: tuple[Case, ...] = ()

    def write(self, cases: Sequence[Case], folder: Path) -> None:
        company = [each for each in self.company if all(each.id != case.id for case in cases)]
        with staging(folder) as stage:
            by_op: dict[str, list[Case]] = {}
            for case in (*cases, *company):
                by_op.setdefault(case.op, []).append(case)
            parts = [write_part(stage, op, each) for op, each in by_op.items()]
            publish(stage, parts, facts(self.settings))

    def command(self, folder: Path) -> list[str]:
        return [str(folder), *self.arguments, *(("--mode", self.mode) if self.mode else ())]

    def declarations(self, case: Case) -> tuple[str, ...]:
        """The precisions that the checker goes by. The backend may have declared some."""
        # With no freedoms, the case cannot lack the bounds for any.
        report = self._report([replace(case, data=case.data[:1], freedoms=())])
        return tuple(report["precision"])

    def failures(self, cases: Sequence[Case]) -> dict[int, Failure]:
        """By place in `cases`, the first failure of each that fails in the way sought."""
        found: dict[int, Failure] = {}
        for at, records in enumerate(self.results(cases)):
            for failure in filter(None, map(failure_in, records)):
                if self.status in (None, failure.status):
                    found.setdefault(at, failure)
        return found

    def results(self, cases: Sequence[Case]) -> list[list[dict[str, Any]]]:
        """For each case, the report's record of each mode."""
        found: list[list[dict[str, Any]]] = [[] for _ in cases]
        for record in self._report(cases)["results"] if cases else ():
            found[int(record["id"].rpartition(TRIAL_MARK)[2])].append(record)
        return found

    def _report(self, cases: Sequence[Case]) -> Any:
        with tempfile.TemporaryDirectory() as name:
            suite, report = Path(name, "suite"), Path(name, "report.json")
            trials = [replace(c, id=f"{c.id}{TRIAL_MARK}{at}") for at, c in enumerate(cases)]
            self.write(trials, suite)
            words = [*self.command(suite), "-k", TRIAL_MARK, "-j", "1", "--json", str(report)]
            done = subprocess.run(
                [sys.executable, "-m", "tvcheck", *words],
                capture_output=True,
                errors="replace",
                check=False,
            )
            if done.returncode not in (0, 1) or not report.is_file():
                raise UserError(f"tvcheck {shlex.join(self.arguments)}: {done.stderr.strip()}")
            found = json.loads(report.read_bytes())
            if not found["results"]:
                reasons = "; ".join(found["verdict"]["reasons"])
                raise UserError(f"tvcheck {shlex.join(self.arguments)}: {reasons}")
            return found
