"""Splits a run's tasks into batches for its workers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tvcore.suite.selection import Address, Entry, Task

_MOST_CASES = 400
# A process takes about as long to start as a hundred cases take to run.
_CASES_A_FRESH_PROCESS = 2500


def first_calls(
    entries: Sequence[Entry], modes: Mapping[Address, Collection[str]], jobs: int
) -> list[list[Task]]:
    """The batches that each need a process in which nothing has run.

    They hold only tasks of the mode concurrent, so whatever such a process sets up on first use,
    it sets up under threads. An operator's types are dealt out, to meet in several processes.
    """
    groups = _by_kernel(
        entry
        for entry in entries
        if entry.is_first_call and "concurrent" in modes.get(entry.address, ())
    )
    # Each worker is fresh once, at no cost.
    count = min(len(groups), max(jobs, len(modes) // _CASES_A_FRESH_PROCESS))
    return [
        [(address, "concurrent") for group in groups[start::count] for address in group]
        for start in range(count)
    ]


def others(
    entries: Sequence[Entry],
    modes: Mapping[Address, Sequence[str]],
    taken: Collection[Task],
    wanted: int,
) -> Iterator[list[Task]]:
    """About `wanted` batches or more, of all the tasks that are not `taken`."""
    size = min(_MOST_CASES, len(modes) // wanted + 1)
    for group in _by_kernel(entry for entry in entries if entry.address in modes):
        for start in range(0, len(group), size):
            tasks = ((at, mode) for at in group[start : start + size] for mode in modes[at])
            if batch := [task for task in tasks if task not in taken]:
                yield batch


def _by_kernel(entries: Iterable[Entry]) -> list[list[Address]]:
    """Keep an operator and its types together, since a device compiles once for them."""
    groups: dict[tuple[str, frozenset[str]], list[Address]] = {}
    for entry in entries:
        groups.setdefault((entry.op, entry.types), []).append(entry.address)
    return list(groups.values())
