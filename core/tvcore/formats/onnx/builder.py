"""Gathers ONNX nodes, and refuses a type that an ONNX operator does not take."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array

LEAST_OPSET = 22
CONTRIB = "com.microsoft"
NCHW, NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


class Value(NamedTuple):
    """A tensor of the model. int4 is held as int8; int48 and shapes as int64."""

    name: str
    dtype: np.dtype[Any]


def element(dtype: np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def declared(value: Value, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, element(value.dtype), shape)


@cache
def _takes(op: str, opset: int, place: int, dtype: np.dtype[Any]) -> bool:
    formal = onnx.defs.get_schema(op, opset).inputs
    name = onnx.TensorProto.DataType.Name(element(dtype)).lower()
    return f"tensor({name})" in formal[min(place, len(formal) - 1)].types


class Builder:
    """The nodes of one graph. A nested graph shares the model's names and its opset."""

    def __init__(
        self, for_runtime: bool, accuracy_level: int, main: "Builder | None" = None
    ) -> None:
        self.for_runtime, self.accuracy_level = for_runtime, accuracy_level
        self.opset = LEAST_OPSET
        self._main: Builder = main or self
        self._names = (f"t{number}" for number in itertools.count())
        self.nodes: list[onnx.NodeProto] = []

    def nested(self) -> "Builder":
        return Builder(self.for_runtime, self.accuracy_level, self._main)

    def require_opset(self, opset: int) -> None:
        self._main.opset = max(self._main.opset, opset)

    def fresh(self, dtype: Any) -> Value:
        return Value(next(self._main._names), np.dtype(dtype))

    def op(self, op: str, *inputs: Value | None, result: Any = None, **attrs: Any) -> Value:
        """Add a node with one output, of type `result` or else that of the first input."""
        for place, value in enumerate(inputs):
            if value and not _takes(op, self._main.opset, place, value.dtype):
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

    def further_output(self, dtype: Any) -> Value:
        """Give the latest node one more output."""
        output = self.fresh(dtype)
        self.nodes[-1].output.append(output.name)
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
F = TypeVar("F", bound=Conversion)
CONVERSIONS: dict[str, Conversion] = {}


def converts(*ops: str) -> Callable[[F], F]:
    def register(conversion: F) -> F:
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
