"""The integer arithmetic that several families share. It is done in int64."""

import numpy as np

from tvcore.model.types import TYPES, Array

_POWERS_OF_TWO = 1 << np.arange(63, dtype=np.int64)


def centred(x: Array, zero_point: Array) -> Array:
    """Subtract the zero point from integers, in int64. Floats are returned as they are."""
    if x.dtype == np.float32:
        return x
    return x.astype(np.int64) - int(zero_point[0])


def saturate(x: Array, type_name: str) -> Array:
    return np.clip(x, TYPES[type_name].lowest, TYPES[type_name].highest)


def unsigned(x: Array) -> Array:
    """View the same bits as unsigned integers."""
    return x.view(f"u{x.itemsize}")


def bit_length(x: Array) -> Array:
    return np.searchsorted(_POWERS_OF_TWO, x.astype(np.int64), side="right")


def rounding_shift(x: Array, shift: Array) -> Array:
    """Divide by 2**shift, ties upwards. Adding the half after the shift avoids overflow."""
    half = (x >> np.maximum(shift - 1, 0)) & (shift > 0)
    return np.asarray((x >> shift) + half)


def scale(x: Array, multiplier: Array, shift: Array, rounding_mode: str = "SINGLE_ROUND") -> Array:
    """Compute x * multiplier / 2**shift, rounded."""
    product = x * multiplier.astype(np.int64)
    if rounding_mode == "DOUBLE_ROUND":
        product = product + np.where(x < 0, -(1 << 30), 1 << 30) * (shift > 31)
    return rounding_shift(product, shift)
