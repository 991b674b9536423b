"""Calls one kernel from several threads, so that the calls overlap as much as they can."""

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
_TRACE_LOCK = threading.Lock()
_NUMPY = frozenset({"numpy", "numpy.core", "numpy._core"})


def invoke_together(kernel: Kernel, calls: Sequence[Call], lag: float | None) -> None:
    """Make each call from its own thread. With a `lag`, they take turns at Python lines.

    A short kernel would otherwise end before the interpreter thinks of switching threads. The
    last thread then starts `lag` seconds late: threads in step all find a table missing and all
    build it, and only one that comes later finds it half built.
    """
    barrier, one_has_ended = threading.Barrier(len(calls)), threading.Event()

    def invoke(call: Call) -> None:
        barrier.wait()
        if lag and call is calls[-1]:
            one_has_ended.wait(lag)
        tracer = sys.gettrace()
        _set_trace(tracer if lag is None else _Pauses())
        try:
            call.invoke(kernel)
        finally:
            _set_trace(tracer)
            one_has_ended.set()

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


class _Pauses:
    """A trace function that lets the other threads run before each of the backend's lines."""

    def __init__(self) -> None:
        self._left = _MOST_PAUSES

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self._left -= 1
            time.sleep(_MOMENT)
        if self._left <= 0:
            _set_trace(None)
            return None
        is_numpy = frame.f_globals.get("__package__") in _NUMPY
        return None if is_numpy or is_checker_file(frame.f_code.co_filename) else self
