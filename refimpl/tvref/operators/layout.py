"""Operators that move elements and leave their bits alone."""

from collections.abc import Sequence

import numpy as np

from tvcore.model.types import Array
from tvref.integers import (
    require_between,
)
from tvref.kernels.copying import assign, copy, join
from tvref.registry import stored_operator
from tvref.undefined import require


@stored_operator
def concat(*input1: Array, axis: int) -> Array:
    """Join tensors along an axis that they have."""
    return join(input1, axis)


@stored_operator
def stack(*input1: Array, axis: int) -> Array:
    """Join equal-shaped tensors along a new axis."""
    shape = (*input1[0].shape[:axis], 1, *input1[0].shape[axis:])
    return join([tensor.reshape(shape) for tensor in input1], axis)


@stored_operator
def identity(input1: Array) -> Array:
    """A copy."""
    return copy(input1)


@stored_operator
def pad(input1: Array, padding: Array, pad_const: Array) -> Array:
    """Surround with a constant; `padding` lists the amounts before and after each axis."""
    before, after = padding[0::2], padding[1::2]
    out = np.full(before + input1.shape + after, pad_const[0], input1.dtype)
    assign(out[_box(before, input1.shape)], input1)
    return out


@stored_operator
def reshape(input1: Array, shape: Array) -> Array:
    """The same elements, in order, in another shape."""
    return copy(input1).reshape(shape.tolist())


@stored_operator
def reverse(input1: Array, *, axis: int) -> Array:
    """Reverse the order along one axis."""
    return copy(np.flip(input1, axis))


@stored_operator
def slice_(input1: Array, start: Array, size: Array) -> Array:
    """The box of `size` elements at `start`."""
    return copy(input1[_box(start, size.tolist())])


@stored_operator
def tile(input1: Array, multiples: Array) -> Array:
    """Repeat the whole tensor along each axis."""
    pairs = np.stack([multiples, input1.shape], axis=1)
    repeated = np.broadcast_to(input1[(None, slice(None)) * input1.ndim], pairs.ravel().tolist())
    return copy(repeated).reshape(pairs.prod(axis=1))


@stored_operator
def transpose(input1: Array, *, perms: list[int]) -> Array:
    """Reorder the axes: output axis `i` is input axis `perms[i]`."""
    return copy(input1.transpose(perms))


@stored_operator
def gather(values: Array, indices: Array) -> Array:
    """Row `indices[n, w]` of `values[n]`, for each n and w."""
    return np.asarray(values[_rows(values, indices)])


@stored_operator
def scatter(values_in: Array, indices: Array, input: Array) -> Array:
    """`values_in` with row `indices[n, w]` of batch n replaced by `input[n, w]`."""
    require(np.diff(np.sort(indices)) != 0, "an index is repeated")
    out = copy(values_in)
    out[_rows(out, indices)] = input
    return out


def _box(start: Array, size: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(at, at + length) for at, length in zip(start.tolist(), size, strict=True))


def _rows(values: Array, indices: Array) -> tuple[Array, Array]:
    require_between(indices, 0, values.shape[1] - 1, "an index")
    return np.arange(len(values))[:, None], indices
