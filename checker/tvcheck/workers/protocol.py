"""The messages between the command and a worker process."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import Stamps
from tvcheck.harness.setup import Harness
from tvcheck.results.outcome import Outcome
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Address, Task
from tvcore.userfiles.takes import Takes


class Start(NamedTuple):
    """The command's first message. The worker loads the backend, and answers with a Hello."""

    config: RunConfig
    # When the run began, by the wall clock.
    time: float
    # Only the first worker looks for kernels that take no case.
    is_first: bool
    # Whether to report each file that the backend goes on to use, for a journal.
    watches_files: bool
    is_for_experiments: bool = False


class Hello(NamedTuple):
    modes: tuple[str, ...]
    description: str
    # The index and the name of the OpenCL device that it chose, if it chose one.
    device: tuple[int, str] | None = None
    is_gpu: bool = False
    # A digest of the backend's sources, and whether some of its code is out of sight.
    code: str = ""
    is_hidden: bool = False
    files: Stamps | None = None
    unused_kernels: tuple[str, ...] = ()
    # It was given a device, and nothing in it could have read that.
    ignores_device: bool = False
    precision: tuple[str, ...] = ()
    states_layouts: bool = False
    # What a suite for it is built from. A worker sends them only if cases are yet to be built.
    takes: tuple[Takes, ...] = ()
    specs: tuple[tuple[str, str], ...] = ()
    # What it says it takes, if only a run can show whether it does.
    declinable: tuple[Takes, ...] = ()
    # Words for each part of it that a run on this suite leaves unchecked, without failing.
    unchecked: tuple[str, ...] = ()


class Batch(NamedTuple):
    """Tasks for a worker. It answers each with its Outcome, or with None for a plain pass."""

    tasks: list[Task]
    # The partners that have killed a worker.
    deadly: frozenset[Address]
    # For a task that runs again: the data sets and nodes at which it crashed, as was expected.
    skipped: dict[Task, frozenset[tuple[str, str]]]
    # A task that has passed. After a crash it shows whether the process is still sound.
    control: Task | None
    # The suite that the tasks and the control are in, if it is not the run's. Partners still are.
    suite: Suite | None = None


class Errand(NamedTuple):
    """A function to call with the worker's harness. It sends back an Answer."""

    function: Callable[[Harness], Any]


class Answer(NamedTuple):
    value: Any


class Failure(NamedTuple):
    """One failure of the task in hand, sent at once in case the worker dies before its end."""

    outcome: Outcome


class Files(NamedTuple):
    """Files that the backend has used since the last message."""

    stamps: Stamps


class Unsound(NamedTuple):
    """The control no longer passes, so the worker gives up the rest of its batch."""


class Finish(NamedTuple):
    """From the command, a request to end. In the answer, what was wrong with the runner's end."""

    problems: tuple[str, ...] = ()
