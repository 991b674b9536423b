"""Runs a plan in worker processes. A worker that dies costs one result, and is replaced."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from multiprocessing.connection import wait

from tvcheck.child import Batch, Child, Hello, Task
from tvcheck.plan import Plan
from tvcheck.results import Outcome, Result, Run
from tvcheck.selection import MODES, Address, Entry
from tvcore.errors import UserError

_MOST_CASES = 400
_BATCHES_A_JOB = 4
_TICK = 0.05


def run_plan(
    plan: Plan, entries: Sequence[Entry], advance: Callable[[int], None] = lambda _: None
) -> Run:
    """Run the cases, and tell `advance` as each ends.

    Ctrl-C gives the results so far, and so does an error such as a backend that no longer loads.
    """
    started, interrupted, error = time.monotonic(), False, ""
    outcomes: dict[Task, Outcome] = {}
    with closing(_Pool(plan, min(plan.jobs, len(entries)))) as pool:
        hello = pool.greet()
        left_out = _left_out(plan, hello)
        modes = tuple(mode for mode in MODES if mode not in left_out)
        chosen = {each.address: [mode for mode in each.modes if mode in modes] for each in entries}
        total = sum(map(len, chosen.values()))
        if not total:
            wanted = ", ".join(mode for mode in MODES if any(mode in e.modes for e in entries))
            raise UserError(f"no mode that is run applies to these cases; give --mode of {wanted}")
        advance(sum(not each for each in chosen.values()))
        try:
            for (address, mode), outcome in pool.run(_batches(entries, chosen, plan.jobs)):
                outcomes[address, mode] = outcome
                if mode == chosen[address][-1]:
                    advance(1)
                if plan.fail_fast and outcome.failed:
                    break
        except KeyboardInterrupt:
            interrupted = True
        except (UserError, OSError) as problem:
            if not outcomes:
                raise
            error = str(problem)
    results = tuple(
        Result(entry, mode, outcomes[entry.address, mode])
        for entry in entries
        for mode in modes
        if (entry.address, mode) in outcomes
    )
    seconds, not_run = time.monotonic() - started, total - len(results)
    return Run(hello.description, modes, left_out, results, not_run, interrupted, seconds, error)


def _left_out(plan: Plan, hello: Hello) -> dict[str, str]:
    reason = "not in --mode" if plan.modes else "not promised by the backend"
    left_out = {mode: reason for mode in MODES if mode not in (plan.modes or hello.modes)}
    if plan.sanitize:
        left_out.setdefault("concurrent", "Oclgrind cannot run under threads")
    return left_out


def _batches(
    entries: Sequence[Entry], modes: dict[Address, list[str]], jobs: int
) -> Iterator[list[Task]]:
    """Cases of one operator and type stay together, since a device compiles once for them."""
    groups: dict[tuple[str, frozenset[str]], list[Address]] = {}
    for entry in entries:
        if modes[entry.address]:
            groups.setdefault((entry.op, entry.types), []).append(entry.address)
    size = min(_MOST_CASES, len(entries) // (jobs * _BATCHES_A_JOB) + 1)
    for group in groups.values():
        for start in range(0, len(group), size):
            yield [(each, mode) for each in group[start : start + size] for mode in modes[each]]


class _Pool:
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

    def run(self, batches: Iterator[list[Task]]) -> Iterator[tuple[Task, Outcome]]:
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
