"""What one step of a kernel does to a range: it rounds, and may flush or overflow."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import FLOAT32, ULP, Arithmetic
from tvref.bounded.array import Bounded, bounded_in

_NORMAL, _HIGHEST = FLOAT32.smallest_normal, FLOAT32.highest


def operands(*arguments: Any) -> list[Bounded]:
    """Return a step's arguments as floats. A kernel may have rounded a constant or an integer."""
    arithmetic = bounded_in(arguments)[0].arithmetic
    return [_operand(argument, arithmetic) for argument in arguments]


def _operand(argument: Any, arithmetic: Arithmetic) -> Bounded:
    if isinstance(argument, Bounded) and argument.is_float:
        return argument
    if not isinstance(argument, Bounded):
        argument = Bounded(argument, argument, argument, arithmetic)
    number = argument.map(lambda part: part.astype(np.float64))
    dtype = (arithmetic.type if arithmetic.rounds_every_step else FLOAT32).dtype
    is_held = number.value.astype(dtype).astype(np.float64) == number.value
    if is_held.all() and number.is_exact:
        return number
    inexact = step(number)
    is_held &= number.low == number.high
    low, high = (np.where(is_held, number.value, end) for end in (inexact.low, inexact.high))
    return Bounded(number.value, low, high, arithmetic)


def spanning(value: Array, ends: Sequence[Array], sources: Sequence[Bounded]) -> Bounded:
    """Return the range of an exact function of `sources`, whose extremes are among `ends`."""
    low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
    is_open: Any = False
    if np.isnan(low).any():  # NaN at only some of the ends may or may not be met.
        is_open = np.isnan(low) & ~np.isnan(reduce(np.fmin, ends))
    for source in sources:
        if not source.low.min(initial=0) > -np.inf:
            is_open = is_open | source.is_open
    return opened(Bounded(value, low, high, sources[0].arithmetic), is_open)


def opened(x: Bounded, where: Any) -> Bounded:
    """Let anything go in some elements."""
    return x.off_by(np.where(where, np.inf, 0.0)) if np.any(where) else x


def step(x: Bounded, ulps: Any = 1.0, roundings: float = 1) -> Bounded:
    """Add the error of a float32 step, which may stand for some `roundings` to the tensor's type.

    One ULP allows for rounding in any direction.
    """
    if x.arithmetic.is_exact:
        return x
    error = np.fmin(ulps * ULP + roundings * x.arithmetic.step_narrowing, 0.75)
    return Bounded(x.value, _lowered(x.low, error), -_lowered(-x.high, error), x.arithmetic)


def _lowered(low: Array, error: Any) -> Array:
    size = np.abs(low)
    lower: Array = low - error * size
    if not size.max(initial=0) < _HIGHEST / 2:
        # A kernel may overflow, or work in a wider type.
        lower = np.where(lower < -_HIGHEST, -np.inf, np.minimum(lower, _HIGHEST))
        lower = np.where(np.isinf(low), low, lower)
    if not size.min(initial=1) >= 2 * _NORMAL:
        lower = np.where(np.abs(lower) < _NORMAL, np.where(lower < 0, -_NORMAL, 0.0), lower)
    return lower


def rounded(x: Bounded) -> Bounded:
    """Let a kernel round this step to the tensor's type. It may underflow, but not overflow."""
    if not (error := x.arithmetic.narrowing):
        return x
    floor = x.arithmetic.type.smallest_normal * error

    def lowered(low: Array) -> Array:
        size = np.abs(low)
        change = np.maximum(error * size, np.minimum(size, floor))
        return np.where(size < np.inf, low - change, low)

    return Bounded(x.value, lowered(x.low), -lowered(-x.high), x.arithmetic)


def either(first: Bounded, second: Bounded) -> Bounded:
    """Let a kernel use either of two formulas for one value."""
    ends = first.low, first.high, second.low, second.high
    return spanning(first.value, ends, (first, second))


def exact(x: Bounded) -> Bounded:
    """Drop the error of a value that cancels out later."""
    return Bounded(x.value, x.value, x.value, x.arithmetic)
