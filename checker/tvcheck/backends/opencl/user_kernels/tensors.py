"""A call's tensors, as the expressions in a kernel's YAML see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tvcheck.api import allocation
from tvcore import Node
from tvcore.model.types import Array
from tvcore.userfiles.node_names import OPERAND_FIELDS, OperandFields, node_names

FIELDS = (*OPERAND_FIELDS, "strides", "pitch", "base", "offset")


@dataclass(frozen=True, eq=False)
class Base:
    """A pointer to the start of an array's allocation, for a kernel that takes an offset."""

    array: Array


@dataclass(frozen=True, eq=False, repr=False)
class Tensor(OperandFields):
    """Strides and offsets count elements. Only a call has an `array`."""

    array: Array | None

    @property
    def strides(self) -> tuple[int, ...]:
        array = self.placed()
        return tuple(stride // array.itemsize for stride in array.strides)

    @property
    def pitch(self) -> int:
        return self.strides[-2] if self.rank > 1 else self.size

    @property
    def base(self) -> Base:
        return Base(self.placed())

    @property
    def offset(self) -> int:
        array = self.placed()
        return allocation(array).offset // array.itemsize

    def placed(self) -> Array:
        if self.array is None:
            raise ValueError("a layout is known only in args, global and local")
        return self.array


def names_of(node: Node, arrays: Sequence[Array] | None = None) -> dict[str, Any]:
    """`arrays` are a call's inputs and then its outputs."""
    operands = node.inputs + node.outputs
    tensors = [Tensor(each, arrays[i] if arrays else None) for i, each in enumerate(operands)]
    return node_names(node, tensors)
