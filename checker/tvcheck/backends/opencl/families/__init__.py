"""From a node to its plan, one module for each family of operators."""

from tvcheck.backends.opencl.families import elementwise, layout, products, reductions, windows
from tvcheck.backends.opencl.plan import MAX_RANK, Plan
from tvcheck.backends.opencl.source import STORAGE
from tvcore.model.node import Node

_PLANNERS = (
    elementwise.PLANNERS
    | layout.PLANNERS
    | products.PLANNERS
    | reductions.PLANNERS
    | windows.PLANNERS
)


def plan(node: Node) -> Plan:
    """The source and launches that compute `node`. It needs no device."""
    if node.op not in _PLANNERS:
        raise NotImplementedError(f"no OpenCL kernel for {node.op}")
    if any(len(each.shape) > MAX_RANK for each in node.inputs + node.outputs):
        raise NotImplementedError(f"the OpenCL kernels stop at rank {MAX_RANK}")
    if lacking := {operand.type for operand in node.inputs + node.outputs} - STORAGE.keys():
        raise NotImplementedError(f"the OpenCL kernels have no type {min(lacking)}")
    return _PLANNERS[node.op](node)
