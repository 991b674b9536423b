"""Rules for elementwise calls. Errors in ULP are those of OpenCL's full profile."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tvcore.model.types import Array, widen
from tvref.bounded.arithmetic import ULP, Arithmetic
from tvref.bounded.array import Bounded, LateGuard, bounded_in, rule
from tvref.bounded.steps import either, opened, operand, operands, spanning, step, step_error
from tvref.kernels import libm
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.ranges import as_rows, by_row, greater, is_open, lesser, span, stepped

Function = Callable[..., Array]

# Each of these moves one way on either side of zero.
_MONOTONIC: dict[str, tuple[Function, float]] = {
    **{"log": (libm.log, 3), "tanh": (libm.tanh, 5), "erf": (libm.erf, 16)},
    **{name: (getattr(np, name), 4) for name in ("log2", "log10", "log1p", "sqrt", "cbrt")},
    **{name: (getattr(np, name), 5) for name in ("arcsin", "arccos", "arctan")},
    **{name: (getattr(np, name), 5) for name in ("arcsinh", "arccosh", "arctanh")},
    "square": (np.square, 1),
}
_EXACT = ("negative", "positive", "absolute", "fabs", "floor", "ceil", "rint", "trunc", "sign")


def _through(function: Function, x: Bounded) -> Bounded:
    """The range of a function whose only turning point, if it has one, is zero."""
    ends = [function(x.low), function(x.high)]
    if ((x.low < 0) & (x.high > 0)).any():
        ends.append(function(np.asarray(np.clip(0.0, x.low, x.high))))
    return spanning(function(x.value), ends, [x])


def _monotonic(function: Function, ulps: float, x: Any) -> Bounded:
    return step(_through(function, *operands(x)), ulps)


def _wave(function: Function, crest: float, x: Any) -> Bounded:
    """A sine or cosine, which is 1 at `crest`. Its error is absolute, as the argument's is."""
    [x] = operands(x)
    ends = [function(x.low), function(x.high)]
    for height, angle in ((1.0, crest), (-1.0, crest + math.pi)):
        passes = np.floor((x.high - angle) / math.tau) >= np.ceil((x.low - angle) / math.tau)
        ends.append(np.where(passes & (x.low < x.high), height, ends[0]))
    return step(spanning(function(x.value), ends, [x]), 4).off_by(ULP * (not x.arithmetic.is_exact))


for _name, (_function, _ulps) in _MONOTONIC.items():
    rule(_name)(partial(_monotonic, _function, _ulps))
for _name in _EXACT:
    rule(_name)(partial(_through, getattr(np, _name)))
_sin = rule("sin")(partial(_wave, libm.sin, math.pi / 2))
_cos = rule("cos")(partial(_wave, libm.cos, 0.0))
rule("tan")(lambda x: _sin(x) / _cos(x))
rule("reciprocal")(lambda x: 1 / x)
rule("hypot")(lambda a, b: np.sqrt(np.square(a) + np.square(b)))
# SciPy's ufuncs come by their names too.
rule("expit")(lambda x: 1 / (1 + np.exp(-x)))
rule("erfc")(lambda x: 1 - libm.erf(x))
rule("ndtr")(lambda x: (1 + libm.erf(x / math.sqrt(2))) / 2)


@rule("add")
def _add(*arguments: Any) -> Bounded:
    a, b = operands(*arguments)
    return step(spanning(a.value + b.value, (a.low + b.low, a.high + b.high), (a, b)))


@rule("subtract")
def _subtract(*arguments: Any) -> Bounded:
    a, b = operands(*arguments)
    return step(spanning(a.value - b.value, (a.low - b.high, a.high - b.low), (a, b)))


def _corners(function: Function, a: Bounded, b: Bounded) -> Bounded:
    """The range of a function that moves one way with each argument."""
    firsts, seconds = ((x.low,) if x.is_exact else (x.low, x.high) for x in (a, b))
    ends = [function(first, second) for first in firsts for second in seconds]
    result = spanning(function(a.value, b.value), ends, (a, b))
    return result.map(np.copy) if len(ends) == 1 else result  # So that the ends are two arrays.


@rule("multiply")
def _multiply(a: Any, b: Any) -> Bounded:
    if a is b:
        return _monotonic(np.square, 1, a)
    return step(_corners(np.multiply, *operands(a, b)))


@rule("divide")
def _divide(*arguments: Any) -> Bounded:
    a, b = operands(*arguments)
    shape = np.broadcast(a.value, b.value).shape
    if a.shape != shape:
        a = a.map(lambda part: np.broadcast_to(part, shape))
    rows, results = by_row(shape, b.value, b.low, b.high), [np.empty(shape) for _ in range(3)]
    error = step_error(a.arithmetic, 3.5, 2)  # A reciprocal, and then a product.
    _divide_rows(*as_rows(rows[0], a.value, a.low, a.high, *results), *rows, error)
    return Bounded(results[0], results[1], results[2], a.arithmetic)


@kernel(*[reads("float64", 2)] * 3, *[writes("float64", 2)] * 3, *[reads("float64")] * 3, "float64")
def _divide_rows(
    a: Array, a_low: Array, a_high: Array, values: Array, lows: Array, highs: Array,
    b: Array, b_low: Array, b_high: Array, error: float,
) -> None:  # fmt: skip
    for row in range(a.shape[0]):
        divisor, least, most = b[row], b_low[row], b_high[row]
        if least > 0 and most < math.inf:  # Then the sign of an end says which corner counts.
            for at in range(a.shape[1]):
                below, above = a_low[row, at], a_high[row, at]
                low = below / (least if below < 0 else most)
                high = above / (most if above < 0 else least)
                values[row, at] = a[row, at] / divisor
                lows[row, at], highs[row, at] = stepped(low, high, error)
            continue
        for at in range(a.shape[1]):
            below, above = a_low[row, at], a_high[row, at]
            opens = is_open(below, above) | ((least <= 0) & (most >= 0))
            first, second = span(below / least, below / most, opens)
            third, fourth = span(above / least, above / most, opens)
            opens = (first != first) != (third != third)
            low, high = span(lesser(first, third), greater(second, fourth), opens)
            values[row, at] = a[row, at] / divisor
            lows[row, at], highs[row, at] = stepped(low, high, error)


@rule("power", "float_power")
def _power(*arguments: Any) -> Bounded:
    base, exponent = operands(*arguments)
    has_zero = (base.low <= 0) & (base.high >= 0)
    nearest = np.clip(0.0, base.low, base.high)
    result = either(
        _corners(libm.power, base, exponent),
        _corners(libm.power, Bounded(base.value, nearest, nearest, base.arithmetic), exponent),
    )
    result = opened(result, has_zero & (exponent.low < 0))
    size = float(exponent.size_bound.max())
    if size <= 4 and exponent.is_exact and not (exponent.value % 0.5).any():
        # Products, a root and a reciprocal will do.
        further = int((exponent.value % 1).any()) + int((exponent.value < 0).any())
        return step(result, size + 3 * further, max(size - 1, 0) + further)
    logarithm = np.abs(libm.log(np.asarray(np.clip(result.size_bound, 2.0**-126, 2.0**128))))
    return step(result, 16 + 4 * logarithm)


@rule("logaddexp")
def _logaddexp(*arguments: Any) -> Bounded:
    result = step(_corners(np.logaddexp, *operands(*arguments)))
    # The larger argument plus a logarithm of at most 2, which takes three more steps.
    return result.off_by(8 * ULP + 3 * result.arithmetic.step_narrowing)


@rule("floor_divide")
def _floor_divide(a: Any, b: Any) -> Any:
    return np.floor(a / b)


def _choose(function: Function, *arguments: Any) -> Bounded:
    return _corners(function, *operands(*arguments))


for _name in ("maximum", "minimum", "fmax", "fmin"):
    rule(_name)(partial(_choose, getattr(np, _name)))


@rule("clip")
def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, choose in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum)):
        x = x if limit is None else choose(x, limit)
    return x if max is None else np.minimum(x, max)


@rule("round", "around")
def _round(x: Bounded, decimals: int = 0) -> Any:
    return np.rint(x * 10.0**decimals) / 10.0**decimals if decimals else np.rint(x)


@rule("astype")
def _astype(x: Bounded, dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if dtype == np.bool_:
        return x != 0
    if dtype.kind in "iu":
        limits = np.iinfo(np.int32 if dtype.itemsize > 4 else dtype)
        if not ((x.low > limits.min - 1) & (x.high < limits.max + 1)).all():
            return Bounded.exactly(x.certain().astype(dtype), x.arithmetic)  # It may wrap.
        return x.map(lambda part: part.astype(np.int64))
    [x] = operands(x)
    if dtype.itemsize >= 4:
        return x.map(np.copy)
    return either(x.map(lambda part: widen(part.astype(dtype))), x)


# A truth is a range too: `low` where it surely holds, and `high` where it may.


def _compare(holds: Callable[[Array, Array], Array], *arguments: Any) -> Bounded:
    """`holds` is < or <=."""
    a, b = operands(*arguments)
    is_any = a.is_open | b.is_open
    surely, maybe = holds(a.high, b.low) & ~is_any, holds(a.low, b.high) | is_any
    return Bounded(holds(a.value, b.value), surely, maybe, a.arithmetic)


def _truths(*arguments: Any) -> list[Bounded]:
    arithmetic = bounded_in(arguments)[0].arithmetic
    return [_truth(argument, arithmetic) for argument in arguments]


def _truth(x: Any, arithmetic: Arithmetic) -> Bounded:
    x = x if isinstance(x, Bounded) else Bounded.exactly(x, arithmetic)
    return x if x.dtype == np.bool_ else _not(_equal(x, 0))


@rule("logical_not", "invert")
def _not(x: Bounded) -> Bounded:
    [x] = _truths(x)
    return Bounded(~x.value, ~x.high, ~x.low, x.arithmetic)


@rule("logical_and", "bitwise_and")
def _and(*arguments: Any) -> Bounded:
    a, b = _truths(*arguments)
    return Bounded(a.value & b.value, a.low & b.low, a.high & b.high, a.arithmetic)


@rule("logical_or", "bitwise_or")
def _or(*arguments: Any) -> Bounded:
    return _not(_and(*map(_not, _truths(*arguments))))


@rule("equal")
def _equal(a: Any, b: Any) -> Bounded:
    return _and(_compare(operator.le, a, b), _compare(operator.le, b, a))


rule("less")(partial(_compare, operator.lt))
rule("less_equal")(partial(_compare, operator.le))
rule("greater")(lambda a, b: _compare(operator.lt, b, a))
rule("greater_equal")(lambda a, b: _compare(operator.le, b, a))
rule("not_equal")(lambda a, b: _not(_equal(a, b)))
rule("isfinite")(lambda x: abs(_guarded(x)) < np.inf)
rule("isinf")(lambda x: abs(_guarded(x)) == np.inf)
rule("isposinf")(lambda x: _guarded(x) == np.inf)
rule("isneginf")(lambda x: _guarded(x) == -np.inf)
rule("isnan")(lambda x: _not(abs(_guarded(x)) <= np.inf))


def _guarded(x: Bounded) -> Any:
    if (x.is_open & ~np.isfinite(x.value)).any():
        raise LateGuard
    return x


@rule("where")
def _where(condition: Any, yes: Any, no: Any) -> Bounded:
    arithmetic = bounded_in((condition, yes, no))[0].arithmetic
    truth, yes, no = (
        _truth(condition, arithmetic),
        operand(yes, arithmetic),
        operand(no, arithmetic),
    )
    ends = [
        np.where(chosen, first, second)
        for chosen in ((truth.low,) if truth.is_exact else (truth.low, truth.high))
        for first, second in ((yes.low, no.low), (yes.high, no.high))
    ]
    return spanning(np.where(truth.value, yes.value, no.value), ends, [truth])


@rule("nan_to_num")
def _nan_to_num(x: Bounded, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    highest = _guarded(x).arithmetic.type.highest
    x = _where(x == np.inf, highest if posinf is None else posinf, x)
    x = _where(x == -np.inf, -highest if neginf is None else neginf, x)
    return _where(np.isnan(x), nan, x)
