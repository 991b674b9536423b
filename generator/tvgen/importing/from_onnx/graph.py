"""Walks an ONNX graph in order, and works out each tensor's shape and each small constant."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import helper, numpy_helper

from tvcore.errors import UserError
from tvcore.model.types import Array
from tvgen.importing.from_onnx.inference import Inference, element_name
from tvgen.importing.model import ABSENT, Layer, Tensor, escaped, resolve_sizes

# Shapes, pads and scales are smaller than this; no weight's values matter.
_MOST_READ = 1 << 18
_MOST_COMPUTED = 1 << 12
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_REMEDY = "export or copy it again"


def parse(content: bytes) -> onnx.ModelProto:
    model = None
    with suppress(Exception):  # Each of protobuf's parsers has errors of its own.
        model = onnx.load_model_from_string(content)
    if not (model and model.graph.node and model.opset_import):
        raise UserError(f"this is not an ONNX model, or it is cut short; {_REMEDY}")
    if not model.functions:
        return model
    try:
        return onnx.inliner.inline_local_functions(model)
    except Exception as error:  # ONNX's C++ raises classes that share no other base.
        raise UserError(f"its functions cannot be inlined ({escaped(error)}); {_REMEDY}") from None


def walk(
    model: onnx.ModelProto, folder: Path, dims: Mapping[str, int]
) -> tuple[list[Layer], dict[str, int]]:
    """Return the model's layers, and the values given to its open sizes."""
    graph = model.graph
    weights = {weight.name for weight in graph.initializer}
    inputs = [info for info in graph.input if info.name not in weights]
    wanted: dict[str, str] = {}
    for info in inputs:
        for axis, size in enumerate(_sizes(info)):
            if isinstance(size, str):
                wanted.setdefault(size, f"axis {axis} of the input {escaped(info.name)}")
    sizes = resolve_sizes(wanted, dims, {})
    walker = _Walker(Inference(model), folder, sizes)
    for info in inputs:
        lost = Tensor(info.name, "", lost_at=f"the input {escaped(info.name)}")
        walker.tensors[info.name] = walker.declared(info) or lost
    return list(walker.layers(graph)), sizes


def _sizes(info: onnx.ValueInfoProto) -> list[int | str]:
    """Return a tensor's sizes, with a name for each open one: its own, or its tensor and axis."""
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else escaped(dim.dim_param).strip(" ?").replace(",", ";") or f"{escaped(info.name)}:{axis}"
        for axis, dim in enumerate(info.type.tensor_type.shape.dim)
    ]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    with suppress(ValueError):
        value = helper.get_attribute_value(attribute)
        return escaped(value) if isinstance(value, bytes) else value
    return None


class _Walker:
    def __init__(self, inference: Inference, folder: Path, sizes: Mapping[str, int]) -> None:
        self._inference, self._folder, self._sizes = inference, folder, sizes
        self._stated: dict[str, onnx.ValueInfoProto] = {}
        self.tensors = {"": ABSENT}

    def declared(self, info: onnx.ValueInfoProto) -> Tensor | None:
        proto = info.type.tensor_type
        shape = [size if isinstance(size, int) else self._sizes.get(size) for size in _sizes(info)]
        if not proto.HasField("shape") or None in shape:
            return None
        return Tensor(info.name, element_name(proto.elem_type), tuple(size or 0 for size in shape))

    def layers(self, graph: onnx.GraphProto) -> Iterator[Layer]:
        self._stated |= {info.name: info for info in (*graph.value_info, *graph.output)}
        for weight in graph.initializer:
            self.tensors[weight.name] = self._weight(weight.name, weight)
        for sparse in graph.sparse_initializer:
            name, element = sparse.values.name, element_name(sparse.values.data_type)
            self.tensors[name] = Tensor(name, element, tuple(sparse.dims), constant=True)
        for node in graph.node:
            yield from self._node(node)

    def _weight(self, name: str, proto: onnx.TensorProto) -> Tensor:
        value = None
        if math.prod(proto.dims) <= (_MOST_READ if len(proto.dims) < 2 else _MOST_COMPUTED):
            # ONNX reads no file outside the folder. One that is absent leaves the value unknown.
            with suppress(onnx.checker.ValidationError, OSError, KeyError, TypeError, ValueError):
                value = numpy_helper.to_array(proto, str(self._folder))
        return Tensor(name, element_name(proto.data_type), tuple(proto.dims), True, value)

    def _tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise UserError(f'the tensor "{escaped(name)}" is used before it is made; {_REMEDY}')
        return self.tensors[name]

    def _node(self, node: onnx.NodeProto) -> Iterator[Layer]:
        attrs = {item.name: _attribute(item) for item in node.attribute}
        layer = Layer(
            escaped(node.name or next(iter(node.output), "")),
            self._inference.op(node),
            tuple(map(self._tensor, node.input)),
            (),
            attrs | {"opset": self._inference.opset},
        )
        if branch := _branch_taken(layer):
            yield from self.layers(branch)
            outputs = [self._tensor(output.name) for output in branch.output]
        else:
            outputs = self._outputs(node, layer)
        named = zip(node.output, outputs, strict=False)
        self.tensors |= {name: replace(tensor, name=name) for name, tensor in named if name}
        folded = bool(branch or (outputs and outputs[0].constant))
        yield replace(layer, outputs=tuple(outputs), folded=folded)

    def _outputs(self, node: onnx.NodeProto, layer: Layer) -> list[Tensor]:
        lost_at = next((tensor.lost_at for tensor in layer.inputs if tensor.lost_at), None)
        if len(node.output) == 1:
            name, given = node.output[0], layer.attrs.get("value")
            if layer.op == "Constant" and isinstance(given, onnx.TensorProto):
                return [self._weight(name, given)]
            if layer.op in ("Shape", "Size") and layer.inputs and not lost_at:
                with suppress(OverflowError, TypeError):
                    value = _shape_value(layer)
                    return [Tensor(name, "int64", value.shape, True, value)]
        inferred = {} if lost_at else self._inference.types(node, layer)
        constant = (
            all(tensor.constant for tensor in layer.inputs)
            and not layer.op.startswith(_RANDOM)
            and not any(isinstance(value, onnx.GraphProto) for value in layer.attrs.values())
            and bool(inferred or layer.inputs)
        )
        outputs = []
        for name in node.output:
            infos = (inferred.get(name), self._stated.get(name))
            tensor = next(filter(None, (self.declared(info) for info in infos if info)), None)
            tensor = tensor or Tensor(name, "", lost_at=lost_at or layer.op)
            outputs.append(replace(tensor, constant=constant))
        small = all(not o.lost_at and math.prod(o.shape) <= _MOST_COMPUTED for o in outputs)
        if constant and (small or layer.op == "NonZero"):
            return self._inference.computed(node, layer.inputs) or outputs
        return outputs


def _shape_value(layer: Layer) -> Array:
    shape = layer.x.shape[layer.attrs.get("start") : layer.attrs.get("end")]
    return np.array(shape if layer.op == "Shape" else math.prod(shape), np.int64)


def _branch_taken(layer: Layer) -> onnx.GraphProto | None:
    """Return the branch of an If whose condition is constant once all sizes are set."""
    condition = layer.optional(0) if layer.op == "If" else None
    if not condition or condition.value is None:
        return None
    branch = layer.attrs.get("then_branch" if condition.value.all() else "else_branch")
    return branch if isinstance(branch, onnx.GraphProto) else None
