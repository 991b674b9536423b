"""Operators that fold one axis."""

from math import prod

from tvcheck.backends.opencl.families.arguments import Builders, nan_mode, output, single, size
from tvcheck.backends.opencl.program import Program, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node


def _reduce(node: Node) -> Program:
    values, axis, count = node.inputs[0], node.attrs["axis"], size(node.outputs[0])
    sizes = count, values.shape[axis], prod(values.shape[axis + 1 :])
    source = render("reduce", T=values.type)
    return single(source, node.op, count, Tensor(0), output(node), *sizes, *nan_mode(node))


BUILDERS: Builders = {
    "argmax": _reduce,
    **{f"reduce_{name}": _reduce for name in ("all", "any", "max", "min", "product", "sum")},
}
