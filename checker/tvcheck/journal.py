"""Puts each outcome on the disk as it comes, so that an interrupted run can go on.

The first line says what is run, and each other line is an outcome.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from tvcheck import records
from tvcheck.child import Task
from tvcheck.plan import Plan
from tvcheck.results import Outcome
from tvcheck.selection import Entry
from tvcore.document import Place
from tvcore.errors import UserError, writing_to
from tvcore.locking import lock

_SYNC_SECONDS = 5.0
_AFRESH = "leave out --resume to start afresh"


class Journal:
    def __init__(self, file: BinaryIO, earlier: dict[Task, Outcome]) -> None:
        self.earlier = earlier
        self.is_needed = bool(earlier)
        self._file, self._synced = file, time.monotonic()

    def add(self, task: Task, outcome: Outcome) -> None:
        self._file.write(_line({"task": task, **records.encode(outcome, pictures=True)}))
        self._file.flush()
        self.is_needed = True
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()


@contextmanager
def open_journal(
    path: Path, plan: Plan, entries: Sequence[Entry], resume: bool
) -> Iterator[Journal]:
    head = _head(plan, entries)
    with writing_to(path), path.open("a+b") as file:
        lock(file.fileno(), path, "run", "name another report")
        file.seek(0)
        # What follows the last line end was torn by the interruption.
        *lines, _ = file.read().split(b"\n") if resume else [b""]
        journal = Journal(file, _read(path, lines, head))
        file.truncate(sum(len(line) + 1 for line in lines))
        if not lines:
            file.write(_line(head))
        try:
            yield journal
        finally:
            if not journal.is_needed:
                path.unlink(missing_ok=True)


def _head(plan: Plan, entries: Sequence[Entry]) -> records.Record:
    """All that an outcome depends on, by the words that an error uses for it."""
    cases = "\n".join(f"{entry.id} {','.join(entry.modes)}" for entry in entries)
    rules = plan.tolerances.rules.values() if plan.tolerances else ()
    return {
        "release of tvgen": version("tvgen"),
        "suite": plan.suite.digest,
        "backend": plan.title,
        "selection of cases": hashlib.sha256(cases.encode()).hexdigest(),
        "--mode": sorted(plan.modes),
        "--device": plan.device,
        "--sanitize": plan.sanitize,
        "--tolerances": sorted(map(str, rules)),
    }


def _read(path: Path, lines: list[bytes], head: records.Record) -> dict[Task, Outcome]:
    outcomes = {}
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
            if number > 1:
                (part, index), mode = record["task"]
                outcomes[(part, index), mode] = records.decode(record)
            elif other := [name for name, value in head.items() if record[name] != value]:
                raise UserError(
                    f"{path}: that run had another {other[0]}; repeat its command, or {_AFRESH}"
                )
        except records.DAMAGE:
            Place(path, number).fail(f"damaged journal; remove this line, or {_AFRESH}")
    return outcomes


def _line(record: records.Record) -> bytes:
    return json.dumps(record).encode() + b"\n"
