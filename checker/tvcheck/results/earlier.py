"""An earlier JSON report: what to run again, and what has changed since."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tvcheck.results.outcome import FAILED, NOT_CHOSEN, Result, Status
from tvcheck.results.records import DAMAGE, decode, migrate
from tvcore.errors import UserError
from tvcore.suite.selection import MODES, Entry

VERSION = 1

_REMEDY = "give a file that tvcheck --json wrote"


class Changes(NamedTuple):
    newly_failing: tuple[Result, ...]
    fixed: tuple[Result, ...]
    newly_unsupported: tuple[Result, ...]
    # How many of the earlier failures fail again, and how many were not run.
    still_failing: int
    not_run: int


@dataclass(frozen=True)
class Earlier:
    path: Path
    # The suite's.
    digest: str
    # By id and mode.
    statuses: dict[tuple[str, str], str]
    # The results that the backend declined, even if `--require` made failures of them.
    declined: frozenset[tuple[str, str]]
    # Its backend's name, and the modes that it promised, as far as the report shows.
    backend: str
    promised: tuple[str, ...]

    @property
    def failures(self) -> set[tuple[str, str]]:
        return {key for key, status in self.statuses.items() if status in FAILED}

    def narrow(self, entries: Sequence[Entry]) -> tuple[Entry, ...]:
        """The cases that failed in this report, each with only the modes in which it did."""
        if not (failures := self.failures):
            raise UserError(f"{self.path}: nothing failed there; leave out --rerun-failed")
        found = tuple(
            replace(entry, modes=modes)
            for entry in entries
            if (modes := tuple(mode for mode in entry.modes if (entry.id, mode) in failures))
        )
        if not found:
            raise UserError(
                f"{self.path}: none of its failures is among the selected cases; "
                "check the suite, --op, -k, --profile and --shard"
            )
        return found

    def compare(self, results: Sequence[Result]) -> Changes:
        """What has changed since this report. A new case that fails is newly failing."""
        failing, fixed, unsupported, still = [], [], [], 0
        for result in results:
            before, now = self.statuses.get((result.entry.id, result.mode)), result.outcome.status
            if now in FAILED and before in FAILED:
                still += 1
            elif now in FAILED:
                failing.append(result)
            elif now == "pass" and before in FAILED:
                fixed.append(result)
            elif (
                now == "unsupported"
                and before
                and (result.entry.id, result.mode) not in self.declined
            ):
                unsupported.append(result)
        missing = self.failures - {(result.entry.id, result.mode) for result in results}
        return Changes(tuple(failing), tuple(fixed), tuple(unsupported), still, len(missing))


def read_report(path: Path, stored: Path | None = None) -> Earlier:
    """Read a JSON report. `stored` is where it lies, if it has been moved aside."""
    with report_fields(stored or path) as report:
        statuses = {
            (result["id"], result["mode"]): result["status"] for result in report["results"]
        }
        for (id, mode), status in statuses.items():
            if mode not in MODES or status not in get_args(Status):
                raise ValueError(f"{id!r} has the mode {mode!r} and the status {status!r}")
        declined = frozenset(
            (result["id"], result["mode"])
            for result in report["results"]
            if result["status"] != "pass" and decode(result).declined
        )
        was_chosen = NOT_CHOSEN in report.get("modes_left_out", {}).values()
        backend = str(report["backend"]["name"]), () if was_chosen else tuple(report["modes"])
        return Earlier(path, str(report["suite"]["digest"]), statuses, declined, *backend)


@contextmanager
def report_fields(path: Path) -> Iterator[dict[str, Any]]:
    """A JSON report. A field that the block finds missing or malformed gives a clear error."""
    try:
        report = json.loads(path.read_bytes())
        if report["version"] > VERSION:
            raise UserError(
                f"{path}: the report has format version {report['version']}, and this release "
                f"reads up to {VERSION}; upgrade tvgen"
            )
        if "verdict" not in report:
            report["results"] = list(map(migrate, report["results"]))
        yield report
    except json.JSONDecodeError as error:
        where = f"{path}:{error.lineno}:{error.colno}"
        raise UserError(f"{where}: not a report ({error.msg}); {_REMEDY}") from None
    except KeyError as error:
        raise UserError(f"{path}: not a report (no {error}); {_REMEDY}") from None
    except DAMAGE as error:
        raise UserError(f"{path}: not a report ({error}); {_REMEDY}") from None
