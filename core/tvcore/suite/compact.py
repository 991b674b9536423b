"""Forms in which a tensor with few different values, long runs or a period takes little room."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tvcore.model.slabs import HUGE
from tvcore.model.types import Array

# A tensor's key; the keys of a table and of indices into it; or its shape, with values that
# stand for runs or that repeat.
Stored = str | list[str] | dict[str, Any]

# A prime, so that an index that wraps at a power of two lands on another value.
PERIOD = 1021

_LEAST_SIZE = 512
_LEAST_MEAN_RUN = 8


def store(array: Array, key_of: Callable[[Array], str]) -> Stored:
    """`key_of` stores a tensor as it is."""
    if not _LEAST_SIZE <= array.size <= HUGE:
        return key_of(array)
    bits = np.ravel(array).view(f"u{array.itemsize}")
    if array.size > 2 * PERIOD and np.array_equal(bits[PERIOD:], bits[:-PERIOD]):
        return {"shape": array.shape, "values": store(bits[:PERIOD].view(array.dtype), key_of)}
    is_new = np.append(True, bits[1:] != bits[:-1])
    if np.count_nonzero(is_new) * _LEAST_MEAN_RUN <= array.size:
        starts = np.flatnonzero(is_new)
        lengths = np.diff(starts, append=array.size)
        lengths = lengths.astype(np.min_scalar_type(lengths.max()))
        values = store(bits[starts].view(array.dtype), key_of)
        return {"shape": array.shape, "values": values, "lengths": key_of(lengths)}
    if array.itemsize > 1:
        ordered = np.sort(bits)
        table = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        index_type = np.min_scalar_type(table.size - 1)
        if 4 * (table.nbytes + array.size * index_type.itemsize) <= 3 * array.nbytes:
            indices = np.searchsorted(table, bits).astype(index_type).reshape(array.shape)
            return [key_of(table.view(array.dtype)), key_of(indices)]
    return key_of(array)


def load(stored: Stored, read: Callable[[str], Array]) -> Array:
    if isinstance(stored, dict):
        values, shape = load(stored["values"], read), stored["shape"]
        lengths = read(stored["lengths"]) if "lengths" in stored else None
        if math.prod(shape) > HUGE or (lengths is not None and lengths.sum() > HUGE):
            raise ValueError("a tensor in a compact form is too large")
        if lengths is None:
            return np.resize(values, shape)
        return np.repeat(values, lengths).reshape(shape)
    return read(stored) if isinstance(stored, str) else read(stored[0])[read(stored[1])]
