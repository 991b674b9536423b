"""Widens ranges by the error of one step. Every step of a derived bound comes through here."""

import math

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.kernels.jit import kernel, reads, writes

_NORMAL, _HIGHEST = TYPES["float32"].smallest_normal, TYPES["float32"].highest


@kernel(reads("float64"), "float64", reads("float64"), "float64", writes("float64"))
def _lower(ends: Array, sign: float, errors: Array, floor: float, out: Array) -> None:
    for index in range(ends.size):
        end = sign * ends[index]
        if math.isfinite(end):
            size = abs(end)
            end -= max(errors[index if errors.size > 1 else 0] * size, min(size, floor))
            if end < -_HIGHEST:
                end = -math.inf
            elif end > _HIGHEST:  # A kernel may overflow, or work in a wider type.
                end = _HIGHEST
            elif abs(end) < _NORMAL:
                end = -_NORMAL if end < 0 else 0.0
        out[index] = sign * end


def widened(low: Array, high: Array, error: Array | float, floor: float) -> list[Array]:
    """Move each end outward by `error` times its size, or by `floor` if that is more.

    No end crosses zero, and each allows for float32's overflow and for flushed subnormals.
    """
    errors = np.ravel(error if np.ndim(error) == 0 else np.broadcast_to(error, low.shape))
    results = [np.empty(low.shape), np.empty(low.shape)]
    for ends, sign, out in zip((low, high), (1.0, -1.0), results, strict=True):
        _lower(ends.ravel(), sign, errors, floor, out.reshape(-1))
    return results
