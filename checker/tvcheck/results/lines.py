"""The lines of a backend's Python that have run, and those beside them that have not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

_MOST_NAMED = 5


class Line(NamedTuple):
    """A statement of a function that was entered. It may be there twice, if it ran later."""

    file: str
    number: int
    has_run: bool


def encode_lines(lines: Collection[Line]) -> dict[str, dict[str, list[int]]]:
    files: dict[str, dict[str, list[int]]] = defaultdict(lambda: {"ran": [], "not_run": []})
    for line in sorted(lines):
        if line.has_run or line._replace(has_run=True) not in lines:
            files[line.file]["ran" if line.has_run else "not_run"].append(line.number)
    return dict(files)


def decode_lines(files: Mapping[str, Mapping[str, list[int]]]) -> frozenset[Line]:
    return frozenset(
        Line(file, int(number), name == "ran")
        for file, lists in files.items()
        for name, numbers in lists.items()
        for number in numbers
    )


def unreached(lines: Collection[Line]) -> Iterator[str]:
    """Yield words for each file with lines that did not run."""
    for file, lists in encode_lines(lines).items():
        if numbers := lists["not_run"]:
            named = ", ".join(map(str, numbers[:_MOST_NAMED]))
            more = f" and {len(numbers) - _MOST_NAMED:,} more" * (len(numbers) > _MOST_NAMED)
            yield f"line{'s' * (len(numbers) > 1)} {named}{more} of {file}, which no case reached"
