"""A call's tensors, as the expressions in a kernel's YAML see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tvcheck.api import allocation
from tvcore import Node, Operand
from tvcore.model.types import Array, Shape
from tvcore.userfiles.document import Item
from tvcore.userfiles.named_values import Let
from tvcore.userfiles.node_expression import NodeExpression, node_language
from tvcore.userfiles.node_names import OPERAND_FIELDS, OperandFields, node_names

FIELDS = (
    *(*OPERAND_FIELDS, "itemsize", "stored_shape", "base"),
    *("strides", "pitch", "offset", "byte_strides", "byte_offset"),
)
CHANNELS = (1, 2, 4)


@dataclass(frozen=True, eq=False)
class Base:
    """A pointer to the start of an array's allocation, for a kernel that takes an offset."""

    array: Array


@dataclass(frozen=True, eq=False, repr=False)
class Pixels:
    """An array's elements, in their order, as those of an image. The width is the first size."""

    name: str
    array: Array
    sizes: Shape

    def __repr__(self) -> str:
        return f"the image of {self.name}"

    @property
    def channels(self) -> int:
        return int(self.array.size) // math.prod(self.sizes)


@dataclass(frozen=True, eq=False, repr=False)
class Tensor(OperandFields):
    """An operand or a scratch buffer. Only a call has an `array`, which is as `stored` says.

    `with_rank` changes the `operand`, and leaves `own_rank`.
    """

    stored: Operand
    array: Array | None
    own_rank: int

    @property
    def itemsize(self) -> int:
        return int(self.stored.dtype.itemsize if self.array is None else self.array.itemsize)

    @property
    def stored_shape(self) -> Shape:
        return (1,) * (self.rank - self.own_rank) + self.stored.shape

    @property
    def byte_strides(self) -> tuple[int, ...]:
        """An axis that `with_rank` has added steps over the whole tensor."""
        array = self.placed()
        spans = map(math.prod, zip(array.shape, array.strides, strict=True))
        added = (max([array.itemsize, *spans]),) * (self.rank - self.own_rank)
        return (*added, *array.strides)

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(stride // self.itemsize for stride in self.byte_strides)

    @property
    def pitch(self) -> int:
        return self.strides[-2] if self.placed().ndim > 1 else self.placed().size

    @property
    def base(self) -> Base:
        return Base(self.placed())

    @property
    def byte_offset(self) -> int:
        return allocation(self.placed()).offset

    @property
    def offset(self) -> int:
        return self.byte_offset // self.itemsize

    def placed(self) -> Array:
        if self.array is None:
            raise ValueError("a place in memory is known only in args, global, local and scratch")
        return self.array


def image(tensor: Any, *sizes: Any) -> Pixels:
    if not isinstance(tensor, Tensor) or not sizes or not all(type(n) is int for n in sizes):
        raise TypeError("image takes a tensor and whole numbers, as in image(input, width, height)")
    name, array, pixels = tensor.operand.name, tensor.placed(), math.prod(sizes)
    if min(sizes) < 1 or array.size not in [pixels * channels for channels in CHANNELS]:
        raise ValueError(
            f"{name} is stored as {list(array.shape)}, which does not make "
            f"{' x '.join(map(str, sizes))} pixels of 1, 2 or 4 channels"
        )
    return Pixels(name, array, sizes)


_LANGUAGE = node_language("recipe", "docs/recipes.md", FIELDS, image=image)


def expression_of(item: Item, let: Let | None = None) -> NodeExpression:
    return NodeExpression(item, _LANGUAGE, let)


def names_of(
    node: Node, arrays: Sequence[Array] | None = None, stored: Node | None = None
) -> dict[str, Any]:
    """`arrays` are a call's inputs and then its outputs, and `stored` is the node as they are."""
    stored = stored or node
    pairs = zip(node.inputs + node.outputs, stored.inputs + stored.outputs, strict=True)
    tensors = [
        Tensor(logical, laid_out, arrays[index] if arrays else None, len(logical.shape))
        for index, (logical, laid_out) in enumerate(pairs)
    ]
    return node_names(node, tensors) | {"null": None}
