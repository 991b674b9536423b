"""Conversions between element types."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.integers import (
    as_signed,
    as_unsigned,
    fitting,
    saturate,
    scale_16,
    scale_32,
)
from tvref.registry import elementwise_operator
from tvref.undefined import require


@elementwise_operator
def cast(input: Array, *, node: Node) -> Array:
    """Convert: floats round to even and saturate as integers, and integers wrap."""
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    if target.kind == "bool":
        return np.asarray(input != 0)
    if target.is_float:
        return input.astype(np.float64)
    if source.is_float:
        require(~np.isnan(input), "NaN is cast to an integer")
        return saturate(np.rint(input), target.lowest, target.highest).astype(np.int64)
    return (as_signed if target.is_signed else as_unsigned)(input.astype(np.int64), target.bits)


@elementwise_operator
def rescale(
    input: Array, multiplier: Array, shift: Array, input_zp: Array, output_zp: Array,
    *, scale32: bool, rounding_mode: str, input_unsigned: bool, output_unsigned: bool, node: Node,
) -> Array:  # fmt: skip
    """Scale by `multiplier / 2**shift`, per tensor or per channel, between two zero points."""
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    lowest, highest = target.lowest, target.highest
    if input_unsigned:
        input, input_zp = as_unsigned(input, source.bits), as_unsigned(input_zp, source.bits)
    if output_unsigned:
        output_zp, lowest, highest = as_unsigned(output_zp, target.bits), 0, highest - lowest
    values = input - input_zp
    if scale32:
        scaled = scale_32(values, multiplier, shift, rounding_mode == "DOUBLE_ROUND")
    else:
        scaled = scale_16(values, multiplier, shift)
    result = fitting(scaled + output_zp, "int32")
    if rounding_mode == "INEXACT_ROUND":
        result = values * multiplier / (1 << shift) + output_zp
    else:
        result = as_signed(saturate(result, lowest, highest), target.bits)
    return result.reshape(input.shape)
