"""Attention, as the custom operator that XNNPACK's delegate takes. LiteRT has no kernel for it."""

from dataclasses import replace
from typing import Any

import numpy as np

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, swap_axes
from tvcore import Node
from tvcore.formats.alternatives import causal_mask


@lowers("attention")
def attention(
    node: Node, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None
) -> Tensor:
    # Its mask is one of floats, and its tokens come before its heads.
    hidden, zero = constant(-np.inf, query.type), constant(0, query.type)
    if mask and mask.type == "bool":
        mask = _select(mask, zero, hidden)
    if node.attrs["causal"]:
        mask = _select(constant(causal_mask(node), "bool"), mask or zero, hidden)
    inputs = [swap_axes(x, 1, 2) for x in (query, key, value)] + ([mask] if mask else [])
    options: dict[str, Any] = {"scale": float(node.attrs["scale"])}
    if node.attrs["softcap"] > 0:
        options["logit_cap"] = float(node.attrs["softcap"])
    shape = (*inputs[0].shape[:3], value.shape[3])
    output = apply("odml.scaled_dot_product_attention", *inputs, shape=shape, **options)
    return swap_axes(output, 1, 2)


def _select(condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    return replace(apply("SELECT_V2", condition, chosen, other, type=other.type), converts=True)
