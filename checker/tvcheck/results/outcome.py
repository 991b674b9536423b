"""What came of running a case in a mode."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from tvcheck.results.extent import Extent
from tvcheck.results.lines import Line
from tvcore.model.types import Array, Shape
from tvcore.suite.selection import Address, Entry

Status = Literal["pass", "fail", "crash", "timeout", "unsupported"]
FAILED = frozenset({"fail", "crash", "timeout"})
# What is wrong in a result whose status is `fail`.
Symptom = Literal["values", "unwritten", "overrun", "shape", "sanitizer", "unsupported"]
# Why a mode is left out of a run.
NOT_CHOSEN, NOT_PROMISED = "not in --mode", "not promised by the backend"
# The phases in which a backend has a graph whole.
PREPARE_GRAPH, RUN_GRAPH = "prepare_graph", "run the whole graph"


@dataclass(frozen=True)
class Element:
    """A wrong element. Values are text, since JSON has no infinity and no NaN."""

    index: tuple[int, ...]
    expected: str
    actual: str
    # The accepted range, where there is more than one right value.
    accepted: str = ""
    poison: bool = False
    # Where the backend's layout puts it, and for packed nibbles in which half: "low" or "high".
    stored_index: tuple[int, ...] | None = None
    nibble: str = ""


@dataclass(frozen=True)
class Mismatch:
    tensor: str
    wrong: int
    total: int
    first: Element
    worst: Element


class Mark(IntEnum):
    """What a picture says of one element."""

    RIGHT = 0
    WRONG = 1
    # It has a bit set above its type's, and the picture holds its byte in place of a value.
    SPARE_BITS = 2
    PADDING = 3


@dataclass(frozen=True, eq=False)
class Picture:
    """A window on one plane of a wrong tensor."""

    shape: Shape
    # The name of each axis, or its number if it has none.
    names: tuple[str, ...]
    # The axes that run down and across. A tensor with few long axes lacks the first, or both.
    axes: tuple[int, ...]
    # The index of the window's first element.
    corner: tuple[int, ...]
    # Whether the axes are those of the backend's layout.
    is_stored: bool
    expected: Array
    actual: Array
    marks: Array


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


@dataclass(frozen=True, slots=True)
class Outcome:
    """A status, and for a failure what went wrong and where.

    A case that fails still runs its other data sets. The outcome then describes the first failure
    that nothing excuses, and `others` holds the rest.
    """

    status: Status
    message: str = ""
    mismatch: Mismatch | None = None
    data: str = ""
    phase: str = ""
    # In a graph, the node that went wrong.
    node: str = ""
    symptoms: tuple[Symptom, ...] = ()
    extent: Extent | None = None
    others: tuple["Outcome", ...] = ()
    # The worker died, and the data sets after that did not run.
    unfinished: bool = False
    # Some values pass under the vendor's tolerances, and would not under the spec's.
    tolerated: bool = False
    # Some values pass under a declared precision, and would not without it.
    widened: bool = False
    # The case ran without harm, but `finite` left all its results open. It counts as unsupported.
    unjudged: bool = False
    # The names of `--precision` under each of which this failure would have passed.
    passes_under: tuple[str, ...] = ()
    # The run-time values of shape tensors, as lines of text, when tensors are dumped.
    shape_values: tuple[str, ...] = ()
    evidence: Evidence | None = None
    # The other cases that ran between this one's runs, in the order they were prepared.
    partners: tuple[Address, ...] = ()
    # The backend's own statement that covers every wrong element. `Excuses` says if it counts.
    claim: Difference | None = None
    # What excuses the failure: a known failure's reason, or a stated difference.
    known: str = ""
    difference: Difference | None = None
    # The lines of the backend's Python that its worker first met or ran in this task.
    lines: tuple[Line, ...] = ()

    @property
    def failed(self) -> bool:
        return self.status in FAILED

    @property
    def declined(self) -> bool:
        """Whether the backend declined the case, even if `--require` has made that a failure."""
        return self.status == "unsupported" or "unsupported" in self.symptoms

    @property
    def excuse(self) -> str:
        """Why this failure does not fail the run, if it does not."""
        if self.known:
            return f"known failure: {self.known}"
        return "stated difference: {} ({})".format(*self.difference) if self.difference else ""

    @property
    def is_unexpected(self) -> bool:
        """Whether it is a failure that nothing excuses."""
        return self.failed and not self.excuse

    @property
    def failures(self) -> list["Outcome"]:
        """Each failure of the case in this mode, on its own."""
        if not self.others:
            return [self] if self.failed else []
        return [failure for failure in (replace(self, others=()), *self.others) if failure.failed]

    @property
    def in_whole_graph(self) -> bool:
        return self.phase in (PREPARE_GRAPH, RUN_GRAPH)


PASS = Outcome("pass")


class OutcomeError(Exception):
    """Ends one step of a mode with an outcome other than a pass."""

    def __init__(self, status: Status, message: str, symptom: Symptom | None = None) -> None:
        super().__init__(message)
        self.outcome = Outcome(status, message, symptoms=(symptom,) if symptom else ())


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
    results: tuple[Result, ...] = ()
    not_run: int = 0
    interrupted: bool = False
    seconds: float = 0.0
    # What ended the run early, if the command could not go on.
    error: str = ""
    # What fails the run apart from its results, such as a kernel that took no case: the reasons,
    # by their subjects.
    problems: dict[str, str] = field(default_factory=dict)
    # A digest of the sources that the backend was loaded from, and one of each file that it used.
    code: str = ""
    files: dict[str, str] = field(default_factory=dict)
    # A default named a device, which the backend has no use for.
    ignores_device: bool = False
    # What the backend itself declares, in the words of `--precision`.
    precision: tuple[str, ...] = ()
    # The case and mode of each result that `not_run` counts.
    pending: tuple[tuple[Entry, str], ...] = ()
    states_layouts: bool = False
    # No case of this shard passed, and one of another shard did when it was tried.
    passes_elsewhere: bool = False
    # Words for each part of the backend that the run is known to have left unchecked.
    unchecked: tuple[str, ...] = ()
    lines: frozenset[Line] = frozenset()

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(result.outcome.status for result in self.results)
        return {status: found[status] for status in get_args(Status)}

    @cached_property
    def spared(self) -> dict[str, int]:
        """For each of the run's modes, how many supported cases run in it only on request."""
        declined = {
            entry.address
            for entry, mode, outcome in self.results
            if (mode, outcome.status) == ("plain", "unsupported")
        }
        tasks = [*((entry, mode) for entry, mode, _ in self.results), *self.pending]
        tasks = [(entry, mode) for entry, mode in tasks if entry.address not in declined]
        cases = {entry.address: entry for entry, _ in tasks}.values()
        found = Counter(mode for entry in cases for mode in entry.on_request if mode in entry.modes)
        found.subtract(mode for entry, mode in tasks if mode in entry.on_request)
        return {mode: found[mode] for mode in self.modes if found[mode]}

    @property
    def known(self) -> int:
        """How many of the failures were expected."""
        return sum(bool(result.outcome.known) for result in self.results)

    @property
    def tolerated(self) -> int:
        """How many results pass only under the vendor's tolerances."""
        return sum(
            result.outcome.tolerated and result.outcome.status == "pass" for result in self.results
        )

    @property
    def widened(self) -> int:
        """How many results pass only under a declared precision."""
        return sum(
            result.outcome.widened and result.outcome.status == "pass" for result in self.results
        )

    @property
    def differences(self) -> dict[Difference, list[Result]]:
        """The failures that are stated differences, the most common first."""
        found: dict[Difference, list[Result]] = {}
        for result in self.results:
            if result.outcome.difference:
                found.setdefault(result.outcome.difference, []).append(result)
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))
