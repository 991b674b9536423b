"""Operators that move data and compute nothing."""

import numpy as np

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, pad, reshape
from tvcore import Node


@lowers("const", "const_shape")
def const(node: Node) -> Tensor:
    output = node.outputs[0]
    values = np.array(node.attrs["values"], output.dtype)
    return constant(values.reshape(output.shape), output.type)


@lowers("identity", "reshape")
def same_elements(node: Node, x: Tensor, *shape: Tensor) -> Tensor:
    return reshape(x, node.outputs[0].shape)


@lowers("concat", "concat_shape")
def concat(node: Node, *inputs: Tensor) -> Tensor:
    axis = node.attrs.get("axis", 0)
    return apply("CONCATENATION", *inputs, shape=node.outputs[0].shape, axis=axis)


@lowers("stack")
def stack(node: Node, *inputs: Tensor) -> Tensor:
    shape, axis = node.outputs[0].shape, node.attrs["axis"]
    return apply("PACK", *inputs, shape=shape, axis=axis, valuesCount=len(inputs))


@lowers("pad")
def pad_with(node: Node, x: Tensor, padding: Tensor, fill: Tensor) -> Tensor:
    widths = padding.array.tolist()
    if x.type == "int8":
        # PAD fills with the zero point, and XNNPACK takes only PAD.
        return pad(x.quantised(1, zero_point=fill.array.item()), widths)
    if not any(fill.array.tobytes()):
        return pad(x, widths)
    return pad(x, widths, constant(fill.array[0], x.type))


@lowers("reverse")
def reverse(node: Node, x: Tensor) -> Tensor:
    return apply("REVERSE_V2", x, constant([node.attrs["axis"]]), shape=x.shape)


@lowers("slice", "slice_shape")
def slice_(node: Node, x: Tensor, start: Tensor, size: Tensor) -> Tensor:
    return apply("SLICE", x, start, size, shape=node.outputs[0].shape)


@lowers("tile")
def tile(node: Node, x: Tensor, multiples: Tensor) -> Tensor:
    return apply("TILE", x, multiples, shape=node.outputs[0].shape)


@lowers("transpose")
def transpose(node: Node, x: Tensor) -> Tensor:
    return apply("TRANSPOSE", x, constant(node.attrs["perms"]), shape=node.outputs[0].shape)


@lowers("gather")
def gather(node: Node, values: Tensor, indices: Tensor) -> Tensor:
    return apply("GATHER", values, indices, shape=node.outputs[0].shape, axis=1, batchDims=1)


@lowers("scatter")
def scatter(node: Node, values: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    batches = constant(np.indices(indices.shape)[0])
    pairs = apply("PACK", batches, indices, shape=(*indices.shape, 2), axis=2, valuesCount=2)
    return apply(
        "STABLEHLO_SCATTER",
        values,
        pairs,
        updates,
        shape=values.shape,
        updateWindowDims=[2],
        insertedWindowDims=[0, 1],
        scatterDimsToOperandDims=[0, 1],
        indexVectorDim=2,
        uniqueIndices=True,
        updateComputationSubgraphIndex=1,
    )


@lowers("dim")
def dim(node: Node, x: Tensor) -> Tensor:
    sizes = apply("SHAPE", x, shape=[len(x.shape)], type="shape", outType="INT32")
    return apply("GATHER", sizes, constant([node.attrs["axis"]]), shape=[1])
