"""Operators that move elements."""

import numpy as np

from tvcore.formats.onnx.builder import Builder, Value, converts, known
from tvcore.model.node import Node


@converts("const", "const_shape")
def _const(b: Builder, node: Node) -> Value:
    (output,) = node.outputs
    return b.constant(np.reshape(node.attrs["values"], output.shape), output.dtype)


@converts("concat", "concat_shape")
def _concat(b: Builder, node: Node, *inputs: Value) -> Value:
    return b.op("Concat", *inputs, axis=node.attrs.get("axis", 0))


@converts("stack")
def _stack(b: Builder, node: Node, *inputs: Value) -> Value:
    axis = node.attrs["axis"]
    return b.op("Concat", *(b.unsqueeze(value, axis) for value in inputs), axis=axis)


@converts("dim")
def _dim(b: Builder, node: Node, input: Value) -> Value:
    axis = node.attrs["axis"]
    return b.op("Shape", input, result=np.int64, start=axis, end=axis + 1)


@converts("pad")
def _pad(b: Builder, node: Node, input: Value, *_: Value) -> Value:
    amounts = b.constant(known(node.inputs[1]).reshape(-1, 2).T.ravel())
    return b.op("Pad", input, amounts, b.constant(known(node.inputs[2])[0], input.dtype))


@converts("reshape", "tile")
def _by_shape(b: Builder, node: Node, input: Value, shape: Value) -> Value:
    return b.op(node.op.title(), input, shape)


@converts("reverse")
def _reverse(b: Builder, node: Node, input: Value) -> Value:
    start_end_axis_step = -1, np.iinfo(np.int64).min, node.attrs["axis"], -1
    return b.op("Slice", input, *(b.constant([number]) for number in start_end_axis_step))


@converts("slice", "slice_shape")
def _slice(b: Builder, _: Node, input: Value, start: Value, size: Value) -> Value:
    start, size = b.cast(start, np.int64), b.cast(size, np.int64)
    return b.op("Slice", input, start, b.op("Add", start, size))


@converts("transpose")
def _transpose(b: Builder, node: Node, input: Value) -> Value:
    return b.transpose(input, node.attrs["perms"])


@converts("gather")
def _gather(b: Builder, _: Node, values: Value, indices: Value) -> Value:
    return b.op("GatherND", values, b.unsqueeze(b.cast(indices, np.int64), 2), batch_dims=1)


@converts("scatter")
def _scatter(b: Builder, node: Node, values: Value, indices: Value, input: Value) -> Value:
    places = b.op("Expand", b.unsqueeze(indices, 2), b.constant(node.inputs[2].shape))
    return b.op("ScatterElements", values, places, input, axis=1)
