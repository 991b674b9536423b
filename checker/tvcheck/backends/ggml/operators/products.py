"""Matrix products with plain weights."""

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph
from tvcheck.backends.ggml.operators.registry import operator
from tvcore.model.types import Array

_ACTIVATIONS = {"RELU": "relu", "GELU": "gelu_erf"}


@operator
def matmul(g: Graph, a: Array, b: Array, *zero_points: Array) -> Tensor:
    return g.op("mul_mat", g.dense(b.swapaxes(1, 2)), g.cast(g.rows(a), "f32"))


@operator
def linear(g: Graph, x: Array, weight: Array, bias: Array, *, activation: str) -> Tensor:
    product = g.product(g.rows(weight), g.cast(g.rows(x), "f32"))
    result = g.op("add", product, g.cast(g.view(bias), "f32"))
    return result if activation == "NONE" else g.op(_ACTIVATIONS[activation], result)
