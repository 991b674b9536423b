"""The quantised operators that TOSA lacks."""

from functools import partial

import numpy as np

from tvcheck.backends.cpu.dot_products import grouped_conv2d, matmul
from tvcheck.backends.cpu.fused import softmax
from tvcheck.backends.cpu.integers import centred, saturate, scale
from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore import Operand
from tvcore.model.types import Array


@operator
def gemmlowp(
    a: Array,
    b: Array,
    bias: Array,
    a_zp: Array,
    b_zp: Array,
    *output_stage: Array,
    rounding_mode: str = "SINGLE_ROUND",
    min_val: int | None = None,
    max_val: int | None = None,
) -> Array:
    sums: Array = matmul(a, b, a_zp, b_zp) + bias
    if not output_stage:
        return sums
    return _requantised(sums, output_stage, rounding_mode, min_val, max_val)


@operator
def quantized_conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    x_zp: Array,
    *output_stage: Array,
    groups: int,
    pad: list[int],
    stride: list[int],
    dilation: list[int],
    rounding_mode: str,
    min_val: int,
    max_val: int,
    out: Operand,
) -> Array:
    sums = grouped_conv2d(
        centred(x, x_zp),
        weight,
        bias,
        groups=groups,
        pad=pad,
        stride=stride,
        dilation=dilation,
        out=out,
    )
    return _requantised(sums, output_stage, rounding_mode, min_val, max_val)


@operator
def quantized_softmax(x: Array, *, input_scale: float) -> Array:
    # Subtracting before scaling is exact, and keeps a large scale from giving inf - inf.
    logits = (x.astype(np.float32) - x.max(-1, keepdims=True)) * np.float32(input_scale)
    return saturate(np.rint(256 * softmax(logits, axis=-1)) - 128, "int8")


def _requantised(
    sums: Array,
    output_stage: tuple[Array, ...],
    rounding_mode: str,
    min_val: int | None,
    max_val: int | None,
) -> Array:
    multiplier, shift, output_zp = output_stage
    scaled = scale(sums, multiplier, shift, rounding_mode)
    return np.clip(scaled + int(output_zp[0]), min_val, max_val)


def _on_reals(
    function: np.ufunc,
    a: Array,
    b: Array,
    *,
    input1_scale: float,
    input1_zp: int,
    input2_scale: float,
    input2_zp: int,
    output_scale: float = 1.0,
    output_zp: int = 0,
    out: Operand,
) -> Array:
    real: Array = function(_decode(a, input1_scale, input1_zp), _decode(b, input2_scale, input2_zp))
    if out.type == "bool":
        return real
    return saturate(np.rint(real / np.float32(output_scale)) + output_zp, out.type)


def _decode(x: Array, step: float, zero_point: int) -> Array:
    return np.asarray((x.astype(np.float32) - np.float32(zero_point)) * np.float32(step))


ON_REALS: dict[str, np.ufunc] = {
    "quantized_add": np.add,
    "quantized_sub": np.subtract,
    "quantized_mul": np.multiply,
    "quantized_div": np.divide,
    "quantized_maximum": np.maximum,
    "quantized_minimum": np.minimum,
    "quantized_equal": np.equal,
    "quantized_greater": np.greater,
}
OPERATORS.update({op: partial(_on_reals, function) for op, function in ON_REALS.items()})
