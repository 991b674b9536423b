"""Patterns that aim at kernels which reduce rows: softmax, norms, scans and the like.

A row runs along the target's axis.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from tvcore.model.types import Array, Shape
from tvgen.values.patterns import (
    Pattern,
    Target,
    chance,
    coin,
    pattern,
    pointwise,
    positive,
    random,
    uniform,
)

# A table of this many values lets a tensor be stored as one byte an element.
_ASSORTED = 251
# Rows take their marks in turn in each lane of a vector or a work-group of this many.
_LANES = 64


def one_per_row(shape: Shape, axis: int, start: int = 0) -> Array:
    """Mark one element of each row: the last, the first, the middle one, then others all along.

    The others move on by one lane from row to row. `start` skips so many places in this order.
    """
    if not shape:
        return np.array(True)
    length = shape[axis]
    order = np.arange(rows := math.prod(shape) // length)
    turns = start + order
    step = 1 + _LANES * (length // (_LANES * max(rows, 3)))
    ends = np.array([length - 1, 0, length // 2])
    places = np.where(
        turns < 3, ends[np.minimum(turns, 2)], (length - 2 - (turns - 3) * step) % length
    )
    inner = math.prod(shape[axis:][1:])
    marks = np.zeros((rows // inner, length, inner), np.bool_)
    marks[order // inner, places, order % inner] = True
    return marks.reshape(shape)


def _for_floats(function: Pattern) -> Pattern:
    """Register a pattern under which integers are just random."""

    @wraps(function)
    def choose(target: Target) -> Any:
        return function(target) if target.type.is_float else random(target)

    return pattern(choose)


def _along(target: Target, values: Callable[[int], Array]) -> Array:
    """The same values in every row."""
    if not target.shape:
        return np.asarray(values(1)[0])
    row = values(_length(target)).reshape(-1, *[1] * len(target.shape[target.axis :][1:]))
    return np.broadcast_to(row, target.shape)


def _length(target: Target) -> int:
    return target.shape[target.axis] if target.shape else 1


@pointwise
def assorted(target: Target) -> Any:
    """Real numbers from -2 to 2, from so few that a large tensor takes little room."""
    table = 4 * target.stream.uniform((_ASSORTED,)) - 2
    return table[target.stream.below(_ASSORTED, target.shape)]


@pointwise
def plus_minus(target: Target) -> Any:
    """1 or -1. Sums of these are exact in any order and in narrow types."""
    return 2 * coin(target) - 1


@pattern
def row_ends(target: Target) -> Any:
    """True at the first, the middle and the last element of each row."""

    def marks(length: int) -> Array:
        row = np.zeros(length, np.bool_)
        row[[0, length // 2, -1]] = True
        return row

    return _along(target, marks)


@pattern
def row_peak(target: Target) -> Any:
    """True at one element of each row: the last, the first, then in each lane and block."""
    return one_per_row(target.shape, target.axis)


@pattern
def any_peak(target: Target) -> Any:
    """True at one element of each row, in turn from a random place."""
    return one_per_row(target.shape, target.axis, 1 + target.stream.pick(_length(target) + 2))


@pattern
def row_ramp(target: Target) -> Any:
    """From 0 to 1 along each row, in at most 32 steps."""
    return _along(target, lambda n: (np.arange(n) * min(n, 33) // n) / max(min(n, 33) - 1, 1))


@pattern
def row_level(target: Target) -> Any:
    """One real number from -1 to 1 for each row."""
    levels = np.asarray(uniform(target))
    return np.broadcast_to(levels.take([0], target.axis), levels.shape) if levels.ndim else levels


@_for_floats
def lone_peaks(target: Target) -> Any:
    """In each row, one element far above the others, in turn in each lane, tail and block."""
    return np.where(row_peak(target), 120 + 8 * row_level(target), row_level(target))


@_for_floats
def stray_peaks(target: Target) -> Any:
    """The same at random places, and along a random axis."""
    axis = target.stream.pick(max(len(target.shape), 1))
    start = target.stream.pick(target.size + 2)
    return np.where(one_per_row(target.shape, axis, start), 120, uniform(target).flat[0])


@_for_floats
def few_in_row(target: Target) -> Any:
    """Zero but for each row's ends and a few more, so that every term of a sum shows."""
    chosen = row_ends(target) | (chance(target) < 4 / _length(target))
    return np.where(chosen, plus_minus(target) * (1 + np.abs(assorted(target)) / 2), 0)


@_for_floats
def one_hot_rows(target: Target) -> Any:
    """Zero but for one element of each row."""
    return np.where(any_peak(target), positive(target), 0)


@_for_floats
def level_rows(target: Target) -> Any:
    """Rows of one value, which have no variance."""
    return 4 * row_level(target)


@_for_floats
def rising_rows(target: Target) -> Any:
    """Rising along each row, so that a running maximum or mean changes all the time."""
    return 8 * row_ramp(target) - 4


@_for_floats
def shifted_rows(target: Target) -> Any:
    """Each row with a mean of its own, of up to 20 deviations."""
    return 20 * row_level(target) + assorted(target)


@_for_floats
def scaled_rows(target: Target) -> Any:
    """Each row with a magnitude of its own, from 2**-8 to 2**8."""
    return np.ldexp(assorted(target), np.rint(8 * row_level(target)).astype(np.int64))


@_for_floats
def far_above(target: Target) -> Any:
    """Near 200, where an exponential overflows unless the maximum is subtracted."""
    return 200 + 4 * assorted(target)


@_for_floats
def far_below(target: Target) -> Any:
    """Near -200, where a maximum that starts at zero leaves nothing to sum."""
    return -far_above(target)


@_for_floats
def near_epsilon(target: Target) -> Any:
    """So small that a mean square is near the usual epsilons, 1e-5 and 1e-6."""
    return assorted(target) / 600


@_for_floats
def tiny_squares(target: Target) -> Any:
    """Normal values whose squares underflow the type."""
    return plus_minus(target) * (1 + np.abs(assorted(target))) * _root_or_least(target)


def _root_or_least(target: Target) -> float:
    return max(math.sqrt(target.type.smallest_normal) / 1024, target.type.smallest_normal)


@_for_floats
def large_squares(target: Target) -> Any:
    """Up to 600, so that squares and their sums pass float16's range."""
    return 300 * assorted(target)


@_for_floats
def huge_squares(target: Target) -> Any:
    """As large as the type holds, while sums of squares stay within float32."""
    return assorted(target) * min(2.0**48, target.type.highest / 2)


# The data of an operator of the user's own whose spec has none. Its first operand takes each of
# these in turn, and then the other operands take those of the second list.
GENERAL = (
    *("random", "lone_peaks", "few_in_row", "stray_peaks", "far_above", "far_below", "positive"),
    *("all_negative", "near_epsilon", "tiny_squares", "large_squares", "huge_squares", "zeros"),
    *("level_rows", "rising_rows", "shifted_rows", "scaled_rows", "one_hot_rows"),
)
GENERAL_FOR_OTHERS = (
    *("lone_peaks", "few_in_row", "one_hot_rows", "far_below", "large_squares", "near_epsilon"),
)
