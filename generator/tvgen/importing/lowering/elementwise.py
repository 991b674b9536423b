"""Operators on each element, with broadcasting at equal ranks."""

import math

import numpy as np

from tvcore.model.types import TYPES, Shape
from tvgen.importing.lowering.quantised import quantised_binary, requantise
from tvgen.importing.model import CaseEntry, Entries, Layer, Rule, Tensor, Unmapped, entry

# Each is another operator with its inputs swapped.
_SWAPPED = {"less": "greater", "less_equal": "greater_equal"}
_QUANTISED = ("add", "sub", "mul", "div", "maximum", "minimum")


def aligned(*shapes: Shape) -> dict[str, Shape]:
    """Name shapes `shape1`, `shape2` and so on, padded to one rank, as TOSA broadcasts them."""
    rank = max(map(len, shapes))
    return {f"shape{k}": (1,) * (rank - len(shape)) + shape for k, shape in enumerate(shapes, 1)}


def unary_op(op: str, x: Tensor, shape: Shape | None = None) -> CaseEntry:
    return entry(op, T=x.type, shape=x.shape if shape is None else shape)


def binary_op(op: str, x: Tensor, first: Shape, second: Shape = ()) -> CaseEntry:
    """Make a binary operator's entry in the type of `x`. The second shape defaults to a scalar."""
    return entry(op, T=x.type, **aligned(first, second))


def unary(op: str) -> Rule:
    return lambda layer: [unary_op(op, layer.x)]


def table_or(floats: Rule) -> Rule:
    """Make a rule that gives a look-up table for a quantised input, and else follows `floats`."""
    return lambda layer: [unary_op("table", layer.x)] if layer.x.quantisation else floats(layer)


def binary(op: str) -> Rule:
    """Make a rule that applies `op` to any number of inputs, from left to right."""

    def lower(layer: Layer) -> Entries:
        shape = layer.x.shape
        for other in layer.inputs[1:]:
            if layer.x.quantisation and op in _QUANTISED:
                yield quantised_binary(op, layer.x, other, layer.y, aligned(shape, other.shape))
            else:
                yield from _plain(op, layer.x, shape, other)
            shape = np.broadcast_shapes(shape, other.shape)

    return lower


def _plain(op: str, x: Tensor, shape: Shape, other: Tensor) -> Entries:
    if op in _SWAPPED:
        yield binary_op(_SWAPPED[op], x, other.shape, shape)
    elif op == "not_equal":
        yield binary_op("equal", x, shape, other.shape)
        yield entry("logical_not", T="bool", shape=np.broadcast_shapes(shape, other.shape))
    elif op == "div" and x.is_float:
        if not other.constant:
            yield unary_op("reciprocal", other)
        yield binary_op("mul", x, shape, other.shape)
    elif op == "mul" and not x.is_float and x.type != "int32":
        raise Unmapped(f"TOSA's mul widens {x.type} to int32")
    else:
        yield binary_op("intdiv" if op == "div" else op, x, shape, other.shape)


def select(layer: Layer) -> Entries:
    yield entry("select", T=layer.y.type, **aligned(*(tensor.shape for tensor in layer.inputs)))


def cast(layer: Layer) -> Entries:
    x, y = layer.x, layer.y
    if x.type == y.type:
        yield unary_op("identity", x)
    elif "bool" in (x.type, y.type) and (x.is_float or y.is_float):
        yield entry("cast", T=x.type, OUT="int8", shape=x.shape)
        yield entry("cast", T="int8", OUT=y.type, shape=x.shape)
    else:
        yield entry("cast", T=x.type, OUT=y.type, shape=x.shape)


def clamp(y: Tensor, low: float, high: float) -> Entries:
    """Clamp to limits that are real numbers. No case is needed if the type ends inside them."""
    if y.type not in TYPES:
        raise Unmapped(f"TOSA has no {y.type}")
    traits = TYPES[y.type]
    if traits.is_float:
        with np.errstate(over="ignore"):
            limits = np.array([low, high], np.float64).astype(traits.dtype)
        least, most = limits.astype(np.float64).tolist()
        yield entry("clamp", T=y.type, shape=y.shape, min_val=least, max_val=most)
        return
    least, most = integer_limits(y, low, high)
    if y.type == "int32":
        yield from [binary_op("maximum", y, y.shape)] * (least > traits.lowest)
        yield from [binary_op("minimum", y, y.shape)] * (most < traits.highest)
    elif (least, most) != (traits.lowest, traits.highest):
        yield entry("clamp", T=y.type, shape=y.shape, min_val=least, max_val=most)


def integer_limits(y: Tensor, low: float, high: float) -> tuple[int, int]:
    """Find the integers in `y.type` that stand for two real numbers."""
    steps = np.array([low, high], np.float64) / (y.scale if y.quantisation else 1)
    rounded = np.trunc(steps + np.copysign(0.5, steps)) + y.zero_point
    least, most = map(int, np.clip(rounded, TYPES[y.type].lowest, TYPES[y.type].highest))
    return least, most


def clamping(low: float, high: float = math.inf) -> Rule:
    return lambda layer: [*requantise(layer.x, layer.y), *clamp(layer.y, low, high)]
