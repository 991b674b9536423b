"""Conversions between element types."""

import numpy as np

from tvcheck.backends.cpu.integers import centred, saturate, scale, unsigned
from tvcheck.backends.cpu.registry import operator
from tvcore import Operand
from tvcore.model.types import TYPES, Array


@operator
def cast(x: Array, *, out: Operand) -> Array:
    target = TYPES[out.type]
    if x.dtype == np.float32 and not target.is_float:
        # float32 does not hold 2**31 - 1, so the exact limit is applied to integers.
        return saturate(np.rint(x).clip(-(2.0**31), 2.0**31).astype(np.int64), out.type)
    if x.dtype == np.int32 and target.is_float and target.dtype != np.float32:
        # The way leads through float32. One sticky bit for the low byte keeps that step exact,
        # or the value would be rounded twice.
        sticky = (x & ~0xFF) | np.where(x & 0xFF, 0x100, 0)
        return np.where((x > 2**24) | (x < -(2**24)), sticky, x).astype(np.float32)
    if target.kind == "int" and target.is_narrow:  # Storing it would wrap at the wrong bit.
        spare = 8 * target.dtype.itemsize - target.bits
        return np.asarray(x.astype(target.dtype) << spare >> spare)
    return x


@operator
def rescale(
    x: Array,
    multiplier: Array,
    shift: Array,
    input_zp: Array,
    output_zp: Array,
    *,
    rounding_mode: str,
    input_unsigned: bool,
    output_unsigned: bool,
) -> Array:
    if input_unsigned:
        x, input_zp = unsigned(x), unsigned(input_zp)
    if output_unsigned:
        output_zp = unsigned(output_zp)
    limits = np.iinfo(output_zp.dtype)
    scaled = scale(centred(x, input_zp), multiplier, shift, rounding_mode)
    return np.clip(scaled + int(output_zp[0]), limits.min, limits.max).reshape(x.shape)
