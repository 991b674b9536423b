"""Elementwise arithmetic on two broadcast tensors."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.folds import larger, smaller
from tvref.integers import (
    as_signed,
    fitting,
    require_between,
    shift_rounding,
)
from tvref.kernels import libm
from tvref.registry import elementwise_operator
from tvref.undefined import require


@elementwise_operator
def add(input1: Array, input2: Array, *, node: Node) -> Array:
    """The sum."""
    return fitting(input1 + input2, node.outputs[0].type)


@elementwise_operator
def sub(input1: Array, input2: Array, *, node: Node) -> Array:
    """The difference."""
    return fitting(input1 - input2, node.outputs[0].type)


@elementwise_operator
def mul(input1: Array, input2: Array, shift: Array, *, node: Node) -> Array:
    """The product. int32 keeps its low bits, or with a shift rounds and must fit."""
    name, product = node.inputs[0].type, input1 * input2
    require_between(shift, 0, 63 if name == "int32" else 0, "the shift")
    if TYPES[name].is_float:
        return np.asarray(product)
    return fitting(shift_rounding(product, shift[0]), name) if shift[0] else as_signed(product, 32)


@elementwise_operator
def intdiv(input1: Array, input2: Array) -> Array:
    """The quotient, rounded toward zero."""
    require(input2 != 0, "a divisor is zero")
    return fitting((input1 - np.fmod(input1, input2)) // input2, "int32")


@elementwise_operator
def maximum(input1: Array, input2: Array, *, nan_mode: str) -> Array:
    """The larger of each pair."""
    return larger(input1, input2, nan_mode)


@elementwise_operator
def minimum(input1: Array, input2: Array, *, nan_mode: str) -> Array:
    """The smaller of each pair."""
    return smaller(input1, input2, nan_mode)


@elementwise_operator
def pow_(input1: Array, input2: Array) -> Array:
    """`input1` to the power `input2`."""
    require(np.isfinite(input1) & np.isfinite(input2), "a base or an exponent is not finite")
    require(input1 >= 0, "a base is negative")
    require((input1 > 0) | (input2 > 0), "zero has an exponent that is not positive")
    return libm.power(input1, input2)
