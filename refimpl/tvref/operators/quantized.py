"""Elementwise operators on the real numbers that quantised tensors stand for.

Results are in steps of the output, and not yet rounded or saturated.
"""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import Array
from tvref.registry import elementwise_operator
from tvref.undefined import require


@elementwise_operator
def quantized_add(input1: Array, input2: Array, *, node: Node) -> Array:
    """The sum."""
    first, second = _decode(input1, input2, node)
    return _encode(first + second, node)


@elementwise_operator
def quantized_sub(input1: Array, input2: Array, *, node: Node) -> Array:
    """The difference."""
    first, second = _decode(input1, input2, node)
    return _encode(first - second, node)


@elementwise_operator
def quantized_mul(input1: Array, input2: Array, *, node: Node) -> Array:
    """The product."""
    first, second = _decode(input1, input2, node)
    return _encode(first * second, node)


@elementwise_operator
def quantized_div(input1: Array, input2: Array, *, node: Node) -> Array:
    """The quotient."""
    first, second = _decode(input1, input2, node)
    require(second != 0, "a divisor is zero")
    return _encode(first / second, node)


@elementwise_operator
def quantized_maximum(input1: Array, input2: Array, *, node: Node) -> Array:
    """The larger of each pair."""
    first, second = _decode(input1, input2, node)
    return _encode(np.maximum(first, second), node)


@elementwise_operator
def quantized_minimum(input1: Array, input2: Array, *, node: Node) -> Array:
    """The smaller of each pair."""
    first, second = _decode(input1, input2, node)
    return _encode(np.minimum(first, second), node)


@elementwise_operator
def quantized_equal(input1: Array, input2: Array, *, node: Node) -> Array:
    """Whether the two stand for the same number."""
    first, second = _decode(input1, input2, node)
    return np.asarray(first == second)


@elementwise_operator
def quantized_greater(input1: Array, input2: Array, *, node: Node) -> Array:
    """Whether the first stands for the larger number."""
    first, second = _decode(input1, input2, node)
    return first > second


def _decode(input1: Array, input2: Array, node: Node) -> tuple[Array, Array]:
    attrs = node.attrs
    return (
        (input1 - attrs["input1_zp"]) * float(attrs["input1_scale"]),
        (input2 - attrs["input2_zp"]) * float(attrs["input2_scale"]),
    )


def _encode(real: Array, node: Node) -> Array:
    return np.asarray(real / node.attrs["output_scale"] + node.attrs["output_zp"])
