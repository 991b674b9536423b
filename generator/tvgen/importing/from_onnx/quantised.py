"""Brings ONNX's ways to quantise to one form: a plain operator on tensors that have scales."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tvgen.importing.model import Layer, Quantisation, Tensor

_QUANTISE, _DEQUANTISE = "QuantizeLinear", "DequantizeLinear"
_STORED = ("int4", "int8", "uint8", "int16")
_CLAMPS = ("Relu", "Clip")
# The operators that runtimes run on integers, with how many of their inputs must be such.
_FUSED: dict[str, int | None] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "MatMul", "Gemm", "Add", "Sub", "Mul"), 2),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "MaxPool", "GlobalMaxPool"), 1),
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Resize"), 1),
    **dict.fromkeys(("Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish", *_CLAMPS), 1),
    **dict.fromkeys(("ReduceMean", "Slice", "Gather", "Softmax"), 1),
    "Concat": None,
}


@dataclass(frozen=True)
class QLinearLayout:
    """Where a QLinear operator's inputs are. A scale and a zero point follow each data input."""

    op: str
    data: slice
    output: int
    bias: int | None = None

    def places(self, count: int) -> range:
        return range(count)[self.data]


_ONE, _TWO = slice(0, 1), slice(0, 4, 3)
_UNARY = ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool", "ReduceMean")
QLINEAR = {
    "QLinearConv": QLinearLayout("Conv", _TWO, 6, bias=8),
    "QLinearMatMul": QLinearLayout("MatMul", _TWO, 6),
    "com.microsoft.QGemm": QLinearLayout("Gemm", _TWO, 7, bias=6),
    "com.microsoft.QLinearConcat": QLinearLayout("Concat", slice(2, None, 3), 0),
    **{f"com.microsoft.QLinear{op}": QLinearLayout(op, _TWO, 6) for op in ("Add", "Mul")},
    **{f"com.microsoft.QLinear{op}": QLinearLayout(op, _ONE, 3) for op in _UNARY},
}


def _scaled(tensor: Tensor, layer: Layer, scale: int | None, zero_point: int) -> Tensor:
    scales, points = None if scale is None else layer.optional(scale), layer.optional(zero_point)
    how = Quantisation(
        scales.value if scales else None,
        points.value if points else np.zeros(1),
        layer.attrs.get("axis", 1),
    )
    return replace(tensor, quantisation=how)


def attach_scales(layer: Layer) -> Layer:
    """Move scales and zero points from a node's inputs onto the tensors that they describe."""
    with suppress(IndexError):  # A node that lacks operands is listed when it is lowered.
        if layer.op == _QUANTISE:
            return replace(layer, outputs=(_scaled(layer.y, layer, 1, 2),))
        if layer.op == _DEQUANTISE:
            return replace(layer, inputs=(_scaled(layer.x, layer, 1, 2),))
        if layer.op in ("MatMulInteger", "ConvInteger"):
            inputs = tuple(_scaled(layer.inputs[k], layer, None, k + 2) for k in range(2))
            return replace(layer, inputs=inputs, acts_as=layer.op.removesuffix("Integer"))
        if (form := QLINEAR.get(layer.op)) and not layer.attrs.get("channels_last"):
            places, y = form.places(len(layer.inputs)), layer.y
            inputs = tuple(_scaled(layer.inputs[k], layer, k + 1, k + 2) for k in places)
            inputs += layer.inputs[form.bias : form.bias + 1] if form.bias else ()
            y = _scaled(y, layer, form.output, form.output + 1) if not y.is_float else y
            return replace(layer, inputs=inputs, outputs=(y,), acts_as=form.op)
    return layer


def fuse(layers: list[Layer], results: Collection[str]) -> list[Layer]:
    """Fold each DequantizeLinear, node and QuantizeLinear into one node on integers (QDQ form)."""
    readers: dict[str, list[Layer]] = defaultdict(list)
    for layer in layers:
        for x in layer.inputs:
            readers[x.name].append(layer)
    decoders = {layer.y.name: layer for layer in layers if _converts(layer, _DEQUANTISE)}

    def only_reader(layer: Layer) -> Layer | None:
        found = readers[layer.y.name] if len(layer.outputs) == 1 else []
        return found[0] if len(found) == 1 and layer.y.name not in results else None

    changed: dict[Layer, Layer] = {}
    for layer in layers:
        data = layer.inputs[: _FUSED.get(layer.op, 0)]
        if layer.folded or not data or any(x.name not in decoders for x in data):
            continue
        reader = only_reader(layer)
        clamp = reader if reader and reader.op in _CLAMPS and reader.outputs else None
        encoder = only_reader(clamp) if clamp else reader
        if not (encoder and _converts(encoder, _QUANTISE)):
            continue
        stored = tuple(decoders[x.name].x for x in data)
        y = encoder.y
        if layer.op == "Softmax" and not stored[0].type == y.type == "int8":
            continue
        changed[layer] = replace(layer, inputs=stored + layer.inputs[len(data) :], outputs=(y,))
        changed[encoder] = replace(encoder, folded=True)
        if clamp:
            changed[clamp] = replace(clamp, inputs=(y, *clamp.inputs[1:]), outputs=(y,))
    for name, decoder in decoders.items():
        if name not in results and all(user in changed for user in readers[name]):
            changed[decoder] = replace(decoder, folded=True)
    return [changed.get(layer, layer) for layer in layers]


def _converts(layer: Layer, op: str) -> bool:
    if layer.op != op or not (layer.inputs and layer.outputs) or layer.attrs.get("block_size"):
        return False
    return (layer.y if op == _QUANTISE else layer.x).element in _STORED
