"""Rules for sums in any order, and for the statistics that are made of them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tvcore.model.types import Array, ElementType
from tvref.bounded.arithmetic import FLOAT32, ULP, rounding_error
from tvref.bounded.array import Bounded, CannotCarry, finite_size, rule
from tvref.bounded.steps import either, opened, operands, spanning, step
from tvref.kernels.jit import kernel, reads, writes

Axes = int | tuple[int, ...] | None


def quantum(x: Bounded) -> float:
    """Return the largest power of two that divides every element, or 0 if `x` is inexact."""
    if x.arithmetic.rounds_every_step or not x.is_exact:
        return 0.0
    least = np.empty(1)
    _least_bit(np.asarray(x.value, np.float64).ravel("K"), least)
    return float(least[0])


@kernel(reads("float64"), writes("float64"))
def _least_bit(values: Array, least: Array) -> None:
    """Find the least that the lowest set bit of a finite value is worth."""
    found = np.float64(2.0**64).view(np.int64)
    for at in range(values.size):
        size = abs(values[at])
        bits = np.float64(size).view(np.int64)
        # A power of two has no bit in its fraction, and is itself that worth.
        rest = np.int64(bits & (bits - 1)).view(np.float64) if bits << 12 else 0.0
        worth = np.float64(size - rest).view(np.int64)  # Sizes are ordered as their bits are.
        found = min(found, worth if (size > 0) & (size < np.inf) else found)
    least[0] = np.int64(found).view(np.float64)


def exact_reach(quantum: float, accumulator: ElementType) -> float:
    """Return how far the magnitudes of multiples of `quantum` may add up, for a sum that is exact.

    That holds in any order. If no such sum is safe, the result is negative.
    """
    return quantum / rounding_error(accumulator) if quantum >= accumulator.smallest_normal else -1.0


def underflow(accumulator: ElementType) -> float:
    """Return the most that a tiny term or partial sum loses. Only float32 ones are flushed."""
    flushed = accumulator is FLOAT32
    return accumulator.smallest_normal * (1 if flushed else rounding_error(accumulator))


def _summed(x: Bounded, fold: Callable[[Array], Array], is_running: bool = False) -> Bounded:
    """`fold` adds terms up, and keeps the rank."""
    low, high = fold(x.low), fold(x.high)
    accumulator = x.arithmetic.accumulator()
    if x.arithmetic.is_exact and accumulator is FLOAT32:
        return spanning(fold(x.value), (low, high), [x.map(fold)])
    # Terms that are finite and not negative, as squares and weights mostly are, are their sizes.
    is_plain = (least := x.low.min(initial=np.inf)) >= 0 and np.isfinite(high).all()
    sizes, unit = x.high if is_plain else x.size_bound, rounding_error(accumulator)
    reach, tiny = high if is_plain else fold(sizes), underflow(accumulator)
    # An addition loses at most a unit of the whole reach, and at most its smaller term. So zeros
    # and tiny terms cost little, and the bound stays tight on long sparse rows.
    error: Any
    floor: Any
    if is_plain and not is_running and x.size and least >= max(unit * reach.max(), tiny):
        error, floor = (each * (x.size // reach.size) for each in (unit, tiny))
    else:
        shares = sizes != 0 if is_running else np.fmin(sizes / (unit * reach), sizes != 0)
        error = unit * fold(shares.astype(np.float64, copy=False))
        floor = fold(np.minimum(sizes, tiny))
    is_lossless = reach <= exact_reach(
        0.0 if np.count_nonzero(low < high) else quantum(x), accumulator
    )

    def lowered(total: Array, terms: Array) -> Array:
        size = np.abs(total) if is_plain else fold(finite_size(terms))
        lower = np.where(is_lossless, total, total - error * size - floor)
        return np.where(total >= size, np.maximum(lower, 0), lower)

    ends = lowered(low, x.low), -lowered(-high, x.high)
    overflows = reach * (1 + error) > accumulator.highest
    result = spanning(fold(x.value), ends, [Bounded(low, low, high, x.arithmetic)])
    return step(opened(result, overflows | ((error >= 1) & ~is_lossless)), 0)


def _without(kept: Bounded, axis: Axes, keepdims: bool) -> Bounded:
    return kept if keepdims else kept.map(partial(np.squeeze, axis=axis))


@rule("sum")
def total(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Bounded:
    [x] = operands(x)
    return _without(_summed(x, partial(np.add.reduce, axis=axis, keepdims=True)), axis, keepdims)


@rule("cumsum")
def _cumsum(x: Any, axis: int | None = None) -> Bounded:
    return _summed(operands(x)[0], partial(np.cumsum, axis=axis), is_running=True)


@rule("mean")
def mean(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Bounded:
    [x] = operands(x)
    axes = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    count = math.prod(x.shape[each] for each in axes)
    # A kernel may divide each term, or the sum.
    result = total(x / count, axis, keepdims=keepdims)
    return either(total(x, axis, keepdims=keepdims) / count, result)


def running_mean(x: Bounded, axis: Axes) -> Bounded:
    """Return a mean, of the same rank, that may also be updated term by term, as Welford's is."""
    result = mean(x, axis, keepdims=True)
    reach = np.mean(x.size_bound, axis, keepdims=True)
    ends = x.map(partial(np.mean, axis=axis, keepdims=True))
    # Unlike a sum, it is rounded at a term of zero too.
    return either(result, ends.off_by((x.size // reach.size / 2 + 8) * ULP * reach))


def variance(x: Bounded, centre: Bounded, centred: Bounded, axis: Axes) -> Bounded:
    """Return the variance, of the same rank: in two passes, by Welford's method or in one pass.

    `centre` is the mean, and `centred` is `x` less that.
    """
    two_pass = mean(centred * centred, axis, keepdims=True)
    one_pass = running_mean(x * x, axis) - centre * centre
    low = np.where(one_pass.is_open, -np.inf, np.maximum(one_pass.low, 0))
    return either(two_pass, Bounded(one_pass.value, low, one_pass.high, x.arithmetic))


@rule("var")
def _var(x: Any, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    [x] = operands(x)
    centre = running_mean(x, axis)
    result, count = variance(x, centre, x - centre, axis), x.size // centre.size
    return _without(result * count / (count - ddof) if ddof else result, axis, keepdims)


@rule("norm")
def _norm(x: Bounded, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    is_matrix = x.ndim > 1 if axis is None else not isinstance(axis, int)
    if ord in (None, "fro") or (ord == 2 and not is_matrix):
        return np.sqrt(total(x * x, axis, keepdims=keepdims))
    if is_matrix or ord not in (1, np.inf):
        raise CannotCarry(f"np.linalg.norm with ord={ord}")
    return (total if ord == 1 else np.max)(abs(x), axis, keepdims=keepdims)


def _running_product(x: Any, axis: int | None) -> Any:
    rows: Any = operands(x)[0].flatten() if axis is None else operands(x)[0].swapaxes(axis, 0)
    products, gap = rows.copy(), 1
    while gap < len(products):
        products[gap:] = products[gap:] * products[:-gap]
        gap *= 2
    # In some order, the large or the small factors alone may leave float32's range.
    sizes = np.where(rows.value == 0, 1, np.abs(rows.value))
    overflows = np.cumprod(np.maximum(sizes, 1), 0) > FLOAT32.highest
    underflows = np.cumprod(np.minimum(sizes, 1), 0) < FLOAT32.smallest_normal
    products = opened(products, overflows | underflows)
    return products if axis is None else products.swapaxes(0, axis)


@rule("prod")
def _prod(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Bounded:
    result: Any = x
    for one in range(x.ndim) if axis is None else np.atleast_1d(axis).tolist():
        result = np.take(_running_product(result, one), [-1], one)
    return _without(result, axis, keepdims)


rule("cumprod")(lambda x, axis=None: _running_product(x, axis))
rule("std")(lambda *arguments, **keywords: np.sqrt(_var(*arguments, **keywords)))
rule("add.reduce")(lambda x, axis=0, keepdims=False: total(x, axis, keepdims=keepdims))
rule("add.accumulate")(lambda x, axis=0: _cumsum(x, axis))
rule("trace")(lambda x, *where, **keywords: total(np.diagonal(x, *where, **keywords), -1))
rule("count_nonzero")(lambda x, axis=None, keepdims=False: total(x != 0, axis, keepdims=keepdims))


@rule("diff")
def _diff(x: Any, n: int = 1, axis: int = -1) -> Any:
    for _ in range(n):
        x = np.delete(x, 0, axis) - np.delete(x, -1, axis)
    return x
