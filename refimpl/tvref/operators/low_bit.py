"""Products with weights of a few bits, quantising to such types, and an 8-bit softmax."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array, binade
from tvref.bounded import Bounded
from tvref.bounded.blocks import block_product, unflushed
from tvref.folds import ordered_sum
from tvref.gguf import FORMATS
from tvref.kernels import libm
from tvref.registry import derived_operator_on, operator
from tvref.rows import inputs_and_weights
from tvref.undefined import require

_MX_BLOCK = 32


@derived_operator_on(inputs_and_weights)
def gguf_matmul(input: Bounded, weight: Bounded, *, format: str) -> Bounded:
    """`input[M, K] @ decode(weight[N, bytes of a row]).T`."""
    return _product(input, *FORMATS[format].decode(weight.certain()))


@derived_operator_on(inputs_and_weights)
def block_matmul(
    input: Bounded, weight: Bounded, scales: Bounded, zero_points: Bounded | None = None,
    *, block: int, node: Node,
) -> Bounded:  # fmt: skip
    """`input[M, K] @ ((weight[N, K] - zero_point) * scale).T`, with one of each for a block."""
    element, blocks = TYPES[node.inputs[1].type], np.arange(weight.shape[1]) // block
    middle = 0 if element.is_signed else (element.highest + 1) / 2
    zero = middle if zero_points is None else zero_points.certain()
    scale = unflushed(scales)
    return _product(input, weight.certain() * scale[:, blocks], (zero * scale)[:, blocks])


def _product(input: Bounded, scaled: Array, offsets: Array) -> Bounded:
    require(np.isfinite(scaled - offsets), "a weight or a scale is not finite")
    return block_product(input, scaled, offsets)


@operator
def mx_quantize(input: Array, *, scale_rule: str, node: Node) -> tuple[Array, Array]:
    """Each run of 32 as narrow floats, and the power of two by which they were divided."""
    require(np.isfinite(input), "an input is not finite")
    element, scale = (TYPES[output.type] for output in node.outputs)
    blocks = input.reshape(*input.shape[:-1], -1, _MX_BLOCK)
    largest = np.abs(blocks).max(-1, keepdims=True)
    scales = binade(largest) / binade(np.array(element.highest))
    if scale_rule == "CEIL":
        scales = np.where(largest > scales * element.highest, 2 * scales, scales)
    scales = np.clip(scales, scale.lowest, scale.highest)
    elements = np.clip(element.nearest(blocks / scales), element.lowest, element.highest)
    return elements.reshape(input.shape), scales[..., 0]


@operator
def quantized_softmax(input: Array, *, input_scale: float) -> Array:
    """The softmax of each row in steps of 1/256, less 128, and not yet rounded."""
    weights = libm.exp((input - input.max(-1, keepdims=True)) * input_scale)
    return np.asarray(np.minimum(256 * weights / ordered_sum(weights, -1, "float32") - 128, 127))
