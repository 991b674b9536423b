"""Elementwise operators. Shape operators are the same ones, on int64 tensors."""

from functools import partial

import torch
from torch import Tensor

from tvcheck.backends.torch.operators.registry import (
    OPERATORS,
    Operator,
    operator,
    require,
    require_propagation,
)

_SAME_NAME = (
    *("abs", "add", "ceil", "cos", "erf", "exp", "floor", "greater", "greater_equal", "log"),
    *("pow", "reciprocal", "rsqrt", "sigmoid", "sin", "sub", "tanh"),
    *(f"{kind}_{op}" for kind in ("bitwise", "logical") for op in ("and", "not", "or", "xor")),
)
_DIRECT = {name: getattr(torch, name) for name in _SAME_NAME} | {
    "equal": torch.eq,
    "intdiv": partial(torch.div, rounding_mode="trunc"),
    "logical_left_shift": torch.bitwise_left_shift,
    "negate": torch.neg,
    "select": torch.where,
    "add_shape": torch.add,
    "div_floor_shape": torch.floor_divide,
    "max_shape": torch.maximum,
    "min_shape": torch.minimum,
    "mod_shape": torch.remainder,
    "mul_shape": torch.mul,
    "sub_shape": torch.sub,
}
_UNSIGNED = {torch.int8: torch.uint8, torch.int16: torch.uint16, torch.int32: torch.uint32}


def _direct(function: Operator) -> Operator:
    return lambda *inputs, out: function(*inputs, out=out)


OPERATORS.update({name: _direct(function) for name, function in _DIRECT.items()})


@operator
def maximum(a: Tensor, b: Tensor, *, nan_mode: str, out: Tensor) -> Tensor:
    return (torch.fmax if nan_mode == "IGNORE" else torch.maximum)(a, b, out=out)


@operator
def minimum(a: Tensor, b: Tensor, *, nan_mode: str, out: Tensor) -> Tensor:
    return (torch.fmin if nan_mode == "IGNORE" else torch.minimum)(a, b, out=out)


@operator
def clamp(x: Tensor, *, min_val: float, max_val: float, nan_mode: str, out: Tensor) -> Tensor:
    require_propagation(x, nan_mode)
    return torch.clamp(x, min_val, max_val, out=out)


@operator
def mul(a: Tensor, b: Tensor, *, shift: list[int], out: Tensor) -> Tensor:
    require(shift == [0], "product with a shift")
    return torch.mul(a.to(out.dtype), b.to(out.dtype), out=out)


@operator
def arithmetic_right_shift(x: Tensor, count: Tensor, *, round: bool, out: Tensor) -> Tensor:
    require(not round, "shift that rounds")
    return torch.bitwise_right_shift(x, count, out=out)


@operator
def logical_right_shift(x: Tensor, count: Tensor) -> Tensor:
    unsigned = _UNSIGNED[x.dtype]
    return torch.bitwise_right_shift(x.view(unsigned), count.view(unsigned)).view(x.dtype)


@operator
def table(x: Tensor, entries: Tensor, *, out: Tensor) -> Tensor:
    require(x.dtype == torch.int8, "table that interpolates")
    return torch.take(entries, x.long() + 128, out=out)


@operator
def cast(x: Tensor, *, out: Tensor) -> Tensor:
    # PyTorch truncates where TOSA rounds.
    return out.copy_(x.round() if x.is_floating_point() and not out.is_floating_point() else x)
