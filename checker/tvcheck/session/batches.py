"""Splits a run's tasks into batches for its workers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tvcore.suite.selection import Address, Entry, Task

_MOST_CASES = 400
# To start a process takes about as long as to run a tenth of these.
_CASES_A_FRESH_PROCESS = 2500


def first_calls(
    entries: Sequence[Entry], modes: Mapping[Address, Collection[str]], jobs: int
) -> list[list[Task]]:
    """The batches that each need a process in which nothing has run.

    They hold only tasks of the mode concurrent, so whatever such a process sets up on first use,
    it sets up under threads. An operator's types lie apart, and so meet in several processes.
    """
    groups = _by_kernel(
        entry
        for entry in entries
        if entry.is_first_call and "concurrent" in modes.get(entry.address, ())
    )
    # Each worker is fresh once, at no cost.
    count = min(len(groups), max(jobs, len(modes) // _CASES_A_FRESH_PROCESS))
    batches: list[list[Task]] = [[] for _ in range(count)]
    for number, group in enumerate(groups):
        batches[number * count // len(groups)] += [(address, "concurrent") for address in group]
    return batches


def others(
    entries: Sequence[Entry],
    modes: Mapping[Address, Sequence[str]],
    taken: Collection[Task],
    wanted: int,
) -> Iterator[list[Task]]:
    """About `wanted` batches or more, of all the tasks that are not `taken`."""
    size = min(_MOST_CASES, len(modes) // wanted + 1)
    groups = _by_kernel(entry for entry in entries if entry.address in modes)
    cases = [address for group in groups for address in group]
    for start in range(0, len(cases), size):
        tasks = ((at, mode) for at in cases[start : start + size] for mode in modes[at])
        if batch := [task for task in tasks if task not in taken]:
            yield batch


def _by_kernel(entries: Iterable[Entry]) -> list[list[Address]]:
    """Group cases by operator and types, in order of type.

    A device compiles once for a group, and often for several operators of one type.
    """
    groups: dict[tuple[str, frozenset[str]], list[Address]] = {}
    for entry in sorted(entries, key=lambda entry: entry.type):
        groups.setdefault((entry.op, entry.types), []).append(entry.address)
    return list(groups.values())
