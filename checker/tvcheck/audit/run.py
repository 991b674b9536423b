"""Shares the library's faults among worker processes."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from tvcheck.audit.faults import FAULTS
from tvcheck.audit.hunt import Finding, Hunter
from tvcheck.selection import Entry
from tvcore.errors import UserError
from tvcore.processes import end_with_parent
from tvcore.suite import Suite

_hunter: Hunter


def audit(
    suite: Suite,
    entries: Sequence[Entry],
    jobs: int = 1,
    advance: Callable[[int], None] = lambda _: None,
    names: Iterable[str] = FAULTS,
) -> list[Finding]:
    """A finding for each named fault, in order. `advance` is told as each is decided."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, _start, (suite, entries))
    try:
        # Workers inherit the mask, so Ctrl-C cannot break into their start with a traceback.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            futures = [pool.submit(_hunt, name) for name in names]
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        for future in as_completed(futures):
            future.result()
            advance(1)
        return [future.result() for future in futures]
    except BrokenProcessPool:
        raise UserError("a worker died, perhaps for lack of memory; try a smaller -j") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(suite: Suite, entries: Sequence[Entry]) -> None:
    global _hunter
    # Ctrl-C ends a worker at once and in silence; the command reports it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    end_with_parent()
    _hunter = Hunter(suite, entries)


def _hunt(name: str) -> Finding:
    return _hunter.hunt(FAULTS[name])
