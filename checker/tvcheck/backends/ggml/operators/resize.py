"""Resizing, where one of ggml's grids samples the same places as the node."""

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph, require, sizes
from tvcheck.backends.ggml.operators.registry import operator
from tvcheck.backends.ggml.operators.windows import planes
from tvcore.model.types import Array

_NEAREST, _BILINEAR, _ALIGN_CORNERS = 0, 1, 1 << 8


@operator
def resize(
    g: Graph, x: Array, scale: Array, offset: Array, border: Array, *, mode: str, out: Array
) -> Tensor:
    require(x.dtype == np.float32, f"interpolation in {x.dtype}")
    axes = list(zip(x.shape[1:3], out.shape[1:3], scale[::2], scale[1::2], offset, strict=True))
    grids = [_BILINEAR, _BILINEAR | _ALIGN_CORNERS] if mode == "BILINEAR" else [_NEAREST]
    fitting = [grid for grid in grids if all(_samples_alike(grid, *axis) for axis in axes)]
    require(fitting, "interpolation with these offsets")
    shape = len(x), x.shape[-1], *out.shape[1:3]
    return g.transpose(g.op("interpolate", planes(g, x), *sizes(shape), fitting[0]), 0, 2, 3, 1)


def _samples_alike(grid: int, size: int, count: int, up: int, down: int, offset: int) -> bool:
    """Compare the positions of the samples along one axis, as exact fractions."""
    index, last = np.arange(count), size - 1
    ours = (index * down + offset).clip(0, last * up)
    if grid == _NEAREST:
        return bool(np.array_equal((2 * ours + up) // (2 * up), index * size // count))
    if grid & _ALIGN_CORNERS:
        theirs, unit = index * last, max(count - 1, 1)
    else:
        theirs, unit = ((2 * index + 1) * size - count).clip(0, last * 2 * count), 2 * count
    return bool(np.array_equal(ours * unit, theirs * up))
