"""The rule for a product with weights that are quantised in blocks."""

from typing import Any

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.bounded.arithmetic import FLOAT32, ULP, Arithmetic, rounding_error
from tvref.bounded.array import Ambiguous, Bounded, finite_size
from tvref.bounded.products import matrix_product, sum_of_products
from tvref.bounded.steps import either, opened, rounded, step

_HALF = TYPES["float16"]
_STEPS = 127  # From zero to the largest magnitude, in 8 bits.
_RUN = 32  # The activations that share a scale, at the least.


def unflushed(x: Bounded) -> Array:
    """Return an input that no kernel may flush. It must not be an inexact earlier result."""
    if not all(((end == x.value) | (end == 0) | np.isnan(end)).all() for end in (x.low, x.high)):
        raise Ambiguous
    return x.value


def block_product(input: Bounded, scaled: Array, offsets: Array) -> Bounded:
    """Return `input @ (scaled - offsets).T`, where `scaled` is each code times its scale.

    A kernel may decode the weights first. Or it may sum codes and offsets apart, and then errs in
    proportion to those two sums, however far they cancel.
    """
    arithmetic = input.arithmetic
    total = sum_of_products(_product, (input, _decoded(scaled - offsets, arithmetic)))
    parts = [scaled, -offsets] if offsets.any() else [scaled]
    codes = Bounded.exactly(np.hstack(parts), arithmetic).flushable(FLOAT32.smallest_normal)
    apart = sum_of_products(_product, (input.map(lambda x: np.tile(x, len(parts))), codes))
    total = either(total, apart)
    if not arithmetic.precision.allows("int8"):
        return total
    total = total.off_by(_product(_lost_in_8_bits(input), np.abs(scaled) + np.abs(offsets)))
    return opened(total, ~np.isfinite(input.value).all(1, keepdims=True))


def _product(input: Array, weight: Array) -> Array:
    return matrix_product(input, weight.T)


def _decoded(weights: Array, arithmetic: Arithmetic) -> Bounded:
    """Let a kernel round the weights that its type does not hold, and flush them as float32."""
    exact = Bounded.exactly(weights, arithmetic)
    if not (is_held := arithmetic.type.nearest(weights) == weights).all():
        inexact = rounded(step(exact))
        exact.low, exact.high = (
            np.where(is_held, weights, end) for end in (inexact.low, inexact.high)
        )
    return exact.flushable(FLOAT32.smallest_normal)


def _lost_in_8_bits(input: Bounded) -> Array:
    """Return how far each activation may move when its block, or its row, is quantised.

    Zero stays zero. A row that has only one other value keeps that too, with or without a zero
    point. As in GGUF's Q8_0 and Q8_1, a run's scale and its sum may be kept as float16.
    """
    values, sizes = np.where(np.isfinite(input.value), input.value, 0), input.size_bound
    scale = sizes.max(1, keepdims=True) / _STEPS
    is_held: Any = (_HALF.nearest(scale) == scale) & (scale >= _HALF.smallest_normal)
    is_held &= ((sizes == 0) | (input.low == _STEPS * scale)).all(1, keepdims=True) | (
        (sizes == 0) | (input.high == -_STEPS * scale)
    ).all(1, keepdims=True)
    unit = rounding_error(_HALF)
    moved = np.minimum(sizes, scale / 2 * (1 + unit))
    moved += np.minimum(unit * (sizes + moved + _STEPS * _HALF.smallest_normal), sizes + moved)
    runs = np.arange(0, values.shape[1], _RUN)
    sums = np.add.reduceat(values, runs, 1)
    in_sums = np.where(
        is_held, np.abs(_HALF.nearest(sums) - sums), unit * np.add.reduceat(sizes + moved, runs, 1)
    )
    lengths = np.diff(runs, append=values.shape[1])
    in_sums = np.repeat(finite_size(in_sums) / lengths, lengths, 1)
    return np.asarray(np.where(is_held, 8 * ULP * sizes, moved) + in_sums)
