"""Attention, by whole rows or in blocks of keys."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.fused.right.arithmetic import LOG2E, Arithmetic, Step
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.softmax import origin
from benchmarks.fused.right.styles import (
    BOLD_DOWN,
    BOLD_UP,
    FAST,
    FINITE,
    HALF,
    NARROW_FACTORS,
    PLAIN,
    Style,
    rounding,
)
from benchmarks.fused.right.sums import Array

Exp = Callable[[Array], Array]
MOST_BLOCKS = 64  # Each block is a turn of a Python loop, so blocks widen with many keys.


def _visible(attrs: Attrs, queries: int, keys: int, mask: Array | None) -> Array:
    seen = np.ones((queries, keys), bool)
    if attrs["causal"]:
        age = np.arange(queries)[:, None] + attrs["offset"] - np.arange(keys)
        seen = (age >= 0) & (age < (attrs["window"] or np.inf))
    if mask is not None:
        seen = seen & (mask if mask.dtype == bool else mask != -np.inf)
    return seen


def _scores(fp: Arithmetic, query: Array, key: Array, scale: float, scaled: str) -> Array:
    if scaled == "query":
        query = fp.round(query * scale, Step.SCALED)
    elif scaled == "key":
        key = fp.round(key * scale, Step.SCALED)
    elif scaled == "both":
        root = math.sqrt(abs(scale))
        query = fp.round(query * math.copysign(root, scale), Step.SCALED)
        key = fp.round(key * root, Step.SCALED)
    scores = fp.round(fp.dot(query, key), Step.SCORES)
    return fp.round(scores * scale, Step.SCORES) if scaled == "scores" else scores


def _flash(
    fp: Arithmetic, exp: Exp, scores: Array, value: Array, starts: Array, block: int
) -> tuple[Array, Array, Array]:
    """Find the maximum, the sum of weights and the weighted values of the blocks at `starts`."""
    peak = np.full((*scores.shape[:-1], 1), -np.inf, np.float32)
    total, result = np.zeros_like(peak), np.zeros_like(peak)
    for start in starts:
        part = scores[..., start : start + block]
        before, peak = peak, np.maximum(peak, part.max(-1, keepdims=True))
        rescale = exp(before - origin(peak))
        weights = exp(fp.round(part - origin(peak), Step.DIFFERENCE))
        # As in FlashAttention, only the product sees the weights rounded.
        total = fp.total(weights, (total * rescale)[..., 0])[..., None]
        weighted = fp.dot(fp.round(weights, Step.EXPONENTIALS), value[..., start : start + block])
        result = fp.flush(fp.flush(result * rescale) + weighted)
    return peak, total, result


def _split(fp: Arithmetic, exp: Exp, scores: Array, value: Array, block: int, splits: int) -> Array:
    """Share the blocks among splits and merge those. With several, each runs from its end."""
    block = max(block, -(-scores.shape[-1] // MOST_BLOCKS))
    shares = np.array_split(np.arange(0, scores.shape[-1], block), splits)
    step = -1 if splits > 1 else 1
    parts = [_flash(fp, exp, scores, value, share[::step], block) for share in shares if share.size]
    peaks, totals, results = (np.stack(field, -1) for field in zip(*parts, strict=True))
    rescales = exp(peaks - peaks.max(-1, keepdims=True))
    return fp.divide(fp.total(results * rescales), fp.total(totals * rescales))


def attention(
    fp: Arithmetic,
    attrs: Attrs,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    scaled: str = "scores",
    block: int = 0,
    splits: int = 1,
    divides_last: bool = False,
    base_two: bool = False,
) -> Array:
    # The long sum is that of the weighted values, so no other may lose a term.
    weigh, fp = fp.dot, replace(fp, drop=None)
    key, value = (heads.repeat(query.shape[1] // key.shape[1], 1) for heads in (key, value))
    value = np.ascontiguousarray(value.swapaxes(-1, -2))
    softcap, added = attrs["softcap"], mask is not None and mask.dtype != bool
    base_two = base_two and not softcap and not added
    exp = fp.exp2 if base_two else fp.exp
    scores = _scores(fp, query, key, attrs["scale"] * (LOG2E if base_two else 1), scaled)
    if softcap > 0:
        capped = fp.tanh(fp.round(fp.divide(scores, softcap), Step.SCORES))
        scores = fp.round(fp.round(capped, Step.SCORES) * softcap, Step.SCORES)
    if mask is not None and added:
        scores = fp.round(scores + mask, Step.SCORES)
    seen = _visible(attrs, query.shape[2], key.shape[2], mask)
    scores = np.where(seen, scores, np.float32(-np.inf))
    if block:
        result = _split(fp, exp, scores, value, block, splits)
    else:
        shifted = fp.round(scores - scores.max(-1, keepdims=True), Step.DIFFERENCE)
        weights = fp.round(exp(shifted), Step.EXPONENTIALS)
        total = fp.total(weights)[..., None]
        if divides_last:
            result = fp.divide(weigh(weights, value), total)
        else:
            result = weigh(fp.round(fp.divide(weights, total), Step.PROBABILITIES), value)
    return np.where(seen.any(-1, keepdims=True), result, np.float32(0))


ROWS = ("rows", "Normalises whole rows before the product")
VARIANTS: list[tuple[Style, str, str, dict[str, Any]]] = [
    (rounding(Step.SCALED), "query", "Scales the query", {"scaled": "query"}),
    (rounding(Step.SCALED), "key", "Scales the key", {"scaled": "key"}),
    (rounding(Step.SCORES), *ROWS, {}),
    (rounding(Step.PROBABILITIES), *ROWS, {}),
    (PLAIN, "split", "Merges three splits of the keys", {"block": 32, "splits": 3}),
    (BOLD_UP, "both", "Scales query and key by the root, as ONNX does", {"scaled": "both"}),
    (BOLD_DOWN, "flash", "Runs in blocks of 64 keys or more", {"block": 64}),
    (
        BOLD_UP,
        "split",
        "Scales the query, and merges five splits that run backward in blocks of 16 keys or more",
        {"scaled": "query", "block": 16, "splits": 5},
    ),
    (
        FAST,
        "base_two",
        "Folds log2(e) into the query's scale, and runs in blocks of 8 keys or more",
        {"scaled": "query", "block": 8, "base_two": True},
    ),
    (FINITE, "rows", "Honours -inf in a mask", {}),
    *((style, *ROWS, {}) for style in NARROW_FACTORS),
    (HALF, "late", "Normalises after the product", {"divides_last": True}),
]
RECIPES = [Recipe("attention", attention, *variant) for variant in VARIANTS]
