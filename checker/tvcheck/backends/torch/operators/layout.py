"""Operators that move data and compute nothing."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tvcheck.backends.torch.operators.registry import OPERATORS, operator


def last_axis_first(sides: list[int]) -> list[int]:
    """Put pairs of paddings, one for each axis, in the order that `functional.pad` takes."""
    return [side for at in range(len(sides) - 2, -1, -2) for side in sides[at : at + 2]]


@operator
def const(*, values: Any, out: Tensor) -> Tensor:
    return torch.tensor(values, dtype=out.dtype, device=out.device).reshape(out.shape)


@operator
def identity(x: Tensor) -> Tensor:
    return x


@operator
def concat(*inputs: Tensor, axis: int = 0, out: Tensor) -> Tensor:
    return torch.cat(inputs, axis, out=out)


@operator
def stack(*inputs: Tensor, axis: int, out: Tensor) -> Tensor:
    return torch.stack(inputs, axis, out=out)


@operator
def pad(x: Tensor, *, padding: list[int], pad_const: list[float]) -> Tensor:
    return functional.pad(x, last_axis_first(padding), value=pad_const[0])


@operator
def reshape(x: Tensor, *, shape: list[int]) -> Tensor:
    return x.reshape(shape)


@operator
def reverse(x: Tensor, *, axis: int) -> Tensor:
    return x.flip(axis)


@operator
def slice_(x: Tensor, *, start: list[int], size: list[int]) -> Tensor:
    return x[tuple(slice(at, at + length) for at, length in zip(start, size, strict=True))]


@operator
def tile(x: Tensor, *, multiples: list[int]) -> Tensor:
    return x.tile(multiples)


@operator
def transpose(x: Tensor, *, perms: list[int]) -> Tensor:
    return x.permute(perms)


@operator
def gather(values: Tensor, indices: Tensor, *, out: Tensor) -> Tensor:
    return torch.gather(values, 1, indices[..., None].expand(out.shape), out=out)


@operator
def scatter(values: Tensor, indices: Tensor, updates: Tensor, *, out: Tensor) -> Tensor:
    return torch.scatter(values, 1, indices[..., None].expand(updates.shape), updates, out=out)


@operator
def dim(x: Tensor, *, axis: int, out: Tensor) -> Tensor:
    return out.fill_(x.size(axis))


OPERATORS.update(const_shape=const, concat_shape=concat, slice_shape=slice_)
