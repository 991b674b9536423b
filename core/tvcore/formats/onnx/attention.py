"""Attention. ONNX takes an offset as a cache of past keys; what it lacks goes into the mask."""

import numpy as np

from tvcore.formats.onnx.builder import Builder, Value, converts
from tvcore.model.node import Node

_KEYS = 2


@converts("attention")
def _attention(
    b: Builder, node: Node, query: Value, key: Value, value: Value, mask: Value | None = None
) -> Value:
    b.require_opset(23)
    attrs, length = node.attrs, node.inputs[1].shape[_KEYS]
    for visible in _further_limits(b, node):
        mask = visible if mask is None else _narrowed(b, mask, visible)
    options = {name: float(attrs[name]) for name in ("scale", "softcap")}
    options["is_causal"] = int(attrs["causal"] and attrs["offset"] >= 0)
    # At least one key must be new. From that offset on, every query sees every key.
    past = min(attrs["offset"], length - 1)
    if past <= 0:
        return b.op("Attention", query, key, value, *filter(None, [mask]), **options)

    def between(start: int, end: int) -> list[Value]:
        ends = [b.constant([number]) for number in (start, end, _KEYS)]
        return [b.op("Slice", whole, *ends) for whole in (key, value)]

    output = b.op("Attention", query, *between(past, length), mask, *between(0, past), **options)
    for whole in key, value:  # A node that takes a cache must give the new one.
        b.further_output(whole.dtype)
    return output


def _further_limits(b: Builder, node: Node) -> list[Value]:
    """Add a boolean mask for a negative offset, and one for a window."""
    offset, window = node.attrs["offset"], node.attrs["window"]
    queries, keys = (np.arange(operand.shape[_KEYS]) for operand in node.inputs[:2])

    def keys_that_are(op: str, shift: int) -> Value:
        return b.op(op, b.constant(keys), b.constant(queries[:, None] + shift), result=np.bool_)

    limits = [("LessOrEqual", offset)] * (offset < 0) + [("Greater", offset - window)] * (
        window > 0
    )
    return [keys_that_are(*limit) for limit in limits]


def _narrowed(b: Builder, mask: Value, visible: Value) -> Value:
    if mask.dtype == np.bool_:
        return b.op("And", mask, visible)
    return b.op("Where", visible, mask, b.constant(-np.inf, mask.dtype), result=mask.dtype)
