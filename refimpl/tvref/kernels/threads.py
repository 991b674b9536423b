"""Sharing independent pieces of work among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

_is_sharing = ContextVar("is_sharing", default=False)


def _thread_count() -> int:
    if setting := os.environ.get("NUMBA_NUM_THREADS"):
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    """Its threads start as they are needed, and stay: a start costs as much as a small product."""
    return ThreadPoolExecutor(max(_thread_count(), os.cpu_count() or 1))


def _end_threads() -> None:
    """A forked child would wait for threads that it does not have."""
    _pool().shutdown()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_end_threads)


def share(work: Callable[[int, int], None], pieces: int, worth: int) -> None:
    """Call `work(start, stop)` on ranges that cover `pieces`, on at most `worth` threads.

    Work that is already shared is not shared again.
    """
    threads = min(pieces, worth, _thread_count()) if worth > 1 and not _is_sharing.get() else 1
    if threads <= 1:
        work(0, pieces)
        return
    errors: Any = np.geterr()  # Another thread has NumPy's defaults.

    def part(start: int, stop: int) -> None:
        token = _is_sharing.set(True)
        try:
            with np.errstate(**errors):
                work(start, stop)
        finally:
            _is_sharing.reset(token)

    first, *rest = pairwise(pieces * index // threads for index in range(threads + 1))
    others = [_pool().submit(part, *each) for each in rest]
    try:
        part(*first)
    finally:  # Even after an error, no thread may outlast the memory that it writes to.
        failures = [other.exception() for other in others]
    for failure in filter(None, failures):
        raise failure
