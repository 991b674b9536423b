"""Small array functions that the kernels and their witnesses share."""

import math
from typing import Any

import numpy as np

from .family import F32, Array, Case

_STEPS = 256
_ERF = np.array([math.erf(i / _STEPS) for i in range(6 * _STEPS + 1)])


def erf(x: Array) -> Array:
    """The error function, by three terms of Taylor's series about a table's nearest point."""
    size = np.fmin(np.abs(x), 6).astype(np.float64)
    index = np.rint(size * _STEPS).astype(np.intp)
    at = index / _STEPS
    step = size - at
    series = step * (1 - at * step + (2 * at * at - 1) * step * step / 3)
    value = _ERF[index] + 2 / math.sqrt(math.pi) * np.exp(-at * at) * series
    return (np.sign(x) * value).astype(F32)


def through(x: Array, dtype: np.dtype[Any]) -> Array:
    """`x` after a trip through a narrower type."""
    return np.asarray(x).astype(dtype).astype(F32)


def chopped(x: Array, bits: int) -> Array:
    """`x` cut toward zero to so many bits of fraction."""
    keep = np.uint32(0xFFFFFFFF << (23 - bits) & 0xFFFFFFFF)
    return (np.ascontiguousarray(x, F32).view(np.uint32) & keep).view(F32)


def top(x: Array) -> Array:
    return x.max(-1, keepdims=True, initial=-np.inf)


def total(x: Array) -> Array:
    return x.sum(-1, keepdims=True)


def round_up(n: int, step: int) -> int:
    return -(-n // step) * step


def power_of_two(n: int) -> int:
    """The least power of two that is at least `n`."""
    return 1 << (n - 1).bit_length()


def tiles(x: Array, size: int, fill: float = 0) -> Array:
    """Splits the last axis into tiles, filling out the last of them."""
    n = x.shape[-1]
    padded = np.full((*x.shape[:-1], round_up(n, size)), fill, x.dtype)
    padded[..., :n] = x
    return padded.reshape(*x.shape[:-1], -1, size)


def untiled(x: Array, n: int) -> Array:
    return x.reshape(*x.shape[:-2], -1)[..., :n]


def narrow_total(x: Array, dtype: np.dtype[Any], lanes: int) -> Array:
    """A sum whose lanes each accumulate in `dtype`."""
    running = np.add.accumulate(tiles(x, lanes).astype(dtype), axis=-2, dtype=dtype)
    return total(running[..., -1, :].astype(F32))


def put(x: Array, where: Any, value: Array) -> Array:
    """A copy of `x` with some elements replaced."""
    changed = np.array(x)
    changed[where] = value
    return changed


def noise(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def ramp(n: int, low: float, high: float) -> Array:
    """One row of evenly spaced values."""
    return np.linspace(low, high, n, dtype=F32)[None]


def case(dtype: np.dtype[Any], *inputs: Array, **attrs: Any) -> Case:
    arrays = [np.asarray(each) for each in inputs]
    return [each if each.dtype == bool else each.astype(dtype) for each in arrays], attrs


def along(x: Array, dtype: np.dtype[Any] = F32, axis: int = 1) -> Case:
    return case(dtype, x, axis=axis)


def github(path: str) -> str:
    return f"https://github.com/{path}"
