"""Chooses the cases of middling size that look like real layers."""

import itertools
from collections.abc import Iterable, Iterator
from random import Random
from typing import TypeVar

from tvgen.plan.axes import ALIGNMENTS, ELEMENTWISE, PRODUCT, Axes
from tvgen.plan.choices import Row
from tvgen.plan.drawing import FEW_ROWS, random_row
from tvgen.plan.growing import largest, nearest_row
from tvgen.plan.windows import wide_windows
from tvgen.spec.broadcast import pattern_factor

T = TypeVar("T")

_MOST_WORK = 1 << 25
# The elements of the largest tensor.
_USUAL_SIZE, _MOST_SIZE = 1 << 17, 600_000
# The powers of two between which the largest tensor of a drawn case lies.
_DRAWN_SIZES = 7, 16
_DRAWS = {"standard": 12, "full": 64}
_CHANNELS = (3, 4, 8, 8, 16, 16, 17, 32)
# One axis so long that kernels split it, and the size of the others.
_DEEP = ((1031, 35), (2048, 32), (4099, 17), (8192, 8))
_DEEP_PRODUCTS = ((1031, 131), (1024, 128), (32787, 17))
_MOST_POSITIONS = 16
# A count stands for about so many elements, as a block of weights or a head does.
_UNIT = 16
_IMAGE_RANK = 4


class Layers:
    def __init__(self, axes: Axes, rng: Random) -> None:
        self._axes, self._choices, self._rng = axes, axes.choices, rng

    def rows(self) -> Iterator[Row]:
        rows = [*self._aligned(), *self._planes(), *self._along_one_axis(), *self._drawn()]
        if self._axes.risk > ELEMENTWISE:
            rows += [*self._wide(), *self._deep(), *self._skinny(), *self._windows()]
            rows += self._texels()
        return (row for row in rows if largest(self._choices, row, 2 * _MOST_WORK) < _MOST_SIZE)

    def _in_usual_types(self, items: Iterable[T]) -> Iterator[tuple[T, int]]:
        return ((item, type) for item in items for type in self._axes.usual_types())

    def _row(self, type: int, sizes: Row, settings: Row | None = None) -> Row:
        """With these sizes, but less of all else if it would be too large."""
        axes = self._axes
        needed = [name for name in axes.tiled if name in sizes]
        start = axes.start(self._rng, type, needed, [settings] if settings else axes.small_windows)
        row = nearest_row(self._choices, start | dict.fromkeys(axes.positions, 3) | sizes)
        if largest(self._choices, row, _MOST_WORK) <= _USUAL_SIZE:
            return row
        least = {factor.name: None for factor in axes.every}
        kept = {name: size for name, size in sizes.items() if name not in axes.counts or size > 32}
        return nearest_row(self._choices, start | least | kept)

    def _all(self, *sizes: int) -> Row:
        """One of the sizes for each tiled axis, and often a count to match. Images are narrow."""
        axes, rng = self._axes, self._rng
        found = {name: rng.choice(sizes) for name in axes.tiled}
        found |= {name: min(found[name], _MOST_POSITIONS) for name in found.keys() & axes.positions}
        for name, most in axes.counts.items():
            if rng.random() < 0.6:
                found[name] = min(max(min(sizes) // _UNIT, 2) + rng.randrange(2), most)
        return found

    def _aligned(self) -> Iterator[Row]:
        """All tiled axes a multiple of one width; then each in turn just off."""
        axes, types = self._axes, itertools.cycle(self._axes.types)
        for width, usual in self._in_usual_types(ALIGNMENTS):
            sizes = self._all(*(width * times for times in (1, 2, 3) if times < 2 + 64 / width))
            yield self._row(next(types), sizes)
            if len(axes.tiled) > 1:
                yield self._row(usual, sizes)
                for name in axes.tiled:
                    yield self._row(usual, sizes | {name: sizes[name] + self._rng.choice((1, -1))})

    def _wide(self) -> Iterator[Row]:
        """Each row of types with a tail behind several tiles on all axes, and odd counts."""
        for type, (size, count) in itertools.product(self._axes.types, ((35, 3), (131, 5))):
            yield self._row(type, self._all(size) | dict.fromkeys(self._axes.counts, count))

    def _deep(self) -> Iterator[Row]:
        """Each tiled axis and each count in turn long, while the others hold whole tiles."""
        axes = self._axes
        for at, name in enumerate([*axes.tiled, *axes.counts]):
            most = self._choices.spec.space.factors[name].most
            for turn, type in enumerate(axes.usual_types()):
                pairs = [_DEEP[(at + 2 * turn + more) % len(_DEEP)] for more in (0, 3)]
                if axes.risk == PRODUCT and not (axes.positions or most):
                    pairs += _DEEP_PRODUCTS[turn % 2 :: 2]
                for less, (length, width) in enumerate(pairs):
                    length = min(length, most - less) if most else length
                    yield self._row(type, self._all(width) | {name: length})

    def _skinny(self) -> Iterator[Row]:
        """A few rows against aligned or deep other axes, as in decoding: in every row of types."""
        axes, few = self._axes, itertools.cycle(FEW_ROWS)
        for at, name in enumerate(axes.tiled if axes.risk == PRODUCT else ()):
            others = [other for other in (*axes.tiled, *axes.counts) if other != name]
            for type in axes.usual_types() if at else axes.types:
                for rows, sizes in ((1, [128]), (4, [64, 128]), (next(few), [32, 64])):
                    yield self._row(type, self._all(*sizes) | {name: rows})
                widths = dict(zip([o for o in axes.tiled if o != name], itertools.cycle((32, 64))))
                yield self._row(type, self._all(32) | widths | {name: next(few)})
                for deep in others if not at else self._rng.sample(others, len(others))[:1]:
                    long = min(axes.counts.get(deep, 1031), 1031)
                    yield self._row(type, self._all(67) | {deep: long, name: next(few)})

    def _windows(self) -> Iterator[Row]:
        """Each usual window in the usual types, on an image of a few tiles; and some wide ones."""
        axes, rng = self._axes, self._rng
        longest = 10 if len(axes.positions) < 3 else 5
        windows = [*itertools.product(axes.windows, axes.main_types[:3])]
        wide = wide_windows(self._choices.spec.space)
        for window, type in (*windows, *itertools.product(wide, axes.main_types[:2])):
            sizes = {name: rng.choice(_CHANNELS) for name in axes.tiled}
            sizes |= {name: rng.randint(longest // 2, longest) for name in axes.positions}
            if window in wide:
                sizes = dict.fromkeys([*axes.counts, *sizes], 3)
            yield self._row(type, sizes, window)

    def _planes(self) -> Iterator[Row]:
        """In each usual type, the last input broadcast along each set of axes, up to an image's.

        Rows are whole vectors, for which kernels have their own paths; an image's have tails too.
        """
        patterns = self._choices.spec.space.broadcast_patterns
        ranks = range(2, _IMAGE_RANK + 1) if patterns else ()
        sets = [
            bits for n in ranks for bits in itertools.product((0, (patterns + 1) // 2), repeat=n)
        ]
        for bits, type in self._in_usual_types(sets):
            sizes = {factor.name: self._rng.choice((2, 3, 5)) for factor in self._axes.every}
            sizes |= {pattern_factor(back): bit for back, bit in enumerate(bits)}
            lengths = (7, 16, 19) if len(bits) == _IMAGE_RANK else (16, 32)
            last = dict.fromkeys(self._axes.tiled, self._rng.choice(lengths))
            yield self._row(type, sizes | last, {"rank": len(bits)})

    def _texels(self) -> Iterator[Row]:
        """Along each axis of each usual rank, all sizes multiples of 4, as in packed images."""
        axes = self._axes
        ranks = range(2, _IMAGE_RANK + 1) if {"rank", "axis"} <= self._choices.tables.keys() else ()
        places = [{"rank": rank, "axis": axis} for rank in ranks for axis in range(rank)]
        for place, type in itertools.product(places, axes.main_types[:2]):
            lengths = itertools.cycle(self._rng.sample((4, 8), 2))
            yield self._row(type, {f.name: next(lengths) for f in axes.every}, place)

    def _along_one_axis(self) -> Iterator[Row]:
        """Where lists say what happens along each axis, all but one axis left as it is."""
        axes, rng = self._axes, self._rng
        lists = [factor.name for factor in axes.every if "[" in factor.name]
        places = [(rank, at) for rank in range(2, _IMAGE_RANK + 1) for at in range(rank) if lists]
        lengths = ((3, 4), (8, 19))
        for ((rank, at), last), type in self._in_usual_types(itertools.product(places, lengths)):
            own = {name: rng.randint(1, 5) if f"[{at}]" in name else None for name in lists}
            shape = {f.name: rng.randint(2, 4) for f in axes.every if f.name not in lists}
            yield self._row(type, shape | own | self._all(*last), {"rank": rank})

    def _drawn(self) -> Iterator[Row]:
        axes, rng = self._axes, self._rng
        for _ in range(axes.risk * _DRAWS[self._choices.settings.tier]):
            size = int(2 ** rng.uniform(*_DRAWN_SIZES))
            yield random_row(axes, rng, axes.any_type(rng), size, _MOST_WORK // 4)
