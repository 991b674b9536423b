"""Lowers our operators to LiteRT's, or raises `NotImplementedError` where it has no equivalent."""

from tvcheck.backends import import_submodules
from tvcheck.backends.litert.operators.registry import LOWERINGS, WEIGHTS
from tvcheck.backends.litert.tensors import Tensor
from tvcore import Node
from tvcore.model.types import TYPES

__all__ = ["WEIGHTS", "lower"]

import_submodules(__name__)


def lower(node: Node) -> tuple[Tensor, ...]:
    """Lower a node, and return a tensor for each of its outputs."""
    if node.op not in LOWERINGS:
        raise NotImplementedError(f"LiteRT has no operator for {node.op}")
    for operand in node.inputs + node.outputs:
        TYPES[operand.type].code("litert")
    inputs = [
        Tensor(x.type, x.shape, number if x.value is None else None, x.value)
        for number, x in enumerate(node.inputs)
    ]
    outputs = LOWERINGS[node.op](node, *inputs)
    return outputs if isinstance(outputs, tuple) else (outputs,)
