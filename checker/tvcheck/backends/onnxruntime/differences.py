"""Where ONNX's or ONNX Runtime's own documents allow other results than TOSA."""

import platform
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tvcore import Node
from tvcore.formats import alternatives
from tvcore.formats.onnx.differences import NARROW_ACCUMULATOR, touched
from tvcore.model.types import Array, widen

# An export needs neither of these two, as it has ONNX's own tolerances.
_SIGMOID = {
    "reason": "ONNX states no accuracy for Sigmoid, whose small results have an absolute error",
    "source": "https://onnx.ai/onnx/operators/onnx__Sigmoid.html",
    "within": 2.0**-22,
    "between": (0, 1),
}
_HALF_TURN = {
    "reason": "ONNX states no accuracy for DFT, whose sine of a half turn is not quite zero",
    "source": "https://onnx.ai/onnx/operators/onnx__DFT.html",
}
_SATURATION = {
    "reason": "On x86-64 without VNNI, each pair of uint8 x int8 products saturates at 16 bits",
    "source": "https://onnxruntime.ai/docs/performance/model-optimizations/quantization.html"
    "#when-and-why-do-i-need-to-try-u8u8",
}


def differences(node: Node, inputs: Sequence[Array], on_cpu: bool) -> list[dict[str, Any]]:
    """List the claims that hold for these inputs, on the CPU provider or another."""
    with np.errstate(all="ignore"):
        return list(_claims(node, [widen(array) for array in inputs], on_cpu))


def _claims(node: Node, inputs: list[Array], on_cpu: bool) -> Iterator[dict[str, Any]]:
    for difference, where in touched(node, inputs):
        if difference is not NARROW_ACCUMULATOR or not on_cpu:  # The CPU sums in float32.
            stated = {"reason": difference.summary, "source": difference.source, "where": where}
            yield stated | (limits := difference.limits(node, inputs))
            if difference is NARROW_ACCUMULATOR:  # A sum that can overflow may be anything.
                yield stated | {"where": where & np.isinf(limits["within"])}
    if node.op == "sigmoid":
        yield _SIGMOID | {"where": (inputs[0] < 0) & (inputs[0] > -np.inf)}
    if node.op == "fft2d":
        yield from _half_turns(*inputs)
    types = [operand.type for operand in node.inputs[:2]]
    if types == ["uint8", "int8"] and _sums_pairs(node) and on_cpu and lacks_vnni():
        yield _SATURATION | _saturated(node, inputs)


def _half_turns(real: Array, imaginary: Array) -> Iterator[dict[str, Any]]:
    """Where every factor is 1 or -1, each half turn leaks under an epsilon of the other part."""
    height, width = real.shape[1:]
    rows, columns = np.indices((height, width))
    turns = np.sign(rows) + np.sign(columns)
    where = (2 * rows % height == 0) & (2 * columns % width == 0) & (turns > 0)
    for output, other in enumerate((imaginary, real)):
        leak = turns * alternatives.EPSILON * np.abs(other).sum((1, 2), keepdims=True)
        yield _HALF_TURN | {"output": output, "where": where, "within": leak}


def _sums_pairs(node: Node) -> bool:
    if node.op == "quantized_conv2d":  # The depthwise kernels widen each product.
        return (node.inputs[1].shape[0], node.inputs[1].shape[-1]) != (node.attrs["groups"], 1)
    return node.op == "gemmlowp"


@cache
def lacks_vnni() -> bool:
    """Say whether this may be an x86-64 CPU without VNNI. Only Linux lists a CPU's features."""
    listing = Path("/proc/cpuinfo")
    features = set(listing.read_text().split() if listing.exists() else ())
    return platform.machine() in ("x86_64", "AMD64") and not features & {"avx_vnni", "avx512_vnni"}


def _saturated(node: Node, inputs: list[Array]) -> dict[str, Any]:
    """Limit a claim to the sums that hold a pair beyond 16 bits, and to what those pairs lose."""
    # The pairs are summed before the zero points are subtracted.
    is_conv = node.op == "quantized_conv2d"
    left, right = alternatives.as_matrices(node, inputs) if is_conv else inputs[:2]
    fall, rise = np.zeros((2, *left.shape[:2], right.shape[2]), np.int64)
    for start in range(0, left.shape[2], 2):
        pair = left[..., start : start + 2] @ right[:, start : start + 2]
        fall += np.minimum(2**15 - 1 - pair, 0)
        rise += np.maximum(-(2**15) - pair, 0)
    if is_conv:
        fall, rise = (loss.swapaxes(0, 1).reshape(node.outputs[0].shape) for loss in (fall, rise))
    if alternatives.is_requantised(node):
        low = alternatives.requantised(node, inputs, drift=fall)[0]
        high = alternatives.requantised(node, inputs, drift=rise)[-1]
    else:
        low, high = alternatives.integer_sums(node, inputs) + np.stack([fall, rise])
    return {"where": fall != rise, "between": (low, high)}
