"""Elementwise functions of one tensor."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.integers import (
    fitting,
    saturate,
)
from tvref.kernels import libm
from tvref.registry import elementwise_operator, operator


@elementwise_operator
def abs_(input1: Array, *, node: Node) -> Array:
    """The magnitude."""
    return fitting(np.abs(input1), node.outputs[0].type)


@elementwise_operator
def negate(input1: Array, input1_zp: Array, output_zp: Array, *, node: Node) -> Array:
    """The opposite. Integers move between zero points, and saturate."""
    traits = TYPES[node.outputs[0].type]
    if traits.is_float:
        return -input1
    return saturate(
        fitting(input1_zp[0] - input1 + output_zp[0], "int32"), traits.lowest, traits.highest
    )


@elementwise_operator
def ceil(input1: Array) -> Array:
    """Round up."""
    return np.asarray(np.ceil(input1))


@elementwise_operator
def floor(input1: Array) -> Array:
    """Round down."""
    return np.asarray(np.floor(input1))


@elementwise_operator
def exp(input1: Array) -> Array:
    """The natural exponential."""
    return libm.exp(input1)


@elementwise_operator
def log(input1: Array) -> Array:
    """The natural logarithm."""
    return libm.log(input1)


@elementwise_operator
def sin(input1: Array) -> Array:
    """The sine of an angle in radians."""
    return libm.sin(input1)


@elementwise_operator
def cos(input1: Array) -> Array:
    """The cosine of an angle in radians."""
    return libm.cos(input1)


@elementwise_operator
def reciprocal(input1: Array) -> Array:
    """One over the value."""
    return 1 / input1


@elementwise_operator
def rsqrt(input1: Array) -> Array:
    """One over the square root."""
    return np.asarray(1 / np.sqrt(input1))


@operator
def table(input1: Array, table: Array, *, node: Node) -> Array:
    """Look int8 up directly; interpolate int16 between entries, with 7 bits of fraction."""
    if node.inputs[0].type == "int8":
        return np.asarray(table[input1 + 128])
    entry, fraction = np.divmod(input1 + 32768, 128)
    slope = fitting(table[entry + 1] - table[entry], "int16", "the step between two entries")
    return np.asarray(table[entry] * 128 + slope * fraction)
