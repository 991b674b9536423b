"""Describes a wrong index where several would be right, as among the equal values of `top_k`."""

from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import Array

_MOST_LISTED = 4


def has_right_label(expected: Expected, actual: Array) -> Array:
    """Mark the indices that are right if taken alone. A wrong one among them is a repeat."""
    assert expected.ties is not None
    ties = expected.ties[..., np.newaxis, :]
    alone = replace(expected, value=expected.value[..., np.newaxis], ties=ties)
    return alone.accepts(actual[..., np.newaxis])[..., 0]


def describe(expected: Expected, actual: Array, index: tuple[int, ...]) -> tuple[str, str]:
    """Word a right index that the row lacks, if there is one, and all that are tied with it."""
    assert expected.ties is not None
    labels = expected.ties[index[:-1]]
    choices = np.flatnonzero(labels == labels[expected.value[index]])
    best = np.append(expected.value[index], choices)
    value = best[np.argmin(np.isin(best, actual[index[:-1]]))]
    listed = ", ".join(map(str, choices[:_MOST_LISTED])) + ", ..." * (choices.size > _MOST_LISTED)
    return str(value), f"any of {listed}, each once" * (choices.size > 1)
