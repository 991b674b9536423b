"""Ask the model whether a node is valid."""

import re
from dataclasses import replace

import numpy as np

from tvcheck.backends import shape_inference
from tvcheck.backends.tosa.kernel import Kernel
from tvcore import Node, Operand
from tvcore.formats.tosa import as_graph, check_expressible
from tvcore.model.types import Array, Shape

_REFUSAL = re.compile(r"ERROR_IF\(\) fails|LEVEL_CHECK\(\) fails|ASSERTION")


def infer(node: Node) -> list[Shape]:
    """The outputs' shapes, if the model accepts them. It infers none, so `shapes` proposes them."""
    check_expressible(as_graph(node))
    if any(output.shape is None for output in node.outputs):
        proposed = zip(node.outputs, shape_inference.infer(node), strict=True)
        node = replace(node, outputs=tuple(replace(each, shape=shape) for each, shape in proposed))
    # Some checks are made only while the model computes, so the node is run.
    kernel = Kernel(as_graph(node), isolated=_may_crash(node))
    outcome = kernel.run([_stand_in(operand) for operand in node.inputs])
    is_refused = _REFUSAL.search(outcome.log)
    if outcome.status < 0 and not is_refused:
        raise RuntimeError(f"the model failed: {outcome.message}")
    # Undefined behaviour on made-up values says nothing about the node.
    if is_refused or (outcome.status and not outcome.unpredictable):
        raise ValueError(f"the model refuses it: {outcome.message}")
    return [output.shape for output in node.outputs]


def _may_crash(node: Node) -> bool:
    """Our own opinion chooses where the model runs, and has no part in the verdict."""
    try:
        shape_inference.infer(node)
    except ValueError:
        return True
    return False


def _stand_in(operand: Operand) -> Array:
    """Values that keep the model from dividing by zero or reading out of bounds."""
    if operand.value is not None:
        return operand.value
    return np.full(operand.shape, operand.name != "indices", operand.dtype)
