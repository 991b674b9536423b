"""Matrix products."""

from typing import Any

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import Array, widen
from tvref.bounded import Bounded
from tvref.bounded.products import before_bias, matrix_product, sum_of_products
from tvref.bounded.steps import rounded
from tvref.folds import dot
from tvref.integers import fitting, requantised
from tvref.operators.gating import gelu
from tvref.registry import derived_operator_on, stored_operator
from tvref.rows import inputs_and_weights


@stored_operator
def matmul(a: Array, b: Array, a_zp: Array, b_zp: Array, *, node: Node) -> Array:
    """`(A[N, H, C] - A_zp) @ (B[N, C, W] - B_zp)`."""
    return dot(a, b, node.outputs[0].type, a_zp.item(), b_zp.item())


@stored_operator
def gemmlowp(
    a: Array, b: Array, bias: Array, a_zp: Array, b_zp: Array, *requantize: Array, node: Node
) -> Array:
    """An 8-bit `matmul` plus a bias, as int32 or scaled back to 8 bits. Batches may share B."""
    sums = dot(a.reshape(len(b), -1, a.shape[2]), b, "int32", a_zp.item(), b_zp.item())
    total = fitting(sums.reshape(*a.shape[:2], -1) + widen(bias), "int32")
    return requantised(total, list(map(widen, requantize)), node.attrs) if requantize else total


@derived_operator_on(inputs_and_weights)
def linear(input: Bounded, weight: Bounded, bias: Bounded, *, activation: str) -> Any:
    """`activation(input[M, K] @ weight[N, K].T + bias[N])`."""
    total = sum_of_products(lambda x, w, b: matrix_product(x, w.T) + b, (input, weight), [bias])
    total = before_bias(total, bias)
    if activation == "GELU":
        return gelu(rounded(total), approximate="NONE")
    return np.maximum(total, 0) if activation == "RELU" else total
