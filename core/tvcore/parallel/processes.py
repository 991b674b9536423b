"""Worker processes that stop at Ctrl-C, in silence, and never outlive their command."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from types import SimpleNamespace
from typing import Any

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# A worker's own. They are plain flags, since a signal's handler must take no lock.
_state = SimpleNamespace(busy=False, stopped=False)


class Pool:
    """A pool of processes that start only when there is work. Each calls `start` first."""

    def __init__(self, jobs: int, start: Callable[[], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(jobs, context, _start, (start,))
        self._workers: set[BaseProcess] = set()

    def submit(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Future[Any]]:
        with _ctrl_c_put_off():
            others = set(multiprocessing.active_children())
            futures = [self._executor.submit(_call, function, item) for item in items]
            self._workers |= set(multiprocessing.active_children()) - others
        return futures

    def close(self) -> None:
        """Stop the workers. They are asked first: to kill one as it answers hangs the executor."""
        try:
            self._signal(signal.SIGINT)
            self._executor.shutdown(cancel_futures=True)
        finally:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        for worker in self._workers:
            if worker.pid and worker.is_alive():
                with suppress(ProcessLookupError):
                    os.kill(worker.pid, number)


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    heard: list[int] = []
    # New workers inherit the mask, but here any other thread may take the signal.
    usual = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, usual)
        if heard:
            signal.raise_signal(signal.SIGINT)


def _start(start: Callable[[], None]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    def stop(*_: object) -> None:
        _state.stopped = True
        if _state.busy:
            _state.busy = False
            raise KeyboardInterrupt

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    start()


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        _state.busy = True
        if _state.stopped:
            raise KeyboardInterrupt
        return function(item)
    finally:
        _state.busy = False
