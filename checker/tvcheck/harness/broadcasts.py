"""Finds inputs that can have a stride of 0 and still give a data set's stored results."""

from dataclasses import replace
from random import Random

import numpy as np

from tvcheck.layouts.storage import Storage
from tvcore import Node
from tvcore.model.case import DataSet
from tvcore.model.types import Array, Shape

# For some inputs, by index: the axes along which they repeat.
Repeats = dict[int, Shape]

# The operators that give the same result if an input is first broadcast to the output's shape.
# That is not so for every operator whose shapes would allow it, such as a product.
_ELEMENTWISE = frozenset(
    {
        *("add", "sub", "mul", "intdiv", "pow", "maximum", "minimum", "select"),
        *("equal", "greater", "greater_equal"),
        *("arithmetic_right_shift", "logical_left_shift", "logical_right_shift"),
        *(f"{kind}_{op}" for kind in ("bitwise", "logical") for op in ("and", "or", "xor")),
        *(f"quantized_{op}" for op in ("add", "mul", "equal", "greater")),
    }
)


def repeats(data: DataSet) -> Repeats:
    """The axes of several elements along which a data set's inputs happen to be constant."""
    found = {index: _constant_axes(array) for index, array in enumerate(data.inputs)}
    return {index: axes for index, axes in found.items() if axes}


def as_stored(found: Repeats, storage: Storage) -> Repeats:
    """The same repeats, along the axes of the arrays that the kernel gets."""
    stored = {
        index: storage.packings[index].repeating_axes(axes) if index in storage.packings else axes
        for index, axes in found.items()
    }
    return {index: axes for index, axes in stored.items() if axes}


def some_of(found: Repeats, random: Random) -> Repeats:
    """All the repeats, or those of one input, or one axis of that input."""
    index = random.choice(list(found))
    one_axis: Repeats = {index: (random.choice(found[index]),)}
    return random.choice([found, {index: found[index]}, one_axis])


def expanded(node: Node) -> tuple[Node, Repeats]:
    """The node with its broadcast inputs at their full size, and the axes that have grown."""
    inputs, grown = list(node.inputs), {}
    for index, operand in enumerate(node.inputs):
        shape = _full_shape(node, index)
        if shape != operand.shape and len(shape) == len(operand.shape):
            sizes = list(enumerate(zip(operand.shape, shape, strict=True)))
            if all(size in (1, full) and full for _, (size, full) in sizes):
                inputs[index] = replace(operand, shape=shape)
                grown[index] = tuple(axis for axis, (size, full) in sizes if size != full)
    return replace(node, inputs=tuple(inputs)), grown


def _full_shape(node: Node, index: int) -> Shape:
    operand = node.inputs[index]
    if operand.value is not None or not node.outputs:
        return operand.shape
    if node.op in _ELEMENTWISE and operand.name != "shift":
        return node.outputs[0].shape
    if (node.op, operand.name) == ("attention", "mask"):
        return node.outputs[0].shape[:2] + operand.shape[2:]
    return operand.shape


def _constant_axes(array: Array) -> Shape:
    if array.size < 2:
        return ()
    # As bits, so that NaNs are equal and zeros of two signs are not.
    bits = np.ascontiguousarray(array).view(f"u{array.itemsize}")
    first = bits.item(0)
    return tuple(
        axis
        for axis, stride in enumerate(bits.strides)
        if bits.shape[axis] > 1
        and bits.item(stride // bits.itemsize) == first
        and (bits == bits.take([0], axis)).all()
    )
