"""The three norms, and the mean."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.fused.right.arithmetic import Arithmetic, Step
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.styles import (
    BOLD_DOWN,
    BOLD_UP,
    FAST,
    HALF,
    INEXACT,
    ORDERS,
    PLAIN,
    Style,
    rounding,
)
from benchmarks.fused.right.sums import MOST_STEPS, Array, blocks, forward

# Gives the mean and the variance of the last axis, which stays.
Moments = Callable[[Arithmetic, Array], tuple[Array, Array]]


def two_pass(fp: Arithmetic, x: Array) -> tuple[Array, Array]:
    mean = fp.mean(x)
    return mean, fp.mean(np.square(fp.round(x - mean, Step.DIFFERENCE)))


def one_pass(fp: Arithmetic, x: Array) -> tuple[Array, Array]:
    mean = fp.mean(x)
    return mean, np.maximum(fp.mean(x * x) - fp.flush(mean * mean), 0)


def welford(fp: Arithmetic, x: Array, lanes: int = 1) -> tuple[Array, Array]:
    """Run Welford's update in each of a power of two of lanes, and merge them by Chan's rule."""
    while lanes * MOST_STEPS < x.shape[-1]:
        lanes *= 2
    live = blocks(np.ones(x.shape[-1], np.float32), lanes)
    steps = np.moveaxis(blocks(x, lanes), -2, 0)
    means = np.zeros((len(steps) + 1, *steps.shape[1:]), np.float32)
    divisors = np.where(live > 0, live.cumsum(0), np.float32(np.inf))
    mean = means[0]
    for index, (step, divisor) in enumerate(zip(steps, divisors, strict=True), 1):
        mean = means[index] = mean + (step - mean) / divisor
    before, after = (np.moveaxis(steps - running, 0, -1) for running in (means[:-1], means[1:]))
    squares, count = forward(fp.flush(before * live.T * after)), live.sum(0)
    while count.size > 1:
        left, right = count[::2], count[1::2]
        count, gap = left + right, mean[..., 1::2] - mean[..., ::2]
        share = right / np.maximum(count, 1)
        mean = mean[..., ::2] + gap * share
        squares = squares[..., ::2] + squares[..., 1::2] + gap * share * gap * left
    return mean, fp.divide(squares, x.shape[-1])


def _statistics(fp: Arithmetic, attrs: Attrs, x: Array, moments: Moments) -> tuple[Array, Array]:
    """Take the mean and the variance of rows or groups, in shapes that broadcast to the input's."""
    if "groups" not in attrs:
        return moments(fp, x)
    batch, groups = len(x), attrs["groups"]
    run = x.shape[-1] // groups
    rows = x.reshape(batch, -1, groups, run).swapaxes(1, 2).reshape(batch, groups, -1)
    mean, variance = (
        moment.repeat(run, 1).reshape(batch, 1, 1, -1) for moment in moments(fp, rows)
    )
    return mean, variance


def norm(
    fp: Arithmetic,
    attrs: Attrs,
    x: Array,
    scale: Array,
    bias: Array | None = None,
    moments: Moments = two_pass,
    form: str = "divide",
) -> Array:
    """Normalise rows or groups. Without a bias this is rms_norm, which has no mean."""
    if bias is None:
        mean, variance = np.zeros(1, np.float32), fp.mean(x * x)
    else:
        mean, variance = _statistics(fp, attrs, x, moments)
    variance = variance + np.float32(attrs["epsilon"])
    deviation = fp.round(np.sqrt(variance), Step.DEVIATION)
    inverse = fp.reciprocal(deviation) if form == "invert" else fp.rsqrt(variance)
    inverse = fp.round(inverse, Step.INVERSE)
    if form == "fold":
        gain = fp.flush(inverse * scale)
        scaled = fp.flush(x * gain)
        return scaled if bias is None else scaled + fp.flush(bias - fp.flush(mean * gain))
    centred = fp.round(x - mean, Step.DIFFERENCE)
    normalised = fp.divide(centred, deviation) if form == "divide" else centred * inverse
    scaled = fp.round(normalised, Step.NORMALISED) * scale
    return scaled if bias is None else fp.round(scaled, Step.PRODUCT) + bias


def reduce_mean(fp: Arithmetic, attrs: Attrs, x: Array) -> Array:
    return np.moveaxis(fp.mean(np.moveaxis(x, attrs["axis"], -1)), -1, attrs["axis"])


MOMENTS: dict[str, tuple[str, Moments]] = {
    "": ("Takes two passes", two_pass),
    "one_pass": ("Takes the variance in one pass, stopping at zero,", one_pass),
    "welford": ("Takes Welford's variance, in lanes only if the row is long,", welford),
    "merged": ("Merges Welford's variance from 32 lanes or more", partial(welford, lanes=32)),
}
FORMS = {
    "divide": "divides by the deviation",
    "invert": "multiplies by the deviation's reciprocal",
    "rsqrt": "multiplies by rsqrt",
    "fold": "folds the norm into x * a + b",
}


def _recipe(op: str, style: Style, form: str, moments: str = "") -> Recipe:
    what, function = MOMENTS[moments]
    what = "Averages the squares" if op == "rms_norm" else what
    options = {"moments": function, "form": form}
    variant = f"{moments}_{form}".lstrip("_")
    return Recipe(op, norm, style, variant, f"{what} and {FORMS[form]}", options)


RECIPES = [
    _recipe("layer_norm", rounding(Step.NORMALISED), "divide"),
    _recipe("layer_norm", PLAIN, "divide", "one_pass"),
    _recipe("layer_norm", PLAIN, "divide", "welford"),
    _recipe("layer_norm", PLAIN, "fold"),
    *(
        _recipe(op, style, form, moments)
        for op in ("layer_norm", "group_norm")
        for style, form, moments in (
            (BOLD_DOWN, "invert", ""),
            (BOLD_UP, "fold", "one_pass"),
            (FAST, "rsqrt", "merged"),
        )
    ),
    _recipe("rms_norm", rounding(Step.DEVIATION), "divide"),
    _recipe("rms_norm", rounding(Step.INVERSE), "rsqrt"),
    _recipe("rms_norm", INEXACT, "rsqrt"),
    _recipe("rms_norm", BOLD_UP, "invert"),
    _recipe("rms_norm", BOLD_DOWN, "fold"),
    _recipe("rms_norm", HALF, "rsqrt"),
    *(Recipe("reduce_mean", reduce_mean, style) for style in (*ORDERS, BOLD_UP, HALF)),
]
