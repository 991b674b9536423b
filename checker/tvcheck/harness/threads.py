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
# At its first lines a thread waits for another. One that is inside the backend may be waiting for
# this one's lock. Any other is only late to wake, as happens on a busy machine.
_LINES_IN_STEP, _WAIT_FOR_BACKEND, _WAIT_FOR_WAKING = 2, 0.005, 0.25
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
        # Python 3.11 may call a trace function that a finaliser has just unset, so keep it alive.
        pauses = _Pauses(progress)
        _set_trace(tracer if lag is None else pauses)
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
        self._arrivals, self._in_backend, self._paused = [0] * _LINES_IN_STEP, 0, 0

    def pause(self, line: int) -> None:
        """Let the other threads run before this one's line of that number."""
        self._paused += 1
        if line < _LINES_IN_STEP:
            self._keep_step(line)
        time.sleep(_MOMENT)
        self.note()
        self._in_backend += line == 0
        self._paused -= 1

    def _keep_step(self, line: int) -> None:
        self._arrivals[line] += 1
        start = time.monotonic()
        while self._arrivals[line] < 2 and not self.ended.wait(_MOMENT):
            patience = _WAIT_FOR_BACKEND if self._in_backend > 1 else _WAIT_FOR_WAKING
            if time.monotonic() > max(start, self._moved) + patience:
                return

    def note(self) -> None:
        self._moved = time.monotonic()

    def await_stall(self, seconds: float) -> None:
        """Wait until the backend has spent so long on one line. A pause does not count."""
        while (left := seconds if self._paused else self._moved + seconds - time.monotonic()) > 0:
            if self.ended.wait(min(left, seconds)):
                break
        # Otherwise this thread could put right what the one that ended has spoilt for the other.
        while self._paused:
            threading.Event().wait(_MOMENT)


class _Pauses:
    """A trace function that lets the other threads run before each of the backend's lines."""

    def __init__(self, progress: _Progress) -> None:
        self._left, self._progress = _MOST_PAUSES, progress

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self._progress.pause(_MOST_PAUSES - self._left)
            self._left -= 1
        if self._left <= 0:
            _set_trace(None)
            return None
        is_numpy = frame.f_globals.get("__package__") in _NUMPY
        return None if is_numpy or is_checker_file(frame.f_code.co_filename) else self
