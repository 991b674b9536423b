"""A node's operands and attributes, as the expressions in a kernel's YAML see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tvcheck.api import allocation
from tvcore import Node, Operand
from tvcore.model.types import Array, Shape, widen
from tvcore.userfiles.expression import with_tuples

FIELDS = ("type", "shape", "rank", "size", "value", "strides", "pitch", "base", "offset")


@dataclass(frozen=True, eq=False)
class Base:
    """A pointer to the start of an array's allocation, for a kernel that takes an offset."""

    array: Array


@dataclass(frozen=True, eq=False)
class Tensor:
    """Strides and offsets count elements. Only a call has an `array`."""

    operand: Operand
    array: Array | None

    def __repr__(self) -> str:
        return f"{self.operand.name} {self.operand}"

    @property
    def type(self) -> str:
        return self.operand.type

    @property
    def shape(self) -> Shape:
        return self.operand.shape

    @property
    def rank(self) -> int:
        return len(self.operand.shape)

    @property
    def size(self) -> int:
        return math.prod(self.operand.shape)

    @property
    def value(self) -> tuple[float, ...]:
        if self.operand.value is None:
            raise ValueError(f"{self.operand.name} is not a constant, so pass it as a pointer")
        return tuple(widen(self.operand.value).ravel().tolist())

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
    return {
        **{name: with_tuples(value) for name, value in node.attrs.items()},
        # The operands of a list share a name, which stands for the first.
        **{each.operand.name: each for each in reversed(tensors)},
        "op": node.op,
        "inputs": tuple(tensors[: len(node.inputs)]),
        "outputs": tuple(tensors[len(node.inputs) :]),
    }
