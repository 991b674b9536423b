"""Sums, dot products and extremes that come out the same on every CPU."""

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.integers import require_any_order

# So many products of two bytes cannot overflow int32.
_MOST_BYTES = (2**31 - 1) // 255**2


def ordered_sum(values: Array, axis: int, accumulator: str) -> Array:
    """Sum along `axis`, which stays with length 1, from zero and in ascending order."""
    total: Array = np.cumsum(values, axis).take([-1], axis) + 0  # 0 + -0.0 is +0.0.
    if not TYPES[accumulator].is_float:
        require_any_order(total, np.abs(values).sum(axis, keepdims=True), accumulator)
    return total


def dot(a: Array, b: Array, accumulator: str, a_zp: int = 0, b_zp: int = 0) -> Array:
    """Compute `a[N, H, C] @ b[N, C, W]`, as float64 or as integers, to suit the accumulator.

    Integers are first reduced by their zero points.
    """
    from tvref.kernels.matmul import bytes_pay, matmul_bytes, matmul_float64

    if TYPES[accumulator].is_float:
        return matmul_float64(a, b)
    pays = accumulator == "int32" and bytes_pay(a.size * b.shape[2])
    if pays and a.shape[2] <= _MOST_BYTES and _holds_bytes(a, a_zp) and _holds_bytes(b, b_zp):
        return matmul_bytes(a, b, a_zp, b_zp)
    a, b = np.subtract(a, a_zp, dtype=np.float64), np.subtract(b, b_zp, dtype=np.float64)
    total = matmul_float64(a, b)  # Exact up to 2**53, which is beyond every accumulator.
    sizes = np.abs(a, out=a), np.abs(b, out=b)
    if a.max() * b.max() * a.shape[2] > TYPES[accumulator].highest:
        require_any_order(total, matmul_float64(*sizes), accumulator)
    return total.astype(np.int64)


def _holds_bytes(values: Array, zero_point: int) -> bool:
    """Say whether the values are bytes, with a zero point of the same type."""
    lowest = -128 if values.dtype == np.int8 else 0
    return values.dtype in (np.int8, np.uint8) and lowest <= zero_point < lowest + 256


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
