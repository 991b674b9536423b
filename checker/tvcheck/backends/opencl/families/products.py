"""Matrix products and Fourier transforms."""

from tvcheck.backends.opencl.families.arguments import (
    Builders,
    launch,
    output,
    output_stage,
    scalar,
    single,
    size,
    tensors,
    tiled,
)
from tvcheck.backends.opencl.program import Argument, Program, Scratch, Tensor
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node

_TWIDDLE_BYTES = 8


def _product(source: str, name: str, node: Node, *parameters: Argument) -> Program:
    (batch, height, depth), (b_batch, _, width) = node.inputs[0].shape, node.inputs[1].shape
    operands = Tensor(0), Tensor(1), output(node)
    sizes = height, depth, width, depth if b_batch > 1 else 0
    return single(source, name, tiled(batch, height, width), *operands, *sizes, *parameters)


def _matmul(node: Node) -> Program:
    source = render("matmul", T=node.inputs[0].type, U=node.outputs[0].type)
    return _product(source, "matmul", node, *map(scalar, node.inputs[2:]))


def _gemmlowp(node: Node) -> Program:
    a, b, _, a_zp, b_zp, *requantization = node.inputs
    source = render("gemmlowp", A=a.type, B=b.type)
    offsets = scalar(a_zp), scalar(b_zp), Tensor(2)
    if not requantization:
        return _product(source, "gemmlowp", node, *offsets)
    return _product(source, "requantized_gemmlowp", node, *offsets, *output_stage(node))


def _fourier(node: Node) -> Program:
    _, height, width = node.inputs[0].shape
    period, count = max(height, width), size(node.outputs[0])
    twiddles = Scratch(bytes(period * _TWIDDLE_BYTES))
    sizes = count, height, width, node.outputs[0].shape[2]
    launches = (
        launch("twiddles", period, twiddles, period, node.attrs.get("inverse", False)),
        launch(node.op, count, *tensors(node), twiddles, period, *sizes),
    )
    return Program(render("fourier"), launches)


BUILDERS: Builders = {
    "fft2d": _fourier,
    "gemmlowp": _gemmlowp,
    "matmul": _matmul,
    "rfft2d": _fourier,
}
