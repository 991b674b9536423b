"""Orders of summing. Each sums the last axis away, in the terms' own type unless it says not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Order = Callable[[Array], Array]

# A recurrence needs a Python loop, so a longer row is taken in wider blocks or more lanes.
MOST_STEPS = 4096


def blocks(x: Array, width: int, fill: float = 0) -> Array:
    """Cut the last axis into [count, width], filling up the last block."""
    count = -(-x.shape[-1] // width)
    filled = np.full((*x.shape[:-1], count * width), fill, x.dtype)
    filled[..., : x.shape[-1]] = x
    return filled.reshape(*x.shape[:-1], count, width)


def forward(terms: Array) -> Array:
    return np.add.accumulate(terms, axis=-1, dtype=terms.dtype)[..., -1].copy()


def backward(terms: Array) -> Array:
    return forward(terms[..., ::-1])


def pairwise(terms: Array) -> Array:
    while terms.shape[-1] > 1:
        pairs = blocks(terms, 2)
        terms = pairs[..., 0] + pairs[..., 1]
    return terms[..., 0]


def lanes(terms: Array) -> Array:
    """Eight running sums, each of every eighth term, joined by a tree."""
    return pairwise(forward(blocks(terms, 8).swapaxes(-1, -2)))


def split(terms: Array) -> Array:
    """Up to seven running sums, each of one stretch of the terms, joined in sequence."""
    return forward(forward(blocks(terms, -(-terms.shape[-1] // 7))))


def wide(terms: Array) -> Array:
    """Sum in float64."""
    return np.asarray(terms.sum(-1, dtype=np.float64), terms.dtype)
