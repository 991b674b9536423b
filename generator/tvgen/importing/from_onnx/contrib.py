"""ONNX Runtime's own fused operators: their rules, and their shapes, which ONNX cannot infer."""

import math
from dataclasses import replace
from functools import partial

from tvcore.model.types import Shape
from tvgen.importing.from_onnx.fused import row_norm
from tvgen.importing.lowering import fused
from tvgen.importing.lowering.attention import Scores, attention, heads_first, rope
from tvgen.importing.lowering.elementwise import binary_op
from tvgen.importing.model import Entries, Layer, Rule, Unmapped, entry

_GROUPED, _MULTI_HEAD = "com.microsoft.GroupQueryAttention", "com.microsoft.MultiHeadAttention"
_N_BITS = "com.microsoft.MatMulNBits"
# From this input of GroupQueryAttention on come sinks, a cache's scales, norms and ragged batches.
_EXTRAS = 11


def _sums(layer: Layer, *places: int) -> Entries:
    """Add those of these inputs that are present to the first."""
    for term in filter(None, map(layer.optional, places)):
        yield binary_op("add", layer.x, layer.x.shape, term.shape)


def _gelu(by_tanh: bool, layer: Layer) -> Entries:
    yield from _sums(layer, 1)
    yield from fused.gelu(layer.x, by_tanh)


def _skip_norm(op: str, bias: int, layer: Layer) -> Entries:
    yield from _sums(layer, 1, bias)
    yield from fused.row_norm(op, layer.x, -1, layer.attrs.get("epsilon", 1e-12))


def _rope(layer: Layer) -> Entries:
    turned = 2 * layer.inputs[2].shape[-1]
    heads = layer.attrs.get("num_heads") or layer.x.shape[-1] // turned
    yield rope(layer.x, heads, turned, layer.attrs.get("interleaved", 0))


def _grouped_shapes(layer: Layer) -> tuple[Shape, Shape]:
    """Return the shapes of the queries and of the new values. The first input may hold all."""
    heads, groups = layer.attrs["num_heads"], layer.attrs["kv_num_heads"]
    batches, tokens, width = layer.x.shape
    value = layer.optional(2)
    size = width // (heads if value else heads + 2 * groups)
    return (batches, heads, tokens, size), (batches, groups, (value or layer.x).shape[1], size)


def _grouped(layer: Layer) -> Entries:
    attrs, cache, total = layer.attrs, layer.optional(3), layer.inputs[6].value
    if attrs.get("smooth_softmax", 0) > 0 or any(x.name for x in layer.inputs[_EXTRAS:]):
        raise Unmapped("attention has no sinks, quantised cache, norms or ragged batches")
    query, (batches, groups, new, size) = _grouped_shapes(layer)
    # A cache may be a buffer that is only partly filled. If no length is known, it is full.
    length = new + (cache.shape[2] if cache else 0) if total is None else int(total.item())
    if attrs.get("do_rotary"):
        turned, interleaved = 2 * layer.inputs[7].shape[-1], attrs.get("rotary_interleaved", 0)
        for shape in query, (batches, groups, new, size):
            yield rope(replace(layer.x, shape=shape), 0, turned, interleaved)
    scores = Scores(attrs.get("scale") or None, attrs.get("softcap", 0), mask=layer.optional(10))
    if attrs.get("causal", 1):
        window = max(attrs.get("local_window_size", -1), 0)
        scores = replace(scores, causal=True, offset=length - query[2], window=window)
    yield attention(layer.x.type, query, (batches, groups, length, size), scores)


def _multi_head(layer: Layer) -> Entries:
    attrs, cache, padding = layer.attrs, layer.optional(6), layer.optional(4)
    if not layer.optional(2) or layer.optional(8):
        raise Unmapped("packed inputs and shared caches are not read")
    query = heads_first(layer.x, attrs["num_heads"])
    batches, heads, new, size = heads_first(layer.inputs[2], attrs["num_heads"])
    if layer.optional(3):
        for x in layer.inputs[:3]:
            yield from [binary_op("add", x, x.shape, x.shape[-1:])] * (x.rank == 3)
    past, causal = cache.shape[2] if cache else 0, bool(attrs.get("unidirectional"))
    mask = layer.optional(5)
    if padding:  # It joins the bias, if there is one.
        shape = (batches, mask.shape[1] if mask else 1, query[2], past + new)
        mask = replace(mask or replace(padding, element="bool"), shape=shape)
    scores = Scores(attrs.get("scale") or None, causal=causal, offset=past * causal, mask=mask)
    yield attention(layer.x.type, query, (batches, heads, past + new, size), scores)


def _n_bits(layer: Layer) -> Entries:
    x, attrs, points = layer.x, layer.attrs, layer.optional(3)
    if (bits := attrs.get("bits", 4)) not in (4, 8):
        raise Unmapped("block_matmul has integer weights of 4 or 8 bits")
    if layer.optional(4):
        raise Unmapped("block_matmul's blocks are runs of neighbours, and g_idx reorders them")
    note = "its own zero points are floats" * bool(points and points.is_float)
    types = {"T": x.type, "TW": f"uint{bits}", "TS": x.type}
    sizes = {"M": math.prod(x.shape[:-1]), "K": x.shape[-1], "N": layer.y.shape[-1]}
    blocks = {"block": attrs["block_size"], "zero_pointed": bool(points)}
    yield entry("block_matmul", note, **types, **sizes, **blocks)
    if bias := layer.optional(5):
        yield binary_op("add", x, layer.y.shape, bias.shape)


CONTRIB_RULES: dict[str, Rule] = {
    _N_BITS: _n_bits,
    _GROUPED: _grouped,
    _MULTI_HEAD: _multi_head,
    "com.microsoft.BiasGelu": partial(_gelu, False),
    "com.microsoft.FastGelu": partial(_gelu, True),
    "com.microsoft.QuickGelu": lambda n: fused.swish(n.x, n.attrs.get("alpha", 1.702)),
    "com.microsoft.RotaryEmbedding": _rope,
    "com.microsoft.SkipLayerNormalization": partial(_skip_norm, "layer_norm", 4),
    "com.microsoft.SkipSimplifiedLayerNormalization": partial(_skip_norm, "rms_norm", 3),
    "SimplifiedLayerNormalization": partial(row_norm, "rms_norm"),  # It is in ONNX's domain.
}


def output_shapes(layer: Layer) -> dict[int, Shape]:
    """Return the shapes of the outputs that later nodes read, by their places."""
    x = layer.x
    if layer.op == _GROUPED:
        batches, heads, tokens, size = _grouped_shapes(layer)[0]
        return {0: (batches, tokens, heads * size)}
    if layer.op == _MULTI_HEAD:
        _, heads, _, size = heads_first(layer.inputs[2], layer.attrs["num_heads"])
        return {0: (*x.shape[:2], heads * size)}
    if layer.op == _N_BITS:
        return {0: (*x.shape[:-1], layer.attrs["N"])}
    # A norm with a skip gives its sum as well.
    return dict.fromkeys((0, 3), x.shape)
