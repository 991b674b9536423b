"""Ask the model whether a node is valid."""

import re
from dataclasses import replace

from tvcheck.backends import shape_inference
from tvcheck.backends.tosa.kernel import Kernel
from tvcore import Node
from tvcore.formats.tosa import as_graph, check_expressible, stand_in
from tvcore.model.types import Shape

_REFUSAL = re.compile(r"ERROR_IF\(\) fails|LEVEL_CHECK\(\) fails|ASSERTION")


def infer(node: Node) -> list[Shape]:
    """Return the outputs' shapes if the model accepts the node, or raise ValueError."""
    check_expressible(as_graph(node))
    if any(output.shape is None for output in node.outputs):
        # The model infers no shapes, so ours are proposed to it.
        proposed = zip(node.outputs, shape_inference.infer(node), strict=True)
        node = replace(node, outputs=tuple(replace(out, shape=shape) for out, shape in proposed))
    # Some checks are made only while the model computes, so the node is run.
    # Our rules decide only where the model runs, since it may crash on an invalid node.
    kernel = Kernel(as_graph(node), isolated=not shape_inference.is_valid(node))
    reply = kernel.run([stand_in(operand) for operand in node.inputs])
    is_refused = _REFUSAL.search(reply.log)
    if reply.status < 0 and not is_refused:
        raise RuntimeError(f"the model failed: {reply.message}")
    # Undefined behaviour on made-up values says nothing about the node.
    if is_refused or (reply.status and not reply.unpredictable):
        raise ValueError(f"the model refuses it: {reply.message}")
    return [output.shape for output in node.outputs]
