"""Activations that multiply x by a gate from 0 to 1.

`rounded` marks each step that a right kernel may round to its type.
"""

import math
from typing import Any

import numpy as np

from tvref.bounded import Bounded
from tvref.bounded.arithmetic import ULP
from tvref.bounded.steps import either, exact, opened, rounded
from tvref.kernels import libm
from tvref.registry import derived_elementwise_operator

# What OpenCL allows erf, the least exact of the gates' functions.
_GATE_ULPS = 16


def _gated(x: Bounded, gate: Bounded) -> Bounded:
    # The error is relative to x, whichever way a kernel arranges the steps: so the gate may be as
    # far off near 0 as it is near 1.
    error = _GATE_ULPS * ULP / 2 + 1.25 * x.arithmetic.narrowing
    gate = either(gate, exact(gate).off_by(error))
    # A kernel may halve x first, which rounds it if it is tiny.
    floor = x.arithmetic.type.smallest_normal * x.arithmetic.narrowing * (x.value != 0)
    return opened((x * gate).off_by(2 * floor), np.isinf(x.value))


def _sigmoid(x: Bounded) -> Bounded:
    """In its own form, or by way of tanh."""
    by_tanh = rounded(1 + rounded(np.tanh(rounded(x / 2)))) / 2
    return either(rounded(1 / rounded(1 + rounded(np.exp(-x)))), rounded(by_tanh))


@derived_elementwise_operator
def gelu(input: Bounded, *, approximate: str) -> Bounded:
    """x times the normal distribution's share below x, or an estimate of that by tanh."""
    if approximate == "NONE":
        return _gated(input, rounded(1 + rounded(libm.erf(rounded(input / math.sqrt(2))))) / 2)
    cube = rounded(rounded(input * input) * input)
    inner = rounded(math.sqrt(2 / math.pi) * rounded(input + rounded(0.044715 * cube)))
    return _gated(input, _sigmoid(2 * inner))


@derived_elementwise_operator
def silu(input: Bounded) -> Bounded:
    """x times its sigmoid."""
    return _gated(input, _sigmoid(input))


@derived_elementwise_operator
def swiglu(gate: Bounded, up: Bounded) -> Any:
    """`silu(gate) * up`."""
    return rounded(silu(gate)) * up
