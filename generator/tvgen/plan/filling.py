"""Completes a row round some large sizes, and keeps the rest of it small."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from random import Random
from typing import Any

from tvgen.plan.choices import SMALL_SIZES, Choices, Row
from tvgen.plan.covering import MODEST, least
from tvgen.spec.model import ROW, Factor

# Past a block of 128, for two axes at once.
SQUARE = 131
# Past the cache blocks, with the longest tail of any vector.
SMOKE_LONG = 1087

# The chance that another size takes its least level. Above 1, all else takes its first level too.
_FRUGALITY = (0.0, 0.5, 0.75, 0.9, 1.0, 1.0, 2.0)
_COUNTER_ATTEMPTS = 12


@dataclass(frozen=True)
class Target:
    """Values for some sizes, in one of some rows of types."""

    sizes: dict[str, int]
    types: Sequence[int]
    # Levels that other factors should take.
    wanted: Row = field(default_factory=dict)
    # Whether all else is unusual too: other sizes above 1, and options in pairs not yet seen.
    awkward: bool = False
    most_bytes: float = math.inf


class Filler:
    """`options` are the factors that are neither sizes nor types."""

    def __init__(self, choices: Choices, rng: Random, options: Sequence[str]) -> None:
        self._choices, self._rng, self._options = choices, rng, options
        self._seen: Counter[frozenset[tuple[str, Any]]] = Counter()
        self.ways = cache(self._ways)

    def _ways(self, size: str) -> list[Row]:
        """The least choices under which a size applies."""
        return [row for rows in self._choices.tables[size].values() for row in rows]

    def rows(self, targets: Iterable[Target]) -> Iterator[Row]:
        """Yield a row for each target that can be met within its limit on bytes."""
        for target in targets:
            row = self._row(target)
            if row is not None and self._choices.bytes(row) <= target.most_bytes:
                # Later awkward rows avoid this one's pairs of options.
                for name in self._options if target.awkward else ():
                    self._seen.update(self._pairs(row, name, row[name]))
                yield row

    def long_rows(self, target: Target) -> list[Row]:
        """Return the smallest row found for each largest set of operands past 15 bits."""
        found: dict[frozenset[tuple[int, str]], Row] = {}
        for _ in range(_COUNTER_ATTEMPTS):
            if row := self._attempt(target, 1.0):
                tensors = enumerate(self._choices.tensors(row))
                long = frozenset((at, type) for at, (type, size) in tensors if size > 1 << 15)
                found[long] = min(found.get(long, row), row, key=self._choices.elements)
        return [row for long, row in found.items() if not any(long < other for other in found)]

    def _pairs(self, row: Row, name: str, level: Any) -> list[frozenset[tuple[str, Any]]]:
        """A level alone, and with each other option that the row has."""
        own = name, level
        others = {(other, row[other]) for other in (ROW, *self._options) if other in row}
        return [frozenset((own, other)) for other in others | {own}]

    def _times_seen(self, row: Row, name: str, level: Any) -> int:
        return sum([self._seen.get(pair, 0) for pair in self._pairs(row, name, level)])

    def _row(self, target: Target) -> Row | None:
        """The first of ever more frugal rows that is small enough, or else the smallest."""
        best: tuple[int, Row] | None = None
        size = math.prod(target.sizes.values())
        budget = max(MODEST // 4, 4 * size) if size < SQUARE**2 else 3.5 * size
        for frugality in _FRUGALITY:
            row = self._attempt(target, frugality)
            if row is not None:
                size = self._choices.elements(row)
                if size <= (MODEST if target.awkward and len(target.sizes) > 1 else budget):
                    return row
                if best is None or size < best[0]:
                    best = size, row
        return best[1] if best else None

    def _attempt(self, target: Target, frugality: float) -> Row | None:
        rng, factors = self._rng, self._choices.spec.space.factors
        # Sizes are left to the chooser; the rest, such as the rank, make the last size apply.
        context = rng.choice(self.ways(list(target.sizes)[-1])) | target.wanted
        start = {
            ROW: context[ROW] if context.get(ROW) in target.types else rng.choice(target.types)
        }
        companions = {factors[name].companion for name in target.sizes}
        whole = target.awkward or max(target.sizes.values()) >= SMOKE_LONG
        spread = target.awkward and (len(target.sizes) > 1 or not frugality)
        missed = set(target.sizes)

        def choose(factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
            if factor.admits is None:
                if factor.shrinks and whole:
                    return levels[0]
                if factor.name in context and context[factor.name] in levels:
                    return context[factor.name]
                if target.awkward:
                    shuffled = rng.sample(levels, len(levels))
                    return min(shuffled, key=partial(self._times_seen, row, factor.name))
                return levels[0] if frugality > 1 else rng.choice(levels)
            if value := target.sizes.get(factor.name):
                value = min(value, factor.most or value)
                if not factor.admits(self._choices.scope(row), value):
                    return levels[0]
                missed.remove(factor.name)
                return value
            if factor.name in companions or (spread and not factor.outer):
                levels = tuple(level for level in levels if abs(level) > 1) or levels
            few = tuple(level for level in levels if abs(level) <= SMALL_SIZES[-1])
            return rng.choice(few if few and rng.random() >= frugality else least(factor, levels))

        row = self._choices.complete(start, choose)
        return None if missed else row
