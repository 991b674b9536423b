"""Convolutions, as matrix products of windows and weights."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.folds import dot
from tvref.integers import fitting
from tvref.registry import operator
from tvref.windows import Axis, map_windows, sliding


@operator
def conv2d(
    input: Array, weight: Array, bias: Array, input_zp: Array, weight_zp: Array,
    *, pad: list[int], stride: list[int], dilation: list[int], node: Node, bound: bool,
) -> Array:  # fmt: skip
    """Convolve `input[N, ..., IC]` with `weight[OC, ..., IC]`."""
    axes = sliding(node, weight.shape[1:-1], pad, stride, dilation)
    return _convolve(input - input_zp, _one_group(weight - weight_zp), bias, axes, node, bound)


@operator
def conv3d(
    *inputs: Array, pad: list[int], stride: list[int], dilation: list[int], node: Node, bound: bool
) -> Array:
    """As `conv2d`, over depth, height and width."""
    return conv2d(*inputs, pad=pad, stride=stride, dilation=dilation, node=node, bound=bound)


@operator
def depthwise_conv2d(
    input: Array, weight: Array, bias: Array, input_zp: Array, weight_zp: Array,
    *, pad: list[int], stride: list[int], dilation: list[int], node: Node, bound: bool,
) -> Array:  # fmt: skip
    """Convolve each channel with its own M filters in `weight[KH, KW, C, M]`."""
    axes = sliding(node, weight.shape[:2], pad, stride, dilation)
    filters = (weight - weight_zp).reshape(-1, 1, *weight.shape[2:]).transpose(2, 0, 1, 3)
    return _convolve(input - input_zp, filters, bias, axes, node, bound)


@operator
def transpose_conv2d(
    input: Array, weight: Array, bias: Array, input_zp: Array, weight_zp: Array,
    *, out_pad: list[int], stride: list[int], node: Node, bound: bool,
) -> Array:  # fmt: skip
    """Add a copy of the kernel for each input pixel, with the copies `stride` apart."""
    sizes = input.shape[1:3], node.outputs[0].shape[1:3], weight.shape[1:3], out_pad[::2]
    axes = tuple(
        Axis(inputs, outputs, taps, before, dilation=-1, spacing=step)
        for inputs, outputs, taps, before, step in zip(*sizes, stride, strict=True)
    )
    return _convolve(input - input_zp, _one_group(weight - weight_zp), bias, axes, node, bound)


def _one_group(weight: Array) -> Array:
    return weight.reshape(1, len(weight), -1, weight.shape[-1]).transpose(0, 2, 3, 1)


def _convolve(
    values: Array, filters: Array, bias: Array, axes: tuple[Axis, ...], node: Node, bound: bool
) -> Array:
    """Apply `filters[groups, taps, inputs of a group, outputs of a group]`, and add the bias."""
    result_type = node.outputs[0].type
    groups, _, group_inputs, group_outputs = filters.shape
    if node.inputs[0].type == "int8":  # Each pixel is copied once for every tap, so keep it small.
        values = values.astype(np.int16)

    def multiply(patches: Array, weights: Array) -> Array:
        batch, windows, taps, _ = patches.shape
        rows = patches.reshape(-1, taps, groups, group_inputs).transpose(2, 0, 1, 3)
        columns = weights.reshape(groups, -1, group_outputs)
        sums = dot(rows.reshape(groups, batch * windows, -1), columns, result_type)
        return sums.transpose(1, 0, 2).reshape(batch, windows, -1)

    # Zeros can stand for padding unless a weight would turn them into NaN.
    zeros_will_do = bound or not TYPES[result_type].is_float or np.isfinite(filters).all()

    def fold(patches: Array, inside: Array) -> Array:
        if zeros_will_do:
            return multiply(patches, filters)
        alike: dict[bytes, list[int]] = {}
        for window, taps in enumerate(inside):
            alike.setdefault(taps.tobytes(), []).append(window)
        sums = np.zeros((*patches.shape[:2], groups * group_outputs))
        for windows in alike.values():
            if (taps := inside[windows[0]]).any():
                sums[:, windows] = multiply(patches[:, windows][:, :, taps], filters[:, taps])
        return sums

    return fitting(map_windows(values, axes, 0, fold) + bias, result_type)
