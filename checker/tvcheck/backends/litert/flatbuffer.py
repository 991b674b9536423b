"""Writes tensors as a `.tflite` file."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tvcheck.backends.litert.tensors import Tensor
from tvcore.model.types import TYPES, Array

# The table that holds an operator's options.
_TABLES = {
    "ARG_MAX": "ArgMax",
    "AVERAGE_POOL_2D": "Pool2D",
    "BATCH_MATMUL": "BatchMatMul",
    "CONCATENATION": "Concatenation",
    "CONV_2D": "Conv2D",
    "CONV_3D": "Conv3D",
    "CUMSUM": "Cumsum",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "FULLY_CONNECTED": "FullyConnected",
    "GATHER": "Gather",
    "GELU": "Gelu",
    "MAX_POOL_2D": "Pool2D",
    "MEAN": "Reducer",
    "PACK": "Pack",
    "REDUCE_ALL": "Reducer",
    "REDUCE_ANY": "Reducer",
    "REDUCE_MAX": "Reducer",
    "REDUCE_MIN": "Reducer",
    "REDUCE_PROD": "Reducer",
    "RESIZE_BILINEAR": "ResizeBilinear",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    "SHAPE": "Shape",
    "SOFTMAX": "Softmax",
    "STABLEHLO_SCATTER": "StablehloScatter",
    "SUM": "Reducer",
    "TRANSPOSE_CONV": "TransposeConv",
}
_ENUMS = {
    "fusedActivationFunction": schema.ActivationFunctionType,
    "outType": schema.TensorType,
    "outputType": schema.TensorType,
    "padding": schema.Padding,
}


def serialise(tensors: Sequence[Tensor], outputs: Sequence[Tensor]) -> bytes:
    """Write a model. A tensor's index is its place in `tensors`, after those of its inputs."""
    index = {tensor: number for number, tensor in enumerate(tensors)}
    ops = list(dict.fromkeys(tensor.op for tensor in tensors if tensor.op))
    buffers = [schema.BufferT()]
    graph = schema.SubGraphT(
        tensors=[_tensor(tensor, buffers) for tensor in tensors],
        inputs=[index[tensor] for tensor in tensors if tensor.argument is not None],
        outputs=[index[tensor] for tensor in outputs],
        operators=[_operator(tensor, ops, index) for tensor in tensors if tensor.op],
    )
    graphs = [graph]
    if "STABLEHLO_SCATTER" in ops:
        # Its update computation: of the old element and the new one, return the new one.
        scalars = [_tensor(Tensor(outputs[0].type, ()), buffers) for _ in range(2)]
        graphs.append(schema.SubGraphT(tensors=scalars, inputs=[0, 1], outputs=[1], operators=[]))
    codes = [_code(op) for op in ops]
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=graphs, buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def stored(array: Array, type: str) -> Array:
    """Convert an array as the interpreter takes it: shapes in int32, one-byte floats as bytes."""
    if type == "shape":
        return array.astype(np.int32)
    is_bytes = array.itemsize == 1 and (TYPES[type].is_float or type == "uint8")
    return array.view(np.uint8) if is_bytes else array


def _is_custom(op: str) -> bool:
    return "." in op


def _code(op: str) -> Any:
    if _is_custom(op):
        code = schema.BuiltinOperator.CUSTOM
        return schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code, customCode=op)
    code = getattr(schema.BuiltinOperator, op)
    older = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    version = 2 if op == "BROADCAST_TO" else 1  # It has no version 1.
    return schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=older, version=version)


def _tensor(tensor: Tensor, buffers: list[Any]) -> Any:
    # A tensor inside a lowered operator may have one of LiteRT's own types, such as complex64.
    code = TYPES[tensor.type].code("litert") if tensor.type in TYPES else tensor.type.upper()
    type = getattr(schema.TensorType, code)
    result = schema.TensorT(shape=list(tensor.shape), type=type, hasRank=True)
    # Narrow integers are quantised in real models, and XNNPACK takes no others.
    scales = tensor.scales or ((1.0,) if tensor.type in ("int8", "uint8", "int16") else ())
    if scales:
        result.quantization = schema.QuantizationParametersT(
            scale=list(scales),
            zeroPoint=[tensor.zero_point] * len(scales),
            quantizedDimension=tensor.axis,
        )
    if tensor.value is not None:
        result.buffer = len(buffers)
        buffers.append(_Buffer(_bytes(tensor)))
    return result


def _bytes(tensor: Tensor) -> bytes:
    array = stored(tensor.array, tensor.type)
    if TYPES[tensor.type].bits == 4:
        bits = np.unpackbits(array.view(np.uint8).reshape(-1, 1), 1, count=4, bitorder="little")
        array = np.packbits(bits, bitorder="little")
    return array.tobytes()


class _Buffer:
    """A buffer with the alignment that the schema and kernels need, and that `BufferT` drops."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def Pack(self, builder: Any) -> Any:
        # XNNPACK may read 16 bytes past the end of a tensor.
        builder.Prep(1, 16)
        builder.Pad(16)
        builder.Prep(16, len(self._data))
        data = builder.CreateByteVector(self._data)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


def _operator(result: Tensor, ops: list[str], index: dict[Tensor, int]) -> Any:
    further = [tensor for tensor in index if tensor.is_further and result in tensor.inputs]
    operator = schema.OperatorT(
        opcodeIndex=ops.index(result.op),
        inputs=[index[tensor] for tensor in result.inputs],
        outputs=[index[tensor] for tensor in (result, *further)],
    )
    if _is_custom(result.op):
        operator.customOptions = list(flexbuffers.Dumps(result.options))
    elif result.op in _TABLES:
        name = f"{_TABLES[result.op]}Options"
        fields = {
            key: getattr(_ENUMS[key], value) if key in _ENUMS else value
            for key, value in result.options.items()
        }
        table = getattr(schema, f"{name}T")(**fields)
        if hasattr(schema.BuiltinOptions, name):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
            operator.builtinOptions = table
        else:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
            operator.builtinOptions2 = table
    return operator
