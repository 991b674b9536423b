"""Comparisons of broadcast tensors, and the choice between two."""

import numpy as np

from tvcore.model.types import Array
from tvref.registry import elementwise_operator, stored_operator


@elementwise_operator
def equal(input1: Array, input2: Array) -> Array:
    """Whether the two are equal."""
    return np.asarray(input1 == input2)


@elementwise_operator
def greater(input1: Array, input2: Array) -> Array:
    """Whether the first is above the second."""
    return input1 > input2


@elementwise_operator
def greater_equal(input1: Array, input2: Array) -> Array:
    """Whether the first is at least the second."""
    return input1 >= input2


@stored_operator
def select(input1: Array, input2: Array, input3: Array) -> Array:
    """`input2` where `input1` is true, and `input3` elsewhere."""
    return np.where(input1, input2, input3)
