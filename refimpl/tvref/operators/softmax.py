"""Softmax and attention. `rounded` marks each step that a right kernel may round to its type."""

from typing import Any

import numpy as np

from tvref.bounded import Bounded
from tvref.bounded.softmax import below_peak, denominator, rescaled
from tvref.bounded.steps import rounded
from tvref.registry import derived_operator


def _parts(x: Any, axis: int) -> tuple[Bounded, Bounded, Bounded]:
    """Each element less the maximum, its exponential, and the sum of those."""
    centred = rounded(below_peak(x, axis))
    weights = rounded(np.exp(centred))
    return centred, weights, denominator(rescaled(weights, centred, axis), x, axis)


@derived_operator
def softmax(input: Bounded, *, axis: int) -> Any:
    """Exponentials, as shares of their sum along an axis."""
    _, weights, total = _parts(input, axis)
    return weights / total


@derived_operator
def log_softmax(input: Bounded, *, axis: int) -> Any:
    """The logarithm of `softmax`."""
    centred, _, total = _parts(input, axis)
    return centred - rounded(np.log(total))


@derived_operator
def attention(
    query: Bounded, key: Bounded, value: Bounded, mask: Bounded | None = None,
    *, scale: float, softcap: float, causal: bool, offset: int, window: int,
) -> Any:  # fmt: skip
    """The values' mean, weighted by a softmax of each query's scores against the keys."""
    (batch, heads, queries, _), (_, groups, keys, _) = query.shape, key.shape
    # A kernel may scale the query, the key, both, or neither.
    query, key = rounded(query * scale), rounded(key * scale) / scale if scale else key
    scores = query.reshape(batch, groups, -1, query.shape[3]) @ key.mT
    scores = rounded(rounded(scores)).reshape(batch, heads, queries, keys)
    if softcap > 0:
        scores = rounded(softcap * rounded(np.tanh(rounded(scores / softcap))))
    age = np.arange(queries)[:, None] + offset - np.arange(keys)
    seen = (age >= 0) & (age < (window or np.inf)) | (not causal)
    if mask is not None:
        seen = seen & (mask.value != -np.inf if mask.is_float else mask.value)
        scores = rounded(scores + mask) if mask.is_float else scores
    sees_any = seen.any(-1, keepdims=True)
    scores = np.where(seen, scores, np.where(sees_any, -np.inf, 0.0))
    centred, weights, total = _parts(scores, -1)
    shares: Any = rounded(rescaled(weights, centred, -1) / total)
    result = shares.reshape(batch, groups, -1, keys) @ value
    return np.where(sees_any, result.reshape(batch, heads, queries, -1), 0.0)
