"""Where in a tensor the wrong elements lie.

Each sign is true of all the wrong elements. Its weight says, in bits, how unlikely that would be
by chance, so a tensor of one element is consistent with a tail but is no evidence of one.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from tvcheck.layouts.packing import Packing
from tvcore.model.types import Array

_TILES = (2, 4, 8, 16, 32, 64)
_LIMITS = (64, 128, 256, 512, 1024, 2048, 4096, 32768, 65536)
# These are the limits of counters. The others are the sizes of blocks.
_COUNTERS = (256, 32768, 65536)
_AXES = {-1: "the last axis", -2: "the last axis but one", 0: "axis 0", 1: "axis 1"}


def places(wrong: Array) -> dict[str, float]:
    """The signs that a mask of wrong elements bears, as words with their weights."""
    names = {axis: name for axis, name in _AXES.items() if -wrong.ndim <= axis < wrong.ndim}
    return _places(wrong, names, wrong, "the flattened tensor", "axes 1 and 2")


def stored_places(wrong: Array, packing: Packing) -> dict[str, float]:
    """Likewise under a layout. Axes go by name, since the kernel has them in another order."""
    names = {
        axis: f"logical axis {name}" if name.isdigit() else f"axis {name}"
        for axis, name in enumerate(packing.names)
    }
    plane = " and ".join(names[axis] for axis in (1, 2) if axis in names)
    return _places(wrong, names, packing.arranged(wrong, False), "the stored array", plane)


def _places(
    wrong: Array, names: dict[int, str], stored: Array, whole: str, plane: str
) -> dict[str, float]:
    axes = range(wrong.ndim)
    hit = [np.flatnonzero(wrong.any(tuple(a for a in axes if a != axis))) for axis in axes]
    signs: dict[str, float] = {}
    for axis, name in names.items():
        signs.update(_along(hit[axis], wrong.shape[axis], name))
    flat = np.flatnonzero(stored)
    signs.update(_tails(flat, stored.size, whole))
    signs.update(_beyond(flat, stored.size, whole, _COUNTERS[1:]))
    is_everywhere = tuple(map(len, hit)) == wrong.shape
    for axis in axes:  # A transposed tail may end up anywhere.
        # Nearly any tensor has a short axis. That is all tail, and so explains no right part.
        tiles = [tile for tile in _TILES if is_everywhere or tile < wrong.shape[axis]]
        for words, weight in _tails(hit[axis], wrong.shape[axis], "one axis", tiles):
            signs[words] = max(signs.get(words, 0), weight - math.log2(wrong.ndim))
    if wrong.ndim == 4:
        signs.update(_borders(wrong.any((0, 3)), plane))
    return signs


def _along(hit: Array, length: int, axis: str) -> Iterator[tuple[str, float]]:
    first, last = int(hit[0]), int(hit[-1])
    yield from _tails(hit, length, axis)
    if first == length - 1:
        yield _only("the last index", axis), _weight(1, 1, length)
    if first == last:
        yield _only(f"index {first}", axis), _weight(1, 1, length)
    if first > 0:
        yield f"index 0 of {axis} is always right", _weight(hit.size, length - 1, length)
    yield from _beyond(hit, length, axis, _LIMITS)
    spacing = int(np.gcd.reduce(hit - first))
    for tile in _TILES:
        if hit.size > 1 and not spacing % tile:
            lane = f"lane {first % tile} in each {tile}"
            yield _only(lane, axis), _weight(hit.size, length / tile, length)
        elif hit.size == 1:
            yield _only(f"lane {first % tile} in each {tile}", axis), 0.0


def _beyond(
    hit: Array, length: int, axis: str, limits: Sequence[int]
) -> Iterator[tuple[str, float]]:
    for limit in limits:
        if hit[0] >= limit:
            # The limit is also the end of a tile. It says more if it is a counter's.
            says_more = hit[0] == limit and limit in _COUNTERS
            weight = _weight(hit.size, length - limit, length) + says_more
            yield _only(f"the part from index {limit}", axis), weight


def _tails(
    hit: Array, length: int, axis: str, tiles: Sequence[int] = _TILES
) -> Iterator[tuple[str, float]]:
    for tile in tiles:
        if hit[0] >= length - length % tile:
            words = f"only the tail of {axis} is wrong, after its last full tile of {tile}"
            # Much else goes wrong towards the end, but only a tail begins where the tiles stop.
            begins = length > tile and hit[0] % tile == 0
            yield words, _weight(hit.size, length % tile, length) + 0.5 if begins else 0.0


def _borders(plane: Array, axes: str) -> Iterator[tuple[str, float]]:
    for depth in (1, 2, 4):
        inside = plane[depth:-depth, depth:-depth]
        if not inside.any():
            words = f"only the border of {axes} is wrong, up to {depth} deep"
            yield words, _weight(int(plane.sum()), plane.size - inside.size, plane.size)


@cache
def _only(part: str, axis: str) -> str:
    return f"only {part} of {axis} is wrong"


def _weight(hits: int, region: float, whole: int) -> float:
    return hits * math.log2(whole / region)
