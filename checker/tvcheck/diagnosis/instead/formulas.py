"""The fused operators and the sums, with a name for each step that a kernel could get wrong."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from tvcheck.backends.cpu import fused
from tvcheck.backends.cpu.elementwise import erf, sigmoid
from tvcheck.backends.cpu.integers import centred, saturate
from tvcheck.diagnosis.instead.computation import Computation, Stages, formula
from tvcore.model.types import Array


def _along(axis: int, function: Callable[[Array], Array], x: Array) -> Array:
    return np.moveaxis(function(np.moveaxis(x, axis, -1)), -1, axis)


def _exponentials(c: Computation, row: Array, peak: Array) -> Array:
    return c.chain(row, {"subtracting the maximum": lambda x: x - peak, "exponentiating": np.exp})


def _softmax_parts(c: Computation, row: Array, numerators: str) -> tuple[Array, Array]:
    peak = c.reduce("the maximum", np.maximum, row)
    terms = _exponentials(c, row, c.peak("the sum of exponentials", row, peak))
    total = c.reduce("the sum of exponentials", np.add, terms)
    return _exponentials(c, row, c.peak(numerators, row, peak)), total


def _shares(c: Computation, row: Array) -> Array:
    weights, total = _softmax_parts(c, row, "the numerators")
    return c.chain(weights, {"dividing by the sum": lambda x: x / total})


@formula("softmax")
def softmax(c: Computation, x: Array, *, axis: int) -> Array:
    return _along(axis, partial(_shares, c), x)


@formula("quantized_softmax")
def quantized_softmax(c: Computation, x: Array, *, input_scale: float) -> Array:
    differences = c.value("the differences from the maximum", x.astype(int) - x.max(-1)[..., None])
    shares = _shares(c, differences.astype(np.float32) * np.float32(input_scale))
    codes = c.value("the scaled shares", shares * c.value("the factor 256", 256))
    return c.chain(np.rint(codes) - 128, {"saturating": lambda x: saturate(x, "int8")}).astype(int)


@formula("log_softmax")
def log_softmax(c: Computation, x: Array, *, axis: int) -> Array:
    def of_row(row: Array) -> Array:
        peak = c.reduce("the maximum", np.maximum, row)
        terms = _exponentials(c, row, c.peak("the sum of exponentials", row, peak))
        total = c.reduce("the sum of exponentials", np.add, terms)
        shifted = c.value("the shifted input", row - peak)
        return np.asarray(shifted - c.chain(total, {"taking the logarithm": np.log}))

    return _along(axis, of_row, x)


def _root(c: Computation, x: Array, name: str, epsilon: float) -> Array:
    squares = c.chain(x, {"squaring": np.square})
    stages: Stages = {
        "adding epsilon": lambda x: x + np.float32(epsilon),
        "taking the root": np.sqrt,
    }
    return c.chain(c.mean(name, squares), stages)


def _standardised(c: Computation, x: Array, epsilon: float) -> Array:
    mean = c.mean("the mean", x)
    spread = c.chain(x, {"subtracting the mean for the variance": lambda x: x - mean})
    root = _root(c, spread, "the variance", epsilon)
    return c.chain(x, {"subtracting the mean": lambda x: x - mean, "dividing": lambda x: x / root})


def _affine(c: Computation, x: Array, scale: Array, bias: Array) -> Array:
    return c.chain(x, {"scaling": lambda x: x * scale, "adding the bias": lambda x: x + bias})


@formula("rms_norm")
def rms_norm(c: Computation, x: Array, scale: Array, *, epsilon: float) -> Array:
    def normalise(x: Array) -> Array:
        return np.asarray(x / _root(c, x, "the mean square", epsilon))

    return c.chain(x, {"normalising": normalise, "scaling": lambda x: x * scale})


@formula("layer_norm")
def layer_norm(c: Computation, x: Array, scale: Array, bias: Array, *, epsilon: float) -> Array:
    return _affine(c, _standardised(c, x, epsilon), scale, bias)


@formula("group_norm")
def group_norm(
    c: Computation, x: Array, scale: Array, bias: Array, *, groups: int, epsilon: float
) -> Array:
    width = x.shape[-1] // groups
    order = np.argsort(c.owners("the group of channel i", x.shape[-1], width), kind="stable")
    grouped = x[..., order].reshape(len(x), -1, groups, width).swapaxes(1, 2)
    rows = _standardised(c, grouped.reshape(len(x), groups, -1), epsilon)
    result = rows.reshape(grouped.shape).swapaxes(1, 2).reshape(x.shape)
    return _affine(c, result[..., np.argsort(order)], scale, bias)


@formula("gelu")
def gelu(c: Computation, x: Array, *, approximate: str) -> Array:
    if approximate != "TANH":
        step = c.chain(x, {"dividing by the root of 2": lambda x: x * 0.5**0.5, "taking erf": erf})
    else:
        inner = x + 0.044715 * c.value("the cube", x * x * x)
        factor = math.sqrt(2 / math.pi)
        step = c.chain(inner, {"scaling": lambda x: x * factor, "taking tanh": np.tanh})
    return np.asarray(0.5 * x * c.value("the factor of x", 1 + step))


@formula("silu", "swiglu")
def gated(c: Computation, gate: Array, up: Array | None = None) -> Array:
    result = gate * c.chain(gate, {"taking the sigmoid": sigmoid})
    return np.asarray(result if up is None else c.value("the gate's silu", result) * up)


@formula("rope")
def rope(c: Computation, x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    pair = np.arange(cos.shape[-1])
    distance = c.value("the distance within a pair", 1 if interleaved else len(pair))
    first = 2 * pair if interleaved else pair
    a, b, cos, sin = x[..., first], x[..., first + distance], cos[:, :, None], sin[:, :, None]
    turned = c.value("the features that are not turned", x).copy()
    turned[..., first] = a * cos - c.value("the sine's term in a pair's first result", b * sin)
    turned[..., first + distance] = b * cos + c.value(
        "the sine's term in a pair's second result", a * sin
    )
    return turned


@formula("attention")
def attention(
    c: Computation,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    scale: float,
    softcap: float,
    causal: bool,
    offset: int,
    window: int,
) -> Array:
    heads, rows, keys = query.shape[1], np.arange(query.shape[2])[:, None], np.arange(key.shape[2])
    shared = c.owners("the key head of query head i", heads, heads // key.shape[1])
    hidden = c.value("the score of a masked key", np.float32(-np.inf))
    outside = c.value("the score of a key outside the causal band", np.float32(-np.inf))

    def capped(x: Array) -> Array:
        return np.asarray(softcap * np.tanh(x / softcap)) if softcap > 0 else x

    def masked(x: Array) -> Array:
        if mask is None:
            return x
        return np.asarray(np.where(mask, x, hidden) if mask.dtype == bool else x + mask)

    def banded(x: Array) -> Array:
        seen = keys <= c.value("a query's last visible key", rows + offset)
        if window:
            seen &= keys >= c.value("a query's first visible key", rows + offset - window + 1)
        return np.where(seen | (not causal), x, outside)

    scores = c.chain(
        c.product("the product of query and key", query, key[:, shared].swapaxes(2, 3)),
        {
            "scaling": lambda x: x * np.float32(scale),
            "applying softcap": capped,
            "applying the mask": masked,
            "applying the causal mask": banded,
        },
    )
    scores = c.keys("keys", c.value("the scores", scores, "B H S L"))
    weights, total = _softmax_parts(c, scores, "the weighted sum of values")
    is_blind = np.isneginf(scores).all(-1, keepdims=True)
    return c.chain(
        c.product("the weighted sum of values", weights, value[:, shared]),
        {
            "dividing by the sum": lambda x: x / total,
            "zeroing the rows that see no key": lambda x: np.where(is_blind, 0, x),
        },
    )


@formula("linear")
def linear(c: Computation, x: Array, weight: Array, bias: Array, *, activation: str) -> Array:
    def activate(x: Array) -> Array:
        if activation == "GELU":
            return fused.gelu(x, approximate="NONE")
        return np.maximum(x, 0) if activation == "RELU" else x

    stages = {"adding the bias": lambda x: x + bias, "applying the activation": activate}
    return c.chain(c.product("the sum", x, weight.T), stages)


@formula("matmul")
def matmul(c: Computation, a: Array, b: Array, a_zp: Array, b_zp: Array) -> Array:
    return c.product("the sum", centred(a, a_zp), centred(b, b_zp))


@formula("reduce_sum")
def reduce_sum(c: Computation, x: Array, *, axis: int) -> Array:
    return _along(axis, partial(c.reduce, "the sum", np.add), x)


@formula("reduce_mean")
def reduce_mean(c: Computation, x: Array, *, axis: int) -> Array:
    return _along(axis, partial(c.mean, "the mean"), x)


@formula("cumsum")
def cumsum(c: Computation, x: Array, *, axis: int, exclusive: bool, reverse: bool) -> Array:
    def of_row(row: Array) -> Array:
        order = slice(None, None, -1 if reverse else 1)
        sums = c.scan("the running sum", row[..., order])
        if exclusive:
            sums = np.concatenate([np.zeros_like(sums[..., :1]), sums[..., :-1]], -1)
        return sums[..., order]

    return _along(axis, of_row, x)
