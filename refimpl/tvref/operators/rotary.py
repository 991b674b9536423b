"""Rotary position embedding."""

import numpy as np

from tvref.bounded import Bounded
from tvref.bounded.steps import rounded
from tvref.registry import derived_operator


@derived_operator
def rope(input: Bounded, cos: Bounded, sin: Bounded, *, interleaved: bool) -> Bounded:
    """Turn pairs of each head's first features, by an angle for each position and pair."""
    pairs = np.arange(cos.shape[2])
    first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    a, b, cos, sin = input[..., first], input[..., second], cos[:, :, None], sin[:, :, None]
    result: Bounded = input.copy()
    result[..., first] = rounded(a * cos) - rounded(b * sin)
    result[..., second] = rounded(a * sin) + rounded(b * cos)
    return result
