"""Shape inference for the mode `validate`, written apart from the specs that it checks."""

from tvcheck.backends import import_submodules
from tvcheck.backends.shape_inference.rules import RULES, require
from tvcore import Node
from tvcore.model.types import Shape

import_submodules(__name__)


def infer(node: Node) -> list[Shape]:
    """Return the outputs' shapes, or raise ValueError with the reason if the node is invalid."""
    if node.op not in RULES:
        raise NotImplementedError(f"no shape inference for {node.op}")
    found = RULES[node.op](node)
    shapes = found if isinstance(found, list) else [found] * len(node.outputs)
    for output, shape in zip(node.outputs, shapes, strict=True):
        # A shape value is the one thing that may be empty.
        require(
            output.type == "shape" or all(size > 0 for size in shape),
            f"{output.name} would have the shape {shape}, with no elements",
        )
        require(
            output.shape in (None, shape),
            f"{output.name} has the shape {output.shape}, but must have {shape}",
        )
    return shapes


def is_valid(node: Node) -> bool:
    try:
        infer(node)
    except ValueError:
        return False
    return True
