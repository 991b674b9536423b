"""Rotary position embedding."""

import numpy as np

from tvcore.model.node import Node
from tvref.bounded import Bounded
from tvref.bounded.steps import rounded
from tvref.registry import derived_operator_on
from tvref.rows import Rows


def _positions_and_heads(node: Node) -> list[Rows]:
    positions, heads = slice(0, 2), slice(2, 3)
    return [Rows(positions, dict.fromkeys(range(3), positions)), Rows(heads, {0: heads})]


@derived_operator_on(_positions_and_heads)
def rope(input: Bounded, cos: Bounded, sin: Bounded, *, interleaved: bool) -> Bounded:
    """Turn pairs of each head's first features, by an angle for each position and pair."""
    pairs = np.arange(cos.shape[2])
    first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    a, b, cos, sin = input[..., first], input[..., second], cos[:, :, None], sin[:, :, None]
    result: Bounded = input.copy()
    result[..., first] = rounded(a * cos) - rounded(b * sin)
    result[..., second] = rounded(a * sin) + rounded(b * cos)
    return result
