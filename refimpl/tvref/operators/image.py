"""Resampling of NHWC images."""

from typing import NamedTuple

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.integers import (
    saturate,
)
from tvref.registry import operator


class _Side(NamedTuple):
    source: Array
    weight: Array


@operator
def resize(
    input: Array, scale: Array, offset: Array, border: Array, *, mode: str, node: Node
) -> Array:
    """Sample at scaled positions. Bilinear integers are left multiplied by both numerators."""
    _, height, width, _ = node.outputs[0].shape
    rows = _neighbours(height, input.shape[1], scale[0], scale[1], offset[0])
    columns = _neighbours(width, input.shape[2], scale[2], scale[3], offset[1])
    if mode == "NEAREST_NEIGHBOR":
        return input.take(_nearest(*rows), 1).take(_nearest(*columns), 2)
    total = sum(
        input.take(y, 1).take(x, 2) * (y_weight[:, None] * x_weight)[:, :, None]
        for y, y_weight in rows
        for x, x_weight in columns
    )
    is_float = TYPES[node.inputs[0].type].is_float
    return np.asarray(total / (scale[0] * scale[2]) if is_float else total)


def _neighbours(
    outputs: int, inputs: int, numerator: int, denominator: int, offset: int
) -> tuple[_Side, _Side]:
    """Find the inputs on either side of each output, with weights that sum to `numerator`."""
    index, past = np.divmod(np.arange(outputs) * denominator + offset, numerator)
    before, after = saturate(index, 0, inputs - 1), saturate(index + 1, 0, inputs - 1)
    return _Side(before, numerator - past), _Side(after, past)


def _nearest(before: _Side, after: _Side) -> Array:
    return np.where(after.weight >= before.weight, after.source, before.source)
