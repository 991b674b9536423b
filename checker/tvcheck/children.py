"""The worker processes on this machine. One that dies costs one result, and is replaced.

A case is not blamed for memory that others took: it runs again in a fresh worker.
"""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait

from tvcheck.caches import provide_cache
from tvcheck.child import Batch, Child, Death, Hello, Task
from tvcheck.leaks import Allowance, tells_of_exhaustion
from tvcheck.output import Output
from tvcheck.plan import Plan
from tvcheck.results import Outcome
from tvcheck.selection import Address, entries
from tvcore.errors import UserError

_TICK = 0.05
# What the checker itself may need for each element of a case.
_BYTES_AN_ELEMENT = 32
_REPLACED = "memory ran short, so workers are being replaced; the backend may have a leak"


class _Spent(Exception):
    """A worker is short of memory, and its present task may not be the cause."""


class Children:
    def __init__(self, plan: Plan, size: int) -> None:
        provide_cache()
        self._plan, self._size = plan, size
        self._children: list[Child] = []
        self._waiting: deque[list[Task]] = deque()
        self._deadly: set[Address] = set()
        self._output, self._allowance = Output(), Allowance()
        # Those that have answered a task, and those that were ended for their size.
        self._used: set[Child] = set()
        self._greedy: set[Child] = set()
        self._has_warned = False

    def greet(self) -> Hello:
        """Start the workers, and wait until one has loaded the backend."""
        while True:
            self._fill()
            deque(self._listen(), maxlen=0)
            for child in self._children:
                if child.hello:
                    return child.hello

    def run(self, batches: Iterable[list[Task]]) -> Iterator[tuple[Task, Outcome]]:
        self._waiting.extend(batches)
        while self._waiting or any(child.tasks for child in self._children):
            if self._waiting:
                self._fill()
            for child in self._children:
                if child.is_idle and self._waiting:
                    child.give(Batch(self._waiting.popleft(), frozenset(self._deadly)))
            yield from self._listen()

    def close(self) -> None:
        for child in self._children:
            child.connection.close()  # So that they all tidy up at once.
        for child in self._children:
            child.close()
        self._output.close()

    def _fill(self) -> None:
        while len(self._children) < self._size:
            self._children.append(Child(self._plan, self._output.descriptor))

    def _listen(self) -> Iterator[tuple[Task, Outcome]]:
        wait([child.connection for child in self._children], _TICK)
        greedy = self._allowance.overdrawn_by([child.pid for child in self._children])
        for child in self._children[:]:
            if child.pid == greedy:
                self._greedy.add(child)
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            try:
                yield from self._outcomes(child)
                if not (death := child.death()):
                    continue
                yield from self._outcomes(child)
                yield from self._blame(child, death)
            except _Spent:
                if not self._has_warned:
                    self._output.note(_REPLACED)
                self._has_warned = True
            self._retire(child)

    def _outcomes(self, child: Child) -> Iterator[tuple[Task, Outcome]]:
        def is_spent(message: str) -> bool:
            return child in self._used and tells_of_exhaustion(message)

        try:
            for task, outcome in child.outcomes():
                if outcome.status == "crash" and is_spent(outcome.message):
                    child.tasks.appendleft(task)
                    raise _Spent
                self._used.add(child)
                yield task, outcome
        except (UserError, OSError) as error:
            if is_spent(str(error)):
                raise _Spent from None
            if child.tasks and tells_of_exhaustion(str(error)):
                self._refuse_if_too_large(child.tasks[0])
            raise

    def _blame(self, child: Child, death: Death) -> Iterator[tuple[Task, Outcome]]:
        outcome = death.outcome
        if child in self._greedy:
            most = self._allowance.bytes / 2**20
            outcome = replace(outcome, message=f"out of memory: it took over {most:,.0f} MiB")
        if outcome.status == "crash" and tells_of_exhaustion(outcome.message):
            if child in self._used:
                raise _Spent
            if len(self._children) > 1:
                self._size = len(self._children) - 1
                raise _Spent
            if child.tasks:
                self._refuse_if_too_large(child.tasks[0])
        if not child.hello:
            raise UserError(f"the backend {self._plan.backend} cannot be loaded: {outcome.message}")
        if death.partner:
            self._deadly.add(death.partner)
        if death.task_at_fault and child.tasks:
            yield child.tasks.popleft(), outcome

    def _refuse_if_too_large(self, task: Task) -> None:
        (part, index), _ = task
        entry = list(entries(self._plan.suite, part))[index]
        if entry.elements * _BYTES_AN_ELEMENT > self._allowance.bytes:
            raise UserError(
                f"there is not enough memory for the case {entry.id}; "
                "leave it out, or use a larger machine"
            )

    def _retire(self, child: Child) -> None:
        self._children.remove(child)
        self._used.discard(child)
        self._greedy.discard(child)
        child.close()
        if child.tasks:
            self._waiting.appendleft(list(child.tasks))
