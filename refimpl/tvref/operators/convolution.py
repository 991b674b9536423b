"""Convolutions, as matrix products of windows and weights."""

from functools import partial
from typing import Any

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array, widen
from tvref.bounded import Bounded
from tvref.bounded.products import before_bias, sum_of_products
from tvref.folds import dot
from tvref.integers import fitting, requantised
from tvref.registry import derived_operator, stored_operator
from tvref.windows import Axis, sliding, visit_windows
from tvref.winograd import with_winograd


@stored_operator
def conv2d(
    input: Array, weight: Array, bias: Array, input_zp: Array, weight_zp: Array,
    *, node: Node, bound: bool,
) -> Array:  # fmt: skip
    """Convolve `input[N, ..., IC]` with `weight[OC, ..., IC]`."""
    zero_points = input_zp.item(), weight_zp.item()
    return _convolve(input, weight, bias, node, node.outputs[0].type, zero_points, bound)


@stored_operator
def conv3d(*inputs: Array, node: Node, bound: bool) -> Array:
    """As `conv2d`, over depth, height and width."""
    return conv2d(*inputs, node=node, bound=bound)


@stored_operator
def depthwise_conv2d(*inputs: Array, node: Node, bound: bool) -> Array:
    """Convolve each channel with its own M filters in `weight[KH, KW, C, M]`."""
    return conv2d(*inputs, node=node, bound=bound)


@stored_operator
def transpose_conv2d(*inputs: Array, node: Node, bound: bool) -> Array:
    """Add a copy of the kernel for each input pixel, with the copies `stride` apart."""
    return conv2d(*inputs, node=node, bound=bound)


@derived_operator
def grouped_conv2d(input: Bounded, weight: Bounded, bias: Bounded, *, node: Node) -> Bounded:
    """Convolve each run of IC / groups channels with its own run of the filters."""
    convolve = partial(_convolve, node=node, result_type="float32")
    total = sum_of_products(convolve, (input, weight), [bias])
    return before_bias(with_winograd(total, input, *layout(node, weight)), bias)


@stored_operator
def quantized_conv2d(
    input: Array, weight: Array, bias: Array, input_zp: Array, *requantize: Array, node: Node
) -> Array:
    """An 8-bit `grouped_conv2d`, summed as int32 and scaled back to 8 bits."""
    total = _convolve(input, weight, bias, node, "int32", (input_zp.item(), 0))
    return requantised(total, list(map(widen, requantize)), node.attrs)


# TOSA's operators whose first two operands `layout` describes.
CONVOLUTIONS = (conv2d, conv3d, depthwise_conv2d, transpose_conv2d)


def layout(node: Node, weight: Any) -> tuple[Any, tuple[Axis, ...]]:
    """Return `filters[groups, taps, inputs of a group, outputs of a group]`, and how they slide."""
    attrs, kernel = node.attrs, weight.shape[1:-1]
    if node.op == "depthwise_conv2d":
        kernel = weight.shape[:2]
        filters = weight.reshape(-1, 1, *weight.shape[2:]).transpose(2, 0, 1, 3)
    else:
        groups = attrs.get("groups", 1)
        filters = weight.reshape(groups, len(weight) // groups, -1, weight.shape[-1])
        filters = filters.transpose(0, 2, 3, 1)
    if node.op != "transpose_conv2d":
        return filters, sliding(node, kernel, attrs["pad"], attrs["stride"], attrs["dilation"])
    sizes = node.inputs[0].shape[1:3], node.outputs[0].shape[1:3], kernel, attrs["out_pad"][::2]
    return filters, tuple(
        Axis(inputs, outputs, taps, before, dilation=-1, spacing=step)
        for inputs, outputs, taps, before, step in zip(*sizes, attrs["stride"], strict=True)
    )


def _convolve(
    values: Array, weight: Array, bias: Array, node: Node, result_type: str,
    zero_points: tuple[int, int] = (0, 0), bound: bool = False,
) -> Array:  # fmt: skip
    """Only integers have zero points."""
    is_float = TYPES[result_type].is_float
    if is_float:  # Narrow floats are widened here, before each pixel is copied for every tap.
        values, weight = (x.astype(np.float32) if x.itemsize < 4 else x for x in (values, weight))
    filters, axes = layout(node, weight)
    filters, bias = np.ascontiguousarray(filters), widen(bias)
    groups, _, group_inputs, group_outputs = filters.shape
    shape = len(values), *(axis.outputs for axis in axes), groups * group_outputs
    out = np.empty(shape, np.float64 if is_float else np.int64)
    flat = out.reshape(shape[0], -1, shape[-1])

    def multiply(patches: Array, weights: Array) -> Array:
        batch, windows, taps, _ = patches.shape
        rows = patches.reshape(-1, taps, groups, group_inputs).transpose(2, 0, 1, 3)
        columns = weights.reshape(groups, -1, group_outputs)
        sums = dot(rows.reshape(groups, batch * windows, -1), columns, result_type, *zero_points)
        return sums.transpose(1, 0, 2).reshape(batch, windows, -1)

    def without_padding(patches: Array, inside: Array) -> Array:
        alike: dict[bytes, list[int]] = {}
        for window, taps in enumerate(inside):
            alike.setdefault(taps.tobytes(), []).append(window)
        sums = np.zeros((*patches.shape[:2], groups * group_outputs))
        for windows in alike.values():
            if (taps := inside[windows[0]]).any():
                sums[:, windows] = multiply(patches[:, windows][:, :, taps], filters[:, taps])
        return sums

    # Zeros can stand for padding unless a weight would turn them into NaN.
    zeros_will_do = bound or not is_float or np.isfinite(filters).all()

    def visit(windows: slice, patches: Array, inside: Array) -> None:
        sums = multiply(patches, filters) if zeros_will_do else without_padding(patches, inside)
        fitting(np.add(sums, bias, out=flat[:, windows], casting="unsafe"), result_type)

    visit_windows(values, axes, 0 if is_float else zero_points[0], visit)
    return out
