"""The worker processes on this machine. One that dies costs one result, and is replaced.

A case is not blamed for memory that others took, or for a device that they broke: it runs again
in a fresh worker.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from multiprocessing.connection import wait

from tvcheck.caches import provide_cache
from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import Stamps
from tvcheck.results.outcome import Outcome
from tvcheck.workers.memory_limit import MemoryLimit, tells_of_exhaustion
from tvcheck.workers.output import Output
from tvcheck.workers.process import Death, WorkerProcess
from tvcheck.workers.protocol import Batch, Hello, Start
from tvcheck.workers.retries import Retries
from tvcore.errors import UserError
from tvcore.parallel.processes import CORES
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Address, Task, entries

_TICK = 0.05
# Waking for each outcome would cost the command a fifth of what a small case costs its worker.
_GATHERING = 0.01
_BATCHES_A_JOB = 8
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
    """Local worker processes. With `watches_files`, `files` gets stamps of what they use.

    `first` is the greeting of a worker elsewhere, which those here must match. What the backend
    prints during experiments is not shown.
    """

    def __init__(
        self,
        config: RunConfig,
        watches_files: bool = False,
        first: Hello | None = None,
        started: float | None = None,
        is_for_experiments: bool = False,
    ) -> None:
        provide_cache()
        self._config, self._first, self._device = config, first, config.device
        started = started or time.time()
        self._start = Start(config, started, first is None, watches_files, is_for_experiments)
        self.files: list[Stamps] = []
        self._workers: list[WorkerProcess] = []
        self._waiting: deque[list[Task]] = deque()
        # The tasks that need a worker in which nothing else has run.
        self._fresh: Collection[Task] = ()
        self._deadly: set[Address] = set()
        self._control: Task | None = None
        self._output = Output(is_quiet=is_for_experiments)
        self._memory, self._retries = MemoryLimit(), Retries(config)
        # Those that have answered a task, have had a crash, and were ended for their size.
        self._used: set[WorkerProcess] = set()
        self._crashed: set[WorkerProcess] = set()
        self._greedy: set[WorkerProcess] = set()
        # Those that have failed a fresh task. A table that was built in a race may stay wrong.
        self._raced: set[WorkerProcess] = set()
        # While memory is short: how many workers there may be, and the tasks that wait for room.
        self._reduced: int | None = None
        self._cramped: set[Task] = set()
        self._answered, self._regrow_at = 0, 0
        self._has_warned = False

    @property
    def jobs(self) -> int:
        """How many workers may run. The first starts alone, since it chooses the device."""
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

    def run(
        self, batches: Iterable[list[Task]], fresh: Collection[Task] = ()
    ) -> Iterator[tuple[Task, Outcome]]:
        self._fresh = fresh
        self._waiting.extend(batches)
        while self._waiting or any(worker.tasks for worker in self._workers):
            for worker in self._workers[:]:
                if worker.is_idle and self._waiting:
                    self._feed(worker)
            busy = sum(bool(worker.tasks) for worker in self._workers)
            self._fill(min(self._reduced or self.jobs, busy + len(self._waiting)))
            yield from self._listen()

    def take_from(self, suite: Suite) -> None:
        """Find later tasks in a suite of experiments. It must begin with the last one's parts."""
        self._config = self._retries.config = replace(self._config, suite=suite)

    def finish(self) -> list[str]:
        """End the workers that have run cases, and say what was wrong with their ends."""
        # One that was ended for its size, just after its last case, has not died of a fault.
        sound = self._used - self._greedy
        idle = [worker for worker in self._workers if worker.is_idle and worker in sound]
        for worker in idle:
            worker.ask_to_finish()
        problems = [problem for worker in idle for problem in worker.ending()]
        for worker in idle:
            self._retire(worker)
        return list(dict.fromkeys(problems))

    def close(self) -> None:
        for worker in self._workers:
            worker.connection.close()  # So that they all tidy up at once.
        for worker in self._workers:
            worker.close()
        self._output.close()

    def _fill(self, size: int) -> None:
        while len(self._workers) < size:
            start = self._start._replace(is_first=self._first is None)
            self._workers.append(
                WorkerProcess(start, self._device, self._output.descriptor, self.files)
            )

    def _feed(self, worker: WorkerProcess) -> None:
        """Give an idle worker the first batch that it may take, or make way for a fresh one."""
        first = 0
        if worker in self._used:
            first = sum(1 for _ in takewhile(lambda batch: batch[0] in self._fresh, self._waiting))
        unused = sum(other not in self._used and not other.tasks for other in self._workers)
        if first > unused or worker in self._raced:
            self._retire(worker)
        elif first < len(self._waiting):
            tasks = self._waiting[first]
            if worker in self._crashed and tasks[0] in self._retries.pending:
                self._retire(worker)
                return
            del self._waiting[first]
            suite = self._config.suite if self._start.is_for_experiments else None
            deadly = frozenset(self._deadly)
            worker.give(Batch(tasks, deadly, self._retries.skipped, self._control, suite))

    def _listen(self) -> Iterator[tuple[Task, Outcome]]:
        if self._workers:
            if all(worker.has_work_ahead for worker in self._workers):
                time.sleep(_GATHERING)
            wait([worker.connection for worker in self._workers], _TICK)
        greedy = self._memory.overdrawn_by([worker.pid for worker in self._workers])
        for worker in self._workers[:]:
            if worker.pid == greedy:
                self._greedy.add(worker)
                with suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)
            try:
                yield from self._outcomes(worker)
                if not worker.is_unsound:
                    if not (death := worker.death()):
                        continue
                    yield from self._outcomes(worker)
                    yield from self._blame(worker, death)
            except _Spent:
                if not self._has_warned:
                    self._output.note(_REPLACED)
                self._has_warned = True
            except _Retry:
                pass
            self._retire(worker)

    def _outcomes(self, worker: WorkerProcess) -> Iterator[tuple[Task, Outcome]]:
        def is_spent(message: str) -> bool:
            return worker in self._used and tells_of_exhaustion(message)

        had_greeted = worker.hello is not None
        try:
            for task, outcome in worker.outcomes():
                crashes = [failure for failure in outcome.failures if failure.status == "crash"]
                worker.tasks.appendleft(task)
                if any(is_spent(crash.message) for crash in crashes):
                    raise _Spent
                yield self._settle(worker, [outcome], has_died=False)
                if crashes:
                    self._crashed.add(worker)
        except (UserError, OSError) as error:
            if is_spent(str(error)):
                raise _Spent from None
            if worker.tasks and tells_of_exhaustion(str(error)):
                self._refuse_if_too_large(worker.tasks[0])
            raise
        if worker.hello and not had_greeted:
            self._admit(worker.hello)

    def _admit(self, hello: Hello) -> None:
        """Accept a new worker, unless its device or its code differs from the first one's."""
        if hello.files:
            self.files.append(hello.files)
        if not (first := self._first):
            self._first = hello
            self._device = str(hello.device[0]) if hello.device else self._device
            return
        said = [
            (greeting.description, greeting.device and greeting.device[1])
            for greeting in (first, hello)
        ]
        if said[0] != said[1]:
            was, now = (": ".join(dict.fromkeys(filter(None, words))) for words in said)
            raise UserError(
                f'a worker got "{now}", but the run began on "{was}"; name one with --device, '
                "or use fewer workers if it is short of memory"
            )
        if hello.precision != first.precision:
            raise UserError("two workers' backends declare different precisions; make them agree")
        if hello.code != first.code:
            raise UserError("the backend's code has changed during the run; run it again")

    def _settle(
        self, worker: WorkerProcess, outcomes: list[Outcome], has_died: bool
    ) -> tuple[Task, Outcome]:
        """Take the worker's first task from it, unless that must run again."""
        task, after_crash = worker.tasks[0], worker in self._crashed
        if not (outcome := self._retries.settle(task, outcomes, after_crash, has_died)):
            raise _Retry
        worker.tasks.popleft()
        self._used.add(worker)
        if outcome.failed and task in self._fresh:
            self._raced.add(worker)
        if outcome.status == "pass" and task[1] == "plain":
            self._control = task
        self._answered += 1
        self._cramped.discard(task)
        if not self._cramped and self._answered >= self._regrow_at:
            self._reduced = None
        lines = tuple(line for each in outcomes for line in each.lines)
        return task, replace(outcome, lines=lines) if lines else outcome

    def _blame(self, worker: WorkerProcess, death: Death) -> Iterator[tuple[Task, Outcome]]:
        outcome = death.outcome
        if worker in self._greedy:
            most = self._memory.bytes / 2**20
            outcome = replace(outcome, message=f"out of memory: it took over {most:,.0f} MiB")
        if outcome.status == "crash" and tells_of_exhaustion(outcome.message):
            if worker in self._used:
                raise _Spent
            if len(self._workers) > 1:
                self._make_room(worker)
                raise _Spent
            if worker.tasks:
                self._refuse_if_too_large(worker.tasks[0])
        if not worker.hello:
            backend = self._config.backend
            raise UserError(f"the backend {backend} cannot be loaded: {outcome.message}")
        if death.partner:
            self._deadly.add(death.partner)
        if death.task_at_fault and worker.tasks:
            yield self._settle(worker, [*worker.failures, outcome], has_died=True)

    def _make_room(self, worker: WorkerProcess) -> None:
        """Do with one worker fewer, until the task that lacked memory has been answered."""
        self._reduced = len(self._workers) - 1
        if worker.tasks:
            self._cramped.add(worker.tasks[0])
        else:  # It could not even load. Each time, wait twice as long before trying more again.
            self._regrow_at = 2 * self._answered + 1

    def _refuse_if_too_large(self, task: Task) -> None:
        (part, index), _ = task
        entry = list(entries(self._config.suite, part))[index]
        if entry.elements * _BYTES_AN_ELEMENT > self._memory.bytes:
            raise UserError(
                f"there is not enough memory for the case {entry.id}; "
                "leave it out, or use a larger machine"
            )

    def _retire(self, worker: WorkerProcess) -> None:
        self._workers.remove(worker)
        self._used.discard(worker)
        self._crashed.discard(worker)
        self._greedy.discard(worker)
        self._raced.discard(worker)
        worker.close()
        if worker.tasks:
            self._waiting.appendleft(list(worker.tasks))
