"""Functions of each element, and of two tensors that broadcast."""

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph, sizes
from tvcheck.backends.ggml.operators.axes import merged, runs
from tvcheck.backends.ggml.operators.registry import OPERATORS, Operator, mover, operator
from tvcore.model.types import Array

_UNARY = ("abs", "ceil", "cos", "exp", "floor", "log", "sigmoid", "silu", "sin", "tanh")


def _unary(name: str) -> Operator:
    return lambda g, x, *zero_points: g.op(name, g.rows(x))


def _binary(name: str) -> Operator:
    def build(g: Graph, a: Array, b: Array, *shift: Array, out: Array) -> Tensor:
        groups = runs([left == right for left, right in zip(a.shape, b.shape, strict=True)])
        left, right = (x.reshape(merged(x.shape, groups)) for x in (a, b))
        # ggml broadcasts only its second operand.
        if a.shape == out.shape:
            return g.op(name, g.rows(left), g.view(right))
        if b.shape == out.shape and name != "sub":
            return g.op(name, g.rows(right), g.view(left))
        whole = g.op("repeat_4d", g.rows(left), *sizes(merged(out.shape, groups)))
        return g.op(name, whole, g.view(right))

    return build


OPERATORS.update({name: _unary(name) for name in _UNARY}, negate=_unary("neg"))
OPERATORS.update({name: _binary(name) for name in ("add", "sub", "mul")})


@operator
def reciprocal(g: Graph, x: Array) -> Tensor:
    return g.op("div", g.view(np.ones(x.shape, x.dtype)), g.view(x))


@operator
def rsqrt(g: Graph, x: Array) -> Tensor:
    return g.op("div", g.view(np.ones(x.shape, x.dtype)), g.op("sqrt", g.rows(x)))


@operator
def gelu(g: Graph, x: Array, *, approximate: str) -> Tensor:
    return g.op("gelu" if approximate == "TANH" else "gelu_erf", g.rows(x))


@operator
def swiglu(g: Graph, gate: Array, up: Array) -> Tensor:
    return g.op("swiglu_split", *(g.rows(x.reshape(-1, *x.shape[-1:])) for x in (gate, up)))


@operator
def clamp(g: Graph, x: Array, *, min_val: float, max_val: float, out: Array) -> Tensor:
    return g.op("clamp", g.draft(x, out), float(min_val), float(max_val))


@mover
def cast(g: Graph, x: Array, *, out: Array) -> Tensor:
    # ggml's own cast drops the fraction.
    rounds = x.dtype.kind != "i" and out.dtype.kind == "i"
    return g.op("round", g.rows(x)) if rounds else g.view(x)
