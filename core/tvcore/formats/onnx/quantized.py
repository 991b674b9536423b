"""Integers that stand for real numbers: (value - zero point) * scale."""

from typing import Any

import numpy as np

from tvcore.formats.onnx.builder import Builder, Value, converts, known
from tvcore.model.node import Node, Operand
from tvcore.model.types import Array

_ON_REALS = {
    **{f"quantized_{op}": op.title() for op in ("add", "sub", "mul", "div", "equal", "greater")},
    "quantized_maximum": "Max",
    "quantized_minimum": "Min",
}


def coding(b: Builder, scale: Any, zero: Any, dtype: Any) -> tuple[Value, Value]:
    """Add the scale and the zero point by which ONNX says what a tensor's integers mean."""
    return b.constant(scale, np.float32), b.constant(np.full(np.shape(scale), zero), dtype)


def decode(b: Builder, value: Value, scale: Any, zero: Any) -> Value:
    """Dequantise a tensor to float32. Several scales are those of the last axis."""
    operands = coding(b, scale, zero, value.dtype)
    return b.op("DequantizeLinear", value, *operands, result=np.float32, axis=-1)


def encode(b: Builder, real: Value, scale: float, zero: Any, dtype: Any) -> Value:
    return b.op("QuantizeLinear", real, *coding(b, scale, zero, dtype), result=dtype)


def scale_of(multiplier: Operand, shift: Operand) -> Array:
    return np.asarray(known(multiplier) / 2.0 ** known(shift).astype(int)).squeeze()


def float_scale(b: Builder, multiplier: Operand, shift: Operand) -> Array:
    if not b.for_runtime:
        raise NotImplementedError("ONNX requantises by a float scale, not a multiplier and a shift")
    return scale_of(multiplier, shift)


@converts(*_ON_REALS)
def _on_reals(b: Builder, node: Node, first: Value, second: Value) -> Value:
    """Dequantise, compute and quantise: the form that runtimes fuse into their own operators."""
    op, dtype = _ON_REALS[node.op], node.outputs[0].dtype

    def meaning(name: str) -> tuple[float, int]:
        return node.attrs[f"{name}_scale"], node.attrs[f"{name}_zp"]

    if b.for_runtime and op in ("Add", "Mul") and dtype.itemsize == 1:
        one, two, out = (coding(b, *meaning(n), dtype) for n in ("input1", "input2", "output"))
        return b.contrib(f"QLinear{op}", first, *one, second, *two, *out)
    reals = decode(b, first, *meaning("input1")), decode(b, second, *meaning("input2"))
    if dtype == np.bool_:
        return b.op(op, *reals, result=dtype)
    return encode(b, b.op(op, *reals), *meaning("output"), dtype)


@converts("quantized_softmax")
def _softmax(b: Builder, node: Node, input: Value) -> Value:
    before, after = (node.attrs["input_scale"], 0, input.dtype), (1 / 256, -128, input.dtype)
    if b.for_runtime:
        codings = *coding(b, *before), *coding(b, *after)
        return b.contrib("QLinearSoftmax", input, *codings, axis=-1, opset=13)
    return encode(b, b.op("Softmax", decode(b, input, *before[:2])), *after)


@converts("rescale")
def _rescale(b: Builder, node: Node, input: Value, *_: Value) -> Value:
    scale, dtype = float_scale(b, *node.inputs[1:3]), node.outputs[0].dtype
    if dtype == np.int32:
        raise NotImplementedError("ONNX's QuantizeLinear gives no int32")
    signs = ("u" if node.attrs[name] else "i" for name in ("input_unsigned", "output_unsigned"))
    pairs = zip(node.inputs[3:], signs, strict=True)
    input_zp, output_zp = (known(zp).view(f"{sign}{zp.dtype.itemsize}")[0] for zp, sign in pairs)
    # Cast keeps the bits of an unsigned operand.
    real = decode(b, b.cast(input, input_zp.dtype), scale, input_zp)
    return b.cast(encode(b, real, 1, output_zp, output_zp.dtype), dtype)
