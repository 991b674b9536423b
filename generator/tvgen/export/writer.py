"""What each format has to provide."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from tvcore.model.case import Case, DataSet


class Scope(NamedTuple):
    """What an export that gives its own verdict must know beyond its tests."""

    # The operators that the user named, under each of which something must run.
    named_ops: tuple[str, ...] = ()
    # Words for what narrows the verdict: a selection, and the specs that the suite is behind.
    limits: tuple[str, ...] = ()


class Writer(ABC):
    """A writer fills the folder `root` with tests in one format.

    Its methods return the path written, or leave no file and raise NotImplementedError with the
    reason why the format cannot express what they were given.
    """

    # What the format loses even of the data sets that it holds.
    losses: ClassVar[tuple[str, ...]]
    keeps_variance: ClassVar[bool] = True
    # Whether its runner can be told the bounds of `--precision`.
    keeps_precision: ClassVar[bool] = True
    # Whether `tvcheck --results` reads it back, and so needs even the data sets that show nothing.
    is_judged_later: ClassVar[bool] = False

    def __init__(self, root: Path, scope: Scope) -> None:
        self.root, self.scope = root, scope

    @abstractmethod
    def write(self, case: Case, data: DataSet) -> str:
        """Write one data set. Those of a case come together, as do the cases of an operator."""

    def write_invalid(self, case: Case) -> str:
        raise NotImplementedError("the format has no way to ask that an invalid node be refused")

    def finish(self) -> None:  # noqa: B027
        """Write what depends on all cases."""

    def new_folder(self, path: str) -> Path:
        (self.root / path).mkdir(parents=True)
        return self.root / path


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")
