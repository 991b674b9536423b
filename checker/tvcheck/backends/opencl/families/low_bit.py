"""Low-bit operators. Most give each output, or each block of outputs, to one work item."""

import math

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    by_row,
    output,
    output_stage,
    scalar,
    single,
    size,
    tensors,
)
from tvcheck.backends.opencl.families.fused import grouped_conv_sizes
from tvcheck.backends.opencl.program import BLOCK_FORMATS, Argument, Program, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node
from tvcore.model.types import TYPES

_MX_ELEMENTS = "float4_e2m1", "float6_e2m3", "float6_e3m2", "float8_e4m3", "float8_e5m2"


def _quantized_conv2d(node: Node) -> Program:
    operands = Tensor(0), Tensor(1), Tensor(2), output(node)
    arguments = *grouped_conv_sizes(node), scalar(node.inputs[3]), *output_stage(node)
    source = render("grouped_conv", T=node.inputs[0].type)
    return single(source, node.op, size(node.outputs[0]), *operands, *arguments)


def _quantized_softmax(node: Node) -> Program:
    values, scale = node.inputs[0], float(node.attrs["input_scale"])
    rows = by_row(node, node.op, values.shape[-1], values.shape[-1], scale)
    return Program(render(node.op, T=values.type), (rows,))


def _product(node: Node, name: str, *parameters: Argument) -> Program:
    values, result = node.inputs[0], node.outputs[0]
    sizes = size(result), result.shape[1], values.shape[1]
    source = render(node.op, T=values.type, U=result.type)
    return single(source, name, size(result), *tensors(node), *sizes, *parameters)


def _block_matmul(node: Node) -> Program:
    values, weight, scales, *zero_points = node.inputs
    block, traits = min(node.attrs["block"], values.shape[1]), TYPES[weight.type]
    if (weight.type, scales.type) in BLOCK_FORMATS:
        return _product(node, f"{weight.type}_by_{scales.type}", block)
    if traits.is_float or traits.dtype != "uint8" or scales.type != values.type:
        raise NotImplementedError(f"no OpenCL kernel for {weight.type} with {scales.type} scales")
    if zero_points:
        return _product(node, "asymmetric", block)
    return _product(node, "symmetric", block, traits.middle)


def _mx_quantize(node: Node) -> Program:
    element, count = TYPES[node.outputs[0].type], size(node.outputs[1])
    if element.name not in _MX_ELEMENTS:
        raise NotImplementedError(f"no OpenCL kernel for MX elements of {element.name}")
    fraction, exponent = math.frexp(element.highest)
    least = int(math.log2(element.smallest_normal))
    format = element.bits, element.fraction_bits, least, exponent - 1, int(fraction * 2**24)
    arguments = count, format, node.attrs["scale_rule"] == "CEIL"
    source = render(node.op, T=node.inputs[0].type)
    return single(source, node.op, count, *tensors(node), *arguments)


BUILDERS: Builders = {
    "block_matmul": _block_matmul,
    "gguf_matmul": lambda node: _product(node, node.attrs["format"].lower()),
    "mx_quantize": _mx_quantize,
    "quantized_conv2d": _quantized_conv2d,
    "quantized_softmax": _quantized_softmax,
}
