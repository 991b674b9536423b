"""Reads the tensors and operators of each subgraph in a TFLite file."""

import math
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tvcore.errors import UserError
from tvcore.model.types import type_name
from tvgen.importing.from_tflite.open_sizes import Trace, is_open, open_inputs, trace_shapes
from tvgen.importing.model import ABSENT, Layer, Quantisation, Tensor, escaped, resolve_sizes

_MOST_READ = 1 << 12
_DAMAGED = "this is not a TFLite model, or it is cut short; export or copy it again"
# Their results are not constant, whatever their inputs are.
_STATEFUL = ("RANDOM_", "MULTINOMIAL", "READ_VARIABLE", "HASHTABLE", "CUSTOM")
# The shapes of their results depend on the data.
_RAGGED = ("WHERE", "UNIQUE", "NON_MAX_SUPPRESSION", "SEGMENT_SUM")


def _names(enumeration: Any) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_OPERATORS = _names(schema.BuiltinOperator)
_ACTIVATIONS = _names(schema.ActivationFunctionType)
_ELEMENTS = {code: type_name(name.lower()) for code, name in _names(schema.TensorType).items()}


def read_layers(content: bytes, dims: Mapping[str, int]) -> tuple[list[Layer], dict[str, int]]:
    """Return the model's layers, and the values given to its open sizes."""
    if content[4:8] != b"TFL3":
        raise UserError(_DAMAGED)
    try:
        model = schema.ModelT.InitFromPackedBuf(content)
        if any(buffer.offset + buffer.size > len(content) for buffer in model.buffers or ()):
            raise UserError(_DAMAGED)
        main = model.subgraphs[0]
        wanted = open_inputs(main)
        # A converter leaves the batch open unasked, and stores every shape for a batch of one.
        sizes = resolve_sizes(wanted, dims, {name: 1 for name in wanted if name.endswith(":0")})
        layers = list(_layers(model, 0, None))
        if any(map(is_open, main.tensors)):
            layers = list(_layers(model, 0, trace_shapes(content, main, sizes)))
        for index in range(1, len(model.subgraphs)):
            layers += _layers(model, index, None)
    except (struct.error, ArithmeticError, LookupError, TypeError, ValueError):
        raise UserError(_DAMAGED) from None
    return layers, sizes


def _tensor(model: Any, index: int, stored: Any) -> Tensor:
    element = _ELEMENTS.get(stored.type, "undefined")
    shape = () if stored.shape is None else tuple(map(int, stored.shape))
    buffer = model.buffers[stored.buffer] if stored.buffer else schema.BufferT()
    held = buffer.data is not None and len(buffer.data) > 0
    value = None
    if held and math.prod(shape) <= _MOST_READ and not stored.sparsity:
        with suppress(TypeError, ValueError):  # NumPy lacks the type, or it is packed.
            value = np.frombuffer(buffer.data, element).reshape(shape)
    how, quantisation = stored.quantization, None
    if how and how.scale is not None and len(how.scale) and "float" not in element:
        points = np.zeros(1) if how.zeroPoint is None else how.zeroPoint
        quantisation = Quantisation(how.scale, points, how.quantizedDimension)
    constant = bool(held or buffer.size or stored.externalBuffer) and not stored.isVariable
    # A converter joins the names of all that it fused; the first is the result's.
    name = escaped((stored.name or b"").partition(b";")[0] or index)
    return Tensor(name, element, shape, constant, value, quantisation)


def _operator(code: Any) -> str:
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    name = _OPERATORS.get(number, f"operator {number}")
    return f"{name} {escaped(code.customCode)}" if name == "CUSTOM" else name


def _layers(model: Any, subgraph: int, ran: Trace | None) -> Iterator[Layer]:
    graph = model.subgraphs[subgraph]
    tensors = {-1: ABSENT}
    for index, stored in enumerate(graph.tensors or ()):
        tensors[index] = _tensor(model, index, stored)
        if is_open(stored) and ran and index in ran.shapes:
            tensors[index] = replace(tensors[index], shape=ran.shapes[index])
        elif is_open(stored):
            tensors[index] = replace(tensors[index], lost_at=f"an open size in subgraph {subgraph}")
    for number, node in enumerate(graph.operators or ()):
        op = _operator(model.operatorCodes[node.opcodeIndex])
        inputs = tuple(tensors[index] for index in (() if node.inputs is None else node.inputs))
        places = [] if node.outputs is None else list(node.outputs)
        lost_at = next((x.lost_at for x in inputs if x.lost_at), None)
        constant = bool(inputs and places) and not op.startswith(_STATEFUL)
        constant &= op in ("SHAPE", "RANK") or all(x.constant for x in inputs)
        for k in places:
            if is_open(graph.tensors[k]) and (lost_at or op.startswith(_RAGGED)):
                tensors[k] = replace(tensors[k], lost_at=lost_at or op)
            elif constant and ran:
                tensors[k] = replace(tensors[k], value=ran.values.get(k))
            tensors[k] = replace(tensors[k], constant=constant)
        outputs = tuple(tensors[index] for index in places)
        attrs = dict(vars(node.builtinOptions)) if node.builtinOptions else {}
        attrs["activation"] = _ACTIVATIONS.get(attrs.get("fusedActivationFunction", 0))
        place = f"{subgraph}.{number}" if subgraph else number
        name = f"#{place} {outputs[0].name if outputs else ''}".strip()
        yield Layer(name, op, inputs, outputs, attrs, folded=constant)
