"""Where LiteRT's and XNNPACK's own documents leave open what TOSA fixes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcore import Node
from tvcore.types import TYPES, Array

_LITERT = "https://github.com/google-ai-edge/LiteRT/blob/main/tflite"
_XNNPACK = "https://github.com/google/XNNPACK/blob/master"
_ORDER = {
    "reason": "LiteRT leaves open where a NaN stands in a maximum or a minimum",
    "source": f"{_LITERT}/converter/ir/tfl_ops.td",
}
_ROUNDING = {
    "reason": "LiteRT's quantised results need not be bit-exact, and its scales are float32",
    "source": f"{_LITERT}/g3doc/performance/quantization_spec.md",
    "within": 1,
}
_TWICE = {
    "reason": "LiteRT leaves open how CAST rounds, and goes by way of float32",
    "source": f"{_LITERT}/converter/ir/tfl_ops.td",
    "within": 64,  # The most that rounding an int32 to float32 moves it.
}
_NEAR_ONE = {
    "reason": "XNNPACK allows its logarithm an absolute error of two epsilons; TOSA, a half",
    "source": f"{_XNNPACK}/test/unary-ops.h",
    "within": 1.5 * 2.0**-23,
}
_TAIL = {
    "reason": "XNNPACK bounds only its sigmoid's absolute error, and flushes terms of tiny results",
    "source": f"{_XNNPACK}/test/unary-ops.h",
    "within": 2.0**-125,
}
_CLIPPING = {
    "reason": "XNNPACK clips this operator's results, and leaves open what that makes of a NaN",
    "source": f"{_XNNPACK}/include/xnnpack.h",
}


def differences(node: Node, inputs: Sequence[Array], xnnpack: bool) -> Iterator[dict[str, Any]]:
    if _is_requantised(node):
        yield _ROUNDING
    elif node.op == "cast" and (node.inputs[0].type, node.outputs[0].type) == ("int32", "bfloat16"):
        yield _TWICE | {"where": np.abs(inputs[0].astype(np.int64)) > 2**24}
    elif not node.inputs or not TYPES[node.inputs[0].type].is_float:
        return
    elif "nan_mode" in node.attrs:
        yield _ORDER | {"where": _reached(node, [np.isnan(each) for each in inputs])}
    elif xnnpack and (node.op, node.inputs[0].type) == ("log", "float32"):
        yield _NEAR_ONE | {"where": (inputs[0] > 0.5) & (inputs[0] < 2)}
    elif xnnpack and (node.op, node.inputs[0].type) == ("sigmoid", "float32"):
        yield _TAIL | {"where": inputs[0] < -70}
    elif xnnpack and node.op in ("avg_pool2d", "conv2d", "depthwise_conv2d"):
        # An infinity makes a NaN when it meets a zero or its opposite.
        yield _CLIPPING | {"where": _reached(node, [~np.isfinite(each) for each in inputs])}


def _is_requantised(node: Node) -> bool:
    if node.op in ("gemmlowp", "avg_pool2d"):
        return node.outputs[0].type in ("int8", "uint8")
    return node.op == "rescale" or (node.op.startswith("quantized_") and "output_zp" in node.attrs)


def _reached(node: Node, marks: Sequence[Array]) -> Any:
    """The output's elements that depend on a marked element of an input."""
    match node.op:
        case "argmax" | "reduce_max" | "reduce_min":
            return marks[0].any(node.attrs["axis"]).reshape(node.outputs[0].shape)
        case "max_pool2d" | "avg_pool2d":
            return _in_window(node, marks[0], node.attrs["kernel"])
        case "conv2d":
            x, weight, bias = marks[:3]
            pixels = _in_window(node, x.any(3, keepdims=True), weight.shape[1:3])
            return pixels | weight.any((1, 2, 3)) | bias
        case "depthwise_conv2d":
            x, weight, bias = marks[:3]
            pixels = _in_window(node, x, weight.shape[:2]).repeat(weight.shape[3], 3)
            return pixels | weight.any((0, 1)).ravel() | bias
    return np.any(np.broadcast_arrays(*marks), axis=0)


def _in_window(node: Node, marks: Array, kernel: Sequence[int]) -> Array:
    pad, dilation = node.attrs["pad"], node.attrs.get("dilation", (1, 1))
    marks = np.pad(marks, [(0, 0), pad[:2], pad[2:], (0, 0)])
    for taps, step, gap in zip(kernel, node.attrs["stride"], dilation, strict=True):
        windows = sliding_window_view(marks, (taps - 1) * gap + 1, axis=1)
        marks = windows[:, ::step, ..., ::gap].any(-1).swapaxes(1, 2)
    return marks
