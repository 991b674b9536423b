"""What one step of a kernel does to a range: it rounds, and may flush or overflow."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import FLOAT32, ULP, Arithmetic
from tvref.bounded.array import Bounded
from tvref.kernels.ranges import NO_STEP, widened


def operands(*arguments: Any) -> list[Bounded]:
    """Return a step's arguments, of which one at least is `Bounded`, as floats."""
    arithmetic = next(x.arithmetic for x in arguments if isinstance(x, Bounded))
    return [operand(argument, arithmetic) for argument in arguments]


def operand(argument: Any, arithmetic: Arithmetic) -> Bounded:
    """Return an argument as a float. A kernel may have rounded a constant or an integer."""
    if isinstance(argument, Bounded) and argument.is_float:
        return argument
    if isinstance(argument, Bounded):
        number = argument.map(lambda part: part.astype(np.float64))
    else:
        value = np.asarray(argument, np.float64)
        number = Bounded(value, value, value, arithmetic)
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
    if np.count_nonzero(low != low):  # NaN at only some of the ends may or may not be met.
        is_open = np.isnan(low) & ~np.isnan(reduce(np.fmin, ends))
    for source in sources:
        if np.count_nonzero(source.low == -np.inf):
            is_open = is_open | source.is_open
    result = Bounded(value, low, high, sources[0].arithmetic)
    return result if is_open is False else opened(result, is_open)


def opened(x: Bounded, where: Any) -> Bounded:
    """Let anything go in some elements."""
    return x.off_by(np.where(where, np.inf, 0.0)) if np.count_nonzero(where) else x


def step(x: Bounded, ulps: Any = 1.0, roundings: float = 1) -> Bounded:
    """Add the error of a float32 step, which may stand for some `roundings` to the tensor's type.

    One ULP allows for rounding in any direction.
    """
    if x.arithmetic.is_exact:
        return x
    error = step_error(x.arithmetic, ulps, roundings)
    low, high = widened(x.low, x.high, error, FLOAT32.smallest_normal)
    return Bounded(x.value, low, high, x.arithmetic)


def step_error(arithmetic: Arithmetic, ulps: Any = 1.0, roundings: float = 1) -> Any:
    """Return what `step` adds, as a share of the value."""
    if arithmetic.is_exact:
        return NO_STEP
    error = ulps * ULP + roundings * arithmetic.step_narrowing
    return min(0.75, error) if isinstance(error, float) else np.fmin(error, 0.75)


def rounded(x: Any) -> Any:
    """Let a kernel round this step to the tensor's type. It may underflow, but not overflow."""
    if not (error := x.arithmetic.narrowing):
        return x
    low, high = widened(x.low, x.high, error, x.arithmetic.type.smallest_normal * error)
    return Bounded(x.value, low, high, x.arithmetic)


def either(first: Bounded, second: Bounded) -> Bounded:
    """Let a kernel use either of two formulas for one value."""
    ends = first.low, first.high, second.low, second.high
    return spanning(first.value, ends, (first, second))


def exact(x: Bounded) -> Bounded:
    """Drop the error of a value that cancels out later."""
    return Bounded(x.value, x.value, x.value, x.arithmetic)
