"""Attention. `rounded` marks each step that a right kernel may round to its type."""

from itertools import product
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.bounded import Bounded
from tvref.bounded.softmax import Softmax
from tvref.bounded.steps import rounded
from tvref.kernels.threads import share
from tvref.registry import derived_operator

# Queries are taken in blocks of about so many scores, which stay in the cache.
_SCORES_AT_ONCE = 1 << 18
# With fewer queries in a block, the time goes to reading the keys again.
_LEAST_QUERIES = 32


@derived_operator
def attention(
    query: Bounded, key: Bounded, value: Bounded, mask: Bounded | None = None,
    *, scale: float, softcap: float, causal: bool, offset: int, window: int,
) -> Any:  # fmt: skip
    """The values' mean, weighted by a softmax of each query's scores against the keys."""
    (batch, heads, queries, _), (_, groups, keys, _) = query.shape, key.shape
    # One stack of matrices, with a row for each query of the heads that share a key head.
    stack, rows = batch * groups, heads // groups * queries
    query, key, value = (x.reshape(stack, -1, x.shape[3]) for x in (query, key, value))
    shape = stack, rows, value.shape[2]
    result = Bounded(np.empty(shape), np.empty(shape), np.empty(shape), query.arithmetic)
    places = np.arange(stack * rows).reshape(stack, rows)
    height = max(_SCORES_AT_ONCE // keys, _LEAST_QUERIES)
    depth = max(height // rows, 1)
    blocks = list(product(range(0, stack, depth), range(0, rows, height)))

    def work(start: int, stop: int) -> None:
        for index, (front, top) in enumerate(blocks[start:stop]):
            block = slice(front, front + depth), slice(top, top + height)
            # A kernel may scale the query, the key, both, or neither.
            if index == 0 or top == 0:
                columns = key[block[0]].mT.map(np.ascontiguousarray)
                columns = rounded(columns * scale) / scale if scale else columns
            scores = rounded(rounded(rounded(query[block] * scale) @ columns))
            if softcap > 0:
                scores = rounded(softcap * rounded(np.tanh(rounded(scores / softcap))))
            where = np.unravel_index(places[block], (batch, heads, queries))
            seen: Any = np.ones(1, bool)
            if causal:
                last = where[2][..., None] + offset
                seen = (np.arange(keys) <= last) & (np.arange(keys) > last - (window or np.inf))
            if mask is not None:
                part = mask[tuple(map(np.remainder, where, mask.shape))]
                seen = seen & (part.value != -np.inf if mask.is_float else part.value)
                scores = rounded(scores + part) if mask.is_float else scores
            result[block] = _weighted(value[block[0]], scores, seen)

    if len(blocks) > 1:
        # Once so much has been freed at once, glibc keeps a block's memory for the next block.
        np.empty(30 << 20, np.uint8)
    share(work, len(blocks), len(blocks))
    return result.reshape(batch, heads, queries, -1)


def _weighted(value: Bounded, scores: Any, seen: Array) -> Any:
    """Weigh the values by a softmax of the scores that are `seen`. With none, a row is zero."""
    sees_any = seen.any(-1, keepdims=True)
    if not seen.all():
        scores = np.where(seen, scores, np.where(sees_any, -np.inf, 0.0))
    parts = Softmax(scores, -1)
    result = rounded(parts.rescaled / parts.total) @ value
    return result if sees_any.all() else np.where(sees_any, result, 0.0)
