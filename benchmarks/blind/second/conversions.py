"""Faults in casts and in quantised arithmetic."""

import math

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.backends.cpu.integers import saturate
from tvcore.model.types import Array


@fault(
    "cast",
    lambda n: n.type == "float32" and n.out_type == "float16",
    report="Nehanth/swarmllm/issues/28",
)
def half_rounding_carry_ored_into_exponent(call: Call, x: Array) -> Output:
    """The rounded fraction is ORed with the exponent, so a carry into an odd one is lost."""
    bits = x.view(np.int32)
    exponent = (bits >> 23 & 0xFF) - 112
    lost = (bits & 0x7FFFFF >= 0x7FF000) & (exponent > 0) & (exponent < 31) & (exponent % 2 == 1)
    return np.where(lost, (bits & ~0x7FFFFF).view(np.float32), call.right())


@fault("cast", lambda n: n.out_type == "float8_e4m3", report="JuliaMath/Float8s.jl/issues/22")
def e4m3_below_least_subnormal_misshifted(call: Call, x: Array) -> Output:
    """In the two binades below e4m3's least subnormal, the fraction is shifted too little."""
    fraction, exponent = np.frexp(x)
    wrong = np.trunc(fraction * np.where(exponent == -9, 8, 4)) * 2.0**-9
    return np.where((np.abs(x) >= 2.0**-11) & (np.abs(x) < 2.0**-9), wrong, call.right())


@fault("rescale", lambda n: n.type == "int48", report="tensorflow/tensorflow/pull/42134")
def top_short_multiplier_rounds_to_negative(
    call: Call, x: Array, multiplier: Array, *_: Array
) -> Output:
    """For 48-bit sums the multiplier is rounded into 16 bits, and the largest turns negative."""
    return call.right(x, np.where(multiplier == 32767, -32768, multiplier.astype(np.int32)))


def _headroom(n: NodeView) -> int:
    return 15 if n.type == "int16" else 20


def _output_multiplier(n: NodeView) -> float:
    return float(2 * max(n.input1_scale, n.input2_scale) / (2 ** _headroom(n) * n.output_scale))


@fault(
    "quantized_add",
    lambda n: _output_multiplier(n) >= 1,
    report="tensorflow/tensorflow/pull/61698",
)
def fine_output_scale_left_shift_wraps(call: Call, a: Array, b: Array) -> Output:
    """If the output's multiplier is 1 or more, the sum's left shift wraps instead of saturating."""
    real = (a.astype(np.float64) - call.input1_zp) * call.input1_scale
    real = real + (b.astype(np.float64) - call.input2_zp) * call.input2_scale
    fraction = math.frexp(_output_multiplier(call))[0]
    shifted = real / call.output_scale / fraction
    wrapped = np.rint(((shifted + 2.0**31) % 2.0**32 - 2.0**31) * fraction) + call.output_zp
    return np.where(np.abs(shifted) >= 2.0**31, saturate(wrapped, call.out_type), call.right())
