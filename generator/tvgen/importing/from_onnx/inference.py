"""Asks ONNX about one node at a time, since its own pass loses shapes that a model computes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from tvcore.model.types import TYPES, Shape
from tvgen.importing.from_onnx.contrib import CONTRIB_RULES, output_shapes
from tvgen.importing.from_onnx.quantised import QLINEAR
from tvgen.importing.model import Layer, Tensor, escaped

_RENAMED = {row.codes.onnx: row.name for row in TYPES.values() if row.is_float}
_RENAMED["DOUBLE"] = "float64"
_ELEMENTS = {code: _RENAMED.get(name, name.lower()) for name, code in TensorProto.DataType.items()}
_CODES = {name: code for code, name in _ELEMENTS.items()}
_STANDARD = ("", "ai.onnx")
# ONNX Runtime had these before ONNX did.
_ADOPTED = ("QuantizeLinear", "DequantizeLinear", "Gelu")
# ONNX divides by these unchecked, which would end the process.
_DIVISORS = ("strides", "blocksize", "group", "num_outputs", "q_num_heads", "kv_num_heads")


def element_name(code: int) -> str:
    return _ELEMENTS.get(code, "undefined")


class Inference:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._newest = onnx.defs.onnx_opset_version()
        versions = (opset.version for opset in model.opset_import if opset.domain in _STANDARD)
        self.opset = min(next(versions, self._newest), self._newest)

    def op(self, node: onnx.NodeProto) -> str:
        adopted = node.domain == "com.microsoft" and node.op_type in _ADOPTED
        plain = node.domain in _STANDARD or adopted
        return escaped(node.op_type) if plain else f"{escaped(node.domain)}.{escaped(node.op_type)}"

    def types(self, node: onnx.NodeProto, layer: Layer) -> dict[str, onnx.ValueInfoProto]:
        """Infer the outputs' types, or none if ONNX lacks the operator or refuses the node."""
        with suppress(Exception):  # ONNX's C++ raises classes that share no other base.
            op, inputs = layer.op, layer.inputs
            if op in CONTRIB_RULES:
                return _like_input(node, layer, output_shapes(layer))
            if op == "GroupNormalization":  # ONNX has no inference for it.
                return _like_input(node, layer, {0: layer.x.shape})
            if node.domain in _STANDARD:
                return _infer(node, op, inputs, self.opset)
            if op in _ADOPTED:
                return _infer(node, op, inputs, self._newest)
            return self._qlinear_types(node, op, inputs)
        return {}

    def _qlinear_types(
        self, node: onnx.NodeProto, op: str, inputs: Sequence[Tensor]
    ) -> dict[str, onnx.ValueInfoProto]:
        """Infer an ONNX Runtime quantised operator's shape from that of the plain operator."""
        form = QLINEAR[op]
        if any(item.name == "channels_last" and item.i for item in node.attribute):
            return {}
        data = [inputs[place] for place in form.places(len(inputs))]
        floats = [replace(x, element="float32", value=None) for x in data]
        found = _infer(node, form.op, floats, self._newest)
        if any(x.name for x in inputs[form.output : form.output + 1]):
            points = [x for x in inputs[form.output + 1 : form.output + 2] if x.name]
            found[node.output[0]].type.tensor_type.elem_type = _CODES[(points or data)[0].element]
        return found

    def computed(self, node: onnx.NodeProto, inputs: Sequence[Tensor]) -> list[Tensor] | None:
        """Evaluate a node's outputs, if the values of all its inputs are known."""
        feeds = {x.name: x.value for x in inputs if x.name}
        if any(value is None for value in feeds.values()):
            return None
        with suppress(Exception), np.errstate(all="ignore"):  # It may raise whatever NumPy does.
            alone = _renamed(node, node.op_type, inputs)
            results = [helper.make_empty_tensor_value_info(name) for name in node.output]
            graph = helper.make_graph([alone], "", [], results)
            values = ReferenceEvaluator(graph, {"": self.opset}).run(None, feeds)
            return [
                Tensor(name, _ELEMENTS[helper.np_dtype_to_tensor_dtype(v.dtype)], v.shape, True, v)
                for name, v in zip(node.output, map(np.asarray, values), strict=True)
            ]
        return None


def _like_input(
    node: onnx.NodeProto, layer: Layer, shapes: dict[int, Shape]
) -> dict[str, onnx.ValueInfoProto]:
    """Give the outputs at these places these shapes, and the first input's type."""
    return {
        name: helper.make_tensor_value_info(name, _CODES[layer.x.element], shapes[place])
        for place, name in enumerate(node.output)
        if name and place in shapes
    }


def _renamed(node: onnx.NodeProto, op: str, inputs: Sequence[Tensor]) -> onnx.NodeProto:
    renamed = helper.make_node(op, [x.name for x in inputs], node.output)
    renamed.attribute.extend(node.attribute)
    return renamed


def _infer(
    node: onnx.NodeProto, op: str, inputs: Sequence[Tensor], opset: int
) -> dict[str, onnx.ValueInfoProto]:
    divisors = [item for item in node.attribute if item.name in _DIVISORS]
    if not all(0 < size < 1 << 31 for item in divisors for size in item.ints or [item.i]):
        return {}
    schema = onnx.defs.get_schema(op, opset)
    alone = _renamed(node, op, inputs)
    del alone.attribute[:]
    alone.attribute.extend(item for item in node.attribute if item.name in schema.attributes)
    given = {x.name: x for x in inputs if x.name}
    values = [
        numpy_helper.from_array(x.value, name) for name, x in given.items() if x.value is not None
    ]
    types = [
        helper.make_tensor_value_info(name, _CODES[x.element], x.shape) for name, x in given.items()
    ]
    graph = helper.make_graph([alone], "", types, [], values)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    found = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    return {info.name: info for info in found.graph.value_info}
