"""Operators whose every output comes from the inputs at the same place."""

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    axes,
    broadcast,
    double_round,
    nan_mode,
    output,
    scalar,
    single,
    size,
)
from tvcheck.backends.opencl.program import Argument, Program, Scratch, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node
from tvcore.model.types import TYPES

_TEMPLATES = {"bool": "logical", "int": "integer", "float": "float"}


def _is_float(node: Node) -> bool:
    return TYPES[node.inputs[0].type].is_float


def _source(node: Node) -> str:
    name = node.inputs[0].type
    return render("shape" if name == "shape" else _TEMPLATES[TYPES[name].kind], T=name)


def _map(source: str, name: str, node: Node, *parameters: Argument) -> Program:
    count = size(node.outputs[0])
    return single(source, name, count, Tensor(0), output(node), count, *parameters)


def _unary(node: Node, *parameters: Argument) -> Program:
    return _map(_source(node), node.op, node, *parameters)


def _binary(node: Node, *parameters: Argument) -> Program:
    arguments = *broadcast(node, 2), *nan_mode(node), *parameters
    return single(_source(node), node.op, size(node.outputs[0]), *arguments)


def _mul(node: Node) -> Program:
    return _binary(node) if _is_float(node) else _binary(node, scalar(node.inputs[2]))


def _negate(node: Node) -> Program:
    return _unary(node) if _is_float(node) else _unary(node, *map(scalar, node.inputs[1:]))


def _clamp(node: Node) -> Program:
    number = float if _is_float(node) else int
    low, high = number(node.attrs["min_val"]), number(node.attrs["max_val"])
    return _unary(node, *nan_mode(node), low, high)


def _cast(node: Node) -> Program:
    return _map(render("cast", T=node.inputs[0].type), f"cast_to_{node.outputs[0].type}", node)


def _rescale(node: Node) -> Program:
    values, multiplier, _, input_zp, output_zp = node.inputs
    before, after = TYPES[values.type], TYPES[node.outputs[0].type]
    zp_before, zp_after = scalar(input_zp), scalar(output_zp)
    low, high = int(after.lowest), int(after.highest)
    if node.attrs["input_unsigned"]:
        zp_before %= 1 << before.bits
    if node.attrs["output_unsigned"]:
        zp_after %= 1 << after.bits
        low, high = 0, high - low
    source = render("rescale", T=values.type, M=multiplier.type)
    scales = Tensor(1), Tensor(2), size(multiplier), double_round(node)
    encodings = node.attrs["input_unsigned"], zp_before, zp_after, low, high
    return _map(source, f"rescale_to_{after.name}", node, *scales, *encodings)


def _quantized(node: Node) -> Program:
    encodings: list[Argument] = []
    for name in ("input1", "input2", "output"):
        if f"{name}_scale" in node.attrs:
            encodings += [float(node.attrs[f"{name}_scale"]), node.attrs[f"{name}_zp"]]
    source = render("quantized", T=node.inputs[0].type)
    return single(source, node.op, size(node.outputs[0]), *broadcast(node, 2), *encodings)


def _dim(node: Node) -> Program:
    shape = axes(node.inputs[0].shape)
    return single(render("shape", T="shape"), "dim", 1, output(node), shape, node.attrs["axis"])


def _assert_equal_shape(node: Node) -> Program:
    count = size(node.inputs[0])
    differs = Scratch(bytes(count), error="assert_equal_shape: the shapes differ")
    arguments = Tensor(0), Tensor(1), differs, count, node.attrs["allow_broadcast"]
    return single(_source(node), node.op, count, *arguments)


_UNARY = """
    abs bitwise_not ceil clz cos erf exp floor log logical_not reciprocal rsqrt sigmoid sin tanh
    exp2_shape log2_ceil_shape log2_floor_shape
"""
_BINARY = """
    add sub intdiv pow maximum minimum equal greater greater_equal
    bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor
    logical_left_shift logical_right_shift
    add_shape sub_shape mul_shape div_ceil_shape div_floor_shape mod_shape max_shape min_shape
"""
_QUANTIZED = "add sub mul div maximum minimum equal greater"

BUILDERS: Builders = {
    **dict.fromkeys(_UNARY.split(), _unary),
    **dict.fromkeys(_BINARY.split(), _binary),
    **{f"quantized_{name}": _quantized for name in _QUANTIZED.split()},
    "arithmetic_right_shift": lambda node: _binary(node, node.attrs["round"]),
    "assert_equal_shape": _assert_equal_shape,
    "cast": _cast,
    "clamp": _clamp,
    "dim": _dim,
    "mul": _mul,
    "negate": _negate,
    "rescale": _rescale,
    "table": lambda node: _unary(node, Tensor(1)),
}
