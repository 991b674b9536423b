"""Operators that move elements and leave their bits alone."""

from math import prod

import numpy as np

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    axes,
    broadcast,
    constant_ints,
    launch,
    output,
    single,
    size,
    steps,
    tiled,
)
from tvcheck.backends.opencl.program import Argument, Program, Scratch, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node


def _source(node: Node) -> str:
    return render("layout", T=node.outputs[0].type)


def _fill(node: Node, name: str, sources: list[Argument], *parameters: Argument) -> Program:
    """Launch a kernel with one work item for each output element."""
    count = size(node.outputs[0])
    return single(_source(node), name, count, *sources, output(node), count, *parameters)


def _copy(node: Node) -> Program:
    return _fill(node, "copy", [Tensor(0)])


def _const(node: Node) -> Program:
    values = np.array(node.attrs["values"]).astype(node.outputs[0].dtype)
    return _fill(node, "const", [Scratch(values.tobytes())])


def _view(node: Node, view_steps: list[int], start: int = 0) -> Program:
    return _fill(node, "view", [Tensor(0)], axes(node.outputs[0].shape), axes(view_steps), start)


def _slice(node: Node) -> Program:
    dense = steps(node.inputs[0].shape)
    corner = zip(constant_ints(node.inputs[1]), dense, strict=True)
    return _view(node, dense, sum(first * step for first, step in corner))


def _reverse(node: Node) -> Program:
    shape, axis = node.inputs[0].shape, node.attrs["axis"]
    flipped = steps(shape)
    last = (shape[axis] - 1) * flipped[axis]
    flipped[axis] *= -1
    return _view(node, flipped, last)


def _transpose(node: Node) -> Program:
    shape, perms = node.outputs[0].shape, node.attrs["perms"]
    dense, last = steps(node.inputs[0].shape), len(shape) - 1
    reads, writes = [dense[axis] for axis in perms], steps(shape)
    if not perms or perms[-1] == last:
        return _view(node, reads)  # Rows stay whole, so tiles would gain nothing.
    moved = perms.index(last)
    others = [axis for axis in range(last) if axis != moved]
    items = tiled(prod(shape[axis] for axis in others), shape[last], shape[moved])
    matrix = shape[last], shape[moved], reads[last], writes[moved]
    batch = (axes(values[axis] for axis in others) for values in (shape, reads, writes))
    source = render("transpose", T=node.outputs[0].type)
    return single(source, "transpose", items, Tensor(0), output(node), *matrix, *batch)


def _join(node: Node) -> Program:
    """Launch once for each input, so that a long list stays within any limit on arguments."""
    axis = node.attrs.get("axis", 0)
    span = prod(node.outputs[0].shape[axis:])
    launches, start = [], 0
    for index, operand in enumerate(node.inputs):
        count, run = size(operand), prod(operand.shape[axis:])
        launches.append(launch("join", count, Tensor(index), output(node), count, run, span, start))
        start += run
    return Program(_source(node), tuple(launches))


def _shapes(node: Node) -> list[Argument]:
    before = node.inputs[0].shape
    return [axes(node.outputs[0].shape), axes(before), axes(steps(before))]


def _tile(node: Node) -> Program:
    return _fill(node, "tile", [Tensor(0)], *_shapes(node))


def _pad(node: Node) -> Program:
    before = axes(constant_ints(node.inputs[1])[::2])
    return _fill(node, "pad", [Tensor(0), Tensor(2)], *_shapes(node), before)


def _select(node: Node) -> Program:
    return single(_source(node), "select", size(node.outputs[0]), *broadcast(node, 3))


def _gather(node: Node) -> Program:
    sizes = node.inputs[0].shape[1], *node.outputs[0].shape[1:]
    return _fill(node, "gather", [Tensor(0), Tensor(1)], *sizes)


def _scatter(node: Node) -> Program:
    values, _, updates = node.inputs
    count, sizes = size(updates), (values.shape[1], *updates.shape[1:])
    update = launch("scatter", count, Tensor(2), Tensor(1), output(node), count, *sizes)
    return Program(_source(node), (*_copy(node).launches, update))


BUILDERS: Builders = {
    **dict.fromkeys(("concat", "concat_shape", "stack"), _join),
    **dict.fromkeys(("const", "const_shape"), _const),
    **dict.fromkeys(("identity", "reshape"), _copy),
    **dict.fromkeys(("slice", "slice_shape"), _slice),
    "gather": _gather,
    "pad": _pad,
    "reverse": _reverse,
    "scatter": _scatter,
    "select": _select,
    "tile": _tile,
    "transpose": _transpose,
}
