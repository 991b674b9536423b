"""What came of running a case in a mode."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from tvcheck.selection import Address, Entry
from tvcore.types import Array, Shape

Status = Literal["pass", "fail", "crash", "timeout", "unsupported"]
FAILED = frozenset({"fail", "crash", "timeout"})
# What is wrong in a result whose status is `fail`.
Symptom = Literal["values", "unwritten", "overrun", "shape", "sanitizer"]


@dataclass(frozen=True)
class Element:
    """A wrong element. Values are text, since JSON has no infinity and no NaN."""

    index: tuple[int, ...]
    expected: str
    actual: str
    # The accepted range, where there is more than one right value.
    accepted: str = ""
    poison: bool = False


@dataclass(frozen=True)
class Mismatch:
    tensor: str
    wrong: int
    total: int
    first: Element
    worst: Element


@dataclass(frozen=True, eq=False)
class Picture:
    """A window on a wrong tensor, whose axes but the last are folded into rows."""

    shape: Shape
    # The window's first row and column.
    corner: tuple[int, int]
    expected: Array
    actual: Array
    wrong: Array


@dataclass(frozen=True)
class Evidence:
    """Signs that are true of all wrong elements: their words, and their weights in bits."""

    where: dict[str, float]
    how: dict[str, float]
    # The leading bits that are right, where precision is lost.
    bits: int = 0
    picture: Picture | None = None


class Difference(NamedTuple):
    """Where a backend's own specification departs from TOSA, or leaves the result open."""

    reason: str
    source: str


@dataclass(frozen=True)
class Outcome:
    """A status, and for a failure what went wrong and where."""

    status: Status
    message: str = ""
    mismatch: Mismatch | None = None
    data: str = ""
    phase: str = ""
    # In a graph, the first node that went wrong.
    node: str = ""
    # It passes under the vendor's tolerances, and would not under the spec's.
    tolerated: bool = False
    # The run-time values of shape tensors, as lines of text, when tensors are dumped.
    shape_values: tuple[str, ...] = ()
    evidence: Evidence | None = None
    # The other cases that ran between this one's runs, in the order they were prepared.
    partners: tuple[Address, ...] = ()
    # Why the vendor expects this failure, if they do.
    known: str = ""
    difference: Difference | None = None
    # Later data sets, on which it failed as was expected too.
    later_data: tuple[str, ...] = ()
    symptoms: tuple[Symptom, ...] = ()

    @property
    def failed(self) -> bool:
        return self.status in FAILED

    @property
    def excuse(self) -> str:
        """Why this failure does not fail the run, if it does not."""
        if self.known:
            return f"known failure: {self.known}"
        return "stated difference: {} ({})".format(*self.difference) if self.difference else ""

    @property
    def is_news(self) -> bool:
        """Whether it is a failure that nobody expected."""
        return self.failed and not self.excuse


PASS = Outcome("pass")


class OutcomeError(Exception):
    """Ends a mode early, with an outcome other than a pass."""

    def __init__(
        self,
        status: Status,
        message: str,
        mismatch: Mismatch | None = None,
        difference: Difference | None = None,
        symptom: Symptom | None = None,
    ) -> None:
        super().__init__(message)
        symptoms = (symptom,) if symptom else ()
        self.outcome = Outcome(status, message, mismatch, difference=difference, symptoms=symptoms)


class UnsupportedMode(OutcomeError):
    """A built-in adapter cannot call a node's kernel in this mode. It still takes the node."""

    def __init__(self, message: str) -> None:
        super().__init__("unsupported", message)


class Result(NamedTuple):
    entry: Entry
    mode: str
    outcome: Outcome


@dataclass(frozen=True)
class Run:
    """All results in suite order, and what the backend said of itself."""

    description: str
    modes: tuple[str, ...]
    # Why each other mode was not run.
    left_out: dict[str, str]
    results: tuple[Result, ...]
    not_run: int
    interrupted: bool
    seconds: float
    # What ended the run early, if the command could not go on.
    error: str = ""

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(result.outcome.status for result in self.results)
        return {status: found[status] for status in get_args(Status)}

    @property
    def succeeded(self) -> bool:
        has_news = any(result.outcome.is_news for result in self.results)
        return self.counts["pass"] > 0 and not self.error and not has_news

    @property
    def known(self) -> int:
        """How many of the failures were expected."""
        return sum(bool(result.outcome.known) for result in self.results)

    @property
    def differences(self) -> dict[Difference, list[Result]]:
        """The failures that are stated differences, the most common first."""
        found: dict[Difference, list[Result]] = {}
        for result in self.results:
            if result.outcome.difference:
                found.setdefault(result.outcome.difference, []).append(result)
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))
