"""Puts each outcome on the disk as it comes, so that an interrupted run can go on.

The first line has the run's identity. Each other line has an outcome, the stamps of some of the
backend's files, or the problems found at the run's end.
"""

import json
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import Stamps, is_folder, joined
from tvcheck.results import records
from tvcheck.results.outcome import Outcome
from tvcheck.session.code_changes import change_here
from tvcheck.session.environment import environment_change, environment_record
from tvcheck.workers.protocol import Hello
from tvcore.errors import count, writing_to
from tvcore.suite.locking import lock
from tvcore.suite.selection import Task
from tvcore.userfiles.document import Place

_SYNC_SECONDS = 5.0
_START = re.compile(rb'\{"suite": "[0-9a-f]{64}", "')


class Journal:
    """An open journal. With `resume`, it tells `say` whether earlier outcomes still stand."""

    def __init__(self, path: Path, file: BinaryIO, resume: bool, say: Callable[[str], None]):
        self._path, self._file, self._resume, self._say = path, file, resume, say
        self._synced = time.monotonic()
        self._files: list[Stamps] = []
        self._written = 0
        # The command's own files, which may come and go in a folder that the backend lists.
        self.outputs = {path.resolve()}
        # What the earlier run had found, if its outcomes still stand.
        self.stamps: list[Stamps] = []
        self.problems: list[str] = []
        # A run that cannot start leaves an earlier journal as it was.
        self.is_needed = file.seek(0, os.SEEK_END) > 0

    def begin(self, config: RunConfig, hello: Hello, files: list[Stamps]) -> dict[Task, Outcome]:
        """Start writing, and return the earlier outcomes that still stand."""
        self._file.seek(0)
        # What follows the last line end was torn by the interruption.
        *lines, _ = self._file.read().split(b"\n") if self._resume else [b""]
        identity = {name: setting.value for name, setting in config.settings.items()}
        about = {"release of tvgen": version("tvgen"), "backend's code": hello.code}
        about["device"] = str((hello.description, hello.device))
        head = json.loads(json.dumps(identity | about))
        outcomes, change = self._read(lines, head, hello) if lines else ({}, "")
        if change:
            self._say(f"{self._path}: starting afresh, since {change}")
            lines, outcomes, self.stamps, self.problems = [], {}, [], []
        elif outcomes:
            self._say(f"{self._path}: going on after {count(len(outcomes), 'result')}")
        elif self._resume:
            self._say(f"{self._path}: no earlier results, so starting from the first case")
        self._file.truncate(sum(len(line) + 1 for line in lines))
        self._files, self.is_needed = files, bool(outcomes)
        if not lines:
            self._write(head | {"environment": environment_record()})
        return outcomes

    def add(self, task: Task, outcome: Outcome) -> None:
        if unwritten := self._files[self._written :]:
            self._write({"files": joined(unwritten)})
            self._written = len(self._files)
        self._write({"task": task, **records.encode(outcome, is_whole=True)})
        self.is_needed = True

    def add_problems(self, problems: Iterable[str]) -> None:
        self._write({"problems": list(problems)})

    def _write(self, record: records.Record) -> None:
        with writing_to(self._path):
            self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def _read(
        self, lines: list[bytes], head: records.Record, hello: Hello
    ) -> tuple[dict[Task, Outcome], str]:
        """Read the earlier outcomes, and say what has changed since they were written."""
        outcomes = {}
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line)
                if number == 1:
                    if other := [name for name in head if record.get(name) != head[name]]:
                        return {}, f"that run had another {other[0]}"
                    if change := environment_change(record.get("environment", {})):
                        return {}, change
                elif "task" in record:
                    (part, index), mode = record["task"]
                    outcomes[(part, index), mode] = records.decode(record)
                elif "files" in record:
                    self.stamps.append(dict(record["files"]))
                else:
                    self.problems += map(str, record["problems"])
            except records.DAMAGE:
                remedy = "remove this line, or leave out --resume to start afresh"
                Place(self._path, number).fail(f"damaged journal; {remedy}")
        return outcomes, _changed_code(joined(self.stamps), hello, self.outputs) if outcomes else ""


def _changed_code(stamps: Stamps, hello: Hello, outputs: Collection[Path]) -> str:
    if hello.is_hidden:
        return "the runner is on another machine, and does not say which build it is"
    if change := change_here(stamps, outputs):
        return change
    loaded = joined([hello.files or {}]).items()
    added = [path for path, found in loaded if found and path not in stamps and not is_folder(path)]
    return f"the backend now uses {added[0]}" if added else ""


def is_foreign(path: Path) -> bool:
    """Whether something other than a journal has a journal's name."""
    if not path.is_file():
        return path.exists()
    with path.open("rb") as file:
        return bool(head := file.read(100)) and not _START.match(head)


@contextmanager
def open_journal(path: Path, resume: bool, say: Callable[[str], None]) -> Iterator[Journal]:
    """Open and lock a journal. It is removed at the end, unless it is still needed."""
    with writing_to(path), path.open("a+b") as file:
        lock(file.fileno(), path, "run", "name another report")
        journal = Journal(path, file, resume, say)
        try:
            yield journal
        finally:
            if not journal.is_needed:
                path.unlink(missing_ok=True)
