"""Model-written wrong kernels for the low-bit operators, made without sight of any suite.

Each of `KERNELS` has one fault, and is otherwise the kernel in `UNFAULTED`. Each of `UNDER_INT8`
is otherwise the kernel in `UNFAULTED_INT8`, and is wrong even when `int8` is declared.

A cited report is the model for a fault, not a thing reproduced: sizes, formats and even the
operator may differ, and where a report gives only the symptom, the mechanism is a guess. A source
that starts with "modelled" is only a class of bug.
"""

from typing import Any

from benchmarks.fused.wrong.family import Family, Run, WrongKernel

from . import block_matmul, convolution, gguf_matmul, int8_activations, mx_quantize, softmax

__all__ = ["KERNELS", "UNDER_INT8", "UNFAULTED", "UNFAULTED_INT8", "WrongKernel"]

_FAMILIES: list[Family[Any]] = [
    convolution.CONV,
    softmax.SOFTMAX,
    gguf_matmul.GGUF,
    block_matmul.BLOCK,
    mx_quantize.MX,
]
_INT8_FAMILIES: list[Family[Any]] = [int8_activations.GGUF, int8_activations.BLOCK]

KERNELS: list[WrongKernel] = [kernel for family in _FAMILIES for kernel in family.kernels]
UNFAULTED: dict[str, Run] = {family.op: family.unfaulted for family in _FAMILIES}
UNDER_INT8: list[WrongKernel] = [kernel for family in _INT8_FAMILIES for kernel in family.kernels]
UNFAULTED_INT8: dict[str, Run] = {family.op: family.unfaulted for family in _INT8_FAMILIES}
