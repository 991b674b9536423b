"""Integer arithmetic that several operators share: ranges, wrapping and fixed-point scaling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.undefined import require


def require_between(values: Array, lowest: float, highest: float, what: str) -> None:
    """Refuse values outside a closed range; `what` names them."""
    require((values >= lowest) & (values <= highest), f"{what} is outside {lowest}..{highest}")


def fitting(values: Array, type_name: str, what: str = "the result") -> Array:
    """Return `values`, or refuse them if they overflow an integer type. Floats may overflow."""
    if not (traits := TYPES[type_name]).is_float:
        require(traits.spans(values), f"{what} overflows {type_name}")
    return values


def require_any_order(total: Array, magnitude: Array, type_name: str) -> None:
    """Refuse a sum that overflows in some order, given the sum of its terms' magnitudes.

    The worst orders take all the positive terms first, or all the negative ones.
    """
    fitting((total + magnitude) / 2, type_name, "a partial sum")
    fitting((total - magnitude) / 2, type_name, "a partial sum")


def saturate(values: Array, lowest: float, highest: float) -> Array:
    """Clip values to a closed range."""
    return np.asarray(np.minimum(np.maximum(values, lowest), highest))


def as_unsigned(values: Array, bits: int) -> Array:
    """Read the low `bits` bits as an unsigned number."""
    return values & ((1 << bits) - 1)


def as_signed(values: Array, bits: int) -> Array:
    """Read the low `bits` bits as a signed number."""
    half = 1 << (bits - 1)
    return as_unsigned(values + half, bits) - half


def bit_length(values: Array) -> Array:
    """Count the bits that each value from 0 to 2**53 needs."""
    return np.asarray(np.frexp(values)[1], np.int64)


def shift_rounding(values: Array, shift: Array) -> Array:
    """Divide by `2**shift`, with halves rounded up. No step can overflow."""
    half = (values >> np.maximum(shift - 1, 0)) & (shift > 0)
    return np.asarray((values >> shift) + half)


def _require_scale(multiplier: Array, shift: Array) -> None:
    require(multiplier >= 0, "a multiplier is negative")
    require_between(shift, 2, 62, "a shift")


def scale_32(values: Array, multiplier: Array, shift: Array, double_round: bool = False) -> Array:
    """Scale 32-bit values by `multiplier / 2**shift`."""
    _require_scale(multiplier, shift)
    limit = 1 << (shift - 1)
    require((values >= -limit) & (values < limit), "a value has more bits than its shift")
    product = values * multiplier
    if double_round:
        product = product + np.where(values < 0, -(1 << 30), 1 << 30) * (shift > 31)
    return shift_rounding(product, shift)


def requantised(total: Array, operands: Sequence[Array], attrs: Mapping[str, Any]) -> Array:
    """Scale int32 sums by a multiplier and a shift, add the output's zero point, and clamp."""
    multiplier, shift, output_zp = operands
    scaled = scale_32(total, multiplier, shift, attrs["rounding_mode"] == "DOUBLE_ROUND")
    return saturate(scaled + output_zp, attrs["min_val"], attrs["max_val"])


def scale_16(values: Array, multiplier: Array, shift: Array) -> Array:
    """Scale 48-bit values by `multiplier / 2**shift`, where the multiplier has 16 bits."""
    _require_scale(multiplier, shift)
    return fitting(shift_rounding(values * multiplier, shift), "int32", "a scaled value")
