"""Elementwise operators and reductions."""

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, cast, constant
from tvcore import Node
from tvcore.model.types import TYPES

_SAME_NAME = (
    *("abs", "ceil", "cos", "exp", "floor", "log", "rsqrt", "sin", "tanh"),
    *("add", "sub", "pow", "maximum", "minimum", "equal", "greater", "greater_equal"),
    *("logical_and", "logical_not", "logical_or", "bitwise_xor"),
)
_DIRECT = {op: op.upper() for op in _SAME_NAME} | {
    "intdiv": "DIV",
    "logical_xor": "NOT_EQUAL",
    "select": "SELECT_V2",
    "sigmoid": "LOGISTIC",
    "add_shape": "ADD",
    "sub_shape": "SUB",
    "mul_shape": "MUL",
    "div_floor_shape": "FLOOR_DIV",
    "mod_shape": "FLOOR_MOD",
    "max_shape": "MAXIMUM",
    "min_shape": "MINIMUM",
}
_REDUCTIONS = {
    "reduce_all": "REDUCE_ALL",
    "reduce_any": "REDUCE_ANY",
    "reduce_max": "REDUCE_MAX",
    "reduce_mean": "MEAN",
    "reduce_min": "REDUCE_MIN",
    "reduce_product": "REDUCE_PROD",
    "reduce_sum": "SUM",
}


@lowers(*_DIRECT)
def direct(node: Node, *inputs: Tensor) -> Tensor:
    return apply(_DIRECT[node.op], *inputs, type=node.outputs[0].type)


@lowers("reciprocal")
def reciprocal(node: Node, x: Tensor) -> Tensor:
    return apply("DIV", constant(1, x.type), x)


@lowers("mul")
def mul(node: Node, a: Tensor, b: Tensor, shift: Tensor) -> Tensor:
    if shift.array[0]:
        raise NotImplementedError("LiteRT cannot shift a 64-bit product")
    type = node.outputs[0].type
    return apply("MUL", cast(a, type), cast(b, type))


@lowers("negate")
def negate(node: Node, x: Tensor, input_zp: Tensor, output_zp: Tensor) -> Tensor:
    if x.type not in ("int8", "int16"):
        return apply("NEG", x)
    x = x.quantised(1, zero_point=input_zp.array.item())
    return apply("NEG", x).quantised(1, zero_point=output_zp.array.item())


@lowers("clamp")
def clamp(node: Node, x: Tensor) -> Tensor:
    """Clamp to `min_val` and `max_val`, for any node that has those attributes."""
    for op, name in ("MAXIMUM", "min_val"), ("MINIMUM", "max_val"):
        limit = constant(node.attrs[name], x.type).quantised(*x.scales, zero_point=x.zero_point)
        x = apply(op, x, limit)
    return x


@lowers("cast")
def convert(node: Node, x: Tensor) -> Tensor:
    type = node.outputs[0].type
    if TYPES[x.type].is_float and not TYPES[type].is_float:
        x = apply("ROUND", x)  # CAST alone truncates.
    return cast(x, type)


@lowers(*_REDUCTIONS)
def reduce(node: Node, x: Tensor) -> Tensor:
    axes = constant([node.attrs["axis"]])
    return apply(_REDUCTIONS[node.op], x, axes, shape=node.outputs[0].shape, keepDims=True)


@lowers("argmax")
def argmax(node: Node, x: Tensor) -> Tensor:
    axis, shape = constant(node.attrs["axis"]), node.outputs[0].shape
    return apply("ARG_MAX", x, axis, shape=shape, type="int32", outputType="INT32")
