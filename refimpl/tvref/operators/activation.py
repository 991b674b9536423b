"""Activation functions."""

import numpy as np

from tvcore.model.types import Array
from tvref.folds import larger, smaller
from tvref.kernels import libm
from tvref.registry import elementwise_operator


@elementwise_operator
def clamp(input: Array, *, min_val: float, max_val: float, nan_mode: str) -> Array:
    """Limit values to a range. An ignored NaN becomes `min_val`."""
    low, high = np.array(min_val, input.dtype), np.array(max_val, input.dtype)
    return smaller(larger(input, low, nan_mode), high, nan_mode)


@elementwise_operator
def erf(input: Array) -> Array:
    """The error function."""
    return libm.erf(input)


@elementwise_operator
def sigmoid(input: Array) -> Array:
    """The logistic function."""
    powers: Array = libm.exp(-input)
    return 1 / (1 + powers)


@elementwise_operator
def tanh(input: Array) -> Array:
    """The hyperbolic tangent."""
    return libm.tanh(input)
