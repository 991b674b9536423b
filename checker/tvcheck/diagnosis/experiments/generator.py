"""The one `tvgen` process that describes and builds all the experiments of a run."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tvcheck.diagnosis.facts import case_facts
from tvcheck.diagnosis.terms import Facts
from tvcore.model.case import Case
from tvcore.suite.reader import Part, Suite
from tvcore.suite.selection import Address
from tvcore.userfiles.spec_sources import SPEC_ENDINGS

_COMMAND = sys.executable, "-P", "-m", "tvgen.experiments"


class Untestable(Exception):
    """Why a condition cannot be tested."""


class Candidate(NamedTuple):
    """A case that could be built. It has no data yet."""

    number: int
    case: Case
    facts: Facts
    elements: int
    # The sizes that can be set freely, and the variables in which it differs from its origin.
    sizes: dict[str, int]
    changed: list[str]


class Order(NamedTuple):
    """A candidate's number, its first draw of data, and how many data sets it should get."""

    number: int
    first_draw: int
    data_sets: int


class Built(NamedTuple):
    address: Address
    # Whether it has the data sets that were asked for. Its spec may give it only others.
    has_data: bool


class Generator:
    """A `ref` runs only if its spec is among `specs`, or if the suite `is_trusted`."""

    def __init__(
        self,
        suite: Suite,
        precisions: Sequence[str] = (),
        specs: Sequence[Path] = (),
        is_trusted: bool = False,
    ) -> None:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tvcheck-")))
            self._errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=self._errors)
            self._resources = stack.pop_all()
        # The cases that have been built so far.
        self.built = replace(suite, folder=folder, parts=(), specs=())
        paths = {"suite": str(suite.folder), "folder": str(folder)}
        self._send(**paths, precisions=precisions, is_trusted=is_trusted)
        self._named = list(specs)

    def name_specs(self, files: Mapping[str, str]) -> None:
        """Add a backend's own specs to those that the user named. This must precede `find`."""
        for name, text in files.items():
            (path := self.built.folder / ".specs" / name).parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
            self._named += [path] * (path.suffix in SPEC_ENDINGS)

    def find(self, address: Address, data: str) -> Candidate:
        """A case of the suite, from a spec that has the data set."""
        named = list(map(str, self._named))
        return self._candidates(self._ask("find", address=address, data=data, named=named))[0]

    def around(self, start: Candidate) -> list[Candidate]:
        return self._candidates(self._ask("around", number=start.number))

    def move(self, start: Candidate, *changes: Mapping[str, int]) -> list[Candidate]:
        """The valid cases among those with these other sizes."""
        return self._candidates(self._ask("move", number=start.number, changes=changes))

    def build(self, orders: Sequence[Order], data: Sequence[str]) -> dict[int, Built]:
        """By their numbers, the cases that have data with a defined result."""
        answer, part = self._ask("build", orders=orders, data=data), len(self.built.parts)
        if answer["part"]:
            self.built = replace(self.built, parts=(*self.built.parts, Part(**answer["part"])))
        cases = enumerate(answer["cases"])
        return {case["number"]: Built((part, index), case["has_data"]) for index, case in cases}

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._resources.close()

    def _candidates(self, answer: dict[str, Any]) -> list[Candidate]:
        if not answer["part"]:
            return []
        reader = self.built.read(Part(**answer["part"]))
        cases = [reader.case(index, with_data=False) for index in range(len(answer["cases"]))]
        return [
            Candidate(case=case, facts=case_facts(case), **about)
            for case, about in zip(cases, answer["cases"], strict=True)
        ]

    def _ask(self, ask: str, **arguments: object) -> dict[str, Any]:
        self._send(ask=ask, **arguments)
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            self._errors.seek(0)
            words = self._errors.read().strip().rpartition("\n")[2]
            raise Untestable(f"tvgen could not run: {words or 'it ended without a word'}")
        answer: dict[str, Any] = json.loads(line)
        if "refused" in answer:
            raise Untestable(answer["refused"])
        return answer

    def _send(self, **request: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The missing answer will tell.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
