"""Widens ranges by the error of one step. Every step of a derived bound comes through here.

The helpers take one element and choose without jumps, so that the loops around them vectorise.
"""

import math

import numpy as np

from tvcore.model.types import TYPES, Array, Shape
from tvref.kernels.jit import helper, kernel, reads, writes

_NORMAL, _HIGHEST = TYPES["float32"].smallest_normal, TYPES["float32"].highest
# The error of a step that costs nothing, and neither flushes nor overflows.
NO_STEP = -1.0

Ends = tuple[float, float]


@helper
def lesser(first: float, second: float) -> float:
    """Return the smaller number, or `second` if either is NaN."""
    return first if first < second else second


@helper
def greater(first: float, second: float) -> float:
    """Return the larger number, or `second` if either is NaN."""
    return first if first > second else second


@helper
def finite_magnitude(value: float) -> float:
    return abs(value) if abs(value) < math.inf else 0.0


@helper
def is_open(low: float, high: float) -> bool:
    return (low == -math.inf) & (high == math.inf)


@helper
def span(first: float, second: float, opens: bool) -> Ends:
    """Return the range between two ends. NaN at only one may or may not be met, which opens it."""
    opens |= (first != first) != (second != second)
    low, high = lesser(first, second), greater(first, second)
    return (-math.inf if opens else low), (math.inf if opens else high)


@helper
def _lowered(end: float, error: float, floor: float) -> float:
    size = abs(end)
    moved = end - greater(error * size, lesser(size, floor))
    negative = -math.inf if moved < -_HIGHEST else lesser(moved, -_NORMAL)
    # A kernel may overflow, or work in a wider type.
    positive = 0.0 if moved < _NORMAL else lesser(moved, _HIGHEST)
    is_moved = (size < math.inf) & (error >= 0)
    return negative if is_moved & (moved < 0) else positive if is_moved else end


@helper
def stepped(low: float, high: float, error: float) -> Ends:
    """Do to one range what `widened` does for a float32 step."""
    return _lowered(low, error, _NORMAL), -_lowered(-high, error, _NORMAL)


@kernel(*[reads("float64")] * 3, "float64", *[writes("float64")] * 2)
def _widen(low: Array, high: Array, errors: Array, floor: float, lows: Array, highs: Array) -> None:
    first = errors[0] if errors.size else 0.0
    for at in range(low.size):
        error = errors[at] if errors.size > 1 else first
        lows[at], highs[at] = _lowered(low[at], error, floor), -_lowered(-high[at], error, floor)


def widened(low: Array, high: Array, error: Array | float, floor: float) -> list[Array]:
    """Move each end outward by `error` times its size, or by `floor` if that is more.

    No end crosses zero, and each allows for float32's overflow and for flushed subnormals.
    """
    errors, lows, highs = np.asarray(error), np.empty(low.shape), np.empty(low.shape)
    errors = np.broadcast_to(errors, low.shape) if errors.ndim else errors
    _widen(low.ravel(), high.ravel(), errors.ravel(), floor, lows.ravel(), highs.ravel())
    return [lows, highs]


def by_row(shape: Shape, *arrays: Array) -> list[Array]:
    """Flatten arrays of one shape, which broadcasts to `shape`, to one element for each row.

    The rows are the last axes, along which they do not vary. Failing those, each is one element.
    """
    own = arrays[0].shape
    while own and own[-1] == 1:
        own = own[:-1]
    if own and (arrays[0].ndim != len(shape) or own != shape[: len(own)]):
        return [np.broadcast_to(array, shape).ravel() for array in arrays]
    return [array.ravel() for array in arrays]


def as_rows(each_row: Array, *arrays: Array) -> list[Array]:
    """Give arrays the rows that `by_row` found. A C-ordered array is not copied."""
    shape = each_row.size, arrays[0].size // max(each_row.size, 1)
    return [array.ravel().reshape(shape) for array in arrays]
