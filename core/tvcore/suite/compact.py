"""Forms in which a tensor takes little room, if its values, runs, rows or columns repeat."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from tvcore.model.slabs import HUGE
from tvcore.model.types import Array, Shape

# A tensor's key; the keys of a table and of indices into it; its shape, with values that stand
# for runs or that repeat; its different slices along an axis, with indices into them; or another
# tensor, with some changes.
Stored = str | list[str] | dict[str, Any]
KeyOf = Callable[[Array], str]

# Primes, so that an index that wraps at a power of two lands on another value.
SHORT_PERIODS, LONG_PERIODS = (29, 31), (251, 257)

_LEAST_SIZE = 512
_LEAST_MEAN_RUN = 8
# So many elements nearly always show that an array does not repeat.
_GLANCE = 1024
_LEAST_HASHED = 1 << 10
_SPREADER = np.uint64(0x9E3779B97F4A7C15)


def store(array: Array, key_of: KeyOf) -> Stored:
    """`key_of` stores a tensor as it is."""
    if not _LEAST_SIZE <= array.size <= HUGE:
        return key_of(array)
    bits = bits_of(array)
    forms = (form(array, bits, key_of) for form in (_periodic, _runs, _slices, _table))
    return next(filter(None, forms), None) or key_of(array)


def store_changes(array: Array, base: Array, key_of: KeyOf) -> Stored:
    """Store a tensor as the few elements in which it differs from `base`, if that is so."""
    is_alike = (array.shape, array.dtype) == (base.shape, base.dtype)
    if is_alike and _LEAST_SIZE <= array.size <= HUGE:
        bits, others = bits_of(array), bits_of(base)
        places = np.flatnonzero(bits != others).astype(np.uint32)
        if 0 < 4 * places.size < array.size and not period_of(bits):
            values = key_of(bits[places].view(array.dtype))
            return {"base": store(base, key_of), "places": key_of(places), "values": values}
    return store(array, key_of)


def bits_of(array: Array) -> Array:
    """Return an array's elements in one row, as unsigned integers."""
    return array.ravel().view(f"u{array.itemsize}")


def period_of(array: Array) -> int:
    """Return the period with which a large array's bits repeat, or 0 if it has none of ours."""
    bits = bits_of(array)
    for period in (*SHORT_PERIODS, *LONG_PERIODS):
        if bits[0] == bits[period] and _repeats(bits[:_GLANCE], period) and _repeats(bits, period):
            return period
    return 0


def _repeats(bits: Array, period: int) -> bool:
    return not np.count_nonzero(bits[period:] != bits[:-period])


def repeated(values: Array, shape: Shape) -> Array:
    size = math.prod(shape)
    rows = values.reshape(1, -1).repeat(size // max(values.size, 1) + 1, 0)
    return rows.reshape(-1)[:size].reshape(shape)


def _is_new(values: Array) -> Array:
    """Mark the elements that differ from the one before, and the first."""
    is_new = np.empty(values.size, np.bool_)
    is_new[0] = True
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def _periodic(array: Array, bits: Array, key_of: KeyOf) -> Stored | None:
    if not (period := period_of(bits)):
        return None
    return {"shape": array.shape, "values": key_of(bits[:period].view(array.dtype))}


def _runs(array: Array, bits: Array, key_of: KeyOf) -> Stored | None:
    is_new = _is_new(bits)
    if np.count_nonzero(is_new) * _LEAST_MEAN_RUN > array.size:
        return None
    starts = np.flatnonzero(is_new)
    lengths = np.diff(starts, append=array.size)
    lengths = lengths.astype(np.min_scalar_type(lengths.max()))
    values = store(bits[starts].view(array.dtype), key_of)
    return {"shape": array.shape, "values": values, "lengths": store(lengths, key_of)}


def _slices(array: Array, bits: Array, key_of: KeyOf) -> Stored | None:
    """Keep each different row of the last axis once, or failing that each column."""
    if array.ndim < 2:
        return None
    rows = bits.reshape(-1, array.shape[-1])
    if found := different_rows(rows):
        kept, picks, axis = rows[found[0]], found[1].reshape(array.shape[:-1]), 0
    elif found := different_rows(rows.T):
        kept, picks, axis = bits.reshape(array.shape)[..., found[0]], found[1], array.ndim - 1
    else:
        return None
    slices = store(np.ascontiguousarray(kept).view(array.dtype), key_of)
    return {"axis": axis, "slices": slices, "picks": store(picks, key_of)}


def different_rows(rows: Array) -> tuple[Array, Array] | None:
    """Return the places of the different rows and each row's number, if they are at most half."""
    if len(rows) == 1:
        return None
    wide = rows ^ rows >> np.uint64(32) if rows.itemsize == 8 else rows
    digests = np.einsum("ij,j", wide, _spreaders(rows.shape[1]))
    if (distinct := _distinct(digests, len(rows) // 2)) is None:
        return None
    picks, examples = _places(distinct, digests), np.empty(len(distinct), np.intp)
    examples[picks] = np.arange(len(rows))
    if np.count_nonzero(rows[examples].take(picks, 0) != rows):
        return None
    return examples, picks


@lru_cache(maxsize=4)  # A case's tensors have few shapes.
def _spreaders(count: int) -> Array:
    return np.full(count, _SPREADER).cumprod()


def _distinct(values: Array, most: int) -> Array | None:
    """Return the different values in order, unless there are more than `most`."""
    # On most CPUs NumPy has vector code only for sorting 32 bits or more.
    ordered = values.astype(np.uint32 if values.itemsize < 4 else values.dtype)
    ordered.sort()
    if np.count_nonzero(is_new := _is_new(ordered)) > most:
        return None
    return ordered[is_new].astype(values.dtype, copy=False)


def _places(table: Array, values: Array) -> Array:
    """Find each value in a sorted table. A hash finds most of them, sooner than a search does."""
    index_type = np.min_scalar_type(table.size - 1)
    if values.size < max(_LEAST_HASHED, 4 * table.size):
        return table.searchsorted(values).astype(index_type)
    slot_bits = table.size.bit_length() + 5

    def slots(keys: Array) -> Array:
        spread = np.multiply(keys, _SPREADER, dtype=np.uint64)
        spread >>= np.uint64(64 - slot_bits)
        return np.asarray(spread.view(np.int64))

    by_slot = np.zeros(1 << slot_bits, index_type)
    by_slot[slots(table)] = np.arange(table.size)
    places = by_slot.take(slots(values))
    missed = np.flatnonzero(table.take(places) != values)
    places[missed] = table.searchsorted(values[missed])
    return places


def _table(array: Array, bits: Array, key_of: KeyOf) -> Stored | None:
    if array.itemsize == 1 or (table := _distinct(bits, 3 * array.size // 4)) is None:
        return None
    index_type = np.min_scalar_type(table.size - 1)
    if 4 * (table.nbytes + array.size * index_type.itemsize) > 3 * array.nbytes:
        return None
    return [key_of(table.view(array.dtype)), key_of(_places(table, bits).reshape(array.shape))]


def load(stored: Stored, read: Callable[[str], Array]) -> Array:
    if not isinstance(stored, dict):
        return read(stored) if isinstance(stored, str) else read(stored[0])[read(stored[1])]
    if "base" in stored:
        changed = load(stored["base"], read).copy()
        changed.flat[read(stored["places"])] = read(stored["values"])
        return changed
    if "slices" in stored:
        slices, picks = load(stored["slices"], read), load(stored["picks"], read)
        _check_size(picks.size * slices.size // max(slices.shape[stored["axis"]], 1))
        return slices.take(picks, stored["axis"])
    values, shape = load(stored["values"], read), stored["shape"]
    _check_size(math.prod(shape))
    if "lengths" not in stored:
        return repeated(values, shape)
    _check_size((lengths := load(stored["lengths"], read)).sum())
    return np.repeat(values, lengths).reshape(shape)


def _check_size(elements: int) -> None:
    if elements > HUGE:
        raise ValueError("a tensor in a compact form is too large")
