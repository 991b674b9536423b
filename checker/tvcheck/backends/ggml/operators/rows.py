"""Reductions, scans, searches and norms. ggml has them along the last axis."""

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph, require
from tvcheck.backends.ggml.operators.axes import around
from tvcheck.backends.ggml.operators.registry import operator
from tvcore.model.types import Array

_DESCENDING = 1


def _is_last(x: Array, axis: int) -> bool:
    return axis % x.ndim == x.ndim - 1


def _along(g: Graph, x: Array, axis: int) -> Tensor:
    """Return rows that run along `axis`."""
    return g.rows(x if _is_last(x, axis) else around(x, axis).swapaxes(1, 2))


def _back(g: Graph, result: Tensor, x: Array, axis: int) -> Tensor:
    """Undo `_along`."""
    return result if _is_last(x, axis) else g.transpose(result, 0, 1, 3, 2)


@operator
def reduce_sum(g: Graph, x: Array, *, axis: int) -> Tensor:
    return g.op("sum_rows", _along(g, x, axis))


@operator
def reduce_mean(g: Graph, x: Array, *, axis: int) -> Tensor:
    return g.op("mean", _along(g, x, axis))


@operator
def argmax(g: Graph, x: Array, *, axis: int, out: Array) -> Tensor:
    rows = _along(g, x, axis)
    is_matrix = rows.shape[:2] == (1, 1)
    return g.op("argmax", rows if is_matrix else g.reshape(rows, (out.size, x.shape[axis])))


@operator
def cumsum(g: Graph, x: Array, *, axis: int, exclusive: bool, reverse: bool) -> Tensor:
    require(x.dtype == np.float32, f"cumsum in {x.dtype}")
    require(not (exclusive or reverse), "exclusive or reversed cumsum")
    return _back(g, g.op("cumsum", _along(g, x, axis)), x, axis)


@operator
def softmax(g: Graph, x: Array, *, axis: int) -> Tensor:
    return _back(g, g.op("soft_max", g.dense(_along(g, x, axis))), x, axis)


@operator
def top_k(g: Graph, x: Array, *, k: int) -> tuple[Tensor, Tensor]:
    def picked(rows: Tensor, indices: Tensor) -> Tensor:
        elements = g.reshape(rows, (count, rows.shape[-1], 1))
        return g.op("get_rows", elements, g.reshape(indices, (count, k)))

    count, source = x.size // x.shape[-1], g.dense(x)
    # ggml gives the indices alone, in no order.
    indices = g.op("top_k", source, k)
    values = g.reshape(picked(source, indices), (count, k))
    order = g.op("argsort", values, _DESCENDING)
    return picked(values, order), picked(indices, order)


@operator
def rms_norm(g: Graph, x: Array, scale: Array, *, epsilon: float) -> Tensor:
    return g.op("mul", g.op("rms_norm", g.rows(x), float(epsilon)), g.view(scale))


@operator
def layer_norm(g: Graph, x: Array, scale: Array, bias: Array, *, epsilon: float) -> Tensor:
    return _affine(g, g.op("norm", g.rows(x), float(epsilon)), scale, bias)


@operator
def group_norm(
    g: Graph, x: Array, scale: Array, bias: Array, *, groups: int, epsilon: float
) -> Tensor:
    normal = g.op("group_norm", g.dense(np.moveaxis(x, -1, 1)), groups, float(epsilon))
    return g.transpose(_affine(g, normal, scale[:, None, None], bias[:, None, None]), 0, 2, 3, 1)


def _affine(g: Graph, normal: Tensor, scale: Array, bias: Array) -> Tensor:
    return g.op("add", g.op("mul", normal, g.view(scale)), g.view(bias))
