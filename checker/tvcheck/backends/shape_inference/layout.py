"""Rules for the operators that move data."""

from math import prod

import numpy as np

from tvcheck.backends.shape_inference.rules import axis_of, constant, match, require, rule
from tvcore import Node
from tvcore.model.types import Shape


def _first_shape(node: Node) -> Shape:
    """Return the shape of the first input, which must have an axis."""
    require(node.inputs, "the list of inputs is empty")
    require(node.inputs[0].shape, f"{node.inputs[0].name} must have a rank of 1 or more")
    return node.inputs[0].shape


@rule("const const_shape")
def _const(node: Node) -> Shape:
    return np.shape(node.attrs["values"])


@rule("concat")
def _concat(node: Node) -> Shape:
    first = _first_shape(node)
    axis = axis_of(node, len(first))
    before, after = first[:axis], first[axis + 1 :]
    for operand in node.inputs:
        match([operand], " ".join(map(str, (*before, "any", *after))))
    return (*before, sum(operand.shape[axis] for operand in node.inputs), *after)


@rule("stack")
def _stack(node: Node) -> Shape:
    require(node.inputs, "the list of inputs is empty")
    first = node.inputs[0].shape
    require(all(operand.shape == first for operand in node.inputs), "the inputs differ in shape")
    axis = axis_of(node, len(first) + 1)
    return (*first[:axis], len(node.inputs), *first[axis:])


@rule("pad")
def _pad(node: Node) -> Shape:
    shape = _first_shape(node)
    padding = constant(node.inputs[1], 2 * len(shape))
    match(node.inputs[2:], "1")
    require(min(padding) >= 0, "padding must not be negative")
    return tuple(map(sum, zip(padding[::2], shape, padding[1::2], strict=True)))


@rule("reshape")
def _reshape(node: Node) -> Shape:
    x, shape = node.inputs[0], tuple(constant(node.inputs[1]))
    require(prod(shape) == prod(x.shape), f"{x} and the shape {shape} differ in size")
    return shape


@rule("reverse")
def _reverse(node: Node) -> Shape:
    axis_of(node, len(node.inputs[0].shape))
    return node.inputs[0].shape


@rule("slice")
def _slice(node: Node) -> Shape:
    shape = _first_shape(node)
    start, size = (constant(operand, len(shape)) for operand in node.inputs[1:])
    for first, count, limit in zip(start, size, shape, strict=True):
        require(0 <= first <= limit - count, f"{count} from {first} leave an axis of {limit}")
    return tuple(size)


@rule("tile")
def _tile(node: Node) -> Shape:
    shape = _first_shape(node)
    multiples = constant(node.inputs[1], len(shape))
    return tuple(size * times for size, times in zip(shape, multiples, strict=True))


@rule("transpose")
def _transpose(node: Node) -> Shape:
    shape, perms = _first_shape(node), node.attrs["perms"]
    require(sorted(perms) == list(range(len(shape))), "perms must name each axis once")
    return tuple(shape[axis] for axis in perms)


@rule("gather")
def _gather(node: Node) -> Shape:
    size = match(node.inputs, "N K C", "N W")
    return size["N"], size["W"], size["C"]


@rule("scatter")
def _scatter(node: Node) -> Shape:
    size = match(node.inputs, "N K C", "N W", "N W C")
    require(size["W"] <= size["K"], "there are more indices than rows, so one must repeat")
    return node.inputs[0].shape
