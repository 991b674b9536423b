"""Rules for sums of products: `@`, `einsum`, and any other function that is made of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import FACTOR_BITS, FLOAT32, ULP, rounding_error
from tvref.bounded.array import Bounded, CannotCarry, finite_size, rule
from tvref.bounded.steps import exact, operands, rounded, step
from tvref.bounded.sums import is_summed_exactly, quantum, underflow
from tvref.folds import dot

Combine = Callable[..., Array]


def sum_of_products(
    combine: Combine,
    factors: Sequence[Bounded],
    addends: Sequence[Bounded] = (),
    *,
    measure: Combine | None = None,
    length: int | None = None,
) -> Bounded:
    """Return `combine(*factors, *addends)`, in which each term has one element of every factor.

    If its terms have coefficients of their own, `measure` does the same with their magnitudes,
    and `length` is the number of terms.
    """
    arithmetic, measure = factors[0].arithmetic, measure or combine
    every = [*(map(_narrowed, factors) if len(factors) > 1 else factors), *addends]
    value = combine(*(x.value for x in every))
    sizes, radii = [finite_size(x.value) for x in every], [x.radius for x in every]
    reach = exact_reach = measure(*sizes)
    if any(radius.any() for radius in radii):
        sizes = [size + radius for size, radius in zip(sizes, radii, strict=True)]
        reach = measure(*sizes)
    error = reach - exact_reach
    accumulator = arithmetic.accumulator()
    if accumulator is not FLOAT32 or not arithmetic.is_exact:
        count = length or measure(*((size != 0) * 1.0 for size in sizes))
        # The matrix units of GPUs cut their float32 sums, and do not round them.
        unit = max(rounding_error(accumulator), ULP)
        loss = (unit * (count + 1) + arithmetic.step_narrowing) * reach
        loss = loss + np.minimum(count * underflow(accumulator), 2 * reach)
        if length is None:
            quanta = list(map(quantum, every))
            least = min([math.prod(quanta[: len(factors)]), *quanta[len(factors) :]])
            loss = np.where(is_summed_exactly(reach, least, accumulator), 0.0, loss)
        error = np.where(reach + loss > accumulator.highest, np.inf, error + loss)
    # An infinity gives NaN if it meets zero, and that may be a flushed or an inexact factor.
    is_unsure = any(((x.low < x.high) & (x.low <= 0) & (x.high >= 0)).any() for x in every)
    if is_unsure:
        error = np.where(np.isfinite(value), error, np.inf)
    result = Bounded(value, value, value, arithmetic).off_by(error)
    if all((x.low >= 0).all() for x in every) or (len(every) == 2 and factors[0] is factors[-1]):
        is_positive = (value >= exact_reach) & np.isfinite(error)
        result.low = np.where(is_positive, np.maximum(result.low, 0), result.low)
    return step(result, 0)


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
        fractions = np.frexp(finite_size(factor.value))[0]
        is_lossy = (factor.low < factor.high) | (np.ldexp(fractions, bits + 1) % 1 != 0)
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
    return product.reshape(*batch, *a.shape[-2:-1], *b.shape[1:][-1:])


@rule("matmul")
def _matmul(a: Any, b: Any) -> Bounded:
    return sum_of_products(matrix_product, operands(a, b))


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
