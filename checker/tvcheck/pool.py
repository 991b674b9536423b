"""The worker processes on this machine. One that dies costs one result, and is replaced.

A case is not blamed for memory that others took, or for a device that they broke: it runs again
in a fresh worker.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait

from tvcheck.caches import provide_cache
from tvcheck.child import Child, Death
from tvcheck.config import RunConfig
from tvcheck.fingerprint import Stamps
from tvcheck.leaks import Allowance, tells_of_exhaustion
from tvcheck.output import Output
from tvcheck.protocol import Batch, Hello, Start
from tvcheck.results import Outcome
from tvcheck.retries import Retries
from tvcheck.selection import Address, Task, entries
from tvcore.errors import UserError
from tvcore.processes import CORES

_TICK = 0.05
_BATCHES_A_JOB = 4
# Each worker holds a context, and a GPU runs the kernels of one context at a time.
_JOBS_ON_A_GPU = 2
# What the checker itself may need for each element of a case.
_BYTES_AN_ELEMENT = 32
_REPLACED = "memory ran short, so workers are being replaced; the backend may have a leak"


class _Spent(Exception):
    """A worker is short of memory, and its present task may not be the cause."""


class _Retry(Exception):
    """A worker's present task is to run again in a fresh one."""


class Pool:
    """With `watches_files`, `files` collects the stamps of the files that the backend uses.

    `first` is the greeting of a worker elsewhere, which those here must match.
    """

    def __init__(
        self,
        config: RunConfig,
        watches_files: bool = False,
        first: Hello | None = None,
        started: float | None = None,
    ) -> None:
        provide_cache()
        self._config, self._first, self._device = config, first, config.device
        self._start = Start(config, started or time.time(), first is None, watches_files)
        self.files: list[Stamps] = []
        self._children: list[Child] = []
        self._waiting: deque[list[Task]] = deque()
        self._deadly: set[Address] = set()
        self._control: Task | None = None
        self._output, self._allowance, self._retries = Output(), Allowance(), Retries(config)
        # Those that have answered a task, have had a crash, and were ended for their size.
        self._used: set[Child] = set()
        self._crashed: set[Child] = set()
        self._greedy: set[Child] = set()
        # While memory is short: how many workers there may be, and the tasks that wait for room.
        self._reduced: int | None = None
        self._cramped: set[Task] = set()
        self._answered, self._regrow_at = 0, 0
        self._has_warned = False

    @property
    def jobs(self) -> int:
        """One worker starts alone, since it chooses the device."""
        if not self._first:
            return 1
        return self._config.jobs or (min(CORES, _JOBS_ON_A_GPU) if self._first.is_gpu else CORES)

    @property
    def batches(self) -> int:
        """How many batches keep all workers busy."""
        return self.jobs * _BATCHES_A_JOB

    def greet(self) -> Hello:
        """Start a worker, and wait until it has loaded the backend."""
        while not self._first:
            self._fill(1)
            deque(self._listen(), maxlen=0)
        return self._first

    def run(self, batches: Iterable[list[Task]]) -> Iterator[tuple[Task, Outcome]]:
        self._waiting.extend(batches)
        while self._waiting or any(child.tasks for child in self._children):
            for child in self._children[:]:
                if child.is_idle and self._waiting:
                    self._feed(child)
            busy = sum(bool(child.tasks) for child in self._children)
            self._fill(min(self._reduced or self.jobs, busy + len(self._waiting)))
            yield from self._listen()

    def finish(self) -> list[str]:
        """End the workers that have run cases, and say what was wrong with their ends."""
        idle = [child for child in self._children if child.is_idle and child in self._used]
        for child in idle:
            child.ask_to_finish()
        problems = [problem for child in idle for problem in child.ending()]
        for child in idle:
            self._retire(child)
        return list(dict.fromkeys(problems))

    def close(self) -> None:
        for child in self._children:
            child.connection.close()  # So that they all tidy up at once.
        for child in self._children:
            child.close()
        self._output.close()

    def _fill(self, size: int) -> None:
        while len(self._children) < size:
            start = self._start._replace(is_first=self._first is None)
            self._children.append(Child(start, self._device, self._output.descriptor, self.files))

    def _feed(self, child: Child) -> None:
        if child in self._crashed and self._waiting[0][0] in self._retries.pending:
            self._retire(child)
            return
        tasks, deadly = self._waiting.popleft(), frozenset(self._deadly)
        child.give(Batch(tasks, deadly, self._retries.skipped, self._control))

    def _listen(self) -> Iterator[tuple[Task, Outcome]]:
        if self._children:
            wait([child.connection for child in self._children], _TICK)
        greedy = self._allowance.overdrawn_by([child.pid for child in self._children])
        for child in self._children[:]:
            if child.pid == greedy:
                self._greedy.add(child)
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            try:
                yield from self._outcomes(child)
                if not child.is_unsound:
                    if not (death := child.death()):
                        continue
                    yield from self._outcomes(child)
                    yield from self._blame(child, death)
            except _Spent:
                if not self._has_warned:
                    self._output.note(_REPLACED)
                self._has_warned = True
            except _Retry:
                pass
            self._retire(child)

    def _outcomes(self, child: Child) -> Iterator[tuple[Task, Outcome]]:
        def is_spent(message: str) -> bool:
            return child in self._used and tells_of_exhaustion(message)

        had_greeted = child.hello is not None
        try:
            for task, outcome in child.outcomes():
                crashes = [each for each in outcome.failures if each.status == "crash"]
                child.tasks.appendleft(task)
                if any(is_spent(crash.message) for crash in crashes):
                    raise _Spent
                yield self._settle(child, [outcome], has_died=False)
                if crashes:
                    self._crashed.add(child)
        except (UserError, OSError) as error:
            if is_spent(str(error)):
                raise _Spent from None
            if child.tasks and tells_of_exhaustion(str(error)):
                self._refuse_if_too_large(child.tasks[0])
            raise
        if child.hello and not had_greeted:
            self._admit(child.hello)

    def _admit(self, hello: Hello) -> None:
        """All results of a run must come from one device, and from one version of the backend."""
        if hello.files:
            self.files.append(hello.files)
        if not (first := self._first):
            self._first = hello
            self._device = str(hello.device[0]) if hello.device else self._device
            return
        said = [(each.description, each.device and each.device[1]) for each in (first, hello)]
        if said[0] != said[1]:
            was, now = (": ".join(dict.fromkeys(filter(None, words))) for words in said)
            raise UserError(
                f'a worker got "{now}", but the run began on "{was}"; name one with --device, '
                "or use fewer workers if it is short of memory"
            )
        if hello.code != first.code:
            raise UserError("the backend's code has changed during the run; run it again")

    def _settle(
        self, child: Child, outcomes: list[Outcome], has_died: bool
    ) -> tuple[Task, Outcome]:
        """Take the child's first task from it, unless that must run again."""
        task, after_crash = child.tasks[0], child in self._crashed
        if not (outcome := self._retries.settle(task, outcomes, after_crash, has_died)):
            raise _Retry
        child.tasks.popleft()
        self._used.add(child)
        if outcome.status == "pass" and task[1] == "plain":
            self._control = task
        self._answered += 1
        self._cramped.discard(task)
        if not self._cramped and self._answered >= self._regrow_at:
            self._reduced = None
        return task, outcome

    def _blame(self, child: Child, death: Death) -> Iterator[tuple[Task, Outcome]]:
        outcome = death.outcome
        if child in self._greedy:
            most = self._allowance.bytes / 2**20
            outcome = replace(outcome, message=f"out of memory: it took over {most:,.0f} MiB")
        if outcome.status == "crash" and tells_of_exhaustion(outcome.message):
            if child in self._used:
                raise _Spent
            if len(self._children) > 1:
                self._make_room(child)
                raise _Spent
            if child.tasks:
                self._refuse_if_too_large(child.tasks[0])
        if not child.hello:
            backend = self._config.backend
            raise UserError(f"the backend {backend} cannot be loaded: {outcome.message}")
        if death.partner:
            self._deadly.add(death.partner)
        if death.task_at_fault and child.tasks:
            yield self._settle(child, [*child.failures, outcome], has_died=True)

    def _make_room(self, child: Child) -> None:
        """Do with one worker fewer, until the task that lacked memory has been answered."""
        self._reduced = len(self._children) - 1
        if child.tasks:
            self._cramped.add(child.tasks[0])
        else:  # It could not even load. Each time, wait twice as long before trying more again.
            self._regrow_at = 2 * self._answered + 1

    def _refuse_if_too_large(self, task: Task) -> None:
        (part, index), _ = task
        entry = list(entries(self._config.suite, part))[index]
        if entry.elements * _BYTES_AN_ELEMENT > self._allowance.bytes:
            raise UserError(
                f"there is not enough memory for the case {entry.id}; "
                "leave it out, or use a larger machine"
            )

    def _retire(self, child: Child) -> None:
        self._children.remove(child)
        self._used.discard(child)
        self._crashed.discard(child)
        self._greedy.discard(child)
        child.close()
        if child.tasks:
            self._waiting.appendleft(list(child.tasks))
