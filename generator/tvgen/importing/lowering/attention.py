"""Attention and rotary embeddings."""

from dataclasses import dataclass
from typing import Any

from tvcore.model.types import Shape
from tvgen.importing.lowering.fused import float32
from tvgen.importing.model import CaseEntry, Tensor, Unmapped, entry


@dataclass(frozen=True)
class Scores:
    """How scores are made, and which keys a query sees."""

    # By default, one over the root of the head's size.
    scale: float | None = None
    softcap: float = 0.0
    causal: bool = False
    offset: int = 0
    window: int = 0
    mask: Tensor | None = None


def heads_first(x: Tensor, heads: int) -> Shape:
    """Return [B, H, S, D] for a tensor that has that shape already, or has [B, S, H * D]."""
    if x.rank == 4:
        return x.shape
    batches, tokens, width = x.shape
    return batches, heads, tokens, width // heads


def attention(type: str, query: Shape, value: Shape, scores: Scores) -> CaseEntry:
    (b, h, s, d), (_, g, length, e), mask = query, value, scores.mask
    if h % g:
        raise Unmapped("its key heads do not divide its query heads")
    values: dict[str, Any] = {"B": b, "G": g, "sharing": h // g, "S": s, "L": length}
    values |= {"D": d, "E": e, "scale": None if scores.scale is None else float32(scores.scale)}
    values["softcap"] = float32(scores.softcap) or None
    if scores.causal:
        values |= {"causal": True, "offset": scores.offset, "window": scores.window or None}
    if mask:
        batches, heads, _, _ = (1,) * (4 - mask.rank) + mask.shape
        values["masking"] = "BOOLEAN" if mask.element == "bool" else "ADDED"
        values |= {"mask_batch": batches > 1 or None, "mask_heads": heads > 1 or None}
    return entry("attention", T=type, **values)


def rope(x: Tensor, heads: int, turned: int, interleaved: bool) -> CaseEntry:
    """Turn the first `turned` elements of each head, or all of them if that is 0."""
    b, h, s, d = heads_first(x, heads)
    pairs = (turned or d) // 2
    if 2 * pairs > d:
        raise Unmapped("it turns more elements than a head has")
    sizes = {"B": b, "S": s, "H": h, "pairs": pairs, "rest": d - 2 * pairs}
    return entry("rope", T=x.type, **sizes, interleaved=bool(interleaved))
