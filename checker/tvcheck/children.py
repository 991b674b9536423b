"""The worker processes on this machine. One that dies costs one result, and is replaced."""

from collections import deque
from collections.abc import Iterable, Iterator
from multiprocessing.connection import wait

from tvcheck.child import Batch, Child, Hello, Task
from tvcheck.plan import Plan
from tvcheck.results import Outcome
from tvcheck.selection import Address
from tvcore.errors import UserError

_TICK = 0.05


class Children:
    def __init__(self, plan: Plan, size: int) -> None:
        self._plan, self._size = plan, size
        self._children: list[Child] = []
        self._waiting: deque[list[Task]] = deque()
        self._deadly: set[Address] = set()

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

    def _fill(self) -> None:
        while len(self._children) < self._size:
            self._children.append(Child(self._plan))

    def _listen(self) -> Iterator[tuple[Task, Outcome]]:
        wait([child.connection for child in self._children], _TICK)
        for child in self._children[:]:
            yield from child.outcomes()
            if not (death := child.death()):
                continue
            yield from child.outcomes()
            if not child.hello:
                cause = death.outcome.message
                raise UserError(f"the backend {self._plan.backend} cannot be loaded: {cause}")
            self._children.remove(child)
            child.close()
            if death.partner:
                self._deadly.add(death.partner)
            if death.task_at_fault and child.tasks:
                yield child.tasks.popleft(), death.outcome
            if child.tasks:
                self._waiting.appendleft(list(child.tasks))
