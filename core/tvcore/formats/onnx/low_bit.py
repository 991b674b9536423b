"""Products with weights that are quantised in blocks."""

import numpy as np

from tvcore.formats.onnx.builder import Builder, Value, converts, known
from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array

_LEAST_BLOCK = 16
# The opsets that brought these types.
_OPSETS = {"float4_e2m1": 23, "float8_e8m0": 24}


@converts("block_matmul")
def _block_matmul(
    b: Builder, node: Node, input: Value, weight: Value, scales: Value, *zero_points: Value
) -> Value:
    traits, block = TYPES[node.inputs[1].type], node.attrs["block"]
    if b.for_runtime and not traits.is_float and block >= _LEAST_BLOCK and block.bit_count() == 1:
        return _n_bits(b, node, input, scales)
    if not (traits.is_float or zero_points):  # ONNX's default is 0.
        middle = np.full(node.inputs[2].shape, 1 << traits.bits - 1)
        zero_points = (b.constant(middle, weight.dtype),)
    b.require_opset(max(_OPSETS.get(operand.type, 0) for operand in node.inputs))
    operands = weight, b.cast(scales, np.float32), *zero_points
    decoded = b.op("DequantizeLinear", *operands, result=np.float32, axis=1, block_size=block)
    return b.op("Gemm", input, b.cast(decoded, input.dtype), transB=1)


def _n_bits(b: Builder, node: Node, input: Value, scales: Value) -> Value:
    """Add ONNX Runtime's MatMulNBits, whose weights and zero points are packed."""
    _, weight, _, *zero_points = node.inputs
    (columns, depth), bits, block = weight.shape, TYPES[weight.type].bits, node.attrs["block"]
    blocks = _packed(known(weight), bits, block).reshape(columns, -1, block * bits // 8)
    points = [_packed(known(operand), bits, 8 // bits) for operand in zero_points]
    packed_weight, *packed_points = (b.constant(array, np.uint8) for array in (blocks, *points))
    attrs = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    attrs["accuracy_level"] = b.accuracy_level
    return b.contrib("MatMulNBits", input, packed_weight, scales, *packed_points, **attrs)


def _packed(rows: Array, bits: int, multiple: int) -> Array:
    """Pad each row to a multiple, and pack it with the first of two codes in a byte's low half."""
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % multiple)))
    return rows if bits == 8 else np.asarray(rows[:, ::2] | rows[:, 1::2] << 4)
