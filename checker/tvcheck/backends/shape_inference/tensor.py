"""Rules for reductions, products, windows, Fourier transforms and resizing."""

from collections.abc import Sequence

from tvcheck.backends.shape_inference.rules import (
    attribute,
    axis_of,
    constant,
    match,
    require,
    require_groups,
    rule,
    zero_points,
)
from tvcore import Node, Operand
from tvcore.model.types import Shape

_RESIZE_SIZE_LIMIT = 16384
_RESIZE_LARGEST_NUMERATOR = 2048


@rule("argmax reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum")
def _reduce(node: Node) -> Shape:
    shape = node.inputs[0].shape
    axis = axis_of(node, len(shape))
    kept = () if node.op == "argmax" else (1,)
    return (*shape[:axis], *kept, *shape[axis + 1 :])


@rule("matmul")
def _matmul(node: Node) -> Shape:
    size = match(node.inputs[:2], "N H C", "N C W")
    zero_points(*node.inputs[2:])
    return size["N"], size["H"], size["W"]


@rule("gemmlowp")
def _gemmlowp(node: Node) -> Shape:
    size = match(node.inputs[:5], "N H C", "BN C W", "W", "1", "1")
    require(size["BN"] in (1, size["N"]), "B's batch must be A's, or 1")
    if node.outputs[0].type != "int32":
        require_output_stage(node, node.inputs[5:], size["W"])
    return size["N"], size["H"], size["W"]


def require_output_stage(node: Node, operands: Sequence[Operand], channels: int) -> None:
    """Check a multiplier, a shift and an output's zero point, and the limits that follow them."""
    count = match(operands, "NC", "NC", "1")["NC"]
    require(count in (1, channels), f"multiplier and shift must have 1 or {channels} values")
    require(node.attrs["min_val"] <= node.attrs["max_val"], "min_val exceeds max_val")


def _positions(span: int, step: int, *, exact: bool = True) -> int:
    """Count the positions that lie `step` apart in `span`. If `exact`, the last is at its end."""
    ends = not exact or span % step == 0
    require(ends, f"steps of {step} do not end on the last position, {span} away")
    return span // step + 1


def _window_counts(
    node: Node, kernel: Sequence[int], dilation: Sequence[int], *, exact: bool = True
) -> list[int]:
    """Count the windows along each spatial axis of the first input."""
    pad = attribute(node, "pad", 2 * len(kernel), least=0)
    stride = attribute(node, "stride", len(kernel), least=1)
    padded = map(sum, zip(pad[::2], node.inputs[0].shape[1:-1], pad[1::2], strict=True))
    return [
        _positions(size - 1 - (taps - 1) * gap, step, exact=exact)
        for size, taps, gap, step in zip(padded, kernel, dilation, stride, strict=True)
    ]


@rule("avg_pool2d max_pool2d")
def _pool(node: Node) -> Shape:
    size = match(node.inputs[:1], "N IH IW C")
    zero_points(*node.inputs[1:])
    kernel = attribute(node, "kernel", 2, least=1)
    positions = _window_counts(node, kernel, [1, 1])
    inside = all(pad < kernel[side // 2] for side, pad in enumerate(node.attrs["pad"]))
    require(inside, "each pad must be smaller than the kernel")
    return (size["N"], *positions, size["C"])


def _convolved(node: Node, positions: Sequence[int], channels: int) -> Shape:
    zero_points(*node.inputs[3:])
    biases = match(node.inputs[2:3], "BC")["BC"]
    require(biases in (1, channels), f"bias must have 1 or {channels} values")
    return (node.inputs[0].shape[0], *positions, channels)


@rule("conv2d conv3d")
def _conv(node: Node) -> Shape:
    image, kernel = ("IH IW", "KH KW") if node.op == "conv2d" else ("ID IH IW", "KD KH KW")
    size = match(node.inputs[:2], f"N {image} IC", f"OC {kernel} IC")
    taps = node.inputs[1].shape[1:-1]
    positions = _window_counts(node, taps, attribute(node, "dilation", len(taps), least=1))
    return _convolved(node, positions, size["OC"])


@rule("depthwise_conv2d")
def _depthwise_conv(node: Node) -> Shape:
    size = match(node.inputs[:2], "N IH IW C", "KH KW C M")
    taps = size["KH"], size["KW"]
    positions = _window_counts(node, taps, attribute(node, "dilation", 2, least=1))
    return _convolved(node, positions, size["C"] * size["M"])


@rule("grouped_conv2d")
def _grouped_conv(node: Node) -> Shape:
    return grouped_conv_shape(node, node.inputs)


def grouped_conv_shape(node: Node, operands: Sequence[Operand]) -> Shape:
    """Return the shape that an input, a weight and a bias give."""
    size = match(operands, "N IH IW IC", "OC KH KW GC", "OC")
    require_groups(node, size["IC"], size["OC"])
    run = size["IC"] // node.attrs["groups"]
    require(size["GC"] == run, f"weight must have the {run} channels of one group")
    dilation = attribute(node, "dilation", 2, least=1)
    positions = _window_counts(node, (size["KH"], size["KW"]), dilation, exact=False)
    return (size["N"], *positions, size["OC"])


@rule("transpose_conv2d")
def _transpose_conv(node: Node) -> Shape:
    size = match(node.inputs[:2], "N IH IW IC", "OC KH KW IC")
    out_pad, stride = attribute(node, "out_pad", 4), attribute(node, "stride", 2, least=1)
    positions = []
    for axis, name in enumerate("HW"):
        pads, taps = out_pad[2 * axis : 2 * axis + 2], size[f"K{name}"]
        require(min(pads) > -taps, "out_pad must not cut off a whole kernel")
        positions.append((size[f"I{name}"] - 1) * stride[axis] + taps + sum(pads))
    return _convolved(node, positions, size["OC"])


@rule("fft2d rfft2d")
def _fft(node: Node) -> Shape:
    batch, height, width = match(node.inputs, *["N H W"] * len(node.inputs)).values()
    require(height.bit_count() == width.bit_count() == 1, "H and W must be powers of two")
    return batch, height, (width if node.op == "fft2d" else width // 2 + 1)


@rule("resize")
def _resize(node: Node) -> Shape:
    batch, *sizes, channels = match(node.inputs, "N IH IW C", "4", "2", "2").values()
    ratios, offsets, borders = map(constant, node.inputs[1:])
    positions = []
    for size, unit, step, offset, border in zip(
        sizes, ratios[::2], ratios[1::2], offsets, borders, strict=True
    ):
        require(0 < unit <= _RESIZE_LARGEST_NUMERATOR, "a scale's numerator must be 1 to 2048")
        require(0 < step < 16 * unit, "a scale must be more than 1/16")
        require(-unit <= offset < 16 * unit, "an offset must be from -1 to less than 16 pixels")
        require(-16 * unit <= border < unit, "a border must be from -16 to less than 1 pixel")
        positions.append(_positions((size - 1) * unit - offset + border, step))
    require(max(*sizes, *positions) < _RESIZE_SIZE_LIMIT, "heights and widths must be below 16384")
    return (batch, *positions, channels)
