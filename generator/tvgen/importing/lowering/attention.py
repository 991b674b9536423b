"""Attention and rotary embeddings."""

from dataclasses import dataclass

from tvcore.model.types import Shape
from tvgen.importing.lowering.fused import float32
from tvgen.importing.model import CaseEntry, Tensor, entry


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
    values = {"B": b, "H": h, "G": g, "S": s, "L": length, "D": d, "E": e}
    return entry("attention", T=type, **values)


def rope(x: Tensor, heads: int, turned: int, interleaved: bool) -> CaseEntry:
    """Turn the first `turned` elements of each head, or all of them if that is 0."""
    b, h, s, d = heads_first(x, heads)
    return entry("rope", T=x.type, B=b, S=s, H=h, D=d, R=turned or d, interleaved=bool(interleaved))
