"""The quantised operators that TOSA lacks."""

from functools import partial

import numpy as np

from tvcheck.backends.cpu.dot_products import matmul
from tvcheck.backends.cpu.integers import saturate, scale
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
