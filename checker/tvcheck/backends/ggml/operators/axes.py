"""Fits a node of any rank into ggml's four axes."""

import math
from collections.abc import Sequence

from tvcheck.backends.ggml.abi import RANK
from tvcheck.backends.ggml.graph import require
from tvcore.model.types import Array, Shape


def runs(is_plain: Sequence[bool]) -> list[list[int]]:
    """Group the axes into four at most. Neighbours merge only if need be, and both are plain."""
    groups: list[list[int]] = []
    spare = len(is_plain) - RANK
    for axis, plain in enumerate(is_plain):
        if spare > 0 and axis and plain and is_plain[axis - 1]:
            groups[-1].append(axis)
            spare -= 1
        else:
            groups.append([axis])
    require(len(groups) <= RANK, f"tensors of {len(groups)} axes")
    return groups


def merged(shape: Sequence[int], groups: list[list[int]]) -> Shape:
    return tuple(math.prod(shape[axis] for axis in group) for group in groups)


def around(array: Array, axis: int) -> Array:
    """View an array with three axes: those before `axis`, itself, and those after it."""
    axis %= array.ndim
    before, after = math.prod(array.shape[:axis]), math.prod(array.shape[axis + 1 :])
    return array.reshape(before, array.shape[axis], after)
