"""Takes each size and count in turn far past its usual levels, with the rest kept small."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from random import Random
from typing import Any

from tvcore.types import TYPES
from tvgen.plan.choices import SMALL_SIZES, Choices, Row
from tvgen.plan.covering import MODEST, least
from tvgen.spec.model import ROW, Factor

# Around the sizes that kernels block for their caches, and past where 8-bit counters end.
BLOCKS = tuple(block + step for block in (32, 64, 128, 256) for step in (-1, 0, 1))
# Further blocks, for the axes that kernels tile.
LARGE_BLOCKS = (513, 1025)
# Room for every 8-bit value and for every pair of special values, with a tail after any tile.
ROOMY = 259
# Past where signed and unsigned 16-bit counters end, also when padding is taken off.
LONGEST = 65555

# The chance that another size takes its least level. Above 1, all else takes its first level too.
_ATTEMPTS = (0.0, 0.5, 0.75, 0.9, 1.0, 1.0, 2.0)


class Sweeps:
    def __init__(self, choices: Choices, rng: Random) -> None:
        self._choices, self._rng = choices, rng
        self._tier = choices.settings.tier
        sizes = [factor for factor in choices.factors if factor.admits]
        self._tables = {f.name: choices.witnesses(itemgetter(f.name), f.place) for f in sizes}
        self._sizes = sorted((f for f in sizes if self._tables[f.name]), key=lambda f: not f.tiled)
        self._types = range(len(choices.spec.rows))

    def rows(self) -> Iterator[Row]:
        for factor, value, types in self._targets():
            if (row := self._row(factor, min(value, factor.most or value), types)) is not None:
                yield row

    def _targets(self) -> Iterator[tuple[Factor, int, Sequence[int]]]:
        if not self._sizes:
            return
        if self._tier == "smoke":
            yield self._sizes[0], ROOMY, self._types
            return
        for factor in self._sizes:
            values = (*self._choices.settings.tails, *BLOCKS, *LARGE_BLOCKS * factor.tiled)
            for value in values:
                if value not in self._tables[factor.name] and value < (factor.most or LONGEST):
                    yield factor, value, self._types
        for index in self._types:
            yield self._sizes[0], ROOMY, [index]
        yield from self._longest()

    def _longest(self) -> Iterator[tuple[Factor, int, Sequence[int]]]:
        """Each count at its limit; each axis, and each element width, once at the longest."""
        axes = []
        for factor in self._sizes:
            if factor.most:
                yield factor, factor.most, self._types
            elif self._tier == "full" or not factor.outer:
                axes.append(factor)
        groups = [[index] for index in self._types] if self._tier == "full" else self._by_width()
        for turn in range(max(len(axes), len(groups))) if axes else ():
            # Further axes take the narrowest type, which costs the least room.
            yield axes[turn % len(axes)], LONGEST, groups[turn if turn < len(groups) else 0]

    def _by_width(self) -> list[list[int]]:
        """A row for each width of the first type, narrowest first.

        Integers go before floats, whose bound on so long a sum may accept anything.
        """
        chosen: dict[int, int] = {}
        kinds = {
            index: [TYPES[value] for value in row.values.values() if value in TYPES]
            for index, row in enumerate(self._choices.spec.rows)
        }
        for index in sorted(kinds, key=lambda i: [(k.is_float, -k.highest) for k in kinds[i]]):
            chosen.setdefault(kinds[index][0].dtype.itemsize if kinds[index] else 0, index)
        return [[chosen[width]] for width in sorted(chosen)]

    def _row(self, factor: Factor, value: int, types: Sequence[int]) -> Row | None:
        """The first of ever more frugal rows that is small enough, or else the smallest."""
        best: tuple[int, Row] | None = None
        budget = max(MODEST // 4, 4 * value) if value < LONGEST else 3.5 * value
        for frugality in _ATTEMPTS:
            row = self._attempt(factor, value, types, frugality)
            if row is not None:
                size = self._choices.elements(row)
                if size <= budget:
                    return row
                if best is None or size < best[0]:
                    best = size, row
        return best[1] if best else None

    def _attempt(
        self, swept: Factor, value: int, types: Sequence[int], frugality: float
    ) -> Row | None:
        rng, reached = self._rng, False
        whole = swept.tiled and value in (ROOMY, LONGEST)
        contexts = [row for rows in self._tables[swept.name].values() for row in rows]
        # Sizes are left to the chooser; the rest, such as the rank, make the factor apply.
        context = rng.choice(contexts)
        start = {ROW: context[ROW] if context.get(ROW) in types else rng.choice(types)}

        def choose(factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
            nonlocal reached
            if factor is swept and factor.admits:
                reached = factor.admits(self._choices.scope(row), value)
                return value if reached else levels[0]
            if factor.shrinks and whole:
                return levels[0]
            if not factor.admits:
                if factor.name in context and context[factor.name] in levels:
                    return context[factor.name]
                return levels[0] if frugality > 1 else rng.choice(levels)
            if factor.name == swept.companion:
                return least(factor, tuple(level for level in levels if level > 1) or levels)[0]
            few = tuple(level for level in levels if abs(level) <= SMALL_SIZES[-1])
            return rng.choice(few if few and rng.random() >= frugality else least(factor, levels))

        row = self._choices.complete(start, choose)
        return row if reached else None
