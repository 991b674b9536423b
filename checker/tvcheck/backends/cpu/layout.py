"""Operators that move data and compute nothing."""

from typing import Any

import numpy as np

from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore import Operand
from tvcore.model.types import Array


@operator
def const(*, values: Any, out: Operand) -> Array:
    return np.array(values, out.dtype)


OPERATORS["const_shape"] = const


@operator
def identity(x: Array) -> Array:
    return x


@operator
def concat(*inputs: Array, axis: int) -> Array:
    return np.concatenate(inputs, axis)


@operator
def stack(*inputs: Array, axis: int) -> Array:
    return np.stack(inputs, axis)


@operator
def pad(x: Array, padding: Array, pad_const: Array) -> Array:
    return np.pad(x, padding.reshape(-1, 2), constant_values=pad_const[0])


@operator
def reshape(x: Array, shape: Array) -> Array:
    return x.reshape(shape.tolist())


@operator
def reverse(x: Array, *, axis: int) -> Array:
    return np.flip(x, axis)


@operator
def slice_(x: Array, start: Array, size: Array) -> Array:
    return x[tuple(map(slice, start, start + size))]


@operator
def tile(x: Array, multiples: Array) -> Array:
    return np.tile(x, multiples.tolist())


@operator
def transpose(x: Array, *, perms: list[int]) -> Array:
    return x.transpose(perms)


@operator
def gather(values: Array, indices: Array) -> Array:
    return np.take_along_axis(values, indices[..., None], axis=1)


@operator
def scatter(values: Array, indices: Array, updates: Array) -> Array:
    result = values.copy()
    np.put_along_axis(result, indices[..., None], updates, axis=1)
    return result
