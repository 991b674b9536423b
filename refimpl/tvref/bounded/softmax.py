"""The parts of a softmax. Its shift cancels out, which a plain formula's ranges cannot know."""

from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded.arithmetic import ULP
from tvref.bounded.array import Bounded
from tvref.bounded.exponentials import exponential
from tvref.bounded.steps import either, rounded, step_error
from tvref.bounded.sums import total
from tvref.kernels import libm
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.ranges import (
    as_rows,
    by_row,
    finite_magnitude,
    greater,
    is_open,
    lesser,
    span,
    stepped,
)

# A rescaling takes an exponential and a product.
_RESCALE_ULPS = 4
# How many of the factors that rescale one weight may be rounded to the tensor's type.
_ROUNDED_RESCALES = 3
# Merging equal blocks, by way of their logarithms, costs as much as this many rescalings.
_MERGE = 8


class Softmax:
    """The steps of a softmax of `x` along an axis, each of which a kernel may round to its type."""

    def __init__(self, x: Bounded, axis: int) -> None:
        at = x.value.argmax(axis, keepdims=True)
        peak = x.map(lambda part: np.take_along_axis(part, at, axis))
        centred = x.value - peak.value
        powers = libm.exp(centred)
        sums = powers.sum(axis, keepdims=True)
        # Each element less the maximum.
        self.centred: Any = rounded(_below_peak(x, centred, peak, sums))
        # Their exponentials, and the same as an online softmax may have them.
        self.weights: Any = rounded(exponential(libm.exp, self.centred, powers))
        self.rescaled: Any = _rescaled(self.weights, self.centred, sums, x.shape[axis])
        self.total: Any = _denominator(self.rescaled, peak, axis)


def _below_peak(x: Bounded, centred: Array, peak: Bounded, sums: Array) -> Bounded:
    """Return `x` less each row's maximum, for a formula in which any shift gives the same result.

    So the shift may count as exact. But where the peak outweighs the rest of its row, the ranges
    are narrower if it is the kernel's own peak: that element is then exactly zero.
    """
    result = Bounded(centred, np.empty(x.shape), np.empty(x.shape), x.arithmetic)
    rows = by_row(x.shape, sums, peak.value, peak.low, peak.high)
    arrays = as_rows(rows[0], centred, x.low, x.high, result.low, result.high)
    _subtract_peaks(*arrays, *rows, step_error(x.arithmetic))
    return result


@kernel(*[reads("float64", 2)] * 3, *[writes("float64", 2)] * 2, *[reads("float64")] * 4, "float64")
def _subtract_peaks(
    centred: Array, x_low: Array, x_high: Array, lows: Array, highs: Array,
    sums: Array, peak: Array, peak_low: Array, peak_high: Array, error: float,
) -> None:  # fmt: skip
    for row in range(centred.shape[0]):
        stands_out, least, most = sums[row] < 2, peak[row], peak[row]
        if stands_out:
            least, most = stepped(peak_low[row], peak_high[row], error)
        for at in range(centred.shape[1]):
            # A kernel may multiply by log2(e) before it subtracts.
            low, high = stepped(x_low[row, at], x_high[row, at], error)
            was_open = is_open(low, high)
            low, high = span(low - most, high - least, was_open | is_open(least, most))
            low, high = stepped(low, high, error)
            is_peak = stands_out & (centred[row, at] == 0) & (not was_open)
            lows[row, at], highs[row, at] = (0.0 if is_peak else low), (0.0 if is_peak else high)


def _rescaled(weights: Bounded, centred: Bounded, sums: Array, length: int) -> Bounded:
    """Let the weights be rescaled whenever a running maximum rises, as online softmax does."""
    shape, arithmetic = weights.shape, weights.arithmetic
    [sums], ends = by_row(shape, sums), (np.empty(shape), np.empty(shape))
    arrays = weights.value, weights.low, weights.high, centred.low, centred.high, *ends
    _rescale(*as_rows(sums, *arrays), sums, length, _ROUNDED_RESCALES * arithmetic.narrowing)
    return Bounded(weights.value, *ends, arithmetic)


@kernel(*[reads("float64", 2)] * 5, *[writes("float64", 2)] * 2, reads("float64"), *["float64"] * 2)
def _rescale(
    weight: Array, low: Array, high: Array, centred_low: Array, centred_high: Array,
    lows: Array, highs: Array, sums: Array, length: float, narrowing: float,
) -> None:  # fmt: skip
    for row in range(weight.shape[0]):
        whole = sums[row]
        for at in range(weight.shape[1]):
            below, above = centred_low[row, at], centred_high[row, at]
            # No more weights than this can be larger than a given one.
            rises = lesser(float(_MERGE) if below == 0 else whole / weight[row, at], length)
            narrow = lesser(greater(finite_magnitude(below), finite_magnitude(above)), narrowing)
            error = lesser(_RESCALE_ULPS * ULP * rises + narrow, 0.75)
            lows[row, at], highs[row, at] = low[row, at] * (1 - error), high[row, at] * (1 + error)


def _denominator(weights: Bounded, peak: Bounded, axis: int) -> Any:
    """Return each row's sum of weights, whose logarithm a kernel may add to the row's `peak`."""
    result = total(weights, axis, keepdims=True)
    error = np.fmin(ULP * np.abs(peak.value), 1 - 1 / result.value)
    error = np.where(np.isfinite(error), error, 0.0)
    low, high = result.low * (1 - error), result.high / (1 - error)
    return rounded(either(result, Bounded(result.value, low, high, peak.arithmetic)))
