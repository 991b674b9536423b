"""The lines of a backend's Python that have run, and those beside them that have not."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from tvcore.errors import listing

_MOST_NAMED = 5
# By file and by function, the lines that "ran" and those "not_run".
Record = dict[str, dict[str, dict[str, list[int]]]]


class Line(NamedTuple):
    """A statement that should run. It may be there twice, if it ran later."""

    file: str
    function: str
    number: int
    has_run: bool


def encode_lines(lines: Collection[Line]) -> Record:
    files: Record = {}
    for line in sorted(lines):
        if line.has_run or line._replace(has_run=True) not in lines:
            functions = files.setdefault(line.file, {})
            lists = functions.setdefault(line.function, {"ran": [], "not_run": []})
            lists["ran" if line.has_run else "not_run"].append(line.number)
    return files


def decode_lines(files: Record) -> frozenset[Line]:
    return frozenset(
        Line(file, function, int(number), name == "ran")
        for file, functions in files.items()
        for function, lists in functions.items()
        for name, numbers in lists.items()
        for number in numbers
    )


def unreached(lines: Collection[Line]) -> Iterator[str]:
    """Yield words for each file's functions that never ran, and for its other such lines."""
    for file, functions in encode_lines(lines).items():
        if idle := [name for name, lists in functions.items() if not lists["ran"]]:
            yield f"{listing(idle, _MOST_NAMED)} in {file}, which never ran"
        partial = (lists["not_run"] for lists in functions.values() if lists["ran"])
        if numbers := sorted(number for found in partial for number in found):
            word = "lines" if len(numbers) > 1 else "line"
            yield f"{word} {listing(numbers, _MOST_NAMED)} of {file}, which no case reached"
