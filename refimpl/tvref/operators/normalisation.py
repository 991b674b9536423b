"""Norms. `rounded` marks each step that a right kernel may round to its type."""

from typing import Any

import numpy as np

from tvref.bounded import Bounded
from tvref.bounded.arithmetic import ULP
from tvref.bounded.steps import rounded
from tvref.bounded.sums import Axes, running_mean, variance
from tvref.registry import derived_operator_on
from tvref.rows import batch_axis, leading_axes


def _divided(x: Bounded, mean_square: Bounded, epsilon: float) -> Any:
    deviation = rounded(np.sqrt(mean_square + epsilon))
    return rounded(x * rounded(1 / deviation))


def _standardised(x: Bounded, axis: Axes, epsilon: float) -> Any:
    mean = running_mean(x, axis)
    centred = rounded(x - mean)
    # Folded into x * a + b, the subtraction comes after x and the mean have each been scaled.
    folded = centred.off_by(4 * ULP * (x.size_bound + mean.size_bound))
    return _divided(folded, variance(x, mean, centred, axis), epsilon)


@derived_operator_on(leading_axes)
def layer_norm(input: Bounded, scale: Bounded, bias: Bounded, *, epsilon: float) -> Any:
    """Each row with a mean of 0 and a variance of 1, then scaled and shifted."""
    return rounded(_standardised(input, -1, epsilon) * scale) + bias


@derived_operator_on(batch_axis)
def group_norm(
    input: Bounded, scale: Bounded, bias: Bounded, *, groups: int, epsilon: float
) -> Any:
    """As `layer_norm`, over all pixels and each run of channels."""
    runs = input.reshape(len(input), -1, groups, input.shape[3] // groups)
    return rounded(_standardised(runs, (1, 3), epsilon).reshape(input.shape) * scale) + bias


@derived_operator_on(leading_axes)
def rms_norm(input: Bounded, scale: Bounded, *, epsilon: float) -> Any:
    """Each row over the root of its mean square, then scaled."""
    return _divided(input, (input * input).mean(-1, keepdims=True), epsilon) * scale
