"""The fused operators, apart from attention and the convolution."""

import numpy as np

from tvcore.formats.onnx.builder import NCHW, NHWC, Builder, Value, converts
from tvcore.model.node import Node


@converts("softmax", "log_softmax")
def _softmax(b: Builder, node: Node, input: Value) -> Value:
    op = "Softmax" if node.op == "softmax" else "LogSoftmax"
    return b.op(op, input, axis=node.attrs["axis"])


@converts("layer_norm")
def _layer_norm(b: Builder, node: Node, *inputs: Value) -> Value:
    return b.op("LayerNormalization", *inputs, epsilon=float(node.attrs["epsilon"]))


@converts("rms_norm")
def _rms_norm(b: Builder, node: Node, *inputs: Value) -> Value:
    b.require_opset(23)
    return b.op("RMSNormalization", *inputs, epsilon=float(node.attrs["epsilon"]))


@converts("group_norm")
def _group_norm(b: Builder, node: Node, input: Value, scale: Value, bias: Value) -> Value:
    attrs = {"num_groups": node.attrs["groups"], "epsilon": float(node.attrs["epsilon"])}
    normalised = b.op("GroupNormalization", b.transpose(input, NCHW), scale, bias, **attrs)
    return b.transpose(normalised, NHWC)


@converts("gelu")
def _gelu(b: Builder, node: Node, input: Value) -> Value:
    return b.op("Gelu", input, approximate=node.attrs["approximate"].lower())


@converts("silu")
def _silu(b: Builder, _: Node, input: Value) -> Value:
    b.require_opset(24)
    return b.op("Swish", input)


@converts("swiglu")
def _swiglu(b: Builder, node: Node, gate: Value, up: Value) -> Value:
    return b.op("Mul", _silu(b, node, gate), up)


@converts("rope")
def _rope(b: Builder, node: Node, input: Value, cos: Value, sin: Value) -> Value:
    batches, tokens, heads, size = shape = node.inputs[0].shape
    if size % 2:
        raise NotImplementedError("ONNX's RotaryEmbedding takes only heads of an even size")
    b.require_opset(23)
    turned = b.op(
        "RotaryEmbedding",
        b.reshape(input, (batches, tokens, heads * size)),
        cos,
        sin,
        num_heads=heads,
        rotary_embedding_dim=2 * node.inputs[1].shape[-1],
        interleaved=int(node.attrs["interleaved"]),
    )
    return b.reshape(turned, shape)


@converts("linear")
def _linear(b: Builder, node: Node, *inputs: Value) -> Value:
    product, activation = b.op("Gemm", *inputs, transB=1), node.attrs["activation"]
    return product if activation == "NONE" else b.op(activation.title(), product)


@converts("cumsum")
def _cumsum(b: Builder, node: Node, input: Value) -> Value:
    flags = {name: int(node.attrs[name]) for name in ("exclusive", "reverse")}
    return b.op("CumSum", input, b.constant(node.attrs["axis"]), **flags)


@converts("top_k")
def _top_k(b: Builder, node: Node, input: Value) -> list[Value]:
    if node.inputs[0].type == "bfloat16":
        b.require_opset(24)
    values = b.op("TopK", input, b.constant([node.attrs["k"]]))
    return [values, b.cast(b.further_output(np.int64), node.outputs[1].dtype)]
