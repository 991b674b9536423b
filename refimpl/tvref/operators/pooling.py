"""Pools over NHWC tensors. Padding takes no part in a result."""

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.folds import largest, ordered_sum
from tvref.integers import bit_length, saturate, scale_32
from tvref.registry import operator
from tvref.windows import map_windows, sliding


@operator
def avg_pool2d(
    input: Array, input_zp: Array, output_zp: Array,
    *, kernel: list[int], stride: list[int], pad: list[int], node: Node,
) -> Array:  # fmt: skip
    """The mean of each window. Integers multiply by a fixed-point reciprocal of the count."""
    traits = TYPES[node.outputs[0].type]

    def mean(patches: Array, inside: Array) -> Array:
        count = inside.sum(axis=1, keepdims=True)
        if traits.is_float:
            return np.asarray(ordered_sum(patches, 2, traits.name)[:, :, 0] / count)
        bits = bit_length(count - 1)
        reciprocal = (((1 << 30) + 1) << bits) // count
        scaled = scale_32(ordered_sum(patches, 2, "int32")[:, :, 0], reciprocal, 30 + bits)
        return saturate(scaled + output_zp, traits.lowest, traits.highest)

    return map_windows(input - input_zp, sliding(node, kernel, pad, stride), 0, mean)


@operator
def max_pool2d(
    input: Array, *, kernel: list[int], stride: list[int], pad: list[int], nan_mode: str, node: Node
) -> Array:
    """The largest value in each window."""
    traits = TYPES[node.outputs[0].type]
    weakest_float = np.nan if nan_mode == "IGNORE" else -np.inf
    never_wins = weakest_float if traits.is_float else traits.lowest
    axes = sliding(node, kernel, pad, stride)
    return map_windows(
        input, axes, never_wins, lambda patches, _: largest(patches, 2, nan_mode)[:, :, 0]
    )
