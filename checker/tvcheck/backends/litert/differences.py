"""Where LiteRT's and XNNPACK's own documents leave open what TOSA fixes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tvcheck.backends.cpu.quantized import ON_REALS
from tvcore import Node
from tvcore.formats import alternatives
from tvcore.model.types import TYPES, Array, widen

_LITERT = "https://github.com/google-ai-edge/LiteRT/blob/main/tflite"
_XNNPACK = "https://github.com/google/XNNPACK/blob/master"
_NAN_ORDER = {
    "reason": "LiteRT leaves open where a NaN stands in a maximum or a minimum",
    "source": f"{_LITERT}/converter/ir/tfl_ops.td",
}
_ROUNDING = {
    "reason": "LiteRT's quantised results need not be bit-exact, and its scales are float32",
    "source": f"{_LITERT}/g3doc/performance/quantization_spec.md",
}
_DOUBLE_ROUNDING = {
    "reason": "LiteRT leaves open how CAST rounds, and goes by way of float32",
    "source": f"{_LITERT}/converter/ir/tfl_ops.td",
}
_LOG_NEAR_ONE = {
    "reason": "XNNPACK allows its logarithm an absolute error of two epsilons; TOSA, a half",
    "source": f"{_XNNPACK}/test/unary-ops.h",
    "within": 1.5 * 2.0**-23,
}
_SIGMOID_TAIL = {
    "reason": "XNNPACK bounds only its sigmoid's absolute error, and flushes terms of tiny results",
    "source": f"{_XNNPACK}/test/unary-ops.h",
    "within": 2.0**-125,
}
_HALF_GELU = {
    "reason": "XNNPACK allows its float16 GELU an absolute error of ten epsilons",
    "source": f"{_XNNPACK}/test/unary-ops.h",
    "within": 10 * 2.0**-10,
}
_NO_KEY = {
    "reason": "LiteRT's attention is a plain softmax, which is NaN for a query that sees no key",
    "source": f"{_LITERT}/delegates/xnnpack/xnnpack_delegate.cc",
    "values": [np.nan],
}
_CLIPPING = {
    "reason": "XNNPACK clips this operator's results, and leaves open what that makes of a NaN",
    "source": f"{_XNNPACK}/include/xnnpack.h",
    "values": [-np.inf, np.inf],  # The ends that it clips to.
}
_NARROW_SUMS = {
    "reason": "LiteRT cannot be asked to sum float16 values in float32",
    "source": f"{_LITERT}/converter/schema/schema.fbs",
}


def differences(node: Node, inputs: Sequence[Array], xnnpack: bool) -> list[dict[str, Any]]:
    """List the claims that hold for these inputs, under XNNPACK or LiteRT's own kernels."""
    with np.errstate(all="ignore"):
        wide = [widen(array) for array in inputs]
        return [*_of_litert(node, wide), *(_of_xnnpack(node, wide) if xnnpack else ())]


def _of_litert(node: Node, inputs: Sequence[Array]) -> Iterator[dict[str, Any]]:
    if alternatives.is_requantised(node):
        yield _ROUNDING | {"values": alternatives.requantised(node, inputs, _slack(node))}
    elif node.op in ON_REALS and node.outputs[0].type != "bool":
        yield _ROUNDING | {"values": _steps_around(node, inputs)}
    elif node.op == "cast" and alternatives.may_round_twice(node):
        yield _DOUBLE_ROUNDING | {"values": [alternatives.by_way_of_float32(node, inputs[0])]}
    elif "nan_mode" in node.attrs:
        where = alternatives.reads_a_nan(node, inputs)
        yield _NAN_ORDER | {"where": where, "values": alternatives.unordered_results(node, inputs)}


def _of_xnnpack(node: Node, inputs: Sequence[Array]) -> Iterator[dict[str, Any]]:
    if not node.inputs or not TYPES[node.inputs[0].type].is_float:
        return
    if (node.op, node.inputs[0].type) == ("log", "float32"):
        yield _LOG_NEAR_ONE | {"where": (inputs[0] > 0.5) & (inputs[0] < 2)}
    elif (node.op, node.inputs[0].type) == ("sigmoid", "float32"):
        yield _SIGMOID_TAIL | {"where": inputs[0] < -70}
    elif (node.op, node.inputs[0].type) == ("gelu", "float16"):
        yield _HALF_GELU | {"where": np.abs(inputs[0]) <= 10}
    elif (node.attrs.get("activation"), node.inputs[0].type) == ("GELU", "float16"):
        yield _HALF_GELU | {"where": np.abs(inputs[0] @ inputs[1].T + inputs[2]) <= 10}
    elif (node.op, node.attrs.get("activation")) == ("linear", "NONE"):
        yield _CLIPPING | {"where": np.isnan(inputs[0] @ inputs[1].T + inputs[2])}
    elif node.op == "attention":
        yield _NO_KEY | {"where": _sees_no_key(node, inputs)}
    elif node.op == "max_pool2d":
        yield _CLIPPING | {"where": alternatives.reads_a_nan(node, inputs)}
    elif node.op in ("avg_pool2d", "conv2d", "depthwise_conv2d", "grouped_conv2d"):
        yield _CLIPPING | {"where": np.isnan(alternatives.window_sums(node, inputs))}
        if _sums_narrowly(node):
            error = alternatives.narrow_sum_error(node, inputs)
            yield _NARROW_SUMS | {"within": error}
            yield _NARROW_SUMS | {"where": np.isinf(error)}  # A sum that can overflow.


def _sums_narrowly(node: Node) -> bool:
    """Say whether XNNPACK has a float16 sum here: in a mean, or with one input channel a filter."""
    if node.op == "grouped_conv2d":
        return node.inputs[0].type == "float16" and node.inputs[1].shape[-1] == 1
    return node.op != "conv2d" and alternatives.accumulates_wider(node)


def _sees_no_key(node: Node, inputs: Sequence[Array]) -> Array:
    seen = alternatives.causal_mask(node) | (not node.attrs["causal"])
    for mask in inputs[3:]:
        seen = seen & (mask != 0 if node.inputs[3].type == "bool" else mask > -np.inf)
    return np.asarray(~seen.any(-1, keepdims=True))


def _slack(node: Node) -> float:
    """Say by how many steps a requantised value may be off before it is rounded."""
    if node.op == "avg_pool2d":
        return 0  # A mean has no scale to approximate, so only its ties are open.
    if node.attrs.get("per_channel") and node.inputs[0].type == "int16":
        return 1  # The kernel cuts its multiplier to 16 bits.
    return 0.499  # Either integer beside the exact value, and no other where that is whole.


def _steps_around(node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Give the integers just below and just above the exact result of quantised arithmetic."""
    attrs, output = node.attrs, TYPES[node.outputs[0].type]
    first, second = (
        (array - attrs[f"{name}_zp"]) * attrs[f"{name}_scale"]
        for array, name in zip(inputs, ("input1", "input2"), strict=True)
    )
    exact = ON_REALS[node.op](first, second) / attrs["output_scale"] + attrs["output_zp"]
    return [end.clip(output.lowest, output.highest) for end in (np.floor(exact), np.ceil(exact))]
