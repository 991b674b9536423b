"""Rules for elementwise operators and conversions."""

from collections.abc import Sequence

from tvcheck.backends.shape_inference.rules import constant, match, require, rule, zero_points
from tvcore import Node, Operand
from tvcore.model.types import TYPES, Shape


def _broadcast(operands: Sequence[Operand]) -> Shape:
    listed = " and ".join(map(str, operands))
    require(len({len(operand.shape) for operand in operands}) == 1, f"{listed} differ in rank")
    axes = list(zip(*(operand.shape for operand in operands), strict=True))
    require(all(len(set(sizes) - {1}) <= 1 for sizes in axes), f"{listed} do not broadcast")
    return tuple(map(max, axes))


@rule("abs bitwise_not cast ceil clz cos erf exp floor identity log logical_not reciprocal rsqrt")
@rule("sigmoid sin tanh add sub intdiv pow maximum minimum equal greater greater_equal select")
@rule("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor")
@rule("arithmetic_right_shift logical_left_shift logical_right_shift")
def _elementwise(node: Node) -> Shape:
    return _broadcast(node.inputs)


@rule("mul")
def _mul(node: Node) -> Shape:
    match(node.inputs[2:], "1")
    return _broadcast(node.inputs[:2])


@rule("negate")
def _negate(node: Node) -> Shape:
    zero_points(*node.inputs[1:])
    return node.inputs[0].shape


@rule("clamp")
def _clamp(node: Node) -> Shape:
    ordered = node.attrs["min_val"] <= node.attrs["max_val"]
    require(ordered, "min_val must not exceed max_val, and neither may be NaN")
    return node.inputs[0].shape


@rule("table")
def _table(node: Node) -> Shape:
    match(node.inputs[1:], "256" if node.inputs[0].type == "int8" else "513")
    return node.inputs[0].shape


@rule("rescale")
def _rescale(node: Node) -> Shape:
    x, multiplier, shift, input_zp, output_zp = node.inputs
    attrs, types = node.attrs, {x.type, node.outputs[0].type}
    for zero_point, unsigned in (
        (input_zp, attrs["input_unsigned"]),
        (output_zp, attrs["output_unsigned"]),
    ):
        if unsigned and zero_point.type == "int16":
            allowed = constant(zero_point, 1)[0] % 32768 == 0
            require(allowed, f"{zero_point.name} must be 0 or 32768 for unsigned int16")
        else:
            zero_points(zero_point)
    unsigned_sides = attrs["input_unsigned"] + attrs["output_unsigned"]
    require(unsigned_sides < 2, "the input and the output cannot both be unsigned")
    require(not unsigned_sides or types <= {"int8", "int16"}, "unsigned needs 8 or 16 bits")
    if attrs["scale32"]:
        require(x.type != "int48", "int48 cannot take a 32-bit multiplier")
    else:
        require(attrs["rounding_mode"] != "DOUBLE_ROUND", "DOUBLE_ROUND needs scale32")
    require(x.shape or not attrs["per_channel"], "per_channel needs a rank of 1 or more")
    channels = str(x.shape[-1] if attrs["per_channel"] else 1)
    match([multiplier, shift], channels, channels)
    return x.shape


@rule("quantized_add quantized_sub quantized_mul quantized_div")
@rule("quantized_maximum quantized_minimum quantized_equal quantized_greater")
def _quantized(node: Node) -> Shape:
    limits = TYPES[node.inputs[0].type]
    for name in ("input1", "input2", "output"):
        if f"{name}_scale" in node.attrs:
            require(node.attrs[f"{name}_scale"] > 0, f"{name}_scale must be positive")
            inside = limits.lowest <= node.attrs[f"{name}_zp"] <= limits.highest
            require(inside, f"{name}_zp is outside {limits.name}")
    return _broadcast(node.inputs)
