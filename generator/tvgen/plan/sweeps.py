"""Chooses the targets that take each size and count in turn far past its usual levels."""

import itertools
from collections.abc import Iterator, Sequence
from random import Random

from tvcore.model.types import TYPES, ElementType
from tvgen.plan.choices import Choices, Row
from tvgen.plan.filling import SMOKE_LONG, SQUARE, Filler, Target
from tvgen.spec.model import ROW, Factor, OperatorSpec

# Around the sizes that kernels block for their caches, and past where 8-bit counters end.
BLOCKS = tuple(block + step for block in (32, 64, 128, 256) for step in (-1, 0, 1))
# Further blocks, for the axes that kernels tile.
LARGE_BLOCKS = (513, 1025)
# Room for every 8-bit value and every pair of special values, with the longest tail of any vector.
ROOMY = 319
# Past every cache block and every whole number of float16, with the same tail.
LONG = 2111
# Past where signed 16-bit counters end.
PAST_SHORT = 32787
# Past where signed and unsigned 16-bit counters end, also when padding is taken off.
LONGEST = 65555

_FEW = (4, 5, 8, 17, 33, 64, 129, 257)
_MANY_TYPES = 10
_MOST_OPTIONS = 3
_AWKWARD_ROUNDS = 4
# Bytes for each element of the longest axis, in a data set of the smoke tier.
_CHEAP = 2.5


class Sweeps:
    def __init__(self, choices: Choices, rng: Random) -> None:
        self._choices, self._rng = choices, rng
        self._tier = choices.settings.tier
        self._tables = choices.tables
        factors = [factor for factor in choices.factors if factor.name in self._tables]
        self._sizes = sorted((f for f in factors if f.admits), key=lambda f: not f.tiled)
        self._tiled = [factor.name for factor in self._sizes if factor.tiled]
        self._options = [f.name for f in factors if not (f.admits or f.shrinks or f.name == ROW)]
        self._types = range(len(choices.spec.rows))
        self._filler = Filler(choices, rng, self._options)

    def awkward(self, rounds: int = _AWKWARD_ROUNDS) -> Iterator[Row]:
        """Cases with a tail behind whole tiles on every tiled axis, and room for many values.

        There is one for each row of types, and more if the operator has many options.
        """
        tile = max(self._choices.settings.tiles)
        tails = [ROOMY] if len(self._tiled) == 1 else [tile + 3, tile + 1]
        sizes = dict(zip(self._tiled, itertools.cycle(tails)))
        shaping = {name for f in self._sizes for way in self._filler.ways(f.name) for name in way}
        options = [self._tables[name].values() for name in self._options if name not in shaping]
        levels = [ways for each in options for ways in each]
        further = max(
            sum(any(way.get(ROW, index) == index for way in ways) for ways in levels)
            for index in self._types
        )
        count = max(len(self._types), (further - len(options)) * 2 // 3)
        count *= 1 if self._tier == "smoke" else rounds
        types = itertools.islice(itertools.cycle(self._types), count)
        targets = (Target(sizes, [index], awkward=True) for index in types if sizes)
        return self._filler.rows(targets)

    def rows(self) -> Iterator[Row]:
        return self._filler.rows(self._few() if self._tier == "smoke" else self._all())

    def _few(self) -> Iterator[Target]:
        """Each tiled axis past the blocks in each width, and each other variable past 8 bits.

        An elementwise operator has no blocks. The longest axes go in only where they are cheap.
        """
        spec, widths = self._choices.spec, self._by_width()
        if isinstance(spec, OperatorSpec) and spec.inplace and len(self._tiled) == 1:
            return
        for name in self._tiled:
            yield from (Target({name: SMOKE_LONG}, types) for types in widths)
            yield Target({name: LONGEST}, widths[0], most_bytes=_CHEAP * LONGEST)
        for pair in itertools.combinations(self._tiled, 2):
            yield Target(dict.fromkeys(pair, SQUARE), widths[0], most_bytes=_CHEAP * SQUARE**2)
        others = {f.variable: f for f in self._sizes if not f.tiled and not f.outer}
        for factor in others.values():
            if factor.variable not in spec.space.shapes:
                yield Target({factor.name: ROOMY}, self._types)

    def _all(self) -> Iterator[Target]:
        for factor in self._sizes:
            for value in self._values(factor):
                if value not in self._tables[factor.name] and value < (factor.most or LONGEST):
                    yield Target({factor.name: value}, self._types)
        # Kernels differ by type and by option, and each has its own blocks and counters.
        for name in self._tiled:
            yield from (Target({name: LONG}, [index]) for index in self._types)
            for option in self._options:
                levels = self._tables[option]
                for level in levels if len(levels) <= _MOST_OPTIONS else ():
                    wanted = self._rng.choice(levels[level])
                    types = [wanted[ROW]] if ROW in wanted else self._types
                    yield Target({name: ROOMY}, types, wanted)
        for pair in itertools.combinations(self._tiled, 2):
            yield from (Target(dict.fromkeys(pair, SQUARE), types) for types in self._by_width())
        yield from self._longest()

    def _values(self, factor: Factor) -> Sequence[int]:
        """A kernel has no tiles on a window's settings and the outer axes, so a few will do."""
        values = (*self._choices.settings.tails, *BLOCKS)
        if factor.tiled:
            return (*values, *LARGE_BLOCKS)
        is_minor = "[" in factor.name or factor.name.partition("#")[2] > "1"
        if self._tier == "full" or not is_minor:
            return values
        return (self._rng.choice(values[3:]), BLOCKS[-1]) if factor.outer else _FEW

    def _longest(self) -> Iterator[Target]:
        """Each count at its limit; each axis, and each element width, once at the longest."""
        axes = []
        for factor in self._sizes:
            if factor.most:
                yield Target({factor.name: factor.most}, self._types)
            elif self._tier == "full" or not factor.outer:
                axes.append(factor.name)
        groups = [[index] for index in self._types] if self._tier == "full" else self._by_width()
        narrowest = min(groups, key=lambda group: self._width(group[0]))
        for turn in range(max(len(axes), len(groups))) if axes else ():
            # Further axes take the narrowest type, which costs the least room.
            types = groups[turn] if turn < len(groups) else narrowest
            yield Target({axes[turn % len(axes)]: LONGEST}, types)

    def counters(self) -> Iterator[Row]:
        """Each axis past 15 bits in each type, and with each set of operands that it makes long."""
        shapes = self._choices.spec.space.shapes
        # Where the rank varies, a kernel has one counter for all the axes that it does not tile.
        axes = [f for f in self._sizes if f.tiled or not (f.variable in shapes or "[" in f.name)]
        axes = [f for f in axes if not f.most and self._tier != "smoke"]
        firsts = {tuple(self._element_types(index)[:1]): index for index in self._types}
        types = self._types if len(self._types) < _MANY_TYPES else list(firsts.values())
        for factor, index in itertools.product(axes, types):
            yield from self._filler.long_rows(Target({factor.name: PAST_SHORT}, [index]))

    def _element_types(self, index: int) -> list[ElementType]:
        values = self._choices.spec.rows[index].values.values()
        return [TYPES[value] for value in values if value in TYPES]

    def _width(self, index: int) -> int:
        return next((element.dtype.itemsize for element in self._element_types(index)), 0)

    def _by_width(self) -> list[list[int]]:
        """A row for each width of the first type.

        Integers go before floats, whose bound on a very long sum may accept anything.
        """

        def order(index: int) -> tuple[bool, int, list[float]]:
            elements = self._element_types(index)
            return (
                any(e.is_float for e in elements),
                self._width(index),
                [-e.highest for e in elements],
            )

        chosen: dict[int, list[int]] = {}
        for index in sorted(self._types, key=order):
            chosen.setdefault(self._width(index), [index])
        return list(chosen.values())
