"""Arithmetic on shapes, from the TOSA 1.1 draft."""

import numpy as np

from tvcore.model.types import TYPES, Array
from tvref.integers import (
    bit_length,
    fitting,
    require_between,
)
from tvref.registry import operator, stored_operator
from tvref.undefined import require


@operator
def add_shape(input1: Array, input2: Array) -> Array:
    """The sum."""
    return fitting(input1 + input2, "shape")


@operator
def sub_shape(input1: Array, input2: Array) -> Array:
    """The difference."""
    return fitting(input1 - input2, "shape")


@operator
def mul_shape(input1: Array, input2: Array) -> Array:
    """The product."""
    return fitting(input1 * input2, "shape")


@operator
def div_floor_shape(input1: Array, input2: Array) -> Array:
    """The quotient, rounded down."""
    return _divide(input1, input2)[0]


@operator
def div_ceil_shape(input1: Array, input2: Array) -> Array:
    """The quotient, rounded up."""
    quotient, remainder = _divide(input1, input2)
    return np.asarray(quotient + (remainder > 0))


@operator
def mod_shape(input1: Array, input2: Array) -> Array:
    """The remainder."""
    return _divide(input1, input2)[1]


@operator
def max_shape(input1: Array, input2: Array) -> Array:
    """The larger of each pair."""
    return np.asarray(np.maximum(input1, input2))


@operator
def min_shape(input1: Array, input2: Array) -> Array:
    """The smaller of each pair."""
    return np.asarray(np.minimum(input1, input2))


@operator
def exp2_shape(input: Array) -> Array:
    """Two to the power of each value."""
    require_between(input, 0, TYPES["shape"].bits - 2, "an exponent")
    return 1 << input


@operator
def log2_floor_shape(input: Array) -> Array:
    """The binary logarithm, rounded down."""
    require(input > 0, "a value is not positive")
    return bit_length(input) - 1


@operator
def log2_ceil_shape(input: Array) -> Array:
    """The binary logarithm, rounded up."""
    return np.asarray(log2_floor_shape(input) + (input & (input - 1) > 0))


@operator
def concat_shape(*input: Array) -> Array:
    """Shapes joined end to end."""
    return np.concatenate(input)


@operator
def slice_shape(input: Array, start: Array, size: Array) -> Array:
    """`size` values from `start` on."""
    return input[start[0] : start[0] + size[0]].copy()


@stored_operator
def dim(input1: Array, *, axis: int) -> Array:
    """The length of one of a tensor's axes."""
    return np.array([input1.shape[axis]], np.int64)


@operator
def assert_equal_shape(input1: Array, input2: Array, *, allow_broadcast: bool) -> tuple[()]:
    """Nothing, if the shapes are equal, or differ only in ones that may be broadcast."""
    stretches = ((input1 == 1) | (input2 == 1)) & allow_broadcast
    require((input1 == input2) | stretches, "the shapes differ")
    return ()


def _divide(dividend: Array, divisor: Array) -> tuple[Array, Array]:
    require(dividend >= 0, "a dividend is negative")
    require(divisor > 0, "a divisor is not positive")
    return np.divmod(dividend, divisor)
