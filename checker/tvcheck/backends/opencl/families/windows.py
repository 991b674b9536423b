"""Convolutions, pools and resizing: each output reads a neighbourhood of an NHWC input."""

from collections.abc import Sequence

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    constant_ints,
    nan_mode,
    output,
    scalar,
    single,
    size,
)
from tvcheck.backends.opencl.program import Argument, Program, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node

# The window that makes a conv3d of a conv2d.
_FLAT = (1, 1, 1, 1, 0, 1)


def _spatial(node: Node, *fields: Sequence[int]) -> list[tuple[int, ...]]:
    """Make a struct for each spatial axis: the input's and the output's size, then the fields."""
    sizes = node.inputs[0].shape[1:-1], node.outputs[0].shape[1:-1]
    return list(zip(*sizes, *fields, strict=True))


def window_structs(node: Node, kernel: Sequence[int]) -> list[tuple[int, ...]]:
    """Make the kernels' struct `Window` for each spatial axis."""
    pad = node.attrs["out_pad" if node.op == "transpose_conv2d" else "pad"]
    dilation = node.attrs.get("dilation", [1] * len(kernel))
    return _spatial(node, kernel, node.attrs["stride"], pad[::2], dilation)


def _convolution(node: Node) -> Program:
    values, weight, bias, input_zp, weight_zp = node.inputs
    result, name = node.outputs[0], node.op
    kernel = weight.shape[:2] if name == "depthwise_conv2d" else weight.shape[1:-1]
    windows = window_structs(node, kernel)
    if name == "conv2d":
        name, windows = "conv3d", [_FLAT, *windows]
    source = render("conv", T=values.type, W=weight.type, U=result.type)
    tensors = Tensor(0), Tensor(1), Tensor(2), output(node)
    sizes = size(result), values.shape[-1], result.shape[-1], size(bias)
    zero_points = scalar(input_zp), scalar(weight_zp)
    return single(source, name, size(result), *tensors, *sizes, *zero_points, *windows)


def _per_channel(node: Node, template: str, name: str, *parameters: Argument) -> Program:
    values, count = node.inputs[0], size(node.outputs[0])
    arguments = Tensor(0), output(node), count, values.shape[-1]
    return single(render(template, T=values.type), name, count, *arguments, *parameters)


def _pool(node: Node) -> Program:
    windows = window_structs(node, node.attrs["kernel"])
    zero_points = map(scalar, node.inputs[1:])
    return _per_channel(node, "pool", node.op, *windows, *nan_mode(node), *zero_points)


def _resize(node: Node) -> Program:
    scale, offset = constant_ints(node.inputs[1]), constant_ints(node.inputs[2])
    scales = _spatial(node, scale[::2], scale[1::2], offset)
    return _per_channel(node, "resize", f"resize_{node.attrs['mode'].lower()}", *scales)


BUILDERS: Builders = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"), _convolution),
    **dict.fromkeys(("avg_pool2d", "max_pool2d"), _pool),
    "resize": _resize,
}
