"""An earlier JSON report: what to run again, and what has changed since."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, get_args

from tvcheck.results.outcome import FAILED, NOT_CHOSEN, Result, Status
from tvcheck.results.records import DAMAGE, decode, migrate
from tvcore.errors import UserError
from tvcore.suite.selection import MODES, Entry

VERSION = 1

# A result's id and mode.
Key = tuple[str, str]

_EXCUSED = "excused"
_FAILED = {*FAILED, _EXCUSED}
_REMEDY = "give a file that tvcheck --json wrote"


class Fit(TypedDict):
    # Each kernel's `takes`, as JSON. Empty for a general suite.
    takes: list[str]
    # For each operator, how many of the ordinary cases its kernels turned away.
    turned_away: dict[str, int]


class Changes(NamedTuple):
    newly_failing: tuple[Result, ...]
    fixed: tuple[Result, ...]
    newly_unsupported: tuple[Result, ...]
    # How many of the earlier failures fail again, and how many were not run.
    still_failing: int
    not_run: int
    # How many of the cases that passed have left the suite.
    passes_gone: int = 0


@dataclass(frozen=True)
class Earlier:
    path: Path
    # The suite's.
    digest: str
    tier: str
    # A failure with an excuse has the status "excused" here.
    statuses: dict[Key, str]
    # The results that the backend declined, even if `--require` made failures of them.
    declined: frozenset[Key]
    # The modes that its backend promised, as far as the report shows.
    promised: tuple[str, ...]
    # What a run that was cut short did not reach. If the report does not list that, it is every
    # result that the report lacks in the modes `unlisted`.
    pending: frozenset[Key] = frozenset()
    unlisted: tuple[str, ...] = ()
    # What its suite was planned for, if the report says so.
    fit: Fit | None = None

    @cached_property
    def failures(self) -> set[Key]:
        return {key for key, status in self.statuses.items() if status in _FAILED}

    @property
    def unexcused(self) -> set[Key]:
        return {key for key, status in self.statuses.items() if status in FAILED}

    @property
    def modes_to_rerun(self) -> set[str]:
        return {mode for _, mode in self.failures | self.pending}.union(self.unlisted)

    def narrow(self, entries: Sequence[Entry]) -> tuple[Entry, ...]:
        """The cases that failed or never ran, each with only the modes in which that was so."""
        if not self.modes_to_rerun:
            raise UserError(f"{self.path}: nothing failed there; leave out --rerun-failed")
        listed = self.failures | self.pending

        def is_due(key: Key) -> bool:
            return key in listed or (key[1] in self.unlisted and key not in self.statuses)

        found = tuple(
            replace(entry, modes=modes)
            for entry in entries
            if (modes := tuple(mode for mode in entry.modes if is_due((entry.id, mode))))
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
            if now in FAILED and before in _FAILED:
                still += 1
            elif now in FAILED:
                failing.append(result)
            elif now == "pass" and before in _FAILED:
                fixed.append(result)
            elif (
                now == "unsupported"
                and before
                and (result.entry.id, result.mode) not in self.declined
            ):
                unsupported.append(result)
        missing = self.failures - {(result.entry.id, result.mode) for result in results}
        return Changes(tuple(failing), tuple(fixed), tuple(unsupported), still, len(missing))

    def carried(self, results: Sequence[Result]) -> dict[Key, str]:
        """What the backend once took, and `results` lack or decline. The next baseline needs it."""
        taken = {(entry.id, mode) for entry, mode, outcome in results if not outcome.declined}
        return {
            key: status
            for key, status in self.statuses.items()
            if key not in taken and key not in self.declined
        }


def read_report(path: Path) -> Earlier:
    """Read what a JSON report says of its own run."""
    with report_fields(path) as report:
        return _own_run(path, report)


def read_baseline(path: Path, stored: Path) -> Earlier:
    """Read a JSON report, with what it carries from its baseline. It now lies at `stored`."""
    with report_fields(stored) as report:
        own = _own_run(path, report)
        carried = {
            (str(case["id"]), mode): str(status)
            for case in report.get("carried", ())
            for mode, status in case["statuses"].items()
        }
        fit = (report.get("baseline") or {}).get("fit") or report["suite"].get("fit")
        promised = {*own.promised, *(report.get("baseline") or {}).get("promised", ())}
        return replace(
            own,
            statuses=own.statuses | carried,
            fit=fit and Fit(takes=list(fit["takes"]), turned_away=dict(fit["turned_away"])),
            declined=own.declined.difference(carried),
            promised=tuple(mode for mode in MODES if mode in promised),
        )


def _own_run(path: Path, report: dict[str, Any]) -> Earlier:
    statuses, declined = {}, set()
    for result in report["results"]:
        id, mode, status = result["id"], result["mode"], result["status"]
        if mode not in MODES or status not in get_args(Status):
            raise ValueError(f"{id!r} has the mode {mode!r} and the status {status!r}")
        is_excused = status in FAILED and ("known" in result or "difference" in result)
        statuses[str(id), mode] = _EXCUSED if is_excused else status
        if status != "pass" and decode(result).declined:
            declined.add((str(id), mode))
    pending = (
        (str(case["id"]), str(mode)) for case in report.get("pending", ()) for mode in case["modes"]
    )
    modes = tuple(map(str, report["modes"]))
    was_chosen = NOT_CHOSEN in report.get("modes_left_out", {}).values()
    return Earlier(
        path,
        str(report["suite"]["digest"]),
        str(report["suite"].get("tier")),
        statuses,
        frozenset(declined),
        () if was_chosen else modes,
        frozenset(pending),
        modes if report.get("partial") and "pending" not in report else (),
    )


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
