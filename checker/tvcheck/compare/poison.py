"""Values that must never be read, and bytes that must never change."""

import hashlib
from functools import cache

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.slabs import SLAB
from tvcore.model.types import TYPES, Array

# NaN, the highest value, and the lowest. A type without NaN has 0xA5 bytes in its place, which set
# the spare bits of a 4-bit or 6-bit element, and so are none of its values.
KINDS = 3

# These bytes are what poison and common results are made of, so guards do without them.
_COMMON = bytes([0x00, 0x01, 0x7F, 0x80, 0xA5, 0xFF])
_NOISE = hashlib.shake_128(b"guards").digest(8192).translate(None, _COMMON)
_PERIOD = 4093


@cache
def element(type: str, kind: int) -> bytes:
    """One element of poison."""
    traits = TYPES[type]
    if kind == 0 and traits.kind != "bool" and not traits.has_nan:
        return b"\xa5" * traits.dtype.itemsize
    value = (np.nan, traits.highest, traits.lowest)[kind]
    return np.array(value).astype(traits.dtype).tobytes()


@cache
def noise(seed: int) -> bytes:
    """Pseudo-random bytes, which differ from seed to seed."""
    start = seed * 131 % (len(_NOISE) - _PERIOD)
    return _NOISE[start : start + _PERIOD]


def wrong_values(expected: Expected, kind: int) -> bytes | bytearray:
    """An output full of poison. Where this kind would be a right result, another stands in."""
    if expected.value.size <= SLAB:
        return _wrong_values(expected, kind)
    whole = bytearray()  # To join a list of the pieces would take twice the memory.
    for _, part in expected.parts():
        whole += _wrong_values(part, kind)
    return whole


def _is_surely_wrong(expected: Expected, poison: bytes) -> bool:
    """A quick test that no element accepts this poison."""
    traits, unit = TYPES[expected.type], expected.unit
    if not traits.is_float:
        return unit is None and expected.ties is None and poison not in expected.value.tobytes()
    if not traits.is_signed:  # Its lowest value is a small one.
        return False
    with np.errstate(all="ignore"):
        reach = float(np.abs(expected.reference).max(initial=traits.smallest_normal))
        if unit is not None:
            most = reach if isinstance(unit, str) else float(unit.max(initial=0))
            reach += most * max(expected.limit)
    flushed = expected.flushed
    return reach < traits.highest and (not flushed or _is_surely_wrong(flushed, poison))


def _wrong_values(expected: Expected, kind: int) -> bytes:
    traits, shape = TYPES[expected.type], expected.value.shape
    if traits.kind == "bool":
        return np.logical_not(expected.value).tobytes()
    if _is_surely_wrong(expected, element(traits.name, kind)):
        return element(traits.name, kind) * expected.value.size
    choices = [element(traits.name, (kind + step) % KINDS) for step in range(KINDS)]
    first, *others = np.frombuffer(b"".join(choices), traits.dtype)
    values: Array = np.full(shape, first, traits.dtype)
    for other in (*others, 0):
        if not (right := expected.accepts(values)).any():
            break
        values[right] = other
    return values.tobytes()
