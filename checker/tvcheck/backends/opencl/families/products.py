"""Matrix products and Fourier transforms."""

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    double_round,
    launch,
    output,
    scalar,
    single,
    size,
    tiled,
)
from tvcheck.backends.opencl.program import Argument, Program, Scratch, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node

_TWIDDLE_BYTES = 8


def _product(source: str, name: str, node: Node, *parameters: Argument) -> Program:
    (batch, height, depth), (b_batch, _, width) = node.inputs[0].shape, node.inputs[1].shape
    tensors = Tensor(0), Tensor(1), output(node)
    sizes = height, depth, width, depth if b_batch > 1 else 0
    return single(source, name, tiled(batch, height, width), *tensors, *sizes, *parameters)


def _matmul(node: Node) -> Program:
    source = render("matmul", T=node.inputs[0].type, U=node.outputs[0].type)
    return _product(source, "matmul", node, *map(scalar, node.inputs[2:]))


def _gemmlowp(node: Node) -> Program:
    a, b, _, a_zp, b_zp, *requantization = node.inputs
    source = render("gemmlowp", A=a.type, B=b.type)
    offsets = scalar(a_zp), scalar(b_zp), Tensor(2)
    if not requantization:
        return _product(source, "gemmlowp", node, *offsets)
    multiplier, _, output_zp = requantization
    scales = Tensor(5), Tensor(6), size(multiplier), double_round(node)
    encoding = scalar(output_zp), node.attrs["min_val"], node.attrs["max_val"]
    return _product(source, "requantized_gemmlowp", node, *offsets, *scales, *encoding)


def _fourier(node: Node) -> Program:
    _, height, width = node.inputs[0].shape
    period, count = max(height, width), size(node.outputs[0])
    twiddles = Scratch(bytes(period * _TWIDDLE_BYTES))
    tensors = map(Tensor, range(len(node.inputs) + len(node.outputs)))
    sizes = count, height, width, node.outputs[0].shape[2]
    launches = (
        launch("twiddles", period, twiddles, period, node.attrs.get("inverse", False)),
        launch(node.op, count, *tensors, twiddles, period, *sizes),
    )
    return Program(render("fourier"), launches)


BUILDERS: Builders = {
    "fft2d": _fourier,
    "gemmlowp": _gemmlowp,
    "matmul": _matmul,
    "rfft2d": _fourier,
}
