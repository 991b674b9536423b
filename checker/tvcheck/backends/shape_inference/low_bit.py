"""Rules for the low-bit operators, and the sizes of their blocks."""

import math
from typing import NamedTuple

from tvcheck.backends.shape_inference.rules import last_axis, match, require, rule
from tvcheck.backends.shape_inference.tensor import grouped_conv_shape, require_output_stage
from tvcore import Node
from tvcore.model.types import TYPES, Shape


class Block(NamedTuple):
    weights: int
    bytes: int


GGUF_BLOCKS = {
    "Q4_0": Block(32, 18),
    "Q8_0": Block(32, 34),
    "Q4_K": Block(256, 144),
    "Q6_K": Block(256, 210),
    "MXFP4": Block(32, 17),
}
MX_BLOCK = 32


@rule("quantized_conv2d")
def _quantized_conv(node: Node) -> Shape:
    shape = grouped_conv_shape(node, node.inputs[:3])
    match(node.inputs[3:4], "1")
    require_output_stage(node, node.inputs[4:], shape[-1])
    return shape


@rule("quantized_softmax")
def _quantized_softmax(node: Node) -> Shape:
    last_axis(node)
    require(0 < node.attrs["input_scale"] < math.inf, "input_scale must be positive and finite")
    return node.inputs[0].shape


@rule("gguf_matmul")
def _gguf_matmul(node: Node) -> Shape:
    size, format = match(node.inputs, "M K", "N B"), node.attrs["format"]
    require(format in GGUF_BLOCKS, f"format must be one of {', '.join(GGUF_BLOCKS)}")
    weights, block_bytes = GGUF_BLOCKS[format]
    require(size["K"] % weights == 0, f"K must be a multiple of {weights} in {format}")
    row = size["K"] // weights * block_bytes
    require(size["B"] == row, f"a row of {size['K']} weights has {row} bytes in {format}")
    return size["M"], size["N"]


@rule("block_matmul")
def _block_matmul(node: Node) -> Shape:
    block, has_zero_points = node.attrs["block"], len(node.inputs) > 3
    require(block >= 1, "block must be 1 or more")
    size = match(node.inputs, "M K", "N K", "N B", *["N B"] * has_zero_points)
    blocks = -(-size["K"] // block)
    require(size["B"] == blocks, f"a row of {size['K']} weights has {blocks} scales")
    is_float = TYPES[node.inputs[1].type].is_float
    require(not (has_zero_points and is_float), "float weights have no zero_points")
    return size["M"], size["N"]


@rule("mx_quantize")
def _mx_quantize(node: Node) -> list[Shape]:
    shape, (blocks, rest) = node.inputs[0].shape, divmod(last_axis(node), MX_BLOCK)
    require(rest == 0, f"the last axis must be a multiple of {MX_BLOCK}")
    return [shape, (*shape[:-1], blocks)]
