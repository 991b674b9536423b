"""The references of the fused operators agree with PyTorch in float64."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from torch.nn import functional

from tvcore import Node, Operand
from tvref.registry import references

pytestmark = pytest.mark.tools

BOTH = (False, True)
EPSILONS = (2.0**-17, 0.25)


def drawn(*shapes, spread=1.0):
    """Normal values that float32 holds, as those of a suite do."""
    random = torch.Generator().manual_seed(len(shapes) + sum(map(sum, shapes)))
    return [(torch.randn(shape, generator=random) * spread).double() for shape in shapes]


def reference(op, inputs, outputs, **attrs):
    types = {torch.float64: "float32", torch.int32: "int32", torch.bool: "bool"}

    def operands(tensors):
        return tuple(Operand("x", tuple(x.shape), types[x.dtype]) for x in tensors)

    node = Node(op, attrs, operands(inputs), operands(outputs))
    return references()[op](node, [x.contiguous().numpy().copy() for x in inputs])


def agrees(op, inputs, right, **attrs):
    (result,) = reference(op, inputs, [right], **attrs)
    assert result.shape == right.shape
    np.testing.assert_allclose(result, right.numpy(), rtol=1e-12, atol=1e-12, equal_nan=True)


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_softmax(op, axis):
    (x,) = drawn((5, 7, 131), spread=4)
    for shift in (0, 1024, -1024):
        shifted = (x + shift).float().double()
        agrees(op, [shifted], getattr(torch, op)(shifted, axis), axis=axis)
    x[0, 0, :9], x[1, 1], x[2, 2, 2], x[3, 3, 3] = -math.inf, -math.inf, math.inf, math.nan
    right = getattr(torch, op)(x, axis)
    agrees(op, [x], right, axis=axis)


@pytest.mark.parametrize("epsilon", EPSILONS)
@pytest.mark.parametrize("shape", [(1,), (33,), (3, 768), (2, 3, 2, 17)])
def test_layer_norm_and_rms_norm(shape, epsilon):
    x, scale, bias = drawn(shape, shape[-1:], shape[-1:])
    for values in (x, x / 256, x * 256):
        right = functional.layer_norm(values, shape[-1:], scale, bias, epsilon)
        agrees("layer_norm", [values, scale, bias], right, epsilon=epsilon)
        right = functional.rms_norm(values, shape[-1:], scale, epsilon)
        agrees("rms_norm", [values, scale], right, epsilon=epsilon)


@pytest.mark.parametrize("epsilon", EPSILONS)
@pytest.mark.parametrize("groups", [1, 2, 3, 12])
def test_group_norm(groups, epsilon):
    x, scale, bias = drawn((2, 3, 5, 12), (12,), (12,))
    right = functional.group_norm(x.movedim(-1, 1), groups, scale, bias, epsilon).movedim(1, -1)
    agrees("group_norm", [x, scale, bias], right, groups=groups, epsilon=epsilon)


@pytest.mark.parametrize("shape", [(), (3, 200)])
def test_activations(shape):
    x, up = drawn(shape, shape, spread=5)
    for form in ("NONE", "TANH"):
        agrees("gelu", [x], functional.gelu(x, approximate=form.lower()), approximate=form)
    agrees("silu", [x], functional.silu(x))
    agrees("swiglu", [x, up], functional.silu(x) * up)


@pytest.mark.parametrize("interleaved", BOTH)
@pytest.mark.parametrize(("size", "pairs"), [(2, 1), (16, 8), (16, 3), (7, 2)])
def test_rope_is_a_complex_product(size, pairs, interleaved):
    x, cos, sin = drawn((2, 5, 3, size), (2, 5, pairs), (2, 5, pairs))
    first = torch.arange(pairs) * (1 + interleaved)
    second = first + (1 if interleaved else pairs)
    turned = torch.complex(x[..., first], x[..., second]) * torch.complex(cos, sin)[:, :, None]
    right = x.clone()
    right[..., first], right[..., second] = turned.real, turned.imag
    agrees("rope", [x, cos, sin], right, interleaved=interleaved)


def masks(queries, keys):
    """No mask, and each kind in each shape. The first query sees no key."""
    yield []
    for sizes in product((1, 2), (1, 6)):
        added, chance = drawn((*sizes, queries, keys), (*sizes, queries, keys))
        chance[:, :, 0] = -1
        yield [chance > -0.5]
        yield [added.masked_fill(chance < -0.5, -math.inf)]


@pytest.mark.parametrize("softcap", [0.0, 1.5])
@pytest.mark.parametrize(("groups", "queries", "keys"), [(6, 5, 5), (2, 4, 19), (1, 9, 3)])
@pytest.mark.parametrize(
    ("causal", "offset", "window"),
    [(False, 0, 0), (True, 0, 0), (True, 15, 0), (True, -2, 0), (True, 0, 1), (True, 2, 3)],
)
def test_attention(groups, queries, keys, softcap, causal, offset, window):
    inputs = drawn((2, 6, queries, 8), (2, groups, keys, 8), (2, groups, keys, 5))
    attrs = {"softcap": softcap, "causal": causal, "offset": offset, "window": window}
    behind = torch.arange(queries)[:, None] + offset - torch.arange(keys)
    hidden = ((behind < 0) | (behind >= (window or math.inf))) & causal
    for mask in masks(queries, keys):
        added = torch.zeros(queries, keys, dtype=torch.float64).masked_fill(hidden, -math.inf)
        for given in mask:
            added = added + (given.double().log() if given.dtype == torch.bool else given)
        if softcap:
            key, value = (x.repeat_interleave(6 // groups, 1) for x in inputs[1:])
            scores = softcap * torch.tanh(0.375 * inputs[0] @ key.mT / softcap)
            right = torch.softmax(scores + added, -1).nan_to_num() @ value
        else:
            right = functional.scaled_dot_product_attention(
                *inputs, added, scale=0.375, enable_gqa=True
            )
        agrees("attention", inputs + mask, right, scale=0.375, **attrs)


def test_causal_attention_with_no_offset_is_is_causal():
    inputs = drawn((1, 2, 4, 8), (1, 2, 7, 8), (1, 2, 7, 8))
    right = functional.scaled_dot_product_attention(*inputs, is_causal=True, scale=0.5)
    agrees("attention", inputs, right, scale=0.5, softcap=0.0, causal=True, offset=0, window=0)


@pytest.mark.parametrize(
    ("activation", "function"),
    [("NONE", torch.clone), ("RELU", functional.relu), ("GELU", functional.gelu)],
)
def test_linear(activation, function):
    inputs = drawn((5, 67), (9, 67), (9,), spread=0.5)
    agrees("linear", inputs, function(functional.linear(*inputs)), activation=activation)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_reduce_mean(axis):
    (x,) = drawn((3, 1, 130))
    agrees("reduce_mean", [x], x.mean(axis, keepdim=True), axis=axis)


@pytest.mark.parametrize(("exclusive", "reverse"), list(product(BOTH, BOTH)))
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_cumsum(axis, exclusive, reverse):
    (floats,) = drawn((3, 1, 70))
    for x in (floats, (floats * 1000).int()):
        right = x.flip(axis).cumsum(axis).flip(axis) if reverse else x.cumsum(axis)
        right = (right - x if exclusive else right).to(x.dtype)
        agrees("cumsum", [x], right, axis=axis, exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("k", [1, 5, 40])
def test_top_k(k):
    (x,) = drawn((2, 3, 40))
    x[0, 0, 3], x[0, 0, 7] = math.inf, -math.inf
    values, indices = torch.topk(x, k)
    results = reference("top_k", [x], [values, indices.int()], k=k)
    assert [result.tolist() for result in results] == [values.tolist(), indices.tolist()]


@pytest.mark.parametrize("groups", [1, 2, 6])
@pytest.mark.parametrize(
    ("pad", "stride", "dilation"),
    [
        ([0, 0, 0, 0], [1, 1], [1, 1]),
        ([1, 2, 0, 3], [2, 3], [1, 1]),
        ([4, 0, 1, 1], [3, 2], [2, 3]),
    ],
)
def test_grouped_conv2d(groups, pad, stride, dilation):
    x, weight, bias = inputs = drawn((2, 9, 10, 6), (12, 3, 2, 6 // groups), (12,))
    padded = functional.pad(x.movedim(-1, 1), pad[2:] + pad[:2])
    right = functional.conv2d(padded, weight.movedim(-1, 1), bias, stride, 0, dilation, groups)
    attrs = {"groups": groups, "pad": pad, "stride": stride, "dilation": dilation}
    agrees("grouped_conv2d", inputs, right.movedim(1, -1), **attrs)
