"""The ways in which any tensor can go wrong: in its values, its indices, or a part of an axis."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tvcore.model.types import TYPES, Array

TILES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_LIMITS = tuple(1 << bits for bits in range(1, 17))
NARROW_FLOATS = ("float16", "bfloat16")


class Change(NamedTuple):
    words: str
    cost: float
    apply: Callable[[Array], Array]


class ByIndex(NamedTuple):
    """Something that depends on the indices `i` along an axis, and on its length `n`."""

    words: str
    cost: float
    apply: Callable[[Array, int], Array]

    def of(self, length: int) -> Array:
        return self.apply(np.arange(length), length)


def narrowed(type_name: str, x: Array) -> Array:
    return x.astype(TYPES[type_name].dtype).astype(np.float32)


def wrapped(bits: int, is_signed: bool, x: Array) -> Array:
    half = is_signed << bits - 1
    return np.asarray((x.astype(np.int64) + half) % (1 << bits) - half)


def _shortened(bits: int, way: Callable[[Array], Array], x: Array) -> Array:
    """Keep so many bits of each float's fraction."""
    fractions, exponents = np.frexp(x)
    return np.asarray(np.ldexp(way(np.ldexp(fractions, bits + 1)), exponents - bits - 1))


def _ties_away(x: Array) -> Array:
    return np.asarray(np.trunc(x + np.copysign(0.5, x)))


def _flushed(type_name: str, x: Array) -> Array:
    return np.where(np.abs(x) < TYPES[type_name].smallest_normal, x * 0, x)


def _saturated(bits: int, x: Array) -> Array:
    return x.astype(np.int64).clip(-(1 << bits - 1), (1 << bits - 1) - 1)


def _in_int64(change: Callable[[Array], Array], x: Array) -> Array:
    """Change integers, and keep their type if it holds the results, since operators read it."""
    wide = np.asarray(change(x.astype(np.int64)))
    return wide.astype(x.dtype) if (wide.astype(x.dtype) == wide).all() else wide


_OF_NUMBERS = (
    Change("taken as 0", 1, np.zeros_like),
    Change("taken as 1", 1.5, np.ones_like),
    Change("negated", 2, np.negative),
    Change("too large by 1", 2, lambda x: x + 1),
    Change("too small by 1", 2, lambda x: x - 1),
    Change("doubled", 3, lambda x: x * 2),
    Change("stripped of its sign", 3, np.abs),
)
PRECISIONS = (
    *(Change(f"rounded to {name}", 2, partial(narrowed, name)) for name in NARROW_FLOATS),
    Change("rounded to 10 bits of fraction, as in TF32", 2.5, partial(_shortened, 10, np.rint)),
    Change("rounded to TF32, with ties away from zero", 2.8, partial(_shortened, 10, _ties_away)),
    Change("truncated to 10 bits of fraction, as in TF32", 3, partial(_shortened, 10, np.trunc)),
    Change("truncated to bfloat16", 3, partial(_shortened, 7, np.trunc)),
    Change("flushed to zero where subnormal", 3, partial(_flushed, "float32")),
    Change("flushed to zero where subnormal in float16", 3.5, partial(_flushed, "float16")),
)
ROUNDINGS = (
    Change("rounded towards zero", 3, np.trunc),
    Change("rounded down", 3, np.floor),
    Change("rounded up", 3, np.ceil),
    Change("rounded with ties away from zero", 3, _ties_away),
    Change("rounded with ties upwards", 3, lambda x: np.floor(x + 0.5)),
)
_OF_FLOATS = (
    *_OF_NUMBERS,
    *PRECISIONS,
    Change("truncated to a power of 2", 3.5, partial(_shortened, 0, np.trunc)),
    Change("halved", 3, lambda x: x / 2),
    Change("squared", 3.5, np.square),
    Change("replaced by its root", 3.5, np.sqrt),
    Change("replaced by its reciprocal", 3.5, np.reciprocal),
    Change("times ln 2, as where bases 2 and e are confused", 4, lambda x: x * 0.6931471805599453),
    Change("over ln 2, as where bases 2 and e are confused", 4, lambda x: x / 0.6931471805599453),
)


def of_values(values: Array, bits: int = 0) -> Iterator[Change]:
    """Yield the changes that suit these values. An integer is held in `bits`, if that is known."""
    if values.dtype == np.bool_:
        yield Change("inverted", 2, np.logical_not)
        yield Change("taken as true", 1, np.ones_like)
        yield Change("taken as false", 1, np.zeros_like)
    elif values.dtype.kind == "f":
        yield from _OF_FLOATS
    else:
        for words, cost, change in _of_integers(bits):
            yield Change(words, cost, partial(_in_int64, change))


def _of_integers(bits: int) -> Iterator[Change]:
    yield from _OF_NUMBERS
    yield Change("halved", 3, lambda x: x // 2)
    yield Change("rounded to float32", 3, lambda x: x.astype(np.float32).astype(np.int64))
    if 0 < bits < 64:
        yield Change("read as unsigned", 2, partial(wrapped, bits, False))
        yield Change("read as signed", 2, partial(wrapped, bits, True))
        yield Change("held to a symmetric range", 3, partial(np.maximum, 1 - (1 << bits - 1)))
    for width in (32, 16, 8):
        if width < (bits or 64):
            yield Change(f"wrapped to int{width}", 2.5, partial(wrapped, width, True))
            yield Change(f"wrapped to uint{width}", 2.7, partial(wrapped, width, False))
            yield Change(f"saturated to int{width}", 3, partial(_saturated, width))


def _is_tail(tile: int, i: Array, n: int) -> Array:
    return i >= n - n % tile


def regions(length: int) -> Iterator[ByIndex]:
    """Yield the parts of an axis that a loop may treat otherwise, if this length has them."""
    found = [
        ByIndex("the last", 1, lambda i, n: i == n - 1),
        ByIndex("the first", 1, lambda i, _: i == 0),
        ByIndex("all but the first", 2, lambda i, _: i > 0),
        ByIndex("all but the last", 2, lambda i, n: i < n - 1),
        ByIndex("the second half", 3, lambda i, n: i >= n // 2),
    ]
    for tile in TILES:
        found += _by_tile(tile)
    for limit in _LIMITS:
        found.append(ByIndex(f"all from index {limit}", 2, partial(_is_beyond, limit)))
    for bits in (8, 16) if length >= 1 << 8 else ():
        found.append(ByIndex(f"all past the length modulo {1 << bits}", 3, partial(_is_cut, bits)))
    return (region for region in found if region.of(length).any())


def _is_beyond(limit: int, i: Array, _: int) -> Array:
    return i >= limit


def _is_cut(bits: int, i: Array, n: int) -> Array:
    return i >= n % (1 << bits)


def _by_tile(t: int) -> list[ByIndex]:
    return [
        ByIndex(f"the tail after the last full tile of {t}", 1.5, partial(_is_tail, t)),
        ByIndex(f"the last tile of {t}", 2.5, lambda i, n: i // t == (n - 1) // t),
        ByIndex(f"all before the last tile of {t}", 2.5, lambda i, n: i // t < (n - 1) // t),
        ByIndex(f"the last of each {t}", 3, lambda i, _: i % t == t - 1),
        ByIndex(f"the first of each later tile of {t}", 3, lambda i, _: (i % t == 0) & (i > 0)),
        ByIndex(f"the second half of each {t}", 3.5, lambda i, _: i % t >= t // 2),
    ]


def misreadings(length: int) -> Iterator[ByIndex]:
    """Yield the indices that may be read in place of each `i`, if they differ at this length."""
    found = [
        ByIndex("always at index 0", 1, lambda i, _: i * 0),
        ByIndex("always at the last index", 2, lambda i, n: i * 0 + n - 1),
        ByIndex("backwards", 1.5, lambda i, n: n - 1 - i),
        ByIndex("one index too far", 2, lambda i, _: i + 1),
        ByIndex("one index too early", 2, lambda i, _: i - 1),
        ByIndex("one index too far, wrapping round", 2.5, lambda i, n: (i + 1) % n),
        ByIndex("one index too early, wrapping round", 2.5, lambda i, n: (i - 1) % n),
        ByIndex("with the last index but one for the last", 2.5, lambda i, n: i.clip(0, n - 2)),
        ByIndex("with each pair of neighbours exchanged", 2, lambda i, _: i ^ 1),
        ByIndex("at half the index", 2.5, lambda i, _: i // 2),
        ByIndex("at twice the index", 2.5, lambda i, _: i * 2),
        ByIndex("with its halves interleaved", 3, lambda i, n: i // 2 + i % 2 * (n // 2)),
        ByIndex("even indices first", 3, lambda i, n: np.argsort(i % 2, kind="stable")),
    ]
    for limit in _LIMITS:
        found += _by_limit(limit) if limit < length else []
    for tile in TILES[1:8]:
        found += _within_tiles(tile) if tile <= length else []
    indices = np.arange(length)
    return (way for way in found if (way.of(length).clip(0, length - 1) != indices).any())


def _by_limit(t: int) -> list[ByIndex]:
    return [
        ByIndex(f"at the index modulo {t}", 2, lambda i, _: i % t),
        ByIndex(f"at no index above {t - 1}", 3, lambda i, _: i.clip(0, t - 1)),
    ]


def _within_tiles(t: int) -> list[ByIndex]:
    def interleaved(i: Array, _: int) -> Array:
        return np.asarray(i - i % t + i % t // 2 + i % 2 * (t // 2))

    def evens_first(i: Array, _: int) -> Array:
        return np.asarray(i - i % t + i % (t // 2) * 2 + i % t // (t // 2))

    return [
        ByIndex(f"with the halves of each {t} exchanged", 3, lambda i, _: i ^ t // 2),
        ByIndex(f"with the halves of each {t} interleaved", 3.2, interleaved),
        ByIndex(f"with the even indices of each {t} first", 3.2, evens_first),
        ByIndex(f"at the first index of each {t}", 3.2, lambda i, _: i - i % t),
    ]
