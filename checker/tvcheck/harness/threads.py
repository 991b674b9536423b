"""Calls one kernel from several threads, so that the calls overlap as much as they can."""

import math
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import FrameType
from typing import Any

from tvcheck.api import THREADS, Kernel
from tvcheck.harness.calls import Call
from tvcheck.harness.frames import is_checker_file

_MOMENT = 1e-6
_MOST_PAUSES = 12
# On a busy machine a thread wakes late, so at its first lines each waits so long for another.
_LINES_IN_STEP, _PATIENCE = 2, 0.005
_TRACE_LOCK = threading.Lock()
_NUMPY = frozenset({"numpy", "numpy.core", "numpy._core"})


def invoke_together(kernel: Kernel, calls: Sequence[Call], lag: float | None) -> None:
    """Make each call from its own thread. With a `lag`, they take turns at Python lines.

    A short kernel would otherwise end before the interpreter thinks of switching threads. The
    last thread then waits until the others have spent `lag` seconds on one line: threads in step
    all find a table missing and all build it, and only a later one finds it half built.
    """
    barrier, progress = threading.Barrier(len(calls)), _Progress()

    def invoke(call: Call) -> None:
        barrier.wait()
        if lag and call is calls[-1]:
            progress.await_stall(lag)
        tracer = sys.gettrace()
        _set_trace(tracer if lag is None else _Pauses(progress))
        progress.note()
        try:
            call.invoke(kernel)
        finally:
            _set_trace(tracer)
            progress.ended.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(_MOMENT)
    try:
        futures = [_executor().submit(invoke, call) for call in calls]
        errors = [future.exception() for future in futures]
    finally:
        sys.setswitchinterval(interval)
    for error in filter(None, errors):
        raise error


def _set_trace(tracer: Any) -> None:
    """Set the thread's trace function. Under an audit hook, Python 3.11 raises on a race."""
    with _TRACE_LOCK:
        sys.settrace(tracer)


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS)


class _Progress:
    """When a thread last began a line, and whether one has ended."""

    def __init__(self) -> None:
        self._moved, self.ended = math.inf, threading.Event()
        self._arrivals = [0] * _LINES_IN_STEP

    def keep_step(self, line: int) -> None:
        self._arrivals[line] += 1
        end = time.monotonic() + _PATIENCE
        while self._arrivals[line] < 2 and time.monotonic() < end:
            if self.ended.wait(_MOMENT):
                return

    def note(self) -> None:
        self._moved = time.monotonic()

    def await_stall(self, seconds: float) -> None:
        while (left := self._moved + seconds - time.monotonic()) > 0:
            if self.ended.wait(min(left, seconds)):
                return


class _Pauses:
    """A trace function that lets the other threads run before each of the backend's lines."""

    def __init__(self, progress: _Progress) -> None:
        self._left, self._progress = _MOST_PAUSES, progress

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            if (line := _MOST_PAUSES - self._left) < _LINES_IN_STEP:
                self._progress.keep_step(line)
            self._left -= 1
            time.sleep(_MOMENT)
            self._progress.note()
        if self._left <= 0:
            _set_trace(None)
            return None
        is_numpy = frame.f_globals.get("__package__") in _NUMPY
        return None if is_numpy or is_checker_file(frame.f_code.co_filename) else self
