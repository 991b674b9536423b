"""Products, windows and transforms. ONNX's images have their channels first."""

from typing import Any

import numpy as np

from tvcore.formats.onnx.builder import NCHW, NHWC, Builder, Value, converts, known
from tvcore.formats.onnx.quantized import coding, decode, encode, float_scale, scale_of
from tvcore.model.node import Node, Operand
from tvcore.model.types import Shape


def _sides(pad: list[int]) -> list[int]:
    return pad[::2] + pad[1::2]


def _zero_points(b: Builder, operands: tuple[Operand, ...]) -> list[Value]:
    return [b.constant(known(operand)[0], operand.dtype) for operand in operands]


@converts("matmul")
def _matmul(b: Builder, node: Node, left: Value, right: Value, *_: Value) -> Value:
    dtype = node.outputs[0].dtype
    if left.dtype == np.int8:
        return b.op("MatMulInteger", left, right, *_zero_points(b, node.inputs[2:]), result=dtype)
    # ONNX has one type for operands and result, and widening is exact.
    return b.op("MatMul", b.cast(left, dtype), b.cast(right, dtype))


@converts("gemmlowp")
def _gemmlowp(b: Builder, node: Node, left: Value, right: Value, bias: Value, *_: Value) -> Value:
    if node.outputs[0].type != "int32":
        return _requantised(b, node, left, right, bias)
    zeros = _zero_points(b, node.inputs[3:5])
    return b.op("Add", b.op("MatMulInteger", left, right, *zeros, result=np.int32), bias)


def _requantised(b: Builder, node: Node, left: Value, right: Value, bias: Value) -> Value:
    """Express gemmlowp as a grouped 1x1 QLinearConv, because QLinearMatMul has no bias."""
    (groups, depth, width), output = node.inputs[1].shape, node.outputs[0]
    left_zp, right_zp, output_zp = (known(node.inputs[place])[0] for place in (3, 4, 7))
    scales = np.resize(float_scale(b, *node.inputs[5:7]), groups * width)

    def swapped(value: Value, before: Shape, after: Shape) -> Value:
        return b.reshape(b.transpose(b.reshape(value, before), (0, 2, 1)), after)

    product = b.op(
        "QLinearConv",
        swapped(left, (groups, -1, depth), (1, groups * depth, -1, 1)),
        *coding(b, 1, left_zp, left.dtype),
        swapped(right, (groups, depth, width), (-1, depth, 1, 1)),
        *coding(b, scales, right_zp, right.dtype),
        *coding(b, 1, output_zp, output.dtype),
        b.op("Tile", bias, b.constant([groups])),
        group=groups,
    )
    return _clipped(b, node, swapped(product, (groups, width, -1), output.shape))


def _clipped(b: Builder, node: Node, value: Value) -> Value:
    ends = (b.constant(node.attrs[end], value.dtype) for end in ("min_val", "max_val"))
    return b.op("Clip", value, *ends)


def _window(node: Node) -> dict[str, Any]:
    attrs = node.attrs
    window = {"pads": _sides(attrs["pad"]), "strides": attrs["stride"]}
    window["dilations"] = attrs["dilation"]
    return window | ({"group": attrs["groups"]} if "groups" in attrs else {})


@converts("quantized_conv2d")
def _quantized_conv(
    b: Builder, node: Node, input: Value, weight: Value, bias: Value, *_: Value
) -> Value:
    input_zp, multiplier, shift, output_zp = node.inputs[3:]
    filters = node.inputs[1].value
    # A runtime packs weights for its fast kernels only if they reach it as a constant.
    if filters is None:
        weight = b.transpose(weight, NCHW)
    else:
        weight = b.constant(filters.transpose(NCHW), weight.dtype)
    result = b.op(
        "QLinearConv",
        b.transpose(input, NCHW),
        *coding(b, 1, known(input_zp)[0], input.dtype),
        weight,
        *coding(b, scale_of(multiplier, shift), 0, weight.dtype),
        *coding(b, 1, known(output_zp)[0], input.dtype),
        bias,
        **_window(node),
    )
    return _clipped(b, node, b.transpose(result, NHWC))


@converts("conv2d", "conv3d", "depthwise_conv2d", "grouped_conv2d")
def _conv(b: Builder, node: Node, input: Value, weight: Value, bias: Value, *_: Value) -> Value:
    window, output = _window(node), node.outputs[0]
    last = len(output.shape) - 1
    channels_first, channels_last = (0, last, *range(1, last)), (0, *range(2, last + 1), 1)
    input = b.transpose(input, channels_first)
    if node.op == "depthwise_conv2d":
        height, width, window["group"], _multiplier = node.inputs[1].shape
        weight = b.reshape(b.transpose(weight, (2, 3, 0, 1)), (-1, 1, height, width))
    else:
        weight = b.transpose(weight, channels_first)
    if input.dtype.kind == "i":
        zeros = _zero_points(b, node.inputs[3:])
        sums = b.op("ConvInteger", input, weight, *zeros, result=output.dtype, **window)
        return b.op("Add", b.transpose(sums, channels_last), bias)
    operands = b.cast(input, output.dtype), b.cast(weight, output.dtype), _full_bias(b, node, bias)
    return b.transpose(b.op("Conv", *operands, **window), channels_last)


def _full_bias(b: Builder, node: Node, bias: Value) -> Value:
    """Expand a bias of one element to one for each output channel."""
    channels = node.outputs[0].shape[-1:]
    return bias if node.inputs[2].shape == channels else b.op("Expand", bias, b.constant(channels))


@converts("transpose_conv2d")
def _transpose_conv(
    b: Builder, node: Node, input: Value, weight: Value, bias: Value, *_: Value
) -> Value:
    if input.dtype.kind == "i":
        raise NotImplementedError("ONNX's ConvTranspose takes no integers")
    dtype, strides = node.outputs[0].dtype, node.attrs["stride"]
    input = b.cast(b.transpose(input, NCHW), dtype)
    weight = b.cast(b.transpose(weight, (3, 0, 1, 2)), dtype)
    top, left, bottom, right = sides = _sides(node.attrs["out_pad"])
    if top <= 0 and left <= 0 and bottom < strides[0] and right < strides[1]:
        window = {"pads": [max(-side, 0) for side in sides], "strides": strides}
        window["output_padding"] = [max(bottom, 0), max(right, 0)]
        full = b.op("ConvTranspose", input, weight, _full_bias(b, node, bias), **window)
        return b.transpose(full, NHWC)
    # ConvTranspose cannot grow its output that far, and the border holds the bias alone.
    sums = b.transpose(b.op("ConvTranspose", input, weight, strides=strides), NHWC)
    sums = b.op("Pad", sums, b.constant([0, top, left, 0, 0, bottom, right, 0]))
    return b.op("Add", sums, bias)


@converts("max_pool2d", "avg_pool2d")
def _pool(b: Builder, node: Node, input: Value, *_: Value) -> Value:
    op, attrs = "MaxPool" if node.op == "max_pool2d" else "AveragePool", node.attrs
    window = {"kernel_shape": attrs["kernel"], "strides": attrs["stride"]}
    window["pads"] = _sides(attrs["pad"])

    def pooled(value: Value) -> Value:
        return b.transpose(b.op(op, b.transpose(value, NCHW), **window), NHWC)

    if op == "MaxPool" or input.dtype.kind != "i" or not b.for_runtime:
        return pooled(input)
    if input.dtype == np.int16:
        return encode(b, pooled(decode(b, input, 1, 0)), 1, 0, input.dtype)
    codings = [part for zp in node.inputs[1:] for part in coding(b, 1, known(zp)[0], zp.dtype)]
    return b.contrib("QLinearAveragePool", input, *codings, channels_last=1, **window)


@converts("resize")
def _resize(b: Builder, node: Node, input: Value, *_: Value) -> Value:
    if node.outputs[0].type != node.inputs[0].type:
        raise NotImplementedError("ONNX's Resize has no unscaled integer result")
    if not (grids := [grid for grid in _grids(node, 0) if grid in _grids(node, 1)]):
        raise NotImplementedError("ONNX's Resize has no such offset and border")
    sampling: dict[str, Any] = {"mode": "nearest", "nearest_mode": "round_prefer_ceil"}
    if node.attrs["mode"] == "BILINEAR":
        sampling = {"mode": "linear"}
    sampling["coordinate_transformation_mode"] = grids[0]
    sizes = b.constant([node.outputs[0].shape[axis] for axis in NCHW])
    resized = b.op("Resize", b.transpose(input, NCHW), None, None, sizes, **sampling)
    return b.transpose(resized, NHWC)


def _grids(node: Node, axis: int) -> list[str]:
    """List ONNX's coordinate transformations that sample this axis where the node does."""
    inputs, outputs = node.inputs[0].shape[1 + axis], node.outputs[0].shape[1 + axis]
    numerator, denominator = known(node.inputs[1]).reshape(2, 2)[axis]
    steps = np.arange(outputs)
    # Positions are fractions, and those beyond an edge read the edge.
    ours = np.clip(steps * denominator + known(node.inputs[2])[axis], 0, (inputs - 1) * numerator)
    grids = {
        "asymmetric": (steps * inputs, outputs),
        "half_pixel": ((2 * steps + 1) * inputs - outputs, 2 * outputs),
    }
    if outputs > 1:
        grids["align_corners"] = steps * (inputs - 1), outputs - 1
    return [
        name
        for name, (above, below) in grids.items()
        if (np.clip(above, 0, (inputs - 1) * below) * numerator == ours * below).all()
    ]


@converts("fft2d", "rfft2d")
def _fourier(b: Builder, node: Node, *parts: Value) -> list[Value]:
    inverse, (_, height, width) = int(node.attrs.get("inverse", 0)), node.inputs[0].shape
    signal = b.op("Concat", *(b.unsqueeze(part, 3) for part in parts), axis=3)
    signal = b.op("DFT", signal, None, b.constant(2), inverse=inverse, onesided=len(parts) == 1)
    signal = b.op("DFT", signal, None, b.constant(1), inverse=inverse)
    if inverse:  # ONNX divides by the size, which is a power of two.
        signal = b.op("Mul", signal, b.constant(height * width, signal.dtype))
    return [b.op("Gather", signal, b.constant(part), axis=3) for part in (0, 1)]
