"""Sums, dot products and extremes that come out the same on every CPU."""

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.integers import require_any_order


def ordered_sum(values: Array, axis: int, accumulator: str) -> Array:
    """Sum along `axis`, which stays with length 1, from zero and in ascending order."""
    total: Array = np.cumsum(values, axis).take([-1], axis) + 0  # 0 + -0.0 is +0.0.
    if not TYPES[accumulator].is_float:
        require_any_order(total, np.abs(values).sum(axis, keepdims=True), accumulator)
    return total


def dot(a: Array, b: Array, accumulator: str) -> Array:
    """Compute `a[N, H, C] @ b[N, C, W]`, as float64 or as integers, to suit the accumulator."""
    from tvref.kernels.matmul import matmul_float64, matmul_int32, pairs_pay

    if TYPES[accumulator].is_float:
        return matmul_float64(a, b)
    reach = _largest_magnitude(a) * _largest_magnitude(b) * a.shape[2]
    cannot_overflow = reach <= TYPES[accumulator].highest
    if cannot_overflow and accumulator == "int32" and pairs_pay(a.size * b.shape[2]):
        return matmul_int32(a, b)
    total = matmul_float64(a, b)  # Exact up to 2**53, which is beyond every accumulator.
    if not cannot_overflow:
        magnitude = matmul_float64(np.abs(a, dtype=np.float64), np.abs(b, dtype=np.float64))
        require_any_order(total, magnitude, accumulator)
    return total.astype(np.int64)


def _largest_magnitude(values: Array) -> int:
    return max(int(values.max()), -int(values.min()))


def first_largest(values: Array, axis: int, nan_mode: str) -> Array:
    """Find the index of the first largest value along `axis`, which stays with length 1."""
    if nan_mode == "IGNORE":
        values = values == np.fmax.reduce(values, axis, keepdims=True)
    return np.asarray(values.argmax(axis, keepdims=True))


def largest(values: Array, axis: int, nan_mode: str) -> Array:
    """Take the first largest value along `axis`. The zero that NumPy picks depends on the CPU."""
    return np.take_along_axis(values, first_largest(values, axis, nan_mode), axis)


def larger(first: Array, second: Array, nan_mode: str) -> Array:
    """Take the larger of each pair, or the first of two that are equal."""
    decides = second if nan_mode == "IGNORE" else first
    return np.where((first >= second) | np.isnan(decides), first, second)


def smaller(first: Array, second: Array, nan_mode: str) -> Array:
    """Take the smaller of each pair, or the first of two that are equal."""
    return -larger(-first, -second, nan_mode)
