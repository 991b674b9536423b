"""Rules for sums of products: `@`, `einsum`, and any other function that is made of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import FACTOR_BITS, FLOAT32, ULP, rounding_error
from tvref.bounded.array import Bounded, CannotCarry, finite_size, rule
from tvref.bounded.steps import exact, operands, rounded, step_error
from tvref.bounded.sums import exact_reach, quantum, underflow
from tvref.folds import dot
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.ranges import finite_magnitude, greater, lesser, stepped

Combine = Callable[..., Array]


def sum_of_products(
    combine: Combine,
    factors: Sequence[Bounded],
    addends: Sequence[Bounded] = (),
    *,
    measure: Combine | None = None,
    length: int | None = None,
    most_terms: int | None = None,
) -> Bounded:
    """Return `combine(*factors, *addends)`, in which each term has one element of every factor.

    If its terms have coefficients of their own, `measure` does the same with their magnitudes,
    and `length` is the number of terms. `most_terms`, the number in every sum if no element is
    zero, may save counting them.
    """
    arithmetic, measure = factors[0].arithmetic, measure or combine
    every = [*(map(_narrowed, factors) if len(factors) > 1 else factors), *addends]
    value, sizes = np.asarray(combine(*(x.value for x in every))), list(map(_sizes, every))
    reach = value_reach = measure(*(x.of_value for x in sizes))
    if any(x.has_radius for x in sizes):
        reach = measure(*(x.of_range for x in sizes))
    accumulator = arithmetic.accumulator()
    counts, lossless = reach, math.inf
    if is_lossy := accumulator is not FLOAT32 or not arithmetic.is_exact:
        counts, lossless = np.asarray(length or most_terms), -1.0
        if not length and (most_terms is None or any(x.has_zero for x in sizes)):
            counts = measure(*((x.of_range != 0) * 1.0 for x in sizes))
        if length is None and not any(x.has_range for x in sizes):
            quanta = list(map(quantum, every))
            least = min([math.prod(quanta[: len(factors)]), *quanta[len(factors) :]])
            lossless = exact_reach(least, accumulator)
    is_square = len(every) == 2 and factors[0] is factors[-1]
    result = Bounded(value, np.empty(value.shape), np.empty(value.shape), arithmetic)
    # The matrix units of GPUs cut their float32 sums, and do not round them.
    unit = max(rounding_error(accumulator), ULP)
    _product_ends(
        *map(_flat, (value, value_reach, reach, counts, result.low, result.high)),
        *(unit, arithmetic.step_narrowing, underflow(accumulator), lossless),
        *(accumulator.highest if is_lossy else math.inf, step_error(arithmetic, 0)),
        any(x.may_be_zero for x in sizes),
        is_square or not any(x.may_be_negative for x in sizes),
    )
    return result


def _flat(values: Array) -> Array:
    return np.asarray(values, np.float64).ravel()


@kernel(*[reads("float64")] * 4, *[writes("float64")] * 2, *["float64"] * 6, *["boolean"] * 2)
def _product_ends(
    values: Array, value_reaches: Array, reaches: Array, counts: Array, lows: Array, highs: Array,
    unit: float, narrowing: float, tiny: float, lossless: float, highest: float, rounding: float,
    is_unsure: bool, is_positive: bool,
) -> None:  # fmt: skip
    """A reach is a sum of the terms' magnitudes: at the values, or at the far end of each range."""
    first = counts[0] if counts.size else 0.0
    for at in range(values.size):
        value, reach, count = values[at], reaches[at], counts[at] if counts.size > 1 else first
        loss = (unit * (count + 1) + narrowing) * reach + lesser(count * tiny, 2 * reach)
        loss = 0.0 if reach <= lossless else loss
        error = reach - value_reaches[at] + loss
        opens = (reach + loss > highest) | (not abs(error) < math.inf)
        # An infinity gives NaN if it meets zero, and that may be a flushed or an inexact factor.
        opens |= is_unsure & (not abs(value) < math.inf)
        low, high = (-math.inf if opens else value - error), (math.inf if opens else value + error)
        low = greater(0.0, low) if is_positive & (value >= value_reaches[at]) & (not opens) else low
        lows[at], highs[at] = stepped(low, high, rounding)


class _Sizes(NamedTuple):
    """The finite magnitudes of a factor, the same plus its radius, and what some element is."""

    of_value: Array
    of_range: Array
    has_radius: bool
    has_range: bool
    has_zero: bool
    may_be_zero: bool
    may_be_negative: bool


def _sizes(x: Bounded) -> _Sizes:
    of_value, of_range, found = np.empty(x.shape), np.empty(x.shape), np.empty(5, bool)
    _survey(*map(_flat, (x.value, x.low, x.high, of_value, of_range)), found)
    return _Sizes(of_value, of_range, *found.tolist())


@kernel(*[reads("float64")] * 3, *[writes("float64")] * 2, writes("boolean"))
def _survey(
    values: Array, lows: Array, highs: Array, of_value: Array, of_range: Array, found: Array
) -> None:
    """Fill a `_Sizes` in one pass. The radius is that of `Bounded.radius`."""
    flags = 0
    for at in range(values.size):
        value, low, high = values[at], lows[at], highs[at]
        below, above = value - low, high - value
        radius = math.inf if (below != below) | (above != above) else greater(below, above)
        is_sure = ((value != value) & (low != low)) | ((low == value) & (high == value))
        radius, size = 0.0 if is_sure else radius, finite_magnitude(value)
        of_value[at], of_range[at] = size, size + radius
        flags |= (radius != 0) | (low < high) << 1 | (size + radius == 0) << 2
        flags |= ((low < high) & (low <= 0) & (high >= 0)) << 3 | (not low >= 0) << 4
    for bit in range(found.size):
        found[bit] = flags >> bit & 1


def before_bias(total: Bounded, bias: Bounded) -> Bounded:
    """Let a kernel round a sum of products to the tensor's type before it adds the bias."""
    product = total - exact(bias)
    widened = rounded(product)
    return total.off_by(np.nan_to_num(widened.radius - product.radius, nan=0.0))


def _narrowed(factor: Bounded) -> Bounded:
    """Let a kernel round or cut a factor to a declared format, unless that holds it exactly."""
    error: Any = 0.0
    precision = factor.arithmetic.precision
    for name, bits in FACTOR_BITS.items():
        if name in precision.asked - precision.declared:
            continue
        cut = np.asarray(finite_size(factor.value), np.float64).view(np.int64) << (12 + bits)
        is_lossy = (factor.low < factor.high) | (cut != 0)
        if is_lossy.any() and precision.allows(name):
            size = factor.size_bound
            lost = 2.0**-bits * np.maximum(size, FLOAT32.smallest_normal)
            lost = np.where(size * (1 + 2.0**-bits) > FLOAT32.highest, np.inf, lost)
            error = np.maximum(error, np.where(is_lossy, lost, 0.0))
    return factor.off_by(error) if np.count_nonzero(error) else factor


def matrix_product(a: Array, b: Array) -> Array:
    """Compute `a @ b` with the same bits on every CPU."""
    left, right = np.atleast_2d(a), b[:, None] if b.ndim == 1 else b
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} have no matrix product")
    if (batch := left.shape[:-2]) != right.shape[:-2]:
        batch = np.broadcast_shapes(batch, right.shape[:-2])
        left, right = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (left, right))
    left, right = (x.reshape(-1, *x.shape[-2:]) for x in (left, right))
    product = dot(left, right, "float32")
    return product.reshape(batch + a.shape[-2:-1] + b.shape[1:][-1:])


@rule("matmul")
def _matmul(a: Any, b: Any) -> Bounded:
    factors = operands(a, b)
    return sum_of_products(matrix_product, factors, most_terms=factors[0].shape[-1])


@rule("einsum")
def _einsum(subscripts: Any, *arguments: Any, optimize: Any = False) -> Bounded:
    if not isinstance(subscripts, str):
        raise CannotCarry("np.einsum without a string of subscripts")
    result = sum_of_products(
        lambda *arrays: np.asarray(np.einsum(subscripts, *arrays, optimize=optimize)),
        factors := operands(*arguments),
    )
    # Of three factors or more, each partial product may be rounded too.
    if further := len(factors) > 2 and len(factors) - 2:
        reach = np.einsum(subscripts, *(x.size_bound for x in factors), optimize=optimize)
        return result.off_by(further * (ULP + result.arithmetic.step_narrowing) * reach)
    return result


def _bilinear(function: Combine) -> Callable[..., Bounded]:
    def apply(a: Any, b: Any, *arguments: Any, **keywords: Any) -> Bounded:
        return sum_of_products(
            lambda x, y: np.asarray(function(x, y, *arguments, **keywords)), operands(a, b)
        )

    return apply


for _name in ("dot", "vdot", "inner", "outer", "tensordot", "kron", "convolve", "correlate"):
    rule(_name)(_bilinear(getattr(np, _name)))
