"""Where ggml's own source defines other results than ours, or leaves them open."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tvcheck.backends.ggml.operators.attention import mask_of, uses_flash
from tvcore import Node
from tvcore.formats import alternatives
from tvcore.model.types import TYPES, Array, widen

_FILE = "https://github.com/ggml-org/ggml/blob/v0.12.0/{}"
_HEADER = _FILE.format("include/ggml.h")
_UNORDERED = {"reason": "ggml does not say where a NaN stands in an order", "source": _HEADER}
_TIES = {"reason": "ggml does not say which of equal maxima argmax picks", "source": _HEADER}
_HALVES = {
    "reason": "ggml_round takes a half away from zero",
    "source": _FILE.format("src/ggml-cpu/unary-ops.cpp"),
}
_OUT_OF_RANGE = {
    "reason": "ggml does not say what a float beyond an integer's range is cast to",
    "source": _HEADER,
}
_TABLE = {
    "reason": "Within ±10, the CPU reads the GELU by tanh from a float16 table (GGML_GELU_FP16)",
    "source": _FILE.format("src/ggml-cpu/vec.h"),
}
_NO_KEY = {
    "reason": "Without flash attention, a query that sees no key takes the softmax of only -inf",
    "source": _HEADER,
}


def differences(
    node: Node, inputs: Sequence[Array], on_cpu: bool, flash: bool
) -> list[dict[str, Any]]:
    """List the claims that hold for these inputs."""
    with np.errstate(all="ignore"):
        if node.op == "attention":
            return list(_attention(node, inputs, flash))
        return list(_claims(node, [widen(array) for array in inputs], on_cpu))


def _claims(node: Node, inputs: list[Array], on_cpu: bool) -> Iterator[dict[str, Any]]:
    input, output = inputs[0], TYPES[node.outputs[0].type]
    if node.op in ("argmax", "clamp", "max_pool2d"):
        values = alternatives.unordered_results(node, inputs)
        yield _UNORDERED | {"where": alternatives.reads_a_nan(node, inputs), "values": values}
    if node.op == "argmax":
        rows = np.moveaxis(input, node.attrs["axis"], 0)
        is_best = rows == rows.max(0)
        yield _TIES | {"values": [np.where(row, at, -np.inf) for at, row in enumerate(is_best)]}
    if node.op == "cast" and input.dtype.kind == "f" and not output.is_float:
        away = np.trunc(input) + np.sign(input)
        yield _HALVES | {"where": np.abs(input) % 1 == 0.5, "values": [away]}
        yield _OUT_OF_RANGE | {"where": ~output.spans(np.rint(input))}
    is_by_tanh = node.op == "gelu" and node.attrs["approximate"] == "TANH"
    if is_by_tanh and on_cpu and output.name == "float32":
        # The argument and the result are rounded. The slope is below 1.13, and the result below x.
        error = 2.13 * np.maximum(TYPES["float16"].ulp(input), 2.0**-24) / 2
        yield _TABLE | {"where": np.abs(input) < 10, "within": error}


def _attention(node: Node, inputs: Sequence[Array], flash: bool) -> Iterator[dict[str, Any]]:
    mask = mask_of(node, *inputs[3:])
    if mask is not None and not uses_flash(mask, flash):
        is_blind = np.isneginf(widen(mask)).all(-1, keepdims=True)
        yield _NO_KEY | {"where": is_blind, "values": [np.nan]}
