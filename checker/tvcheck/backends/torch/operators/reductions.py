"""Reductions, scans and searches along an axis."""

import torch
from torch import Tensor

from tvcheck.backends.torch.operators.registry import (
    OPERATORS,
    Operator,
    operator,
    require_propagation,
)

_REDUCTIONS = {
    "reduce_all": torch.all,
    "reduce_any": torch.any,
    "reduce_max": torch.amax,
    "reduce_mean": torch.mean,
    "reduce_min": torch.amin,
    "reduce_product": torch.prod,
    "reduce_sum": torch.sum,
}


def _reduction(function: Operator) -> Operator:
    def reduce(x: Tensor, *, axis: int, nan_mode: str = "PROPAGATE", out: Tensor) -> Tensor:
        require_propagation(x, nan_mode)
        return function(x, axis, keepdim=True, out=out)

    return reduce


OPERATORS.update({name: _reduction(function) for name, function in _REDUCTIONS.items()})


@operator
def argmax(x: Tensor, *, axis: int, nan_mode: str) -> Tensor:
    require_propagation(x, nan_mode)
    return torch.argmax(x, axis).int()


@operator
def cumsum(x: Tensor, *, axis: int, exclusive: bool, reverse: bool, out: Tensor) -> Tensor:
    if reverse:
        x = x.flip(axis)
    if exclusive:
        first = torch.zeros_like(x.narrow(axis, 0, 1))
        x = torch.cat([first, x.narrow(axis, 0, x.size(axis) - 1)], axis)
    if reverse:
        return torch.cumsum(x, axis, dtype=x.dtype).flip(axis)
    return torch.cumsum(x, axis, dtype=x.dtype, out=out)


@operator
def top_k(x: Tensor, *, k: int) -> tuple[Tensor, Tensor]:
    values, indices = torch.topk(x, k)
    return values, indices.int()
