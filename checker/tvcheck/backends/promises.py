"""Tells the mode of a call from its arrays, for a backend whose kernels promise different ones."""

from collections.abc import Collection, Sequence

import numpy as np

from tvcore.model.types import Array

_ALIGNMENT = 64


def unpromised(
    modes: Collection[str], inputs: Sequence[Array], outputs: Sequence[Array]
) -> set[str]:
    """What a kernel with these `modes` would have to promise, to be given these arrays."""
    arrays = [array for array in (*inputs, *outputs) if array.size]
    needs = {
        "strided": "views" not in modes
        and any(not array.flags.c_contiguous or array.ctypes.data % _ALIGNMENT for array in arrays),
        "views": not all(map(_has_one_pitch, arrays)),
        "inplace": any(np.may_share_memory(a, b) for a in inputs for b in outputs),
    }
    return {mode for mode, needed in needs.items() if needed}.difference(modes)


def _has_one_pitch(array: Array) -> bool:
    """Whether the rows are dense and evenly spaced. A kernel may read the stride of any axis."""
    least = array.itemsize
    for depth, (length, stride) in enumerate(
        zip(array.shape[::-1], array.strides[::-1], strict=True)
    ):
        if stride < least or (stride > least and depth != 1):
            return False
        least = stride * length
    return True
