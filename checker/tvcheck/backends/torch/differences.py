"""Where PyTorch's own documents define other results than ours, or leave them open."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tvcore import Node
from tvcore.formats import alternatives
from tvcore.model.types import TYPES, Array, widen

_PAGE = "https://docs.pytorch.org/docs/stable/generated/torch.{}.html"
_OUT_OF_RANGE = {
    "reason": "PyTorch leaves a cast of a float beyond an integer's range undefined",
    "source": _PAGE.format("Tensor.to"),
}
_SATURATES = {
    "reason": "PyTorch's cast to float8_e4m3fn saturates",
    "source": "https://github.com/pytorch/pytorch/pull/178817",
}
_ROUNDS_TWICE = {
    "reason": "PyTorch does not say how a cast rounds an integer, so it may round to float32 first",
    "source": _PAGE.format("Tensor.to"),
}
_WRAPS = {
    "reason": "PyTorch does not say what the opposite of the lowest integer is",
    "source": _PAGE.format("neg"),
}
_OVERFLOWS = {
    "reason": "In PyTorch, a step that overflows may make a finite result infinite",
    "source": "https://docs.pytorch.org/docs/stable/notes/numerical_accuracy.html#extremal-values",
}


def differences(node: Node, inputs: Sequence[Array]) -> list[dict[str, Any]]:
    """List the claims that hold for these inputs."""
    with np.errstate(all="ignore"):
        return list(_claims(node, [widen(array) for array in inputs]))


def _claims(node: Node, inputs: list[Array]) -> Iterator[dict[str, Any]]:
    output = TYPES[node.outputs[0].type]
    if node.op == "cast":
        yield from _casts(node, inputs[0])
    if node.op == "negate" and not output.is_float:
        yield _WRAPS | {"where": inputs[0] == output.lowest, "values": [output.lowest]}
    if node.op == "gelu" and node.attrs["approximate"] == "NONE":
        # oneDNN halves x * (1 + erf) last, in float32.
        yield _OVERFLOWS | {"where": inputs[0] >= 2.0**127, "values": [np.inf]}


def _casts(node: Node, input: Array) -> Iterator[dict[str, Any]]:
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    if source.is_float and target.kind == "int":
        yield _OUT_OF_RANGE | {"where": ~target.spans(np.rint(input))}
    if target.name == "float8_e4m3":
        limits = [np.copysign(target.highest, input)]
        yield _SATURATES | {"where": np.abs(input) > target.highest, "values": limits}
    if alternatives.may_round_twice(node):
        twice = [alternatives.by_way_of_float32(node, input)]
        yield _ROUNDS_TWICE | {"where": np.abs(input) > 2**24, "values": twice}
