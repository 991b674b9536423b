"""Operators that move data and compute nothing."""

from functools import reduce

import numpy as np

from tvcheck.backends.ggml.abi import RANK, Tensor
from tvcheck.backends.ggml.graph import Graph, require, sizes
from tvcheck.backends.ggml.operators.axes import around, merged, runs
from tvcheck.backends.ggml.operators.registry import mover, operator
from tvcore.model.types import Array


@mover
def identity(g: Graph, x: Array) -> Tensor:
    return g.op("dup", g.view(x))


@mover
def reshape(g: Graph, x: Array, shape: Array) -> Tensor:
    return g.view(x)


@mover
def transpose(g: Graph, x: Array, *, perms: list[int]) -> Tensor:
    return _gathered(g, x.transpose(perms))


@mover
def slice_(g: Graph, x: Array, start: Array, size: Array) -> Tensor:
    return _gathered(g, x[*map(slice, start, start + size), ...])


def _gathered(g: Graph, part: Array) -> Tensor:
    """Have ggml make a view dense. It must fit four axes without NumPy moving any element."""
    part = part.squeeze() if part.ndim > RANK else part
    require(part.ndim <= RANK, f"tensors of {part.ndim} axes")
    return g.op("cont", g.view(part))


@mover
def concat(g: Graph, *inputs: Array, axis: int) -> Tensor:
    if inputs[0].ndim > RANK:
        inputs, axis = tuple(around(x, axis) for x in inputs), 1
    dimension = inputs[0].ndim - 1 - axis
    return reduce(lambda a, b: g.op("concat", a, b, dimension), map(g.view, inputs))


@mover
def stack(g: Graph, *inputs: Array, axis: int) -> Tensor:
    return concat(g, *(np.expand_dims(x, axis) for x in inputs), axis=axis)


@mover
def tile(g: Graph, x: Array, multiples: Array, *, out: Array) -> Tensor:
    groups = runs(list(multiples == 1))
    source = g.rows(x.reshape(merged(x.shape, groups)))
    return g.op("repeat_4d", source, *sizes(merged(out.shape, groups)))


@mover
def pad(g: Graph, x: Array, padding: Array, pad_const: Array) -> Tensor:
    require(not any(pad_const.tobytes()), "padding but zeros")
    sides = padding.reshape(-1, 2)
    groups = runs(list(~sides.any(1)))
    source = g.view(x.reshape(merged(x.shape, groups)))
    return padded(g, source, [sides[group[0]].tolist() for group in groups])


def padded(g: Graph, tensor: Tensor, sides: list[list[int]]) -> Tensor:
    """Put zeros before and after each of the last axes."""
    flat = [side for pair in reversed(sides) for side in pair]
    return g.op("pad_ext", tensor, *flat, *[0] * (2 * RANK - len(flat)))


@mover
def gather(g: Graph, values: Array, indices: Array) -> Tensor:
    require(values.dtype not in (np.int8, np.int16), f"rows of {values.dtype} to get")
    return g.op("get_rows", g.rows(values), g.view(indices))


@operator
def scatter(g: Graph, values: Array, indices: Array, updates: Array, *, out: Array) -> Tensor:
    return g.op("set_rows", g.draft(values, out), g.cast(g.rows(updates), "f32"), g.view(indices))
