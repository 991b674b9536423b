"""Fourier transforms over the last two axes, without normalisation."""

import math
from functools import cache

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.kernels.fourier import transform
from tvref.registry import operator


@operator
def fft2d(
    input_real: Array, input_imag: Array, *, inverse: bool, bound: bool
) -> tuple[Array, Array]:
    """The complex transform, as its real and imaginary parts."""
    weights = _weights(max(input_real.shape[1:]), inverse, bound)
    real, imaginary = transform(input_real, input_imag, weights, input_real.shape[2])
    return real, imaginary


@operator
def rfft2d(input_real: Array, *, bound: bool) -> tuple[Array, Array]:
    """The first W/2 + 1 columns of a real tensor's transform."""
    _, height, width = input_real.shape
    weights = _weights(max(height, width), False, bound)
    zeros = np.zeros(input_real.shape)
    real, imaginary = transform(input_real, zeros, weights, width // 2 + 1, skip_real=not bound)
    return real, imaginary


@cache
def _weights(turns: int, inverse: bool, bound: bool) -> Array:
    """For each angle, the matrix that rotates (real, imaginary), or its magnitudes."""
    steps = max(turns, 4)
    # Mirroring one quarter of a sine wave makes the zeros and ones exact.
    rising = [math.sin(math.tau * step / steps) for step in range(steps // 4)]
    half = np.array([*rising, 1.0, *rising[:0:-1]])
    sine = np.concatenate([half, -half])
    cosine = np.roll(sine, -steps // 4)
    if inverse:
        sine = -sine
    weights: Array = np.stack([cosine, sine, -sine, cosine], axis=1).reshape(steps, 2, 2)
    if bound:
        weights = np.maximum(np.abs(weights), TYPES["float32"].smallest_normal)
    return weights
