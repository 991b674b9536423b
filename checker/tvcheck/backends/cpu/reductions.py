"""Reductions along an axis."""

import numpy as np

from tvcheck.backends.cpu.elementwise import LARGER, SMALLER
from tvcheck.backends.cpu.registry import operator
from tvcore.model.types import Array


def _reduce(function: np.ufunc, x: Array, axis: int) -> Array:
    return np.asarray(function.reduce(x, axis, keepdims=True))


@operator
def reduce_all(x: Array, *, axis: int) -> Array:
    return _reduce(np.logical_and, x, axis)


@operator
def reduce_any(x: Array, *, axis: int) -> Array:
    return _reduce(np.logical_or, x, axis)


@operator
def reduce_max(x: Array, *, axis: int, nan_mode: str) -> Array:
    return _reduce(LARGER[nan_mode], x, axis)


@operator
def reduce_min(x: Array, *, axis: int, nan_mode: str) -> Array:
    return _reduce(SMALLER[nan_mode], x, axis)


@operator
def reduce_product(x: Array, *, axis: int) -> Array:
    return _reduce(np.multiply, x, axis)


@operator
def reduce_sum(x: Array, *, axis: int) -> Array:
    return _reduce(np.add, x, axis)


@operator
def argmax(x: Array, *, axis: int, nan_mode: str) -> Array:
    if nan_mode == "IGNORE":  # NumPy alone would stop at the first NaN.
        x = x == _reduce(np.fmax, x, axis)
    return np.asarray(x.argmax(axis))
