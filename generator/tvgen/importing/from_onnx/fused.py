"""The rules for ONNX's operators that stay whole."""

import math
from dataclasses import replace
from functools import partial

from tvgen.importing.lowering import fused
from tvgen.importing.lowering.attention import Scores, attention, heads_first, rope
from tvgen.importing.model import Entries, Layer, Rule, Unmapped


def _softmax(layer: Layer) -> Entries:
    x, is_old = layer.x, layer.attrs["opset"] < 13
    axis = x.axis(layer.attrs.get("axis", 1 if is_old else -1))
    if is_old:  # It ran over all axes from this one on.
        x = replace(x, shape=(*x.shape[:axis], math.prod(x.shape[axis:])))
    return fused.softmax(x, layer.y, axis, log=layer.rule_op == "LogSoftmax")


def row_norm(op: str, layer: Layer) -> Entries:
    attrs = layer.attrs
    return fused.row_norm(op, layer.x, attrs.get("axis", -1), attrs.get("epsilon", 1e-5))


def _cumsum(layer: Layer) -> Entries:
    (axis,), attrs = layer.inputs[1].integers("the axis"), layer.attrs
    return fused.cumsum(layer.x, axis, attrs.get("exclusive", 0), attrs.get("reverse", 0))


def _top_k(layer: Layer) -> Entries:
    if not layer.attrs.get("largest", 1):
        raise Unmapped("top_k gives the largest values, not the smallest")
    return fused.top_k(layer.x, layer.y, layer.attrs.get("axis", -1))


def _rope(layer: Layer) -> Entries:
    heads, turned = (layer.attrs.get(name, 0) for name in ("num_heads", "rotary_embedding_dim"))
    yield rope(layer.x, heads, turned, layer.attrs.get("interleaved", 0))


def _attention(layer: Layer) -> Entries:
    attrs, cache = layer.attrs, layer.optional(4)
    if layer.optional(6):
        raise Unmapped("attention has one length for all batches, and takes none at run time")
    query = heads_first(layer.x, attrs.get("q_num_heads", 0))
    batches, heads, new, size = heads_first(layer.inputs[2], attrs.get("kv_num_heads", 0))
    past, causal = cache.shape[2] if cache else 0, bool(attrs.get("is_causal"))
    left, right = (attrs.get(f"{side}_window_size", -1) for side in ("left", "right"))
    causal |= right == 0
    if not causal and max(left, right) >= 0:
        raise Unmapped("attention has only causal windows")
    softcap, mask = attrs.get("softcap", 0), layer.optional(3)
    scores = Scores(attrs.get("scale"), softcap, causal, past * causal, left + 1, mask)
    yield attention(layer.x.type, query, (batches, heads, past + new, size), scores)


FUSED_RULES: dict[str, Rule] = {
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    "Attention": _attention,
    "CumSum": _cumsum,
    "Gelu": lambda n: fused.gelu(n.x, n.attrs.get("approximate") == "tanh"),
    "LayerNormalization": partial(row_norm, "layer_norm"),
    "RMSNormalization": partial(row_norm, "rms_norm"),
    "RotaryEmbedding": _rope,
    "Swish": lambda n: fused.swish(n.x, n.attrs.get("alpha", 1)),
    "TopK": _top_k,
}
