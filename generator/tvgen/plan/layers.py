"""Chooses the cases that look like real layers: aligned, of usual windows, and large."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from tvcore.model.slabs import HUGE
from tvgen.plan.choices import Choices, Row
from tvgen.plan.drawing import ALIGNMENTS, Drawing, aligned
from tvgen.plan.growing import Growth, Snap, grown_row, nearest_row
from tvgen.plan.sweeps import LONGEST

# Past a grid of 4,096 work groups of 256.
_VAST = (1 << 20) + 4096
# About 640 cubed, or a 3x3 convolution of 56x56x96 to as many channels.
_MOST_WORK = 1 << 28
_MIDDLING_WORK = 1 << 23
# The powers of two between which the largest tensor of a drawn case lies.
_DRAWN_SIZES = 7, 16
_DRAWS = {"standard": 16, "full": 64}
_CHANNELS = (3, 4, 8, 8, 16, 16, 17, 32)
# One axis so long that kernels split it, and the size of the others.
_DEEP = ((1031, 35), (2048, 32), (4099, 17), (8192, 8))
_MOST_POSITIONS = 16


class Layers:
    def __init__(self, choices: Choices, rng: Random) -> None:
        self._choices, self._rng, self._drawing = choices, rng, Drawing(choices)
        self._tier, self._risk = choices.settings.tier, self._drawing.risk
        self._types, self._tiled = self._drawing.types(), self._drawing.tiled
        self._usual_types = self._types[: None if self._tier == "full" else 4]
        axes = self._drawing.axes
        self._positions = [factor.name for factor in axes if factor.positions]
        # Batches, rows, groups and the like.
        self._untiled = [f for f in axes if not (f.tiled or f.outer or "[" in f.name)]

    def rows(self) -> Iterator[Row]:
        if self._tier != "smoke" and self._risk:
            families = self._aligned, self._deep, self._windows, self._drawn, self._vast, self._long
            yield from (row for family in families for row in family() if self._is_storable(row))

    def _is_storable(self, row: Row) -> bool:
        return max(size for _, size in self._choices.tensors(row)) <= HUGE

    def _with_sizes(self, type: int, sizes: Row, window: Row | None = None) -> Row:
        """With less of all else, if it would take too long."""
        windows = [window] if window else self._drawing.small_windows
        start = self._drawing.start(self._rng, type, list(sizes)[-1:], windows)
        row = nearest_row(self._choices, start | dict.fromkeys(self._positions, 3) | sizes)
        if self._choices.work(row) <= 2 * _MIDDLING_WORK:
            return row
        others = {factor.name: None for factor in self._drawing.axes}
        return nearest_row(self._choices, start | others | sizes)

    def _of_size(self, size: Callable[[], int]) -> Row:
        """A size for each tiled axis. An image is kept narrow."""
        return {
            name: min(size(), _MOST_POSITIONS) if name in self._positions else size()
            for name in self._tiled
        }

    def _aligned(self) -> Iterator[Row]:
        """All tiled axes a multiple of one width; then each in turn just off, and 1."""
        types = itertools.cycle(self._types)
        for multiple, usual in itertools.product(ALIGNMENTS, self._usual_types):
            multiples = [multiple * times for times in (1, 2, 3) if times * multiple < 100]
            sizes = self._of_size(partial(self._rng.choice, multiples or [multiple]))
            yield self._with_sizes(next(types), sizes)
            if len(sizes) > 1:
                yield self._with_sizes(usual, sizes)
            for name in sizes if len(sizes) > 1 else ():
                step = self._rng.choice((1, -1))
                yield self._with_sizes(usual, sizes | {name: sizes[name] + step})
                if multiple in (32, 128) and len(sizes) > 2:
                    yield self._with_sizes(usual, sizes | {name: 1})

    def _deep(self) -> Iterator[Row]:
        """Each tiled axis and each count in turn long, while the others hold whole tiles."""
        names = self._tiled + [factor.name for factor in self._untiled if factor.most]
        for at, name in enumerate(names if self._risk > 2 else ()):
            most = self._choices.spec.space.factors[name].most or LONGEST
            for turn, type in itertools.product(range(2), self._usual_types):
                length, width = _DEEP[(at + 2 * self._types.index(type) + 3 * turn) % len(_DEEP)]
                width = width if name in self._tiled else width // 4
                sizes = self._of_size(partial(int, width)) | {name: min(length, most - turn)}
                yield self._with_sizes(type, sizes)

    def _windows(self) -> Iterator[Row]:
        """Each usual window in each usual type, on an image of a few tiles."""
        longest = 10 if len(self._positions) < 3 else 5
        for window, type in itertools.product(self._drawing.windows, self._usual_types[:3]):
            sizes = {name: self._rng.choice(_CHANNELS) for name in self._tiled}
            sizes |= {name: self._rng.randint(longest // 2, longest) for name in self._positions}
            yield self._with_sizes(type, sizes, window)

    def _drawn(self) -> Iterator[Row]:
        for _ in range(self._risk * _DRAWS[self._tier]):
            size = int(2 ** self._rng.uniform(*_DRAWN_SIZES))
            type = self._drawing.any_type(self._rng)
            yield self._drawing.row(self._rng, type, size, _MIDDLING_WORK)

    def _vast(self) -> Iterator[Row]:
        """Past 2**20 elements in each usual type: by each two main axes, and by all at once."""
        main = [*self._tiled, *(f.name for f in self._untiled)][: max(len(self._tiled), 2)]
        groups = list(dict.fromkeys([*itertools.combinations(main, 2), tuple(main)]))
        types, count = itertools.cycle(self._usual_types), max(len(groups), len(self._usual_types))
        for turn, group in zip(range(count if self._tiled else 0), itertools.cycle(groups)):
            type, step = next(types), 3 * (turn % 3 != 1)
            for slower in (0.65, 0.4, 0.1):
                rates = dict.fromkeys(self._tiled, slower) | dict.fromkeys(group, 1.0)
                row = self._grown(type, rates, {}, _VAST, partial(aligned, 16, step))
                if max(size for _, size in self._choices.tensors(row)) >= _VAST:
                    break
            yield row

    def _long(self) -> Iterator[Row]:
        """Each axis in turn past 65,535, with none of the tiled ones 1."""
        names = self._tiled * (self._risk > 2) + [f.name for f in self._untiled if not f.most]
        types = itertools.cycle(self._usual_types)
        for name in names[: None if self._risk > 2 else 1]:
            rates = {other: 1.0 for other in self._tiled if other != name}
            yield self._grown(next(types), rates, {name: LONGEST}, 3 * LONGEST, int)

    def _grown(self, type: int, rates: dict[str, float], fixed: Row, size: int, snap: Snap) -> Row:
        """Nothing is broadcast. Beside a fixed axis, all that does not grow is at its least."""
        windows = self._drawing.small_windows[: 1 if fixed else None]
        start = self._drawing.start(self._rng, type, [*rates, *fixed][-1:], windows)
        least = [f for f in self._choices.factors if f.shrinks or (fixed and f.admits)]
        start |= {factor.name: None for factor in least} | fixed
        # A window's axes share their growth.
        if shared := max((rates.get(name, 0) for name in self._positions), default=0):
            growing = [name for name in self._positions if name not in fixed]
            rates = rates | dict.fromkeys(growing, shared / len(self._positions))
        growth = Growth(rates, dict.fromkeys(rates, snap))
        return grown_row(self._choices, start, growth, size, _MOST_WORK)
