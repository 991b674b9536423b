"""Finds the known failures whose ids match a case's, without trying every pattern."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Generic, TypeVar

from tvcore.model.case import id_in_a_suite

T = TypeVar("T")

# The index files an id pattern under this many of its characters.
_KEY_LENGTH = 8


class IdIndex(Generic[T]):
    """Entries, each with some ids and patterns."""

    def __init__(self, entries: Mapping[T, Collection[str]]) -> None:
        self._by_id: dict[str, list[T]] = {}
        # Each pattern lies under the part of its text that the fewest others have.
        self._by_part: dict[str, list[tuple[str, T]]] = {}
        patterns = [(id, entry) for entry, ids in entries.items() for id in ids if "*" in id]
        uses = Counter(part for pattern, _ in patterns for part in _parts(pattern))
        for pattern, entry in patterns:
            part = min(_parts(pattern), key=lambda part: (uses[part], -len(part), part))
            self._by_part.setdefault(part, []).append((pattern, entry))
        self._lengths = sorted({len(part) for part in self._by_part})
        for entry, ids in entries.items():
            for id in ids:
                self._by_id.setdefault(id, []).append(entry)

    def matching(self, id: str) -> Iterator[T]:
        id = id_in_a_suite(id)
        yield from self._by_id.get(id, ())
        parts = {id[at : at + n] for n in self._lengths for at in range(len(id) - n + 1)}
        for part in filter(self._by_part.__contains__, parts):
            yield from (entry for pattern, entry in self._by_part[part] if _matches(pattern, id))


def _parts(pattern: str) -> set[str]:
    """Pieces of text that each id which matches the pattern must hold."""
    return {
        literal[at : at + _KEY_LENGTH]
        for literal in pattern.split("*")
        for at in range(max(len(literal) - _KEY_LENGTH, 0) + 1)
        if literal
    } or {""}


def _matches(pattern: str, id: str) -> bool:
    """Only `*` is special. Compiling thousands of patterns would take longer than a run."""
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(id) - len(last)
    if at > end or not id.startswith(first) or not id.endswith(last):
        return False
    for literal in middle:
        if (at := id.find(literal, at, end)) < 0:
            return False
        at += len(literal)
    return True
