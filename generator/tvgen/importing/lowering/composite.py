"""Reductions, and the operators that we lack, as the TOSA operators that they are made of."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tvcore.model.types import Shape
from tvgen.importing.lowering import fused
from tvgen.importing.lowering.elementwise import aligned, binary_op, clamp, unary_op
from tvgen.importing.lowering.quantised import needs_floats, requantise, rescale
from tvgen.importing.model import Entries, Layer, Tensor, entry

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
    elif op == "mean" and x.is_float:
        yield from fused.mean(x, axes)
    else:
        yield from along("reduce_sum", x, axes)
        if op == "mean":
            yield binary_op("intdiv", x, kept)


def l2_normalise(layer: Layer) -> Entries:
    x, kept = layer.x, _reduced(layer.x, [-1])
    needs_floats(x)
    yield from square(layer)
    yield from along("reduce_sum", x, [-1])
    yield from (binary_op("maximum", x, kept), unary_op("rsqrt", x, kept))
    yield binary_op("mul", x, x.shape, kept)


def affine(x: Tensor, shape: Shape = ()) -> Entries:
    """Multiply by a scale, and add a bias of the same shape."""
    yield from (binary_op(op, x, x.shape, shape) for op in ("mul", "add"))


def sqrt(layer: Layer) -> Entries:
    yield from (unary_op("rsqrt", layer.x), unary_op("reciprocal", layer.x))


def square(layer: Layer) -> Entries:
    yield binary_op("mul", layer.y, layer.y.shape, layer.y.shape)


def squared_difference(layer: Layer) -> Entries:
    if layer.x.quantisation:
        needs_floats(layer.x)
    yield binary_op("sub", layer.x, layer.x.shape, layer.inputs[1].shape)
    yield from square(layer)


def hard_sigmoid(layer: Layer) -> Entries:
    yield from affine(layer.x)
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
    needs_floats(layer.x)
    slope = layer.optional(1)
    yield binary_op("mul", layer.x, layer.x.shape, slope.shape if slope else ())
    yield from _by_sign(layer.x)


def elu(layer: Layer) -> Entries:
    x = layer.x
    yield from (unary_op("exp", x), binary_op("sub", x, x.shape))
    yield from [binary_op("mul", x, x.shape)] * (layer.attrs.get("alpha", 1) != 1)
    yield from _by_sign(x)
