"""Finds the subnormal inputs that a backend may flush to zero."""

import numpy as np

from tvcore.model.node import Operand
from tvcore.model.slabs import slabs
from tvcore.model.types import TYPES, Array, widen
from tvcore.suite.compact import bits_of


def has_subnormals(operand: Operand, array: Array) -> bool:
    """`array` holds values of the operand's type."""
    element = TYPES[operand.type]
    if not element.may_flush:
        return False
    for slab in slabs(array.shape):
        # Shifted past its sign, a subnormal has bits in the fraction alone. Zero wraps round.
        sizes = (bits_of(np.asarray(array[slab], element.dtype)) << 1) - 1
        if np.count_nonzero(sizes < (2 << element.fraction_bits) - 1):
            return True
    return False


def flushed(operand: Operand, array: Array) -> Array:
    """The same with a zero of its sign for each subnormal."""
    if not has_subnormals(operand, array):
        return array
    result, normal = np.empty(array.shape, array.dtype), TYPES[operand.type].smallest_normal
    for slab in slabs(array.shape):
        values = widen(array[slab])
        result[slab] = np.where(np.abs(values) < normal, np.copysign(0.0, values), values)
    return result
