"""Shares the library's faults among worker processes."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from tvcheck.audit.faults import FAULTS
from tvcheck.audit.hunt import Finding, Hunter
from tvcore.errors import UserError
from tvcore.parallel.processes import Pool
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry

_hunter: Hunter


def audit(
    suite: Suite,
    entries: Sequence[Entry],
    jobs: int = 1,
    advance: Callable[[int], None] = lambda _: None,
    names: Iterable[str] = FAULTS,
) -> list[Finding]:
    """A finding for each named fault, in order. `advance` is told as each is decided."""
    pool = Pool(jobs, partial(_start, suite, entries))
    try:
        futures = pool.submit(_hunt, names)
        for future in as_completed(futures):
            future.result()
            advance(1)
        return [future.result() for future in futures]
    except BrokenProcessPool:
        raise UserError("a worker died, perhaps for lack of memory; try a smaller -j") from None
    finally:
        pool.close()


def _start(suite: Suite, entries: Sequence[Entry]) -> None:
    global _hunter
    _hunter = Hunter(suite, entries)


def _hunt(name: str) -> Finding:
    return _hunter.hunt(FAULTS[name])
