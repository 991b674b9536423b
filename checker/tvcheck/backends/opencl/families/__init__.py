"""Builds the program for a node, with one module for each family of operators."""

from tvcheck.backends.opencl.families import (
    elementwise,
    fused,
    layout,
    low_bit,
    products,
    reductions,
    windows,
)
from tvcheck.backends.opencl.families.arguments import Builders
from tvcheck.backends.opencl.program import MAX_RANK, Program
from tvcheck.backends.opencl.source import LOW_BIT_STORAGE, STORAGE
from tvcore.model.node import Node

_FAMILIES = elementwise, fused, layout, low_bit, products, reductions, windows
_BUILDERS: Builders = {op: build for family in _FAMILIES for op, build in family.BUILDERS.items()}


def program_for(node: Node) -> Program:
    """Return the source and launches that compute a node. This needs no device."""
    if node.op not in _BUILDERS:
        raise NotImplementedError(f"no OpenCL kernel for {node.op}")
    if any(len(operand.shape) > MAX_RANK for operand in node.inputs + node.outputs):
        raise NotImplementedError(f"the OpenCL kernels stop at rank {MAX_RANK}")
    known = STORAGE | LOW_BIT_STORAGE if node.op in low_bit.BUILDERS else STORAGE
    if lacking := {operand.type for operand in node.inputs + node.outputs} - known.keys():
        raise NotImplementedError(f"the OpenCL kernels have no type {min(lacking)}")
    return _BUILDERS[node.op](node)
