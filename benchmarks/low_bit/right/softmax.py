"""Right kernels for quantized_softmax."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.fused.right.kernel import RightKernel
from benchmarks.fused.wrong.family import F32, Array, Attrs

# Takes the distances below each row's maximum and the scale, and gives 256ths.
Body = Callable[[Array, float], Array]
KERNELS: list[RightKernel] = []


def _run(body: Body, inputs: list[Array], attrs: Attrs) -> list[Array]:
    x = inputs[0].astype(np.int64)
    with np.errstate(under="ignore"):
        levels = body(x.max(-1, keepdims=True) - x, float(attrs["input_scale"]))
    return [(np.minimum(levels, 255) - 128).astype(np.int8)]


def kernel(body: Body) -> None:
    op = "quantized_softmax"
    name, what = f"{op}_{body.__name__}", body.__doc__ or ""
    KERNELS.append(RightKernel(name, op, what, None, partial(_run, body)))


@kernel
def truncating_table(below: Array, scale: float) -> Array:
    """Looks up float32 exponentials, multiplies by a reciprocal and truncates."""
    exps = np.exp(-scale * np.arange(256)).astype(F32)[below]
    return np.floor(exps * (F32.type(256) / exps.sum(-1, keepdims=True)))


@kernel
def integer_table(below: Array, scale: float) -> Array:
    """Looks up integers sized so that a row's sum fits 32 bits, or 52 past 2048 classes."""
    classes = below.shape[-1]
    one = (2 ** (32 if classes <= 2048 else 52) - 1) // classes
    exps = np.rint(one * np.exp(-scale * np.arange(256))).astype(np.int64)[below]
    total = exps.sum(-1, keepdims=True)
    return (exps * 256 + total // 2) // total


@kernel
def fixed_point(below: Array, scale: float) -> Array:
    """Evaluates exp2 as a fixed-point cubic, sums 19 bits for short rows, and uses a reciprocal."""
    power = below * round(min(scale, 32) * np.log2(np.e) * 2**24)
    fraction, exps = power & (2**24 - 1), np.zeros_like(power)
    for coefficient in (-0.0395, 0.2307, -0.6912, 1.0):
        exps = (exps * fraction >> 24) + round(coefficient * 2**31)
    exps >>= np.minimum(power >> 24, 32)
    dropped = 12 if below.shape[-1] <= 1024 else 0
    total = ((exps + (1 << dropped >> 1)) >> dropped).sum(-1, keepdims=True) << dropped
    return (exps * (2**60 // total) + 2**51) >> 52
