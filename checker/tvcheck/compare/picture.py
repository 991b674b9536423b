"""Cuts the part of a wrong tensor that the page draws as a heat map."""

import math

import numpy as np

from tvcheck.layouts.packing import Packing
from tvcheck.results.outcome import Picture
from tvcore.model.types import Array, as_float64

_ROWS, _COLUMNS = 16, 24


def picture_of(expected: Array, actual: Array, wrong: Array, packing: Packing | None) -> Picture:
    """A window on the first wrong element, with all axes but the last folded into rows."""
    if packing:
        expected, actual, wrong = (packing.arranged(each, 0) for each in (expected, actual, wrong))
    width = (1, *actual.shape)[-1]
    shape = math.prod(actual.shape[:-1]), width
    row, column = divmod(int(np.argmax(wrong)), width)
    top = max(0, min(row - _ROWS // 2, shape[0] - _ROWS))
    left = max(0, min(column - _COLUMNS // 2, width - _COLUMNS))

    def window(array: Array) -> Array:
        return array.reshape(shape)[top : top + _ROWS, left : left + _COLUMNS]

    right, found = as_float64(window(expected)), as_float64(window(actual))
    return Picture(actual.shape, (top, left), right, found, window(wrong).copy())
