"""Reductions, activations and normalisations, as the TOSA operators that they are made of."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tvcore.model.types import Shape
from tvgen.importing.lowering.elementwise import aligned, binary_op, clamp, unary_op
from tvgen.importing.lowering.quantised import requantise, rescale
from tvgen.importing.model import Entries, Layer, Tensor, Unmapped, entry

_ZERO = np.zeros(1, np.int64)


def _reduced(x: Tensor, axes: Iterable[int]) -> Shape:
    gone = set(map(x.axis, axes))
    return tuple(1 if axis in gone else size for axis, size in enumerate(x.shape))


def along(op: str, x: Tensor, axes: Iterable[int]) -> Entries:
    """Reduce the axes one at a time, as TOSA does."""
    for axis in sorted(set(map(x.axis, axes))):
        yield entry(op, T=x.type, shape=x.shape, axis=axis)
        x = replace(x, shape=_reduced(x, [axis]))


def reduce(op: str, x: Tensor, y: Tensor, axes: list[int]) -> Entries:
    """Lower a reduction, where `op` is one of TOSA's or `mean`."""
    kept = _reduced(x, axes)
    if op not in ("mean", "reduce_sum"):
        yield from along(op, x, axes)
        yield from requantise(x, y, kept)
    elif x.quantisation:
        count = math.prod(x.shape) // math.prod(kept) if op == "mean" else 1
        wide = replace(x, element="int32", quantisation=replace(x.quantisation, zero_points=_ZERO))
        yield from requantise(x, wide)
        yield from along("reduce_sum", wide, axes)
        yield rescale("int32", np.array([x.scale / count]), y, kept)
    else:
        yield from along("reduce_sum", x, axes)
        if op == "mean":
            yield binary_op("mul" if x.is_float else "intdiv", x, kept)


def _needs_floats(x: Tensor) -> None:
    if not x.is_float:
        raise Unmapped("each runtime has fixed-point steps of its own for this, and TOSA has none")


def softmax(x: Tensor, axis: int, log: bool = False, scaled: bool = False) -> Entries:
    _needs_floats(x)
    kept = _reduced(x, [axis])
    yield from [binary_op("mul", x, x.shape)] * scaled
    yield from along("reduce_max", x, [axis])
    yield from (binary_op("sub", x, x.shape, kept), unary_op("exp", x))
    yield from along("reduce_sum", x, [axis])
    yield unary_op("log" if log else "reciprocal", x, kept)
    yield binary_op("sub" if log else "mul", x, x.shape, kept)


def normalise(x: Tensor, axes: list[int], centred: bool, mean: bool = True) -> Entries:
    """Divide by the root of the mean of the squares, or of their sum."""
    _needs_floats(x)
    kept = _reduced(x, axes)
    if centred:
        yield binary_op("sub", x, x.shape, kept)
    yield binary_op("mul", x, x.shape, x.shape)
    yield from reduce("mean" if mean else "reduce_sum", x, x, axes)
    yield from (binary_op("add" if mean else "maximum", x, kept), unary_op("rsqrt", x, kept))
    yield binary_op("mul", x, x.shape, kept)


def affine(x: Tensor, scale: Shape, bias: Shape | None) -> Entries:
    yield binary_op("mul", x, x.shape, scale)
    if bias is not None:
        yield binary_op("add", x, x.shape, bias)


def sqrt(layer: Layer) -> Entries:
    yield from (unary_op("rsqrt", layer.x), unary_op("reciprocal", layer.x))


def square(layer: Layer) -> Entries:
    yield binary_op("mul", layer.y, layer.y.shape, layer.y.shape)


def squared_difference(layer: Layer) -> Entries:
    if layer.x.quantisation:
        _needs_floats(layer.x)
    yield binary_op("sub", layer.x, layer.x.shape, layer.inputs[1].shape)
    yield from square(layer)


def gelu(x: Tensor, by_tanh: bool) -> Entries:
    yield from affine(x, (), ())
    yield from (unary_op("tanh" if by_tanh else "erf", x), binary_op("mul", x, x.shape, x.shape))
    if by_tanh:
        yield binary_op("add", x, x.shape, x.shape)


def hard_sigmoid(layer: Layer) -> Entries:
    yield from affine(layer.x, (), ())
    yield from clamp(layer.x, 0, 1)


def hard_swish(layer: Layer) -> Entries:
    yield from hard_sigmoid(layer)
    yield from square(layer)


def softplus(layer: Layer) -> Entries:
    x = layer.x
    yield from (unary_op("exp", x), binary_op("add", x, x.shape), unary_op("log", x))


def _by_sign(x: Tensor) -> Entries:
    yield binary_op("greater_equal", x, x.shape)
    yield entry("select", T=x.type, **aligned(x.shape, x.shape, x.shape))


def leaky_relu(layer: Layer) -> Entries:
    """Lower a leaky ReLU, whose slope is an attribute or a second input."""
    _needs_floats(layer.x)
    slope = layer.optional(1)
    yield binary_op("mul", layer.x, layer.x.shape, slope.shape if slope else ())
    yield from _by_sign(layer.x)


def elu(layer: Layer) -> Entries:
    x = layer.x
    yield from (unary_op("exp", x), binary_op("sub", x, x.shape))
    yield from [binary_op("mul", x, x.shape)] * (layer.attrs.get("alpha", 1) != 1)
    yield from _by_sign(x)
