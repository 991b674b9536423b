"""Sharing independent pieces of work among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def _thread_count() -> int:
    if setting := os.environ.get("NUMBA_NUM_THREADS"):
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(work: Callable[[int, int], None], pieces: int, worth: int) -> None:
    """Call `work(start, stop)` on ranges that cover `pieces`, on at most `worth` threads.

    The threads last for one call, which costs little beside work that is worth sharing and
    leaves nothing behind for a fork to break.
    """
    threads = min(pieces, worth, _thread_count()) if worth > 1 else 1
    if threads <= 1:
        work(0, pieces)
        return
    edges = [pieces * index // threads for index in range(threads + 1)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(work, edges[1:-1], edges[2:])
        work(0, edges[1])
        list(others)
