"""Operators on bits and booleans."""

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.integers import (
    as_signed,
    as_unsigned,
    bit_length,
    require_between,
    shift_rounding,
)
from tvref.registry import elementwise_operator


@elementwise_operator
def bitwise_and(input1: Array, input2: Array) -> Array:
    """The bits set in both."""
    return input1 & input2


@elementwise_operator
def bitwise_or(input1: Array, input2: Array) -> Array:
    """The bits set in either."""
    return input1 | input2


@elementwise_operator
def bitwise_xor(input1: Array, input2: Array) -> Array:
    """The bits set in just one."""
    return input1 ^ input2


@elementwise_operator
def bitwise_not(input1: Array) -> Array:
    """Every bit inverted."""
    return ~input1


@elementwise_operator
def logical_and(input1: Array, input2: Array) -> Array:
    """Whether both are true."""
    return input1 & input2


@elementwise_operator
def logical_or(input1: Array, input2: Array) -> Array:
    """Whether either is true."""
    return input1 | input2


@elementwise_operator
def logical_xor(input1: Array, input2: Array) -> Array:
    """Whether just one is true."""
    return input1 ^ input2


@elementwise_operator
def logical_not(input1: Array) -> Array:
    """Whether each is false."""
    return ~input1


@elementwise_operator
def clz(input1: Array) -> Array:
    """The number of leading zeros in 32 bits."""
    return 32 - bit_length(as_unsigned(input1, 32))


@elementwise_operator
def arithmetic_right_shift(input1: Array, input2: Array, *, round: bool, node: Node) -> Array:
    """Shift right and keep the sign; `round` adds the last bit shifted out."""
    _checked_width(input2, node)
    return shift_rounding(input1, input2) if round else input1 >> input2


@elementwise_operator
def logical_left_shift(input1: Array, input2: Array, *, node: Node) -> Array:
    """Shift left, and lose the bits that leave the type."""
    bits = _checked_width(input2, node)
    return as_signed(input1 << input2, bits)


@elementwise_operator
def logical_right_shift(input1: Array, input2: Array, *, node: Node) -> Array:
    """Shift right, and fill with zeros."""
    bits = _checked_width(input2, node)
    return as_signed(as_unsigned(input1, bits) >> input2, bits)


def _checked_width(shift: Array, node: Node) -> int:
    """Return the width of the node's type, and refuse a shift that is not below it."""
    bits = TYPES[node.inputs[0].type].bits
    require_between(shift, 0, bits - 1, "a shift")
    return bits
