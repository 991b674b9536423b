"""Reductions, scans and selections along one axis. Of the reductions, only `argmax` drops it."""

from typing import Any

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import Array
from tvref.bounded import Bounded
from tvref.folds import first_largest, largest, ordered_sum
from tvref.registry import derived_operator_on, operator
from tvref.rows import other_axes
from tvref.undefined import require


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


@derived_operator_on(other_axes)
def reduce_mean(input: Bounded, *, axis: int) -> Any:
    """The mean."""
    return input.mean(axis, keepdims=True)


@derived_operator_on(other_axes)
def cumsum(input: Bounded, *, axis: int, exclusive: bool, reverse: bool) -> Any:
    """The sum up to each element, or from it if `reverse`; without it if `exclusive`."""
    way = slice(None, None, -1 if reverse else 1)
    terms = input.swapaxes(axis, 0)[way]
    if exclusive:
        terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]])
    return terms.cumsum(0)[way].swapaxes(0, axis)


@operator
def top_k(input: Array, *, k: int) -> tuple[Array, Array]:
    """The largest values of each row in falling order, and their indices. Of ties, the first."""
    require(~np.isnan(input), "an input is NaN")
    indices = np.argsort(-input, kind="stable")[..., :k]
    return np.take_along_axis(input, indices, -1), indices
