"""Results on disk, one line each, so that a run can be resumed."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tvcore.suite.reader import Suite

from .mutator import Mutant

SURVIVED, SANITIZED, NOT_COMPILED = "survived", "sanitized", "not compiled"


class Result(NamedTuple):
    mutant: str
    suite: str
    program_digest: str
    suite_digest: str
    # One of the three above, or the checker's status for the first case that failed.
    status: str
    case: str = ""
    mode: str = ""
    data: str = ""


def title(suite: Suite) -> str:
    return f"{suite.tier}/{suite.seed}"


def _digest(mutant: Mutant) -> str:
    return hashlib.sha256(mutant.source.encode()).hexdigest()[:16]


class Ledger:
    """With `keep_catches`, a catch by an earlier build of the same tier and seed still stands."""

    def __init__(self, path: Path, keep_catches: bool) -> None:
        self._path, self._keep_catches = path, keep_catches
        self._results: dict[tuple[str, str], Result] = {}
        for line in path.read_text().splitlines() if path.exists() else ():
            with suppress(json.JSONDecodeError):  # A killed run may leave half a line.
                result = Result(**json.loads(line))
                self._results[result.mutant, result.suite] = result

    def find(self, mutant: Mutant, suite: Suite) -> Result | None:
        result = self._results.get((mutant.id, title(suite)))
        if not result or result.program_digest != _digest(mutant):
            return None
        stands = self._keep_catches and result.status != SURVIVED
        return result if stands or result.suite_digest == suite.digest else None

    def result(self, mutant: Mutant, suite: Suite) -> Result:
        return self._results[mutant.id, title(suite)]

    def add(self, mutant: Mutant, suite: Suite, *finding: str) -> None:
        result = Result(mutant.id, title(suite), _digest(mutant), suite.digest, *finding)
        self._results[result.mutant, result.suite] = result
        with self._path.open("a") as file:
            print(json.dumps(result._asdict()), file=file)
