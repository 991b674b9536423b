"""Calls functions in a worker that holds the backend, after a run. Nothing here is a result."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tvcheck.config import RunConfig
from tvcheck.harness.setup import Harness
from tvcheck.workers.memory_limit import MemoryLimit
from tvcheck.workers.process import WorkerProcess
from tvcheck.workers.protocol import Errand, Start
from tvcore.errors import UserError

_TICK = 0.05
# In seconds. A diagnosis is not worth a longer wait for one call.
_PATIENCE = 10.0
_MOST_WORKERS = 3


class Errands:
    """One worker, which is started when it is first needed and replaced only a few times.

    `code` is the digest of the backend's sources in the run. Another backend is not asked.
    """

    def __init__(self, config: RunConfig, code: str) -> None:
        self._config = replace(config, timeout=min(config.timeout, _PATIENCE), dump=None)
        self._code, self._memory = code, MemoryLimit()
        self._worker: WorkerProcess | None = None
        self._started = 0

    def ask(self, function: Callable[[Harness], Any]) -> Any:
        """Return what a function gives in the worker, or None if that dies or hangs."""
        if not self._worker and self._started < _MOST_WORKERS:
            self._started += 1
            start = Start(self._config, time.time(), is_first=False, watches_files=False)
            self._worker = WorkerProcess(start, self._config.device, subprocess.DEVNULL, [])
        if not (worker := self._worker):
            return None
        if self._is_idle(worker) and worker.hello and worker.hello.code == self._code:
            worker.ask(Errand(function))
            if self._is_idle(worker):
                return worker.answer
        self.close()
        return None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _is_idle(self, worker: WorkerProcess) -> bool:
        """Wait for the worker. False if it has come to grief."""
        while not worker.is_idle:
            worker.connection.poll(_TICK)
            try:
                list(worker.outcomes())
            except (UserError, OSError):
                return False
            if worker.death() or self._memory.overdrawn_by([worker.pid]):
                return False
        return True
