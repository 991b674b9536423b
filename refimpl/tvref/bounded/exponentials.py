"""The rule for `exp` and its kin, whose error grows with the argument."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import ULP
from tvref.bounded.array import Bounded, rule
from tvref.bounded.steps import operands, step_error
from tvref.kernels import libm
from tvref.kernels.jit import helper, kernel, reads, writes
from tvref.kernels.ranges import finite_magnitude, greater, is_open, lesser, span, stepped

Function = Callable[[Array], Array]

# Stands for the finite results that float64 cannot hold, which a kernel need not make infinite.
_VAST = 1e300


def exponential(function: Function, x: Any, value: Array | None = None) -> Bounded:
    """Apply a function whose only turning point, if any, is zero. Its `value` may be known."""
    [x] = operands(x)
    if value is None:
        value = function(x.value)
        value = np.where(np.isfinite(x.value), np.clip(value, -_VAST, _VAST), value)
    low, high = x.low.ravel(), x.high.ravel()
    lows, highs = function(low), function(high)
    _widen_ends(low, high, lows, highs, _at_zero(function), step_error(x.arithmetic, 0))
    return Bounded(value, lows.reshape(x.shape), highs.reshape(x.shape), x.arithmetic)


@cache
def _at_zero(function: Function) -> float:
    return float(function(np.zeros(1))[0])


@helper
def _capped(argument: float, result: float) -> float:
    return greater(-_VAST, lesser(_VAST, result)) if abs(argument) < math.inf else result


@kernel(*[reads("float64")] * 2, *[writes("float64")] * 2, *["float64"] * 2)
def _widen_ends(
    x_low: Array, x_high: Array, lows: Array, highs: Array, at_zero: float, rounding: float
) -> None:
    """`lows` and `highs` come in as the function's results at the ends of `x`."""
    for at in range(lows.size):
        below, above = x_low[at], x_high[at]
        low, high = span(_capped(below, lows[at]), _capped(above, highs[at]), is_open(below, above))
        has_zero = (below < 0) & (above > 0)
        low = lesser(at_zero, low) if has_zero else low
        high = greater(at_zero, high) if has_zero else high
        # By way of exp2, the argument is rounded once more.
        size = lesser(greater(finite_magnitude(below), finite_magnitude(above)), 128.0)
        error = lesser((4 + 2 * size) * ULP + rounding, 0.75) if rounding >= 0 else rounding
        lows[at], highs[at] = stepped(low, high, error)


rule("exp")(partial(exponential, libm.exp))
for _name in ("exp2", "expm1", "sinh", "cosh"):
    rule(_name)(partial(exponential, getattr(np, _name)))
