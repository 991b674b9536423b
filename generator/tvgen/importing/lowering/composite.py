"""Reductions, activations and normalisations, as the TOSA operators that they are made of."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tvcore.model.types import Shape
from tvgen.importing.lowering.elementwise import aligned, clamp, each, pair
from tvgen.importing.lowering.quantised import requantise, rescale
from tvgen.importing.model import Layer, Tensor, Unmapped, Uses, use

_ZERO = np.zeros(1, np.int64)


def _reduced(x: Tensor, axes: Iterable[int]) -> Shape:
    gone = set(map(x.axis, axes))
    return tuple(1 if axis in gone else size for axis, size in enumerate(x.shape))


def along(op: str, x: Tensor, axes: Iterable[int]) -> Uses:
    """TOSA reduces one axis at a time."""
    for axis in sorted(set(map(x.axis, axes))):
        yield use(op, T=x.type, shape=x.shape, axis=axis)
        x = replace(x, shape=_reduced(x, [axis]))


def reduce(op: str, x: Tensor, y: Tensor, axes: list[int]) -> Uses:
    """`op` is one of TOSA's reductions, or `mean`."""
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
            yield pair("mul" if x.is_float else "intdiv", x, kept)


def _needs_floats(x: Tensor) -> None:
    if not x.is_float:
        raise Unmapped("each runtime has fixed-point steps of its own for this, and TOSA has none")


def softmax(x: Tensor, axis: int, log: bool = False, scaled: bool = False) -> Uses:
    _needs_floats(x)
    kept = _reduced(x, [axis])
    yield from [pair("mul", x, x.shape)] * scaled
    yield from along("reduce_max", x, [axis])
    yield from (pair("sub", x, x.shape, kept), each("exp", x))
    yield from along("reduce_sum", x, [axis])
    yield each("log" if log else "reciprocal", x, kept)
    yield pair("sub" if log else "mul", x, x.shape, kept)


def normalise(x: Tensor, axes: list[int], centred: bool, mean: bool = True) -> Uses:
    """Divides by the root of the mean of the squares, or of their sum."""
    _needs_floats(x)
    kept = _reduced(x, axes)
    if centred:
        yield pair("sub", x, x.shape, kept)
    yield pair("mul", x, x.shape, x.shape)
    yield from reduce("mean" if mean else "reduce_sum", x, x, axes)
    yield from (pair("add" if mean else "maximum", x, kept), each("rsqrt", x, kept))
    yield pair("mul", x, x.shape, kept)


def affine(x: Tensor, scale: Shape, bias: Shape | None) -> Uses:
    yield pair("mul", x, x.shape, scale)
    if bias is not None:
        yield pair("add", x, x.shape, bias)


def sqrt(layer: Layer) -> Uses:
    yield from (each("rsqrt", layer.x), each("reciprocal", layer.x))


def square(layer: Layer) -> Uses:
    yield pair("mul", layer.y, layer.y.shape, layer.y.shape)


def squared_difference(layer: Layer) -> Uses:
    if layer.x.quantisation:
        _needs_floats(layer.x)
    yield pair("sub", layer.x, layer.x.shape, layer.inputs[1].shape)
    yield from square(layer)


def gelu(x: Tensor, by_tanh: bool) -> Uses:
    yield from affine(x, (), ())
    yield from (each("tanh" if by_tanh else "erf", x), pair("mul", x, x.shape, x.shape))
    if by_tanh:
        yield pair("add", x, x.shape, x.shape)


def hard_sigmoid(layer: Layer) -> Uses:
    yield from affine(layer.x, (), ())
    yield from clamp(layer.x, 0, 1)


def hard_swish(layer: Layer) -> Uses:
    yield from hard_sigmoid(layer)
    yield from square(layer)


def softplus(layer: Layer) -> Uses:
    x = layer.x
    yield from (each("exp", x), pair("add", x, x.shape), each("log", x))


def _by_sign(x: Tensor) -> Uses:
    yield pair("greater_equal", x, x.shape)
    yield use("select", T=x.type, **aligned(x.shape, x.shape, x.shape))


def leaky_relu(layer: Layer) -> Uses:
    """Its slope is an attribute, or a second input."""
    _needs_floats(layer.x)
    slope = layer.optional(1)
    yield pair("mul", layer.x, layer.x.shape, slope.shape if slope else ())
    yield from _by_sign(layer.x)


def elu(layer: Layer) -> Uses:
    x = layer.x
    yield from (each("exp", x), pair("sub", x, x.shape))
    yield from [pair("mul", x, x.shape)] * (layer.attrs.get("alpha", 1) != 1)
    yield from _by_sign(x)
