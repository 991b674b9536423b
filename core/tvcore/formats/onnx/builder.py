"""Gathers ONNX nodes, and refuses a type that an ONNX operator does not take."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array

OPSET = 22
IR_VERSION = 10
CONTRIB = "com.microsoft"


class Value(NamedTuple):
    """A tensor of the model. int4 is held as int8; int48 and shapes as int64."""

    name: str
    dtype: np.dtype[Any]


def element(dtype: np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def declared(value: Value, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, element(value.dtype), shape)


@cache
def _takes(op: str, place: int, dtype: np.dtype[Any]) -> bool:
    formal = onnx.defs.get_schema(op, OPSET).inputs
    name = onnx.TensorProto.DataType.Name(element(dtype)).lower()
    return f"tensor({name})" in formal[min(place, len(formal) - 1)].types


class Builder:
    """The nodes of one graph. Nested graphs share `names`, as ONNX wants every name unique."""

    def __init__(self, for_runtime: bool, names: Iterator[str] | None = None) -> None:
        self.for_runtime = for_runtime
        self.names = names or (f"t{number}" for number in itertools.count())
        self.nodes: list[onnx.NodeProto] = []

    def nested(self) -> "Builder":
        return Builder(self.for_runtime, self.names)

    def fresh(self, dtype: Any) -> Value:
        return Value(next(self.names), np.dtype(dtype))

    def op(self, op: str, *inputs: Value | None, result: Any = None, **attrs: Any) -> Value:
        """Add a node with one output, of type `result` or else that of the first input."""
        for place, value in enumerate(inputs):
            if value and not _takes(op, place, value.dtype):
                raise NotImplementedError(f"ONNX's {op} takes no {value.dtype.name}")
        return self._add(op, inputs, result, **attrs)

    def contrib(self, op: str, *inputs: Value, result: Any = None, **attrs: Any) -> Value:
        """Add one of ONNX Runtime's own operators."""
        return self._add(op, inputs, result, domain=CONTRIB, **attrs)

    def _add(self, op: str, inputs: Sequence[Value | None], result: Any, **attrs: Any) -> Value:
        output = self.fresh(result or next(value.dtype for value in inputs if value))
        names = [value.name if value else "" for value in inputs]
        self.nodes.append(helper.make_node(op, names, [output.name], **attrs))
        return output

    def constant(self, values: Any, dtype: Any = np.int64) -> Value:
        array = np.asarray(values, dtype)
        return self.op("Constant", result=array.dtype, value=numpy_helper.from_array(array))

    def cast(self, value: Value, dtype: Any) -> Value:
        if value.dtype == dtype:
            return value
        return self.op("Cast", value, result=dtype, to=element(np.dtype(dtype)))

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return self.op("Reshape", value, self.constant(shape))

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        return self.op("Transpose", value, perm=list(order))

    def unsqueeze(self, value: Value, axis: int) -> Value:
        return self.op("Unsqueeze", value, self.constant([axis]))


def known(operand: Operand) -> Array:
    if operand.value is None:
        raise NotImplementedError(f"the ONNX form needs {operand.name} to be a constant")
    return operand.value


# It takes a builder, the node and the node's inputs, and gives its output or a list of them.
Conversion = Callable[..., Value | list[Value]]
CONVERSIONS: dict[str, Conversion] = {}


def converts(*ops: str) -> Callable[[Conversion], Conversion]:
    def register(conversion: Conversion) -> Conversion:
        CONVERSIONS.update(dict.fromkeys(ops, conversion))
        return conversion

    return register


def convert(b: Builder, node: Node, inputs: Sequence[Value]) -> list[Value]:
    if node.op not in CONVERSIONS:
        raise NotImplementedError(f"ONNX has no operator for {node.op}")
    for operand in node.outputs:
        TYPES[operand.type].code("onnx")
    outputs = CONVERSIONS[node.op](b, node, *inputs)
    return outputs if isinstance(outputs, list) else [outputs]
