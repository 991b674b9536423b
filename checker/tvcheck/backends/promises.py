"""For a backend of several kernels: keeps what one promises or declares from the others."""

from collections.abc import Collection, Sequence
from itertools import permutations

import numpy as np

from tvcore.errors import UserError
from tvcore.model.types import Array
from tvcore.userfiles.takes import Takes

_ALIGNMENT = 64


def shared_precision(kernels: Sequence[tuple[Takes, Collection[str]]]) -> list[str]:
    """Join the kernels' declarations, `OP=NAME`. Bounds widen by operator, so all must agree."""
    for (first, declared), (other, its_own) in permutations(kernels, 2):
        for op, _, name in (word.partition("=") for word in declared if word not in its_own):
            if op in other.ops:
                raise UserError(
                    f"{first.name} declares the precision {name}, which would excuse {other.name} "
                    "too; declare it for both, or check them in separate runs"
                )
    return list(dict.fromkeys(word for _, declared in kernels for word in declared))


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
