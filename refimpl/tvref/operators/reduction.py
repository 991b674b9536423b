"""Reductions along one axis, which all but `argmax` keep with length 1."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import Array
from tvref.folds import first_largest, largest, ordered_sum
from tvref.registry import operator


@operator
def argmax(input: Array, *, axis: int, nan_mode: str) -> Array:
    """The index of the first largest value. NaN is above all others, or below if ignored."""
    return first_largest(input, axis, nan_mode).squeeze(axis)


@operator
def reduce_all(input: Array, *, axis: int) -> Array:
    """Whether all are true."""
    return np.asarray(input.all(axis, keepdims=True))


@operator
def reduce_any(input: Array, *, axis: int) -> Array:
    """Whether any is true."""
    return np.asarray(input.any(axis, keepdims=True))


@operator
def reduce_max(input: Array, *, axis: int, nan_mode: str) -> Array:
    """The largest value."""
    return largest(input, axis, nan_mode)


@operator
def reduce_min(input: Array, *, axis: int, nan_mode: str) -> Array:
    """The smallest value."""
    return -largest(-input, axis, nan_mode)


@operator
def reduce_product(input: Array, *, axis: int) -> Array:
    """The product, in ascending order."""
    return np.cumprod(input, axis).take([-1], axis)


@operator
def reduce_sum(input: Array, *, axis: int, node: Node) -> Array:
    """The sum, in ascending order."""
    return ordered_sum(input, axis, node.outputs[0].type)
