"""Takes each size and count in turn far past its usual levels, with the rest kept small."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from tvcore.types import TYPES, ElementType
from tvgen.plan.choices import SMALL_SIZES, Choices, Row
from tvgen.plan.covering import MODEST, least
from tvgen.spec.model import ROW, Factor, OperatorSpec

# Around the sizes that kernels block for their caches, and past where 8-bit counters end.
BLOCKS = tuple(block + step for block in (32, 64, 128, 256) for step in (-1, 0, 1))
# Further blocks, for the axes that kernels tile.
LARGE_BLOCKS = (513, 1025)
# Past a block of 128, for two axes at once.
SQUARE = 131
# Room for every 8-bit value and every pair of special values, with the longest tail of any vector.
ROOMY = 319
# Past every cache block and every whole number of float16, with the same tail.
LONG = 2111
SMOKE_LONG = 1087
# Past where signed 16-bit counters end.
PAST_SHORT = 32787
# Past where signed and unsigned 16-bit counters end, also when padding is taken off.
LONGEST = 65555

# The chance that another size takes its least level. Above 1, all else takes its first level too.
_FRUGALITY = (0.0, 0.5, 0.75, 0.9, 1.0, 1.0, 2.0)
_MOST_OPTIONS = 3
_AWKWARD_ROUNDS = 4
_COUNTER_ATTEMPTS = 12
# Bytes for each element of the longest axis, in a data set of the smoke tier.
_CHEAP = 2.5


@dataclass(frozen=True)
class _Target:
    """Values for some sizes, in one of some rows of types."""

    sizes: dict[str, int]
    types: Sequence[int]
    # Levels that other factors should take.
    wanted: Row = field(default_factory=dict)
    # Whether all else is unusual too: other sizes above 1, and options in pairs not yet seen.
    awkward: bool = False
    most_bytes: float = math.inf


class Sweeps:
    def __init__(self, choices: Choices, rng: Random) -> None:
        self._choices, self._rng = choices, rng
        self._tier = choices.settings.tier
        self._tables = choices.tables
        factors = [factor for factor in choices.factors if factor.name in self._tables]
        self._sizes = sorted((f for f in factors if f.admits), key=lambda f: not f.tiled)
        # For each size, the least choices under which it applies.
        self._ways = {
            f.name: [row for rows in self._tables[f.name].values() for row in rows]
            for f in self._sizes
        }
        self._tiled = [factor.name for factor in self._sizes if factor.tiled]
        self._options = [f.name for f in factors if not (f.admits or f.shrinks or f.name == ROW)]
        self._types = range(len(choices.spec.rows))
        self._seen: Counter[frozenset[tuple[str, Any]]] = Counter()

    def awkward(self) -> Iterator[Row]:
        """Cases with a tail behind whole tiles on every tiled axis, and room for many values.

        There is one for each row of types, and more if the operator has many options.
        """
        tile = max(self._choices.settings.tiles)
        tails = [ROOMY] if len(self._tiled) == 1 else [tile + 3, tile + 1]
        sizes = dict(zip(self._tiled, itertools.cycle(tails)))
        shaping = {name for ways in self._ways.values() for way in ways for name in way}
        options = [self._tables[name].values() for name in self._options if name not in shaping]
        levels = [ways for each in options for ways in each]
        further = max(
            sum(any(way.get(ROW, index) == index for way in ways) for ways in levels)
            for index in self._types
        )
        count = max(len(self._types), (further - len(options)) * 2 // 3)
        count *= 1 if self._tier == "smoke" else _AWKWARD_ROUNDS
        types = itertools.islice(itertools.cycle(self._types), count)
        for row in self._rows(_Target(sizes, [index], awkward=True) for index in types if sizes):
            for name in self._options:
                self._seen.update(self._pairs(row, name, row[name]))
            yield row

    def _pairs(self, row: Row, name: str, level: Any) -> Iterator[frozenset[tuple[str, Any]]]:
        """A level alone, and with each other option that the row has."""
        others = [(other, row[other]) for other in (ROW, *self._options) if other in row]
        return (frozenset({(name, level), other}) for other in {(name, level), *others})

    def rows(self) -> Iterator[Row]:
        return self._rows(self._few() if self._tier == "smoke" else self._all())

    def _rows(self, targets: Iterator[_Target]) -> Iterator[Row]:
        for target in targets:
            row = self._row(target)
            if row is not None and self._choices.bytes(row) <= target.most_bytes:
                yield row

    def _few(self) -> Iterator[_Target]:
        """Each tiled axis past the blocks in each width, and each other variable past 8 bits.

        An elementwise operator has no blocks. The longest axes go in only where they are cheap.
        """
        spec, widths = self._choices.spec, self._by_width()
        if isinstance(spec, OperatorSpec) and spec.inplace and len(self._tiled) == 1:
            return
        for name in self._tiled:
            yield from (_Target({name: SMOKE_LONG}, types) for types in widths)
            yield _Target({name: LONGEST}, widths[0], most_bytes=_CHEAP * LONGEST)
        for pair in itertools.combinations(self._tiled, 2):
            yield _Target(dict.fromkeys(pair, SQUARE), widths[0], most_bytes=_CHEAP * SQUARE**2)
        others = {f.variable: f for f in self._sizes if not f.tiled and not f.outer}
        for factor in others.values():
            if factor.variable not in spec.space.shapes:
                yield _Target({factor.name: ROOMY}, self._types)

    def _all(self) -> Iterator[_Target]:
        for factor in self._sizes:
            values = (*self._choices.settings.tails, *BLOCKS, *LARGE_BLOCKS * factor.tiled)
            for value in values:
                if value not in self._tables[factor.name] and value < (factor.most or LONGEST):
                    yield _Target({factor.name: value}, self._types)
        # Kernels differ by type and by option, and each has its own blocks and counters.
        for name in self._tiled:
            yield from (_Target({name: LONG}, [index]) for index in self._types)
            for option in self._options:
                levels = self._tables[option]
                for level in levels if len(levels) <= _MOST_OPTIONS else ():
                    wanted = self._rng.choice(levels[level])
                    types = [wanted[ROW]] if ROW in wanted else self._types
                    yield _Target({name: ROOMY}, types, wanted)
        for pair in itertools.combinations(self._tiled, 2):
            yield from (_Target(dict.fromkeys(pair, SQUARE), types) for types in self._by_width())
        yield from self._longest()

    def _longest(self) -> Iterator[_Target]:
        """Each count at its limit; each axis, and each element width, once at the longest."""
        axes = []
        for factor in self._sizes:
            if factor.most:
                yield _Target({factor.name: factor.most}, self._types)
            elif self._tier == "full" or not factor.outer:
                axes.append(factor.name)
        groups = [[index] for index in self._types] if self._tier == "full" else self._by_width()
        narrowest = min(groups, key=lambda group: self._width(group[0]))
        for turn in range(max(len(axes), len(groups))) if axes else ():
            # Further axes take the narrowest type, which costs the least room.
            types = groups[turn] if turn < len(groups) else narrowest
            yield _Target({axes[turn % len(axes)]: LONGEST}, types)

    def counters(self) -> Iterator[Row]:
        """Each axis past 15 bits in each type, and with each set of operands that it makes long."""
        shapes = self._choices.spec.space.shapes
        # Where the rank varies, a kernel has one counter for all the axes that it does not tile.
        axes = [f for f in self._sizes if f.tiled or not (f.variable in shapes or "[" in f.name)]
        axes = [f for f in axes if not f.most and self._tier != "smoke"]
        for factor, index in itertools.product(axes, self._types):
            found: dict[frozenset[tuple[int, str]], Row] = {}
            for _ in range(_COUNTER_ATTEMPTS):
                if row := self._attempt(_Target({factor.name: PAST_SHORT}, [index]), 1.0):
                    tensors = enumerate(self._choices.tensors(row))
                    long = frozenset((at, type) for at, (type, size) in tensors if size > 1 << 15)
                    found[long] = min(found.get(long, row), row, key=self._choices.elements)
            yield from (row for long, row in found.items() if not any(long < o for o in found))

    def _kinds(self, index: int) -> list[ElementType]:
        values = self._choices.spec.rows[index].values.values()
        return [TYPES[value] for value in values if value in TYPES]

    def _width(self, index: int) -> int:
        return next((kind.dtype.itemsize for kind in self._kinds(index)), 0)

    def _by_width(self) -> list[list[int]]:
        """A row for each width of the first type.

        Integers go before floats, whose bound on a very long sum may accept anything.
        """

        def order(index: int) -> tuple[bool, int, list[float]]:
            kinds = self._kinds(index)
            return any(k.is_float for k in kinds), self._width(index), [-k.highest for k in kinds]

        chosen: dict[int, list[int]] = {}
        for index in sorted(self._types, key=order):
            chosen.setdefault(self._width(index), [index])
        return list(chosen.values())

    def _row(self, target: _Target) -> Row | None:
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

    def _attempt(self, target: _Target, frugality: float) -> Row | None:
        rng, factors = self._rng, self._choices.spec.space.factors
        # Sizes are left to the chooser; the rest, such as the rank, make the last size apply.
        context = rng.choice(self._ways[list(target.sizes)[-1]]) | target.wanted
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
                    return min(
                        rng.sample(levels, len(levels)),
                        key=lambda at: sum(
                            map(self._seen.__getitem__, self._pairs(row, factor.name, at))
                        ),
                    )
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
