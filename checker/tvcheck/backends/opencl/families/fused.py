"""Fused operators. Most give each row to one work group."""

from math import prod

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    by_row,
    launch,
    output,
    single,
    size,
    tensors,
    tiled,
)
from tvcheck.backends.opencl.families.windows import window_structs
from tvcheck.backends.opencl.program import KEY_TILE, VALUE_TILE, Argument, Program, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node


def _source(template: str, node: Node) -> str:
    return render(template, T=node.inputs[0].type)


def _by_row(node: Node, template: str, name: str, length: int, *parameters: Argument) -> Program:
    return Program(_source(template, node), (by_row(node, name, length, *parameters),))


def _along_axis(node: Node, template: str, name: str, *parameters: Argument) -> Program:
    length, *inner = node.inputs[0].shape[node.attrs["axis"] :]
    return _by_row(node, template, name, length, length, prod(inner), *parameters)


def _softmax(node: Node) -> Program:
    return _along_axis(node, "rows", "softmax", node.op == "log_softmax")


def _cumsum(node: Node) -> Program:
    return _along_axis(node, "cumsum", "cumsum", node.attrs["exclusive"], node.attrs["reverse"])


def _rms_norm(node: Node) -> Program:
    channels = node.inputs[0].shape[-1]
    return _by_row(node, "rows", "rms_norm", channels, channels, float(node.attrs["epsilon"]))


def _centred_norm(node: Node) -> Program:
    shape = node.inputs[0].shape
    pixels, groups = (prod(shape[1:3]), node.attrs["groups"]) if node.op == "group_norm" else (1, 1)
    run, epsilon = shape[-1] // groups, float(node.attrs["epsilon"])
    return _by_row(node, "rows", "group_norm", pixels * run, pixels, groups, run, epsilon)


def _top_k(node: Node) -> Program:
    channels = node.inputs[0].shape[-1]
    return _by_row(node, "top_k", "top_k", channels, channels, node.attrs["k"])


def _activation(node: Node, *parameters: Argument) -> Program:
    count = size(node.outputs[0])
    arguments = Tensor(0), output(node), count, *parameters
    return single(_source("pointwise", node), node.op, count, *arguments)


def _rope(node: Node) -> Program:
    (batch, length, heads, depth), turns = node.inputs[0].shape, node.inputs[1].shape[-1]
    count = batch * length * heads * (depth - turns)
    arguments = count, heads, depth, turns, node.attrs["interleaved"]
    return single(_source("pointwise", node), "rope", count, *tensors(node), *arguments)


def _attention(node: Node) -> Program:
    query, _, value, *masks = node.inputs
    (batch, heads, queries, depth), (_, groups, keys, width) = query.shape, value.shape
    name, attrs = "attention", node.attrs
    arguments: list[Argument] = [Tensor(0), Tensor(1), Tensor(2)]
    for mask in masks:
        name = "masked_attention" if mask.type == "bool" else "biased_attention"
        arguments += [Tensor(3), *mask.shape[:2]]
    arguments += [output(node), heads, groups, queries, keys, depth, width]
    arguments += [float(attrs["scale"]), float(attrs["softcap"])]
    arguments += [attrs["causal"], attrs["offset"], attrs["window"]]
    items = batch * heads * queries * -(-width // VALUE_TILE) * KEY_TILE
    flash = launch(name, items, *arguments, group_size=KEY_TILE)
    return Program(_source("attention", node), (flash,))


def _linear(node: Node) -> Program:
    (height, depth), (width, _) = node.inputs[0].shape, node.inputs[1].shape
    activation = node.attrs["activation"]
    arguments = height, depth, width, activation == "RELU", activation == "GELU"
    items = tiled(1, height, width)
    return single(_source("linear", node), "linear", items, *tensors(node), *arguments)


def grouped_conv_sizes(node: Node) -> list[Argument]:
    (filters, *kernel, run), count = node.inputs[1].shape, size(node.outputs[0])
    return [count, filters, node.attrs["groups"], run, *window_structs(node, kernel)]


def _grouped_conv2d(node: Node) -> Program:
    count, arguments = size(node.outputs[0]), grouped_conv_sizes(node)
    return single(_source("grouped_conv", node), node.op, count, *tensors(node), *arguments)


BUILDERS: Builders = {
    **dict.fromkeys(("group_norm", "layer_norm"), _centred_norm),
    **dict.fromkeys(("log_softmax", "softmax"), _softmax),
    "attention": _attention,
    "cumsum": _cumsum,
    "gelu": lambda node: _activation(node, node.attrs["approximate"] == "TANH"),
    "grouped_conv2d": _grouped_conv2d,
    "linear": _linear,
    "reduce_mean": lambda node: _along_axis(node, "rows", "reduce_mean"),
    "rms_norm": _rms_norm,
    "rope": _rope,
    "silu": _activation,
    "swiglu": lambda node: _activation(node, Tensor(1)),
    "top_k": _top_k,
}
