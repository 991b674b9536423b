"""Each of our operators in LiteRT's. `NotImplementedError` means that LiteRT has no form for it."""

from tvcheck.backends.litert.forms import (  # noqa: F401  They fill the tables.
    elementwise,
    integers,
    layout,
    products,
    quantized,
    resize,
    windows,
)
from tvcheck.backends.litert.forms.registry import FORMS, WEIGHTS
from tvcheck.backends.litert.tensors import Tensor
from tvcore import Node
from tvcore.model.types import TYPES

__all__ = ["WEIGHTS", "express"]


def express(node: Node) -> tuple[Tensor, ...]:
    """A tensor for each output."""
    if node.op not in FORMS:
        raise NotImplementedError(f"LiteRT has no operator for {node.op}")
    for operand in node.inputs + node.outputs:
        TYPES[operand.type].code("litert")
    inputs = [
        Tensor(each.type, each.shape, number if each.value is None else None, each.value)
        for number, each in enumerate(node.inputs)
    ]
    outputs = FORMS[node.op](node, *inputs)
    return outputs if isinstance(outputs, tuple) else (outputs,)
