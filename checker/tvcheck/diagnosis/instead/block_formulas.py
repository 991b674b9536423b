"""The low-bit operators, with a name for each field of a block and each step of a rescaling."""

import math

import numpy as np

from tvcheck.backends.cpu import integers
from tvcheck.backends.cpu.dot_products import grouped_conv2d
from tvcheck.backends.cpu.gguf_blocks import fields, floats
from tvcheck.backends.shape_inference.low_bit import GGUF_BLOCKS, MX_BLOCK
from tvcheck.diagnosis.instead.computation import Computation, Stages, formula
from tvcore import Operand
from tvcore.model.types import TYPES, Array


@formula("block_matmul")
def block_matmul(
    c: Computation,
    x: Array,
    weight: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    block: int,
    operands: tuple[Operand, ...],
) -> Array:
    depth = weight.shape[1]
    if zero_points is None:
        zeros = c.value("the zero point", TYPES[operands[1].type].middle)
    else:
        zeros = zero_points.take(
            c.owners("the zero point of weight i", depth, block), 1, mode="clip"
        )
    factors = scales.take(c.owners("the scale of weight i", depth, block), 1, mode="clip")
    stages = {
        "subtracting the zero point": lambda w: w - zeros.astype(np.float32),
        "scaling the weights": lambda w: w * factors,
    }
    return c.product("the sum", x, c.chain(weight.astype(np.float32), stages).T)


@formula("gguf_matmul")
def gguf_matmul(c: Computation, x: Array, weight: Array, *, format: str) -> Array:
    raw = np.ascontiguousarray(weight).reshape(-1, GGUF_BLOCKS[format].bytes)

    def field(name: str, values: Array, bits: int = 0) -> Array:
        """Name a field, and give each weight of its block its value of it."""
        values = c.value(name, values.reshape(len(weight), -1), "N K", bits).reshape(len(raw), -1)
        return values.repeat(GGUF_BLOCKS[format].weights // values.shape[1], 1)

    def six_bits(name: str, first_four: Array, nibbles: Array) -> Array:
        high = c.value(f"the high bits of the last four {name}", first_four >> 6, bits=2)
        return field(f"the {name}", np.hstack([first_four & 63, high << 4 | nibbles]), 6)

    start, end = {"Q6_K": (208, 210), "MXFP4": (0, 1)}.get(format, (0, 2))
    scale_type = "float8_e8m0" if format == "MXFP4" else "float16"
    scale = field("the blocks' scales", floats(raw[:, start:end], scale_type))
    if format == "Q4_0":
        codes = field("the codes", fields(raw[:, 2:], 4, 16), 4)
        decoded = scale * (codes - c.value("the zero point", 8))
    elif format == "Q8_0":
        decoded = scale * field("the codes", raw[:, 2:].view(np.int8), 8)
    elif format == "Q4_K":
        scale = scale * six_bits("sub-block scales", raw[:, 4:8], raw[:, 12:16] & 15)
        least = field("the scales of the minima", floats(raw[:, 2:4], "float16"))
        least = least * six_bits("minima", raw[:, 8:12], raw[:, 12:16] >> 4)
        decoded = scale * field("the codes", fields(raw[:, 16:], 4, 32), 4) - least
    elif format == "Q6_K":
        low = field("the codes' low bits", fields(raw[:, :128], 4, 64), 4)
        high = field("the codes' high bits", fields(raw[:, 128:192], 2, 32), 2)
        scale = scale * field("the sub-block scales", raw[:, 192:208].view(np.int8), 8)
        decoded = scale * (low + 16 * high - c.value("the zero point", 32))
    else:
        codes = field("the codes", fields(raw[:, 1:], 4, 16), 4)
        decoded = scale * floats(codes.astype(np.uint8) & 15, "float4_e2m1")
    weights = decoded.astype(np.float32).reshape(len(weight), -1)
    return c.product("the sum", x, c.value("the decoded weights", weights, "N K").T)


def _requantised(
    c: Computation,
    sums: Array,
    stage: tuple[Array, ...],
    rounding: str,
    low: int | None,
    high: int | None,
) -> Array:
    multiplier, shift, zero = stage
    stages: Stages = {
        "scaling": lambda x: integers.scale(x, multiplier, shift, rounding),
        "adding the output's zero point": lambda x: x + int(zero[0]),
        "clamping": lambda x: np.clip(x, low, high),
    }
    return c.chain(c.value("the sum with its bias", sums), stages)


@formula("gemmlowp")
def gemmlowp(
    c: Computation,
    a: Array,
    b: Array,
    bias: Array,
    a_zp: Array,
    b_zp: Array,
    *stage: Array,
    rounding_mode: str = "SINGLE_ROUND",
    min_val: int | None = None,
    max_val: int | None = None,
) -> Array:
    sums = c.product("the sum", integers.centred(a, a_zp), integers.centred(b, b_zp)) + bias
    return _requantised(c, sums, stage, rounding_mode, min_val, max_val) if stage else sums


@formula("quantized_conv2d")
def quantized_conv2d(
    c: Computation,
    x: Array,
    weight: Array,
    bias: Array,
    x_zp: Array,
    *stage: Array,
    groups: int,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    rounding_mode: str,
    min_val: int,
    max_val: int,
    out: Operand,
) -> Array:
    x = integers.centred(x, x_zp)
    sums = grouped_conv2d(
        x, weight, bias, groups=groups, pad=pad, stride=stride, dilation=dilation, out=out
    )
    return _requantised(c, sums, stage, rounding_mode, min_val, max_val)


@formula("mx_quantize")
def mx_quantize(c: Computation, x: Array, *, scale_rule: str, out: Operand) -> tuple[Array, Array]:
    largest, blocks = TYPES[out.type].highest, x.reshape(*x.shape[:-1], -1, MX_BLOCK)
    sizes = c.chain(blocks, {"taking magnitudes for the maximum": np.abs})
    fractions, exponents = np.frexp(np.abs(c.reduce("a block's maximum", np.maximum, sizes)))
    top_fraction, top_exponent = math.frexp(largest)
    exponents = exponents - c.value("the exponent of the largest code", top_exponent)
    exponents = exponents + (scale_rule == "CEIL") * (fractions > top_fraction)
    exponents = np.where(fractions == 0, -127, exponents)
    exponents = c.chain(exponents, {"limiting the exponent": lambda e: e.clip(-127, 127)})
    stages = {
        "dividing by the scale": lambda x: np.ldexp(x, -exponents),
        "saturating": lambda x: x.clip(-largest, largest),
    }
    codes = c.value("the scales' codes", exponents[..., 0] + 127).astype(np.uint8)
    return c.chain(blocks, stages).reshape(x.shape), codes.view(TYPES["float8_e8m0"].dtype)
