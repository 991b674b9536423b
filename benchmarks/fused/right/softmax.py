"""Softmax and its logarithm, in three passes or online."""

from functools import partial

import numpy as np

from benchmarks.fused.right.arithmetic import Arithmetic, Step
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.styles import (
    BOLD_DOWN,
    BOLD_UP,
    EXP2,
    FINITE,
    HALF,
    INEXACT,
    PLAIN,
    RECIPROCAL,
    rounding,
)
from benchmarks.fused.right.sums import MOST_STEPS, Array, blocks


def origin(peak: Array) -> Array:
    """What to subtract for a running maximum, which is -inf until something has been seen."""
    return np.where(peak == -np.inf, np.float32(0), peak)


def _online_total(fp: Arithmetic, x: Array, block: int) -> Array:
    """Sum exponentials under a running maximum, rescaling in float32 after every block."""
    x = blocks(x, max(block, -(-x.shape[-1] // MOST_STEPS)), -np.inf)
    peaks = np.maximum.accumulate(x.max(-1), axis=-1)
    shifted = fp.round(x - origin(peaks)[..., None], Step.DIFFERENCE)
    totals = fp.total(fp.round(fp.exp(shifted), Step.EXPONENTIALS))
    rescales = fp.exp(peaks[..., :-1] - origin(peaks[..., 1:]))
    total: Array = totals[..., 0]
    for step in range(rescales.shape[-1]):
        total = total * rescales[..., step] + totals[..., step + 1]
    return total


def softmax(fp: Arithmetic, attrs: Attrs, x: Array, block: int = 0, log: bool = False) -> Array:
    x = np.moveaxis(x, attrs["axis"], -1)[None]
    shifted = fp.round(x - x.max(-1, keepdims=True), Step.DIFFERENCE)
    weights = fp.round(fp.exp(shifted), Step.EXPONENTIALS)
    total = (_online_total(fp, x, block) if block else fp.total(weights))[..., None]
    if log:
        result = shifted - fp.round(fp.log(fp.round(total, Step.LOG)), Step.LOG)
    else:
        result = fp.divide(weights, total)
    return np.moveaxis(result[0], -1, attrs["axis"])


log_softmax = partial(softmax, log=True)
ONLINE = ("online", "Rescales at every element, or in short blocks of a long row", {"block": 1})
BLOCKED = ("blocked", "Rescales after each block of 16 or more", {"block": 16})

RECIPES = [
    *(
        Recipe("softmax", softmax, style)
        for style in (
            rounding(Step.EXPONENTIALS),
            EXP2,
            RECIPROCAL,
            INEXACT,
            BOLD_DOWN,
            FINITE,
            HALF,
        )
    ),
    Recipe("softmax", softmax, PLAIN, *ONLINE),
    Recipe("softmax", softmax, BOLD_UP, *BLOCKED),
    *(
        Recipe("log_softmax", log_softmax, style)
        for style in (rounding(Step.DIFFERENCE), rounding(Step.LOG), BOLD_DOWN)
    ),
    Recipe("log_softmax", log_softmax, BOLD_UP, *ONLINE),
]
