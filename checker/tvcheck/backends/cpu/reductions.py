"""Reductions along an axis."""

from functools import partial

import numpy as np

from tvcheck.backends.cpu.elementwise import LARGER, SMALLER
from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore.model.types import Array


def _reduce(function: np.ufunc, x: Array, axis: int) -> Array:
    return np.asarray(function.reduce(x, axis, keepdims=True))


OPERATORS.update(
    reduce_all=partial(_reduce, np.logical_and),
    reduce_any=partial(_reduce, np.logical_or),
    reduce_product=partial(_reduce, np.multiply),
    reduce_sum=partial(_reduce, np.add),
)


@operator
def reduce_max(x: Array, *, axis: int, nan_mode: str) -> Array:
    return _reduce(LARGER[nan_mode], x, axis)


@operator
def reduce_min(x: Array, *, axis: int, nan_mode: str) -> Array:
    return _reduce(SMALLER[nan_mode], x, axis)


@operator
def argmax(x: Array, *, axis: int, nan_mode: str) -> Array:
    if nan_mode == "IGNORE":  # NumPy alone would stop at the first NaN.
        x = x == _reduce(np.fmax, x, axis)
    return np.asarray(x.argmax(axis))
