"""The fused operators for which LiteRT has kernels, apart from attention and the convolution."""

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, further_result, swap_axes
from tvcore import Node


@lowers("softmax", "log_softmax")
def softmax(node: Node, x: Tensor) -> Tensor:
    rows = swap_axes(x, node.attrs["axis"], -1)
    result = (
        apply("SOFTMAX", rows, beta=1.0) if node.op == "softmax" else apply("LOG_SOFTMAX", rows)
    )
    return swap_axes(result, node.attrs["axis"], -1)


@lowers("gelu")
def gelu(node: Node, x: Tensor) -> Tensor:
    return apply("GELU", x, approximate=node.attrs["approximate"] == "TANH")


@lowers("linear", weights=("weight", "bias"))
def linear(node: Node, *inputs: Tensor) -> Tensor:
    activation, shape = node.attrs["activation"], node.outputs[0].shape
    fused = "NONE" if activation == "GELU" else activation
    product = apply("FULLY_CONNECTED", *inputs, shape=shape, fusedActivationFunction=fused)
    return apply("GELU", product) if activation == "GELU" else product


@lowers("cumsum")
def cumsum(node: Node, x: Tensor) -> Tensor:
    flags = {name: node.attrs[name] for name in ("exclusive", "reverse")}
    return apply("CUMSUM", x, constant(node.attrs["axis"]), **flags)


@lowers("top_k")
def top_k(node: Node, x: Tensor) -> tuple[Tensor, Tensor]:
    values = apply("TOPK_V2", x, constant(node.attrs["k"]), shape=node.outputs[0].shape)
    return values, further_result(values, "int32")
