"""Softmax. `rounded` marks each step that a right kernel may round to its type."""

from typing import Any

import numpy as np

from tvref.bounded import Bounded
from tvref.bounded.softmax import Softmax
from tvref.bounded.steps import rounded
from tvref.registry import derived_operator_on
from tvref.rows import other_axes


@derived_operator_on(other_axes)
def softmax(input: Bounded, *, axis: int) -> Any:
    """Exponentials, as shares of their sum along an axis."""
    parts = Softmax(input, axis)
    return parts.weights / parts.total


@derived_operator_on(other_axes)
def log_softmax(input: Bounded, *, axis: int) -> Any:
    """The logarithm of `softmax`."""
    parts = Softmax(input, axis)
    return parts.centred - rounded(np.log(parts.total))
