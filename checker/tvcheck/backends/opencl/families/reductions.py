"""Operators that fold one axis."""

from math import prod

from tvcheck.backends.opencl.families.arguments import Planners, nan_mode, output, single, size
from tvcheck.backends.opencl.plan import Plan, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node


def _reduce(node: Node) -> Plan:
    values, axis, count = node.inputs[0], node.attrs["axis"], size(node.outputs[0])
    sizes = count, values.shape[axis], prod(values.shape[axis + 1 :])
    source = render("reduce", T=values.type)
    return single(source, node.op, count, Tensor(0), output(node), *sizes, *nan_mode(node))


PLANNERS: Planners = {
    "argmax": _reduce,
    **{f"reduce_{name}": _reduce for name in ("all", "any", "max", "min", "product", "sum")},
}
