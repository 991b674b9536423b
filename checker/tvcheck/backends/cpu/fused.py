"""Fused operators: softmax, norms, activations, attention and their like."""

import math

import numpy as np

from tvcheck.backends.cpu.elementwise import erf, sigmoid
from tvcheck.backends.cpu.registry import operator
from tvcore.model.types import Array


@operator
def softmax(x: Array, *, axis: int) -> Array:
    weights = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis, keepdims=True))


@operator
def log_softmax(x: Array, *, axis: int) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def _over_rms(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    return np.asarray(x / np.sqrt(np.square(x).mean(axes, keepdims=True) + np.float32(epsilon)))


def _standardised(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    return _over_rms(x - x.mean(axes, keepdims=True), axes, epsilon)


@operator
def rms_norm(x: Array, scale: Array, *, epsilon: float) -> Array:
    return np.asarray(_over_rms(x, (-1,), epsilon) * scale)


@operator
def layer_norm(x: Array, scale: Array, bias: Array, *, epsilon: float) -> Array:
    return np.asarray(_standardised(x, (-1,), epsilon) * scale + bias)


@operator
def group_norm(x: Array, scale: Array, bias: Array, *, groups: int, epsilon: float) -> Array:
    grouped = x.reshape(len(x), -1, groups, x.shape[-1] // groups)
    return np.asarray(_standardised(grouped, (1, 3), epsilon).reshape(x.shape) * scale + bias)


@operator
def gelu(x: Array, *, approximate: str) -> Array:
    if approximate == "TANH":
        step = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
    else:
        step = erf(x * math.sqrt(0.5))
    return np.asarray(0.5 * x * (1 + step))


@operator
def silu(x: Array) -> Array:
    return np.asarray(x * sigmoid(x))


@operator
def swiglu(gate: Array, up: Array) -> Array:
    return np.asarray(silu(gate) * up)


@operator
def linear(x: Array, weight: Array, bias: Array, *, activation: str) -> Array:
    sums = x @ weight.T + bias
    if activation == "GELU":
        return gelu(sums, approximate="NONE")
    return np.asarray(np.maximum(sums, 0) if activation == "RELU" else sums)


@operator
def rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    pair = np.arange(cos.shape[-1])
    first, second = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + len(pair))
    a, b, cos, sin = x[..., first], x[..., second], cos[:, :, None], sin[:, :, None]
    turned = x.copy()
    turned[..., first], turned[..., second] = a * cos - b * sin, a * sin + b * cos
    return turned


@operator
def attention(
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
    (batch, heads, queries, depth), (_, groups, keys, _) = query.shape, key.shape
    # The heads that share their keys are one tall matrix of queries.
    products = query.reshape(batch, groups, -1, depth) @ key.swapaxes(2, 3)
    scores = products.reshape(batch, heads, queries, keys) * np.float32(scale)
    if softcap > 0:
        scores = np.float32(softcap) * np.tanh(scores / np.float32(softcap))
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        age = np.arange(queries)[:, None] + offset - np.arange(keys)
        scores = np.where((age >= 0) & (age < (window or np.inf)), scores, -np.inf)
    sees_nothing = np.isneginf(scores).all(-1, keepdims=True)
    weights = np.where(sees_nothing, 0, softmax(scores, axis=-1))
    mixed = weights.reshape(batch, groups, -1, keys) @ value
    return np.asarray(mixed.reshape(batch, heads, queries, -1))


@operator
def reduce_mean(x: Array, *, axis: int) -> Array:
    return np.asarray(x.mean(axis, keepdims=True))


@operator
def cumsum(x: Array, *, axis: int, exclusive: bool, reverse: bool) -> Array:
    order = slice(None, None, -1 if reverse else 1)
    sums = np.moveaxis(x, axis, 0)[order].cumsum(0)
    if exclusive:  # Subtracting each term from its sum would lose the small ones before it.
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[order], 0, axis)


@operator
def top_k(x: Array, *, k: int) -> tuple[Array, Array]:
    indices = np.argsort(-x, kind="stable")[..., :k]
    return np.take_along_axis(x, indices, -1), indices
