"""The parts of a softmax. Its shift cancels out, which a plain formula's ranges cannot know."""

from typing import Any

import numpy as np

from tvref.bounded.arithmetic import ULP
from tvref.bounded.array import Bounded
from tvref.bounded.steps import either, exact, rounded, step
from tvref.bounded.sums import total
from tvref.kernels import libm

# A rescaling takes an exponential and a product.
_RESCALE_ULPS = 4
# How many of the factors that rescale one weight may be rounded to the tensor's type.
_ROUNDED_RESCALES = 3
# Merging equal blocks, by way of their logarithms, costs as much as this many rescalings.
_MERGE = 8


def below_peak(x: Bounded, axis: int) -> Bounded:
    """Return `x` less each row's maximum, for a formula in which any shift gives the same result.

    So the shift may count as exact. But where the peak outweighs the rest of its row, the ranges
    are narrower if it is the kernel's own peak: that element is then exactly zero.
    """
    x = step(x)  # A kernel may multiply by log2(e) before it subtracts.
    at = x.value.argmax(axis, keepdims=True)
    peak: Any = x.map(lambda part: np.take_along_axis(part, at, axis))
    centred = x.value - peak.value
    stands_out = libm.exp(centred).sum(axis, keepdims=True) < 2
    result: Bounded = x - np.where(stands_out, peak, exact(peak))
    is_peak = stands_out & (centred == 0) & ~x.is_open
    result[is_peak] = 0.0
    return result


def rescaled(weights: Bounded, centred: Bounded, axis: int) -> Bounded:
    """Let the weights be rescaled whenever a running maximum rises, as online softmax does."""
    length = weights.shape[axis]
    # No more weights than this can be larger than a given one.
    rises = np.fmin(weights.value.sum(axis, keepdims=True) / weights.value, length)
    rises = np.where(centred.low == 0, min(length, _MERGE), rises)
    narrow = np.minimum(centred.size_bound, _ROUNDED_RESCALES * weights.arithmetic.narrowing)
    error = np.minimum(_RESCALE_ULPS * ULP * rises + narrow, 0.75)
    low, high = weights.low * (1 - error), weights.high * (1 + error)
    return Bounded(weights.value, low, high, weights.arithmetic)


def denominator(weights: Bounded, x: Bounded, axis: int) -> Any:
    """Return each row's sum of weights, whose logarithm a kernel may add to the maximum of `x`."""
    result = total(weights, axis, keepdims=True)
    peak = np.abs(x.value.max(axis, keepdims=True))
    error = np.nan_to_num(np.fmin(ULP * peak, 1 - 1 / result.value), nan=0.0, posinf=0.0)
    low, high = result.low * (1 - error), result.high / (1 - error)
    return rounded(either(result, Bounded(result.value, low, high, x.arithmetic)))
