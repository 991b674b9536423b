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
from tvcore.model.case import Case
from tvcore.suite.writer import publish, staging, write_part
from tvgen.build.origins import facts
from tvgen.plan.choices import Settings

_FAILED = ("fail", "crash", "timeout")


class Failure(NamedTuple):
    mode: str
    status: str
    data: str
    message: str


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
            part = write_part(stage, cases[0].op, [*cases, *company])
            publish(stage, [part], facts(self.settings))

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
        for each in self._report(cases)["results"] if cases else ():
            if each["status"] in _FAILED and self.status in (None, each["status"]):
                message = each.get("message", "")
                if "expected" in each:
                    message += f": expected {each['expected']}, got {each['actual']}"
                failure = Failure(each["mode"], each["status"], each.get("data", ""), message)
                found.setdefault(int(each["id"][1:]), failure)
        return found

    def _report(self, cases: Sequence[Case]) -> Any:
        with tempfile.TemporaryDirectory() as name:
            suite, report = Path(name, "suite"), Path(name, "report.json")
            self.write([replace(case, id=f"#{at}") for at, case in enumerate(cases)], suite)
            words = [*self.command(suite), "-k", "#", "-j", "1", "--json", str(report)]
            done = subprocess.run(
                [sys.executable, "-m", "tvcheck", *words],
                capture_output=True,
                errors="replace",
                check=False,
            )
            if done.returncode not in (0, 1) or not report.is_file():
                raise UserError(f"tvcheck {shlex.join(self.arguments)}: {done.stderr.strip()}")
            return json.loads(report.read_bytes())
