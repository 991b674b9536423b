"""Chooses the cases that pass a grid's limits: 2**20 elements, or 65,535 along an axis."""

import itertools
from collections.abc import Iterator
from functools import partial
from random import Random

from tvcore.model.slabs import HUGE
from tvgen.plan.axes import ELEMENTWISE, MOVING, PRODUCT, Axes
from tvgen.plan.choices import Row
from tvgen.plan.growing import Growth, Snap, aligned, grown_row, largest, nearest_row
from tvgen.plan.sweeps import LONGEST
from tvgen.spec.model import ROW

# Past a grid of 4,096 work groups of 256.
_VAST = (1 << 20) + 4096
# About 640 cubed, or a 3x3 convolution of 56x56x96 to as many channels.
_MOST_WORK = 1 << 28
_IMAGE_RANK = 4
_FRAME = 263, 257


class Vast:
    def __init__(self, axes: Axes, rng: Random) -> None:
        self._axes, self._choices, self._rng = axes, axes.choices, rng
        self._types = (type for _ in itertools.count() for type in axes.usual_types())

    def rows(self) -> Iterator[Row]:
        families = (
            self._by_main_axes,
            self._by_one_axis,
            self._by_all_axes,
            self._long,
            self._frames,
        )
        rows = (row for family in families if self._axes.tiled for row in family())
        # A larger tensor has no compact form.
        return (row for row in rows if largest(self._choices, row, 2 * _MOST_WORK) <= HUGE)

    def _by_main_axes(self) -> Iterator[Row]:
        """By each two and by all at once, in each usual type; aligned, off, or off on one axis."""
        axes = self._axes
        main = [*axes.tiled, *(factor.name for factor in axes.plain)][: max(len(axes.tiled), 2)]
        groups = list(dict.fromkeys([*itertools.combinations(main, 2), tuple(main)]))
        rounds = 2 if axes.risk == PRODUCT and not axes.positions else 1
        count = max(len(groups), len(axes.main_types) * rounds)
        for turn in range(count):
            type, lap = next(self._types), turn // len(axes.main_types)
            group = groups[(turn + lap) % len(groups)]
            is_off = {name: turn % 3 == 0 or (turn % 3 == 2 and name == group[0]) for name in main}
            snaps: dict[str, Snap] = {n: partial(aligned, 16, 3 * off) for n, off in is_off.items()}
            for slower in (0.65, 0.4, 0.1):
                rates = dict.fromkeys(axes.tiled, slower) | dict.fromkeys(group, 1.0)
                row = self._grown(type, Growth(rates, snaps), _VAST, {}, False)
                if largest(self._choices, row, _MOST_WORK) >= _VAST:
                    break
            yield row

    def _by_one_axis(self) -> Iterator[Row]:
        """A single row, which kernels cut into blocks whose results they then join."""
        axes = self._axes
        for type in axes.main_types if ELEMENTWISE < axes.risk < PRODUCT else ():
            name = next((name for name in axes.tiled if "#" not in name), axes.tiled[0])
            yield nearest_row(self._choices, {ROW: type, "rank": 1, name: _VAST + 3})

    def _by_all_axes(self) -> Iterator[Row]:
        """As a batch of images is large: once by all axes alike, once by the outer ones."""
        axes = self._axes
        names = [factor.name for factor in axes.every if "[" not in factor.name]
        ways = ((1.0, {"rank": _IMAGE_RANK}), (0.4, {"rank": _IMAGE_RANK, "axis": _IMAGE_RANK - 1}))
        for tiled, fixed in ways if axes.risk > ELEMENTWISE else ():
            rates = dict.fromkeys(names, 1.0) | dict.fromkeys(axes.tiled[:1], tiled)
            yield self._grown(next(self._types), Growth(rates), _VAST, fixed, False)

    def _long(self) -> Iterator[Row]:
        """Each axis in turn past 65,535, with none of the tiled ones 1."""
        axes, is_risky = self._axes, self._axes.risk > ELEMENTWISE
        names = axes.tiled * is_risky + [factor.name for factor in axes.plain]
        factors = self._choices.spec.space.factors
        for name in [name for name in names if not factors[name].most][: None if is_risky else 1]:
            growth = Growth({other: 1.0 for other in axes.tiled if other != name})
            # In a list of inputs, one must come after the long one, and so start far along.
            fixed = dict.fromkeys(axes.counts if axes.risk == MOVING else (), 2) | {name: LONGEST}
            yield self._grown(next(self._types), growth, 3 * LONGEST, fixed, True)

    def _frames(self) -> Iterator[Row]:
        """A few frames of over 65,535 elements, as in a video; moved along one outer axis."""
        axes = self._axes
        lists = [factor.name for factor in axes.every if "[" in factor.name]
        inner = [factor.name for factor in axes.every if "#" in factor.name]
        places = [(_IMAGE_RANK, 1), (_IMAGE_RANK + 1, 1), (_IMAGE_RANK + 1, 2)]
        for rank, at in places[0 if lists else -1 :] if axes.risk == MOVING and inner else ():
            sizes = dict.fromkeys(axes.counts, 2) | dict(zip(inner, (*_FRAME, 2, 2), strict=False))
            sizes |= {
                name: 1 + number % 2 for number, name in enumerate(lists) if f"[{at}]" in name
            }
            fixed = {ROW: next(self._types), "rank": rank, "axis": rank - 1}
            yield nearest_row(self._choices, fixed | sizes)

    def _grown(self, type: int, growth: Growth, size: int, fixed: Row, is_alone: bool) -> Row:
        """Nothing is broadcast. If one axis `is_alone`, what does not grow is at its least."""
        axes, rates = self._axes, dict(growth.rates)
        windows = axes.small_windows[: 1 if is_alone else None] or [{}]
        names = [
            f.name for f in axes.every if (rates.get(f.name) or f.name in fixed) and not f.outer
        ]
        start = axes.start(self._rng, type, names[:2], [window | fixed for window in windows])
        least = [f for f in self._choices.factors if f.shrinks or (is_alone and f.admits)]
        start |= {factor.name: None for factor in least} | fixed
        # A window's axes share their growth.
        if shared := max((rates.get(name, 0) for name in axes.positions), default=0):
            growing = [name for name in axes.positions if name not in fixed]
            rates |= dict.fromkeys(growing, shared / len(axes.positions))
        return grown_row(self._choices, start, Growth(rates, growth.snaps), size, _MOST_WORK)
