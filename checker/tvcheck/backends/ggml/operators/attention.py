"""Attention in llama.cpp's two ways: one flash kernel, or two products and a softmax."""

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph
from tvcheck.backends.ggml.operators.registry import operator
from tvcore import Node
from tvcore.formats.alternatives import causal_mask
from tvcore.model.types import Array

_PRECISION_F32 = 10
_NO_ALIBI = 0.0


@operator
def attention(
    g: Graph, query: Array, key: Array, value: Array, *given: Array, node: Node, flash: bool
) -> Tensor:
    scale, softcap = float(node.attrs["scale"]), float(node.attrs["softcap"])
    queries, mask = g.cast(g.rows(query), "f32"), mask_of(node, *given)
    added = None if mask is None else g.dense(mask)
    if uses_flash(mask, flash):
        tensors = queries, g.rows(key), g.rows(value), added
        result = g.op("flash_attn_ext", *tensors, scale, _NO_ALIBI, softcap)
        g.api.flash_attn_ext_set_prec(result, _PRECISION_F32)
        return g.transpose(result, 0, 2, 1, 3)
    scores = g.op("mul_mat", g.rows(key), queries)
    g.api.mul_mat_set_prec(scores, _PRECISION_F32)
    if softcap > 0:
        scores, scale = g.op("tanh", g.op("scale", scores, scale / softcap)), softcap
    if added is not None and added.type != g.device.library.types["f16"]:
        added = g.cast(added, "f32")
    weights = g.op("soft_max_ext", scores, added, scale, _NO_ALIBI)
    return g.op("mul_mat", g.dense(value.swapaxes(2, 3)), weights)


def mask_of(node: Node, mask: Array | None = None) -> Array | None:
    """Return what is added to the scores. As in llama.cpp, the host puts the causal band in it."""
    if mask is not None and mask.dtype == np.bool_:
        mask = np.where(mask, 0, -np.inf).astype(np.float16, order="C")
    if not node.attrs["causal"]:
        return mask
    seen = np.zeros((), np.float16) if mask is None else mask
    return np.ascontiguousarray(np.where(causal_mask(node), seen, np.array(-np.inf, seen.dtype)))


def uses_flash(mask: Array | None, flash: bool) -> bool:
    """The flash kernel takes only a float16 mask, which does not hold one of another type."""
    return flash and (mask is None or mask.dtype == np.float16)
