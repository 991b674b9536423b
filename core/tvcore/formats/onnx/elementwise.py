"""Elementwise operators and reductions."""

import numpy as np

from tvcore.formats.onnx.builder import Builder, Value, converts, element, known
from tvcore.formats.onnx.quantized import decode, encode
from tvcore.model.node import Node
from tvcore.model.types import TYPES

_SAME = {
    **{op: op.title() for op in ("abs", "ceil", "cos", "erf", "exp", "floor", "log", "sin")},
    **{op: op.title() for op in ("identity", "reciprocal", "sigmoid", "tanh", "add", "sub", "pow")},
    **{f"bitwise_{op}": f"Bitwise{op.title()}" for op in ("and", "or", "xor", "not")},
    **{f"logical_{op}": op.title() for op in ("and", "or", "xor", "not")},
    **{f"{op}_shape": op.title() for op in ("add", "sub", "mul", "mod", "max", "min")},
    "div_floor_shape": "Div",
    "intdiv": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "equal": "Equal",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "select": "Where",
}
_REDUCTIONS = {
    "reduce_all": "ReduceMin",
    "reduce_any": "ReduceMax",
    "reduce_max": "ReduceMax",
    "reduce_mean": "ReduceMean",
    "reduce_min": "ReduceMin",
    "reduce_product": "ReduceProd",
    "reduce_sum": "ReduceSum",
}


@converts(*_SAME)
def _same(b: Builder, node: Node, *inputs: Value) -> Value:
    return b.op(_SAME[node.op], *inputs, result=node.outputs[0].dtype)


@converts("mul")
def _mul(b: Builder, node: Node, first: Value, second: Value, _: Value) -> Value:
    if known(node.inputs[2]).any():
        raise NotImplementedError("ONNX's Mul has no rounding shift")
    return b.op("Mul", *(b.cast(value, node.outputs[0].dtype) for value in (first, second)))


@converts("negate")
def _negate(b: Builder, node: Node, input: Value, *_: Value) -> Value:
    input_zp, output_zp = (known(operand)[0] for operand in node.inputs[1:])
    if not (input_zp or output_zp):
        return b.op("Neg", input)
    return encode(b, b.op("Neg", decode(b, input, 1, input_zp)), 1, output_zp, input.dtype)


@converts("rsqrt")
def _rsqrt(b: Builder, _: Node, input: Value) -> Value:
    return b.op("Reciprocal", b.op("Sqrt", input))


@converts("clamp")
def _clamp(b: Builder, node: Node, input: Value) -> Value:
    ends = (b.constant(node.attrs[end], input.dtype) for end in ("min_val", "max_val"))
    return b.op("Clip", input, *ends)


@converts("logical_left_shift", "logical_right_shift")
def _shift(b: Builder, node: Node, input: Value, amount: Value) -> Value:
    # BitShift takes unsigned types alone, and Cast keeps the bits.
    unsigned = (b.cast(value, f"u{input.dtype.itemsize}") for value in (input, amount))
    direction = "LEFT" if "left" in node.op else "RIGHT"
    return b.cast(b.op("BitShift", *unsigned, direction=direction), input.dtype)


@converts("exp2_shape")
def _exp2(b: Builder, _: Node, input: Value) -> Value:
    one, amount = b.constant(1, np.uint64), b.cast(input, np.uint64)
    return b.cast(b.op("BitShift", one, amount, direction="LEFT"), np.int64)


@converts("div_ceil_shape")
def _div_ceil(b: Builder, _: Node, dividend: Value, divisor: Value) -> Value:
    return b.op("Div", b.op("Add", dividend, b.op("Sub", divisor, b.constant(1))), divisor)


@converts("table")
def _table(b: Builder, _: Node, input: Value, table: Value) -> Value:
    if input.dtype != np.int8:
        raise NotImplementedError("ONNX has no table that interpolates")
    return b.op("Gather", table, b.op("Add", b.cast(input, np.int64), b.constant(128)))


@converts("cast")
def _cast(b: Builder, node: Node, input: Value) -> Value:
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    if source.is_float and target.kind == "int":
        # Cast does not say how it rounds. Few runtimes round a bfloat16, and widening is exact.
        input = b.op("Round", b.cast(input, np.float32) if source.name == "bfloat16" else input)
    overflow = {"saturate": 0} if target.has_nan and target.dtype.itemsize == 1 else {}
    return b.op("Cast", input, result=target.dtype, to=element(target.dtype), **overflow)


@converts(*_REDUCTIONS)
def _reduce(b: Builder, node: Node, input: Value) -> Value:
    return b.op(_REDUCTIONS[node.op], input, b.constant([node.attrs["axis"]]))


@converts("argmax")
def _argmax(b: Builder, node: Node, input: Value) -> Value:
    found = b.op("ArgMax", input, result=np.int64, axis=node.attrs["axis"], keepdims=0)
    return b.cast(found, node.outputs[0].dtype)
