"""Pools and convolutions. LiteRT knows only the paddings SAME and VALID."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvcheck.backends.litert.operators.quantized import (
    centred,
    clamped,
    fused_activation,
    recoded,
    scales,
    to_output,
)
from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, crop, pad
from tvcore import Node
from tvcore.model.types import TYPES, Shape

_WEIGHTS = ("weight", "bias")


def _padding(widths: list[int], wide: Shape, narrow: Shape, stride: list[int]) -> str | None:
    """Name the padding with which windows turn `wide` into `narrow`, if LiteRT has it."""
    if not any(widths):
        return "VALID"
    axes = zip(widths[::2], widths[1::2], wide[1:-1], narrow[1:-1], stride, strict=True)
    is_same = all(
        before >= 0 and after - before in (0, 1) and count == -(-size // step)
        for before, after, size, count, step in axes
    )
    return "SAME" if is_same else None


def _read_widths(node: Node) -> list[int]:
    """Return the padding that windows read, which is less where a stride does not come out even."""
    widths = list(node.attrs["pad"])
    if "groups" in node.attrs:
        sizes, taps, counts = (x.shape[1:3] for x in (*node.inputs[:2], *node.outputs))
        for axis in 0, 1:
            step, gap = node.attrs["stride"][axis], node.attrs["dilation"][axis]
            reach = (counts[axis] - 1) * step + (taps[axis] - 1) * gap + 1
            widths[2 * axis + 1] = max(reach - sizes[axis] - widths[2 * axis], 0)
    return widths


def _padded(node: Node, x: Tensor, fill: Tensor | None = None) -> tuple[Tensor, str]:
    widths = _read_widths(node)
    if padding := _padding(widths, x.shape, node.outputs[0].shape, node.attrs["stride"]):
        return x, padding
    return replace(pad(x, [0, 0, *widths, 0, 0], fill), converts=True), "VALID"


def _by_axis(pattern: str, values: Sequence[int]) -> dict[str, Any]:
    return dict(zip(map(pattern.format, "DHW"[-len(values) :]), values, strict=True))


def _pool(op: str, node: Node, x: Tensor, padding: str) -> Tensor:
    height, width = node.attrs["kernel"]
    return apply(
        op,
        x,
        shape=node.outputs[0].shape,
        padding=padding,
        filterHeight=height,
        filterWidth=width,
        **_by_axis("stride{}", node.attrs["stride"]),
    )


@lowers("max_pool2d")
def max_pool2d(node: Node, x: Tensor) -> Tensor:
    type = TYPES[x.type]
    least = constant(-np.inf if type.has_infinity else type.lowest, x.type)
    return _pool("MAX_POOL_2D", node, *_padded(node, x, least))


@lowers("avg_pool2d")
def avg_pool2d(node: Node, x: Tensor, input_zp: Tensor, output_zp: Tensor) -> Tensor:
    padding = _padding(node.attrs["pad"], x.shape, node.outputs[0].shape, node.attrs["stride"])
    if not padding:
        raise NotImplementedError("the padding is not SAME or VALID, and PAD's zeros would count")
    if x.type != "int8":
        return _pool("AVERAGE_POOL_2D", node, x, padding)
    before, after = input_zp.array.item(), output_zp.array.item()
    means = _pool("AVERAGE_POOL_2D", node, x.quantised(1, zero_point=before), padding)
    return means if before == after else apply("QUANTIZE", means).quantised(1, zero_point=after)


def _bias(node: Node, bias: Tensor) -> Tensor:
    x, output = node.inputs[0], node.outputs[0]
    if x.type != output.type:
        raise NotImplementedError(f"LiteRT has no convolution from {x.type} to {output.type}")
    return constant(np.broadcast_to(bias.array, output.shape[-1]), bias.type)


@lowers("conv2d", "grouped_conv2d", "depthwise_conv2d", "conv3d", weights=_WEIGHTS)
def convolution(node: Node, x: Tensor, weight: Tensor, bias: Tensor, *zeros: Tensor) -> Tensor:
    return _convolve(node, x, weight, _bias(node, bias))


@lowers("quantized_conv2d", weights=_WEIGHTS)
def quantized_conv2d(node: Node, x: Tensor, weight: Tensor, bias: Tensor, *stage: Tensor) -> Tensor:
    input_zp, multiplier, shift, output_zp = stage
    factors, source = scales(multiplier, shift), centred(x, input_zp)
    # The uint8 kernels have one scale, and weights of their own type.
    if x.type == "uint8" and len(factors) == 1:
        weight = constant(weight.array.astype(int) + 128, "uint8").quantised(1, zero_point=128)
    result = _convolve(
        node,
        recoded(source, weight.type),
        weight.quantised(*factors, zero_point=weight.zero_point),
        bias.quantised(*factors),
        fusedActivationFunction=fused_activation(node) or "NONE",
    )
    return clamped(node, to_output(result, x.type, output_zp.array.item()))


def _convolve(node: Node, x: Tensor, weight: Tensor, bias: Tensor, **options: Any) -> Tensor:
    filters, axis = weight.array, 0
    options |= _by_axis("stride{}", node.attrs["stride"])
    options |= _by_axis("dilation{}Factor", node.attrs["dilation"])
    op = "CONV_2D"  # It finds the number of groups from the filter's shape.
    if node.op == "conv3d":
        op, filters = "CONV_3D", np.moveaxis(filters, 0, -1)
    elif node.op == "depthwise_conv2d" or node.attrs.get("groups") == x.shape[-1] > 1:
        if "groups" in node.attrs:
            filters = np.moveaxis(filters, 0, -1)
        options["depthMultiplier"] = bias.shape[0] // x.shape[-1]
        op, filters = "DEPTHWISE_CONV_2D", filters.reshape(1, *filters.shape[:2], -1)
        axis = 3 if len(weight.scales) > 1 else 0
    x, padding = _padded(node, x)
    weight = replace(weight, shape=filters.shape, value=filters, axis=axis)
    shape = node.outputs[0].shape
    return apply(op, x, weight, bias, shape=shape, type=x.type, padding=padding, **options)


@lowers("transpose_conv2d", weights=_WEIGHTS)
def transpose_conv2d(node: Node, x: Tensor, weight: Tensor, bias: Tensor, *zeros: Tensor) -> Tensor:
    bias, shape, stride = _bias(node, bias), node.outputs[0].shape, node.attrs["stride"]

    def spread(shape: Sequence[int], padding: str, *bias: Tensor) -> Tensor:
        inputs = constant(shape), weight, x, *bias
        options = _by_axis("stride{}", stride)
        return apply(
            "TRANSPOSE_CONV", *inputs, shape=shape, type=x.type, padding=padding, **options
        )

    if padding := _padding([-side for side in node.attrs["out_pad"]], shape, x.shape, stride):
        return spread(shape, padding, bias)
    # Make the whole result, pad it where it is too small, and crop it where it is too large.
    sides = np.reshape([0, 0, *node.attrs["out_pad"], 0, 0], (4, 2))
    whole = (shape - sides.sum(axis=1)).tolist()
    if sides.max() > 0:
        padded = pad(spread(whole, "VALID"), sides.clip(min=0).ravel().tolist())
        result = apply("ADD", padded, bias)
    else:
        result = spread(whole, "VALID", bias)
    return crop(result, (-sides[:, 0]).clip(min=0).tolist(), shape)
