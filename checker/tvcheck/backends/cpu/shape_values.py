"""Operators on shapes, which are 1-D int64 arrays."""

import numpy as np

from tvcheck.backends.cpu.integers import bit_length
from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore.model.types import Array

OPERATORS.update(
    add_shape=np.add,
    sub_shape=np.subtract,
    mul_shape=np.multiply,
    div_floor_shape=np.floor_divide,
    div_ceil_shape=lambda a, b: -(-a // b),
    mod_shape=np.mod,
    max_shape=np.maximum,
    min_shape=np.minimum,
    exp2_shape=lambda a: 1 << a,
    log2_floor_shape=lambda a: bit_length(a) - 1,
    log2_ceil_shape=lambda a: bit_length(a - 1),
    concat_shape=lambda *shapes: np.concatenate(shapes),
    slice_shape=lambda a, start, size: a[start[0] : start[0] + size[0]],
    dim=lambda x, *, axis: np.array([x.shape[axis]]),
)


@operator
def assert_equal_shape(a: Array, b: Array, *, allow_broadcast: bool) -> tuple[()]:
    if not np.all((a == b) | (allow_broadcast & ((a == 1) | (b == 1)))):
        raise ValueError(f"the shapes {a.tolist()} and {b.tolist()} differ")
    return ()
