"""A model as an expression: each tensor knows the LiteRT operator that makes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tvcore.model.types import TYPES, Array, Shape


@dataclass(frozen=True, eq=False)
class Tensor:
    """An argument of the call, a constant, or the result of an operator."""

    type: str
    shape: Shape
    argument: int | None = None
    value: Array | None = None
    op: str = ""
    inputs: tuple["Tensor", ...] = ()
    # The fields of the operator's table in the schema.
    options: dict[str, Any] = field(default_factory=dict)
    # Several scales are one for each index along `axis`.
    scales: tuple[float, ...] = ()
    zero_point: int = 0
    axis: int = 0
    # The operator only converts a layout for another one, so any target may run it.
    converts: bool = False
    # It has no operator of its own, but is a further result of the one that makes its input.
    is_further: bool = False

    @property
    def array(self) -> Array:
        if self.value is None:
            raise NotImplementedError("LiteRT needs this operand to be constant")
        return self.value

    def quantised(self, *scales: float, zero_point: int = 0, axis: int = 0) -> "Tensor":
        """Return the same integers with other scales and another zero point."""
        return replace(self, scales=scales, zero_point=zero_point, axis=axis)


def constant(values: Any, type: str = "int32") -> Tensor:
    array = np.array(values, TYPES[type].dtype)
    return Tensor(type, array.shape, value=array)


def apply(
    op: str, *inputs: Tensor, shape: Sequence[int] | None = None, type: str = "", **options: Any
) -> Tensor:
    """Apply an operator. By default inputs broadcast, and the first gives the type and scale."""
    if shape is None:
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
    first = inputs[0]
    result = Tensor(type or first.type, tuple(shape), op=op, inputs=inputs, options=options)
    return result if type else result.quantised(*first.scales, zero_point=first.zero_point)


def further_result(first: Tensor, type: str) -> Tensor:
    """Give the operator that makes `first` one more result, of the same shape."""
    return Tensor(type, first.shape, inputs=(first,), is_further=True)


def cast(x: Tensor, type: str) -> Tensor:
    return x if x.type == type else apply("CAST", x, type=type)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    return apply("RESHAPE", x, constant(shape), shape=shape)


def swap_axes(x: Tensor, first: int, second: int) -> Tensor:
    """Convert a layout by exchanging two axes."""
    order = list(range(len(x.shape)))
    if order[first] == order[second]:
        return x
    order[first], order[second] = order[second], order[first]
    shape = [x.shape[axis] for axis in order]
    return replace(apply("TRANSPOSE", x, constant(order), shape=shape), converts=True)


def crop(x: Tensor, start: Sequence[int], shape: Sequence[int]) -> Tensor:
    if tuple(shape) == x.shape:
        return x
    return apply("SLICE", x, constant(start), constant(shape), shape=shape)


def pad(x: Tensor, widths: Sequence[int], fill: Tensor | None = None) -> Tensor:
    """Pad by two `widths` for each axis, with `fill` or else with the real number 0."""
    pairs = np.reshape(widths, (-1, 2))
    shape = (pairs.sum(axis=1) + x.shape).tolist()
    if fill is None:
        return apply("PAD", x, constant(pairs), shape=shape)
    return apply("PADV2", x, constant(pairs), fill, shape=shape)


def in_order(outputs: Iterable[Tensor]) -> list[Tensor]:
    """List these tensors and all that they are made from, each after its inputs."""
    return list(dict.fromkeys(tensor for x in outputs for tensor in (*in_order(x.inputs), x)))
