"""Inputs that are simpler than given ones: cut down to smaller shapes, or with plainer values."""

from collections.abc import Iterator, Sequence

import numpy as np

from tvcore.model.node import Operand
from tvcore.model.types import Array, widen

Inputs = tuple[Array, ...]
# An operand's place, some of its flat indices, and their new values.
Edit = tuple[int, Array, Array]

_MOST_PIECES = 32


def cropped(inputs: Inputs, operands: Sequence[Operand], from_end: bool) -> Inputs | None:
    """The first or last corner of each input, if the new operands fit into the old."""
    arrays = []
    for array, operand in zip(inputs, operands, strict=False):
        if operand.value is not None:
            arrays.append(operand.value)
            continue
        shape = (1,) * (array.ndim - len(operand.shape)) + operand.shape
        if len(shape) != array.ndim or np.greater(shape, array.shape).any():
            return None
        corner = [slice(-size, None) if from_end else slice(size) for size in shape]
        arrays.append(array[(*corner, ...)].reshape(operand.shape).astype(operand.dtype))
    return tuple(arrays) if len(arrays) == len(operands) else None


def edited(inputs: Inputs, edits: Sequence[Edit]) -> Inputs:
    arrays = [array.copy() for array in inputs]
    for place, indices, values in edits:
        arrays[place].reshape(-1)[indices] = values
    return tuple(arrays)


def edits(inputs: Inputs, operands: Sequence[Operand]) -> Iterator[list[Edit]]:
    """Groups of edits, boldest first: zeros, ones, whole numbers and halves, in more pieces."""
    for plainer in (np.zeros_like, np.sign, np.trunc, lambda values: np.trunc(values / 2)):
        for pieces in (1, 4, _MOST_PIECES):
            group: list[Edit] = []
            for place, operand in enumerate(operands):
                if operand.value is None:
                    with np.errstate(invalid="ignore"):
                        values = widen(inputs[place]).astype(np.float64).ravel()
                        wanted = plainer(values)
                    # NaN and the infinities become zero, or stay as they are.
                    plain = (wanted != values) & (np.isfinite(values) | (wanted == 0))
                    shares = np.array_split(np.flatnonzero(plain), pieces)
                    group += [
                        (place, at, wanted[at].astype(operand.dtype)) for at in shares if at.size
                    ]
            yield group
