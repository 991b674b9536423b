"""Operators on tensors with scales and zero points."""

from dataclasses import replace

import numpy as np

from tvcheck.backends.litert.operators.elementwise import clamp
from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, reshape
from tvcore import Node
from tvcore.model.types import TYPES


def scales(multiplier: Tensor, shift: Tensor) -> list[float]:
    if not multiplier.array.all():
        raise NotImplementedError("LiteRT's scales are positive")
    pairs = zip(multiplier.array.tolist(), shift.array.tolist(), strict=True)
    return [numerator / 2**bits for numerator, bits in pairs]


def centred(x: Tensor, zero_point: Tensor) -> Tensor:
    return x.quantised(1, zero_point=zero_point.array.item())


def _step(source: str, target: str) -> int:
    return int(TYPES[target].lowest - TYPES[source].lowest)


def recoded(x: Tensor, type: str) -> Tensor:
    """Convert to the other 8-bit type, keeping the real numbers."""
    if x.type == type:
        return x
    zero_point = x.zero_point + _step(x.type, type)
    result = apply("QUANTIZE", x, type=type).quantised(*x.scales, zero_point=zero_point)
    return replace(result, converts=True)


def to_output(x: Tensor, type: str, zero_point: int) -> Tensor:
    """Make an operator requantise to `zero_point` in `type`, whichever 8-bit type it works in."""
    return recoded(x.quantised(1, zero_point=zero_point + _step(type, x.type)), type)


def fused_activation(node: Node) -> str | None:
    """Name the activation that has a requantising node's `min_val` and `max_val`, if one does."""
    traits, zero_point = TYPES[node.outputs[0].type], node.inputs[-1].value
    assert zero_point is not None
    names = {(traits.lowest, traits.highest): "NONE", (zero_point.item(), traits.highest): "RELU"}
    return names.get((node.attrs["min_val"], node.attrs["max_val"]))


def clamped(node: Node, x: Tensor) -> Tensor:
    return x if fused_activation(node) else clamp(node, x)


def _encoded(node: Node, name: str, x: Tensor) -> Tensor:
    return x.quantised(node.attrs[f"{name}_scale"], zero_point=node.attrs[f"{name}_zp"])


@lowers(*(f"quantized_{op}" for op in ("add", "sub", "mul", "div", "maximum", "minimum")))
def arithmetic(node: Node, a: Tensor, b: Tensor) -> Tensor:
    op = node.op.removeprefix("quantized_").upper()
    inputs = [_encoded(node, "input1", a), _encoded(node, "input2", b)]
    if op in ("MAXIMUM", "MINIMUM"):
        # These want one scale throughout. Requantising keeps the order, so it may come first.
        inputs = [_encoded(node, "output", apply("QUANTIZE", x)) for x in inputs]
    return _encoded(node, "output", apply(op, *inputs))


@lowers("quantized_equal", "quantized_greater")
def comparison(node: Node, a: Tensor, b: Tensor) -> Tensor:
    op = node.op.removeprefix("quantized_").upper()
    return apply(op, _encoded(node, "input1", a), _encoded(node, "input2", b), type="bool")


@lowers("quantized_softmax")
def softmax(node: Node, x: Tensor) -> Tensor:
    result = apply("SOFTMAX", x.quantised(node.attrs["input_scale"]), beta=1.0)
    return result.quantised(1 / 256, zero_point=-128)


@lowers("rescale")
def rescale(
    node: Node, x: Tensor, multiplier: Tensor, shift: Tensor, input_zp: Tensor, output_zp: Tensor
) -> Tensor:
    source, source_zp = _encoding(input_zp, node.attrs["input_unsigned"])
    target, target_zp = _encoding(output_zp, node.attrs["output_unsigned"])
    x, factors = replace(x, type=source), scales(multiplier, shift)
    if len(factors) > 1:
        return _per_channel(x.quantised(1, zero_point=source_zp), factors, target, target_zp)
    x = x.quantised(*factors, zero_point=source_zp)
    return apply("QUANTIZE", x, type=target).quantised(1, zero_point=target_zp)


def _encoding(zero_point: Tensor, unsigned: bool) -> tuple[str, int]:
    type = "u" * unsigned + zero_point.type
    if type in ("uint16", "int48"):
        raise NotImplementedError(f"LiteRT does not requantise {type}")
    return type, zero_point.array.view(type).item()


def _per_channel(x: Tensor, factors: list[float], type: str, zero_point: int) -> Tensor:
    """Scale each channel by a depthwise convolution with ones: only weights have such scales."""
    if x.type != type or type not in ("int8", "int16"):
        raise NotImplementedError("LiteRT scales channels only from int8 or int16 to the same type")
    channels = len(factors)
    row = reshape(x, (1, 1, int(np.prod(x.shape[:-1])), channels))
    ones = constant(np.ones((1, 1, 1, channels)), "int8").quantised(*factors, axis=3)
    bias = constant([0] * channels, "int32" if type == "int8" else "int48").quantised(*factors)
    scaled = apply(
        "DEPTHWISE_CONV_2D",
        row,
        ones,
        bias,
        shape=row.shape,
        padding="VALID",
        strideH=1,
        strideW=1,
        depthMultiplier=1,
    )
    return reshape(scaled.quantised(1, zero_point=zero_point), x.shape)
