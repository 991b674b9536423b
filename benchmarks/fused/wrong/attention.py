"""The right attention kernel, in steps that a fault can replace."""

from typing import Any

import numpy as np

from .arrays import case, noise, top, total
from .family import F32, Array, Attrs, Call, Case


def exponentials(scores: Array) -> Array:
    peak = top(scores)
    return np.exp(scores - np.where(np.isneginf(peak), 0, peak))


def divided(x: Array, denominator: Array) -> Array:
    return x / np.where(denominator == 0, 1, denominator)


def probabilities(scores: Array) -> Array:
    e = exponentials(scores)
    return divided(e, total(e))


class Attention(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.q: Array = inputs[0].astype(F32)
        self.k: Array = inputs[1].astype(F32)
        self.v: Array = inputs[2].astype(F32)
        self.mask: Array = inputs[3] if len(inputs) > 3 else None
        self.boolean = self.mask is not None and self.mask.dtype == bool
        self.additive = self.mask is not None and not self.boolean
        self.batch, self.heads, self.queries, self.depth = self.shape
        _, self.groups, self.keys, self.width = inputs[2].shape
        self.ratio: int = self.heads // self.groups
        self.scale, self.softcap = float(attrs["scale"]), float(attrs["softcap"])
        self.causal = bool(attrs["causal"])
        self.offset, self.window = int(attrs["offset"]), int(attrs["window"])
        self.i: Array = np.arange(self.queries)[:, None]
        self.j: Array = np.arange(self.keys)

    def by_group(self, x: Array, shared: Array) -> Array:
        """Multiplies each head of `x` by its group's matrix."""
        packed = x.reshape(self.batch, self.groups, self.ratio * self.queries, x.shape[-1])
        return (packed @ shared).reshape(self.batch, self.heads, self.queries, shared.shape[-1])

    def products(self) -> Array:
        return self.by_group(self.q * self.scale, self.k.swapaxes(2, 3))

    def capped(self, scores: Array) -> Array:
        return self.softcap * np.tanh(scores / self.softcap) if self.softcap > 0 else scores

    def masked(self, scores: Array) -> Array:
        if self.boolean:
            return np.where(self.mask, scores, -np.inf)
        return scores + self.mask.astype(F32) if self.additive else scores

    def past(self) -> Array:
        return self.j <= self.i + self.offset

    def recent(self) -> Array:
        return self.j > self.i + self.offset - self.window if self.window > 0 else True

    def limited(self, scores: Array, seen: Array = None) -> Array:
        if not self.causal:
            return scores
        return np.where(self.past() & self.recent() if seen is None else seen, scores, -np.inf)

    def scores(self, products: Array = None, seen: Array = None) -> Array:
        products = self.products() if products is None else products
        return self.limited(self.masked(self.capped(products)), seen)

    def mixed(self, weights: Array) -> Array:
        return self.by_group(weights, self.v)

    def right(self, scores: Array = None) -> Array:
        return self.mixed(probabilities(self.scores() if scores is None else scores))

    def seeing(self, seen: Array) -> Array:
        """The result if `seen` stands for the causal rule and the window."""
        return self.right(self.scores(seen=seen))

    def outputs(self, result: Array) -> list[Array]:
        return [result.astype(self.dtype)]


def attend(
    queries: int,
    keys: int,
    dtype: np.dtype[Any] = F32,
    *,
    batch: int = 1,
    heads: int = 1,
    groups: int = 1,
    depth: int = 8,
    width: int | None = None,
    q: Array = None,
    k: Array = None,
    v: Array = None,
    mask: Array = None,
    **attrs: Any,
) -> Case:
    """A witness of noise, but for the operands given. An `offset` makes it causal."""
    shapes = [
        (batch, heads, queries, depth),
        (batch, groups, keys, depth),
        (batch, groups, keys, width or depth),
    ]
    inputs = [
        noise(*shape, seed=seed) if given is None else np.broadcast_to(given, shape).copy()
        for seed, (shape, given) in enumerate(zip(shapes, (q, k, v), strict=True))
    ]
    if mask is not None:
        shape = np.broadcast_shapes(np.shape(mask), (1, 1, queries, keys))
        inputs.append(np.broadcast_to(mask, shape).copy())
    usual = {"scale": depth**-0.5, "softcap": 0.0, "offset": 0, "window": 0}
    return case(dtype, *inputs, **(usual | attrs), causal="offset" in attrs)
