"""Model-written wrong kernels for the fused operators, made without sight of any suite.

Each has one fault, and is otherwise the kernel in `UNFAULTED`. A cited report is the model for
a fault, not a thing reproduced: tile sizes, types and even the operator may differ, and where a
report gives only the symptom, the mechanism is a guess.
"""

from typing import Any

from . import (
    activations,
    attention_arithmetic,
    attention_layout,
    attention_masks,
    convolution,
    group_norm,
    linear,
    log_softmax,
    reductions,
    rope,
    row_norms,
    softmax,
    top_k,
)
from .family import Family, Run, WrongKernel

__all__ = ["KERNELS", "UNFAULTED", "WrongKernel"]

_FAMILIES: list[Family[Any]] = [
    softmax.SOFTMAX,
    log_softmax.LOG_SOFTMAX,
    row_norms.LAYER_NORM,
    row_norms.RMS_NORM,
    group_norm.GROUP_NORM,
    activations.GELU,
    activations.SILU,
    activations.SWIGLU,
    rope.ROPE,
    attention_masks.ATTENTION,
    attention_layout.ATTENTION,
    attention_arithmetic.ATTENTION,
    linear.LINEAR,
    reductions.MEAN,
    reductions.CUMSUM,
    top_k.TOP_K,
    convolution.CONV,
]

KERNELS: list[WrongKernel] = [kernel for family in _FAMILIES for kernel in family.kernels]
UNFAULTED: dict[str, Run] = {family.op: family.unfaulted for family in _FAMILIES}
