"""Runs a plan: here or on a cluster, afresh or from where a journal ends."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from tvcheck.child import Hello, Task
from tvcheck.children import Children
from tvcheck.farm import Farm
from tvcheck.journal import Journal
from tvcheck.plan import Plan
from tvcheck.results import Result, Run
from tvcheck.review import review
from tvcheck.selection import MODES, Address, Entry
from tvcore.cluster import connect
from tvcore.errors import UserError

_MOST_CASES = 400
_BATCHES_A_JOB = 4


def run_plan(
    plan: Plan,
    entries: Sequence[Entry],
    advance: Callable[[int], None] = lambda _: None,
    journal: Journal | None = None,
) -> Run:
    """Run the cases, and tell `advance` as each ends.

    Ctrl-C gives the results so far, and so does an error such as a backend that no longer loads.
    """
    started, interrupted, error = time.monotonic(), False, ""
    by_address = {entry.address: entry for entry in entries}
    with _workers(plan, len(entries)) as (workers, batches_wanted):
        hello = workers.greet()
        others = left_out(plan, hello)
        modes = tuple(mode for mode in MODES if mode not in others)
        tasks = [(each.address, mode) for each in entries for mode in each.modes if mode in modes]
        if not tasks:
            wanted = ", ".join(mode for mode in MODES if any(mode in e.modes for e in entries))
            raise UserError(f"no mode that is run applies to these cases; give --mode of {wanted}")
        earlier = journal.earlier if journal else {}
        found: dict[Task, Result] = {}
        todo: dict[Address, list[str]] = {}
        for address, mode in tasks:
            if outcome := earlier.get((address, mode)):
                result = Result(by_address[address], mode, outcome)
                found[address, mode] = review(plan, modes, result)
            else:
                todo.setdefault(address, []).append(mode)
        advance(len(entries) - len(todo))
        try:
            for (address, mode), outcome in workers.run(_batches(entries, todo, batches_wanted)):
                if journal:
                    journal.add((address, mode), outcome)
                result = review(plan, modes, Result(by_address[address], mode, outcome))
                found[address, mode] = result
                if mode == todo[address][-1]:
                    advance(1)
                if plan.fail_fast and result.outcome.is_news:
                    break
        except KeyboardInterrupt:
            interrupted = True
        except (UserError, OSError) as problem:
            if not found:
                raise
            error = str(problem)
    results = tuple(found[task] for task in tasks if task in found)
    seconds, not_run = time.monotonic() - started, len(tasks) - len(results)
    return Run(hello.description, modes, others, results, not_run, interrupted, seconds, error)


def left_out(plan: Plan, hello: Hello) -> dict[str, str]:
    """The modes that are not run, and why."""
    reason = "not in --mode" if plan.modes else "not promised by the backend"
    found = {mode: reason for mode in MODES if mode not in (plan.modes or hello.modes)}
    if plan.sanitize:
        found.setdefault("concurrent", "Oclgrind cannot run under threads")
    return found


@contextmanager
def _workers(plan: Plan, cases: int) -> Iterator[tuple[Children | Farm, int]]:
    """They, and how many batches keep them all busy."""
    if plan.cluster:
        with connect(plan.cluster, plan.suite.folder / plan.suite.parts[0].records) as cluster:
            yield Farm(plan, cluster), cluster.shares
    else:
        with closing(Children(plan, min(plan.jobs, cases))) as children:
            yield children, plan.jobs * _BATCHES_A_JOB


def _batches(
    entries: Sequence[Entry], modes: dict[Address, list[str]], wanted: int
) -> Iterator[list[Task]]:
    """Cases of one operator and type stay together, since a device compiles once for them."""
    groups: dict[tuple[str, frozenset[str]], list[Address]] = {}
    for entry in entries:
        if entry.address in modes:
            groups.setdefault((entry.op, entry.types), []).append(entry.address)
    size = min(_MOST_CASES, len(modes) // wanted + 1)
    for group in groups.values():
        for start in range(0, len(group), size):
            yield [(each, mode) for each in group[start : start + size] for mode in modes[each]]
