"""Softmax, norms, activations, rotary embedding, attention and linear layers."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tvcheck.backends.torch.operators.registry import operator


@operator
def softmax(x: Tensor, *, axis: int, out: Tensor) -> Tensor:
    return torch.softmax(x, axis, out=out)


@operator
def log_softmax(x: Tensor, *, axis: int, out: Tensor) -> Tensor:
    return torch.log_softmax(x, axis, out=out)


@operator
def layer_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return functional.layer_norm(x, scale.shape, scale, bias, epsilon)


@operator
def rms_norm(x: Tensor, scale: Tensor, *, epsilon: float) -> Tensor:
    return functional.rms_norm(x, scale.shape, scale, epsilon)


@operator
def group_norm(x: Tensor, scale: Tensor, bias: Tensor, *, groups: int, epsilon: float) -> Tensor:
    # `functional.group_norm` calls this, after refusing a lone value as useless for training.
    return torch.group_norm(x.movedim(-1, 1), groups, scale, bias, epsilon).movedim(1, -1)


@operator
def gelu(x: Tensor, *, approximate: str) -> Tensor:
    return functional.gelu(x, approximate=approximate.lower())


@operator
def silu(x: Tensor) -> Tensor:
    return functional.silu(x)


@operator
def swiglu(gate: Tensor, up: Tensor, *, out: Tensor) -> Tensor:
    return torch.mul(functional.silu(gate), up, out=out)


@operator
def rope(x: Tensor, cos: Tensor, sin: Tensor, *, interleaved: bool) -> Tensor:
    cos, sin, turned = cos[:, :, None], sin[:, :, None], 2 * cos.size(-1)
    sizes, axis = ((-1, 2), -1) if interleaved else ((2, -1), -2)
    a, b = x[..., :turned].unflatten(-1, sizes).unbind(axis)
    pairs = torch.stack([a * cos - b * sin, a * sin + b * cos], axis)
    return torch.cat([pairs.flatten(-2), x[..., turned:]], -1)


@operator
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float,
    softcap: float,
    causal: bool,
    offset: int,
    window: int,
) -> Tensor:
    is_causal = causal and offset == window == 0 and mask is None and softcap <= 0
    if causal and not is_causal:
        seen = query.new_ones(query.size(2), key.size(2), dtype=torch.bool).tril(offset)
        seen = seen.triu(offset - window + 1) if window else seen
        if mask is None:
            mask = seen
        else:
            mask = mask.masked_fill(~seen, -math.inf if mask.is_floating_point() else False)
    if softcap > 0:
        return _capped_attention(query * scale, key, value, mask, softcap)
    is_grouped = query.size(1) != key.size(1)
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=is_causal, scale=scale, enable_gqa=is_grouped
    )


def _capped_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, softcap: float
) -> Tensor:
    key, value = (x.repeat_interleave(query.size(1) // x.size(1), 1) for x in (key, value))
    scores = torch.tanh(query @ key.mT / softcap) * softcap
    if mask is not None:
        scores = scores + mask if mask.is_floating_point() else scores.masked_fill(~mask, -math.inf)
    sees_nothing = scores.isneginf().all(-1, keepdim=True)
    return torch.softmax(scores, -1).masked_fill(sees_nothing, 0) @ value


@operator
def linear(x: Tensor, weight: Tensor, bias: Tensor, *, activation: str) -> Tensor:
    result = functional.linear(x, weight, bias)
    if activation == "NONE":
        return result
    return functional.relu(result) if activation == "RELU" else functional.gelu(result)
