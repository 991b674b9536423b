"""Operators on each element, with broadcasting at equal ranks."""

import math

import numpy as np

from tvcore.model.types import TYPES, Shape
from tvgen.importing.lowering.quantised import quantised_binary, requantise
from tvgen.importing.model import Layer, Rule, Tensor, Unmapped, Use, Uses, use

# Each is another operator with its inputs swapped.
_SWAPPED = {"less": "greater", "less_equal": "greater_equal"}
_QUANTISED = ("add", "sub", "mul", "div", "maximum", "minimum")


def aligned(*shapes: Shape) -> dict[str, Shape]:
    """As `shape1`, `shape2` and so on: TOSA broadcasts only between equal ranks."""
    rank = max(map(len, shapes))
    return {f"shape{k}": (1,) * (rank - len(each)) + each for k, each in enumerate(shapes, 1)}


def each(op: str, x: Tensor, shape: Shape | None = None) -> Use:
    return use(op, T=x.type, shape=x.shape if shape is None else shape)


def pair(op: str, x: Tensor, first: Shape, second: Shape = ()) -> Use:
    """In the type of `x`. Without a second shape, the other operand is a scalar."""
    return use(op, T=x.type, **aligned(first, second))


def unary(op: str) -> Rule:
    return lambda layer: [each(op, layer.x)]


def curve(floats: Rule) -> Rule:
    """A function of one value, which is a look-up table once it is quantised."""
    return lambda layer: [each("table", layer.x)] if layer.x.quantisation else floats(layer)


def binary(op: str) -> Rule:
    """Takes any number of inputs, from left to right."""

    def lower(layer: Layer) -> Uses:
        shape = layer.x.shape
        for other in layer.inputs[1:]:
            if layer.x.quantisation and op in _QUANTISED:
                yield quantised_binary(op, layer.x, other, layer.y, aligned(shape, other.shape))
            else:
                yield from _plain(op, layer.x, shape, other)
            shape = np.broadcast_shapes(shape, other.shape)

    return lower


def _plain(op: str, x: Tensor, shape: Shape, other: Tensor) -> Uses:
    if op in _SWAPPED:
        yield pair(_SWAPPED[op], x, other.shape, shape)
    elif op == "not_equal":
        yield pair("equal", x, shape, other.shape)
        yield use("logical_not", T="bool", shape=np.broadcast_shapes(shape, other.shape))
    elif op == "div" and x.is_float:
        if not other.constant:
            yield each("reciprocal", other)
        yield pair("mul", x, shape, other.shape)
    elif op == "mul" and not x.is_float and x.type != "int32":
        raise Unmapped(f"TOSA's mul widens {x.type} to int32")
    else:
        yield pair("intdiv" if op == "div" else op, x, shape, other.shape)


def select(layer: Layer) -> Uses:
    yield use("select", T=layer.y.type, **aligned(*(tensor.shape for tensor in layer.inputs)))


def cast(layer: Layer) -> Uses:
    x, y = layer.x, layer.y
    if x.type == y.type:
        yield each("identity", x)
    elif "bool" in (x.type, y.type) and (x.is_float or y.is_float):
        yield use("cast", T=x.type, OUT="int8", shape=x.shape)
        yield use("cast", T="int8", OUT=y.type, shape=x.shape)
    else:
        yield use("cast", T=x.type, OUT=y.type, shape=x.shape)


def clamp(y: Tensor, low: float, high: float) -> Uses:
    """The bounds are real numbers. No case is needed where the type ends inside them."""
    if y.type not in TYPES:
        raise Unmapped(f"TOSA has no {y.type}")
    kind, bounds = TYPES[y.type], np.array([low, high], np.float64)
    if kind.is_float:
        with np.errstate(over="ignore"):
            least, most = bounds.astype(kind.dtype).astype(np.float64).tolist()
        yield use("clamp", T=y.type, shape=y.shape, min_val=least, max_val=most)
        return
    steps = bounds / (y.scale if y.quantisation else 1)
    rounded = np.trunc(steps + np.copysign(0.5, steps)) + y.zero_point
    least, most = map(int, np.clip(rounded, kind.lowest, kind.highest))
    if y.type == "int32":
        yield from [pair("maximum", y, y.shape)] * (least > kind.lowest)
        yield from [pair("minimum", y, y.shape)] * (most < kind.highest)
    elif (least, most) != (kind.lowest, kind.highest):
        yield use("clamp", T=y.type, shape=y.shape, min_val=least, max_val=most)


def clamping(low: float, high: float = math.inf) -> Rule:
    return lambda layer: [*requantise(layer.x, layer.y), *clamp(layer.y, low, high)]
