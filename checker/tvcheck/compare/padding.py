"""The padding that a layout adds to a tensor: what it holds before a call, and may hold after."""

import numpy as np

from tvcheck.compare import poison
from tvcheck.layouts.packing import Packing, stored_place
from tvcheck.layouts.storage import Storage
from tvcore import Graph, Node, Operand
from tvcore.errors import count
from tvcore.model.types import Array

# The kind of poison that is a type's highest value.
_HIGHEST = 1


def fills(subject: Node | Graph, storage: Storage, kind: int) -> dict[int, bytes]:
    """Return the element that fills each laid-out operand's padding before a call.

    An input has its stated value, or else poison, so that a stray read spoils the result. An
    output has noise, so that a copy of an input's padding shows.
    """
    operands, found = subject.inputs + subject.outputs, {}
    for index, packing in storage.packings.items():
        operand = operands[index]
        if index >= len(subject.inputs):
            found[index] = poison.noise(kind)[: operand.dtype.itemsize]
        elif isinstance(packing.pad, str):
            found[index] = poison.element(operand.type, kind)
        else:
            found[index] = np.array(packing.pad).astype(operand.dtype).tobytes()
    return found


def is_poisoned(packing: Packing) -> bool:
    return packing.is_padded and isinstance(packing.pad, str)


def output_poison(packing: Packing | None, kind: int) -> int:
    """The kind of poison for an output. The others need spare bits, which nibbles lack."""
    return _HIGHEST if packing and packing.first_nibble else kind


def damage(operand: Operand, packing: Packing, stored: Array, before: Array) -> str | None:
    """Say where an output's padding is not as its layout states."""
    if not len(wrong := packing.wrong_padding(stored, before, operand.dtype)):
        return None
    elements, first = count(len(wrong), "element"), stored_place(*packing.stored_index(wrong[0]))
    if packing.pad == "kept":
        return f"padding not kept: {elements} changed, first {operand.name}{first}"
    found = float(packing.elements(stored, operand.dtype)[tuple(wrong[0])])
    return (
        f"padding wrong: {elements} other than {packing.pad:g}, first {operand.name}{first}: "
        f"{found:g} (if nothing relies on it, state pad=any)"
    )
