"""Products with block-quantised weights, and quantisation into MX blocks."""

import math

import numpy as np

from tvcheck.backends.cpu import gguf_blocks
from tvcheck.backends.cpu.registry import operator
from tvcheck.backends.shape_inference.low_bit import MX_BLOCK
from tvcore import Operand
from tvcore.model.types import TYPES, Array

_MOST_EXPONENT = 127


@operator
def gguf_matmul(x: Array, weight: Array, *, format: str) -> Array:
    return np.asarray(x @ gguf_blocks.decode(weight, format).T)


@operator
def block_matmul(
    x: Array,
    weight: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    block: int,
    operands: tuple[Operand, ...],
) -> Array:
    blocks, codes = np.arange(weight.shape[1]) // block, weight.astype(np.float32)
    if zero_points is None:
        codes -= TYPES[operands[1].type].middle
    else:
        codes -= zero_points[:, blocks]
    return np.asarray(x @ (codes * scales[:, blocks]).T)


@operator
def mx_quantize(x: Array, *, scale_rule: str, out: Operand) -> tuple[Array, Array]:
    largest = TYPES[out.type].highest
    blocks = x.reshape(*x.shape[:-1], -1, MX_BLOCK)
    fractions, exponents = np.frexp(np.abs(blocks).max(-1))
    top_fraction, top_exponent = math.frexp(largest)
    exponents -= top_exponent
    if scale_rule == "CEIL":
        exponents += fractions > top_fraction
    exponents[fractions == 0] = -_MOST_EXPONENT
    exponents = exponents.clip(-_MOST_EXPONENT, _MOST_EXPONENT)
    elements = np.ldexp(blocks, -exponents[..., None]).clip(-largest, largest)
    scales = (exponents + _MOST_EXPONENT).astype(np.uint8).view(TYPES["float8_e8m0"].dtype)
    return elements.reshape(x.shape), scales
