"""Activations, and rotary embedding."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.fused.right.arithmetic import Arithmetic, Step
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.styles import BOLD_DOWN, BOLD_UP, FLUSHED, INEXACT, rounding
from benchmarks.fused.right.sums import Array


def _rounder(fp: Arithmetic) -> Callable[[Array], Array]:
    return partial(fp.round, step=Step.ACTIVATION)


def _sigmoid(fp: Arithmetic, x: Array) -> Array:
    step = _rounder(fp)
    return step(fp.reciprocal(step(1 + step(fp.exp(-x)))))


def erf_gelu(fp: Arithmetic, x: Array) -> Array:
    step = _rounder(fp)
    return fp.flush(step(x / 2) * step(1 + step(fp.erf(step(x * math.sqrt(0.5))))))


def gelu(fp: Arithmetic, attrs: Attrs, x: Array, by_sigmoid: bool = False) -> Array:
    if attrs["approximate"] == "NONE":
        return erf_gelu(fp, x)
    step = _rounder(fp)
    cube = step(step(x * x) * x)
    inner = step(step(x + step(cube * 0.044715)) * math.sqrt(2 / math.pi))
    if by_sigmoid:
        return fp.flush(x * _sigmoid(fp, 2 * inner))
    return fp.flush(step(x / 2) * step(1 + step(fp.tanh(inner))))


def silu(
    fp: Arithmetic, attrs: Attrs, x: Array, up: Array | None = None, by: str = "divide"
) -> Array:
    """Compute silu, or swiglu if `up` is given."""
    step = _rounder(fp)
    if by == "tanh":
        half = step(x / 2)
        result = half + step(half * step(fp.tanh(half)))
    elif by == "sigmoid":
        result = x * _sigmoid(fp, x)
    else:
        result = fp.divide(x, step(1 + step(fp.exp(-x))))
    return fp.flush(result if up is None else fp.round(result, Step.GATE) * up)


def rope(
    fp: Arithmetic, attrs: Attrs, x: Array, cos: Array, sin: Array, fma: bool = False
) -> Array:
    pairs = np.arange(cos.shape[-1])
    i, j = (2 * pairs, 2 * pairs + 1) if attrs["interleaved"] else (pairs, pairs + pairs.size)
    cos, sin = cos[:, :, None], sin[:, :, None]

    def by_cos(factor: Array) -> Array:
        return factor.astype(np.float64) * cos if fma else fp.round(factor * cos, Step.PRODUCT)

    result = x.copy()
    result[..., i] = by_cos(x[..., i]) - fp.round(x[..., j] * sin, Step.PRODUCT)
    result[..., j] = by_cos(x[..., j]) + fp.round(x[..., i] * sin, Step.PRODUCT)
    return result


RECIPES = [
    *(Recipe("gelu", gelu, style) for style in (rounding(Step.ACTIVATION), INEXACT, BOLD_DOWN)),
    Recipe("gelu", gelu, BOLD_UP, "sigmoid", "Takes tanh by sigmoid", {"by_sigmoid": True}),
    *(
        Recipe(op, silu, style, by, f"Takes silu as {form}", {"by": by})
        for op in ("silu", "swiglu")
        for style, by, form in (
            (BOLD_DOWN, "divide", "x / (1 + exp(-x))"),
            (BOLD_UP, "sigmoid", "x * sigmoid(x)"),
            (BOLD_UP, "tanh", "h + h * tanh(h) for h = x / 2"),
        )
    ),
    Recipe("swiglu", silu, rounding(Step.GATE)),
    Recipe("rope", rope, rounding(Step.PRODUCT)),
    Recipe("rope", rope, FLUSHED, "fma", "Fuses one product into each sum", {"fma": True}),
]
