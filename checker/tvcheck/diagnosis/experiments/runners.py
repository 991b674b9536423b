"""What runs an experiment: a worker process, or a backend that is loaded in this one."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

from tvcheck.config import RunConfig
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Outcome
from tvcheck.workers.pool import Pool
from tvcore import Graph, Node
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Task
from tvcore.userfiles.takes import Takes

# In an experiment, a call that takes this many seconds counts as a hang.
PATIENCE = 5.0


class Runner(Protocol):
    """Runs the cases of one suite, which gains parts between calls."""

    @property
    def takes(self) -> tuple[Takes, ...]: ...

    def run(self, suite: Suite, task: Task) -> Outcome: ...


class InWorker:
    """One worker, which is replaced if it dies. It dumps nothing, and what it prints is lost."""

    def __init__(self, config: RunConfig) -> None:
        timeout = min(config.timeout, PATIENCE)
        config = replace(config, timeout=timeout, jobs=1, dump=None, pictures=False)
        self._pool = Pool(config, is_for_experiments=True)

    @property
    def specs(self) -> dict[str, str]:
        """The backend's own specs: each file's text, by its name."""
        return dict(self._pool.greet().specs)

    @property
    def takes(self) -> tuple[Takes, ...]:
        return self._pool.greet().takes

    def run(self, suite: Suite, task: Task) -> Outcome:
        self._pool.take_from(suite)
        [(_, outcome)] = self._pool.run([[task]])
        return outcome

    def close(self) -> None:
        self._pool.close()


class InProcess:
    """For a backend that neither dies nor hangs."""

    def __init__(self, harness: Harness) -> None:
        self._harness, self.takes = harness, tuple(harness.backend.takes)
        self._read = lru_cache(maxsize=1)(Suite.read)

    def run(self, suite: Suite, task: Task) -> Outcome:
        (part, index), mode = task
        case = self._read(suite, suite.parts[part]).case(index)
        if self._harness.partners:
            self._harness.partners.take_from(case.op)
        return Trial(self._harness, case).run(mode)


def may_take(runner: Runner, subject: Node | Graph) -> bool:
    """Whether the backend has not said beforehand that it declines a node."""
    if isinstance(subject, Graph) or not any(kernel.is_kernel for kernel in runner.takes):
        return True
    with suppress(UserError):  # A condition may not allow for this node.
        return any(kernel.admits(subject) for kernel in runner.takes)
    return False
