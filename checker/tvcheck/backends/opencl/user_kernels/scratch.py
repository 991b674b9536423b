"""The buffers that a recipe's launches have to themselves, with guards and poison."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tvcheck.backends.opencl.user_kernels.arguments import NUMBER_CODES
from tvcheck.backends.opencl.user_kernels.poison import Poison
from tvcheck.backends.opencl.user_kernels.tensors import Tensor, expression_of
from tvcore import Operand
from tvcore.errors import count, unknown
from tvcore.model.types import TYPES, Array, Shape, type_name
from tvcore.userfiles.document import Item
from tvcore.userfiles.named_values import Let, check_name
from tvcore.userfiles.node_expression import Names, NodeExpression

MOST_BYTES = 1 << 31

_DECLARATION = re.compile(r"([\w.]+) ?(\[.*?\])(?: ?=(?!=) ?(.+))?")
_DTYPES: dict[str, np.dtype[Any]] = {
    **{name: np.dtype(f"={code}") for name, code in NUMBER_CODES.items()},
    **{name: traits.dtype for name, traits in TYPES.items()},
}


@dataclass(frozen=True)
class Scratch:
    """A line of the key `scratch`. Without a `start`, the buffer starts as poison."""

    name: str
    item: Item
    type: str | NodeExpression
    shape: NodeExpression
    start: NodeExpression | None

    def expressions(self) -> list[NodeExpression]:
        parts = self.type, self.shape, self.start
        return [part for part in parts if isinstance(part, NodeExpression)]

    def plan(self, names: Names) -> Tensor:
        """Return the tensor for a node, over memory that is not filled."""
        if self.name in names:
            self.item.key.fail(f'for {names["op"]}, "{self.name}" is taken; choose another name')
        type = self.type if isinstance(self.type, str) else str(self.type(names))
        if type not in _DTYPES:
            self.item.place.fail(unknown("type", type, _DTYPES))
        shape: Shape = tuple(self.shape(names))
        if not all(isinstance(length, int) and length >= 0 for length in shape) or len(shape) > 32:
            self.shape.fail(f"{list(shape)!s:.80} is no shape; give whole numbers, and use //")
        if math.prod(length or 1 for length in shape) * _DTYPES[type].itemsize > MOST_BYTES:
            self.shape.fail_for(names, f"{MOST_BYTES >> 30} GiB is the limit")
        operand = Operand(self.name, shape, type)
        return Tensor(operand, operand, np.empty(shape, _DTYPES[type]), len(shape))


class GuardedScratch:
    """One call's scratch buffer. `number` gives its guards their own bytes."""

    def __init__(self, scratch: Scratch, names: Names, poison: Poison, number: int) -> None:
        planned = scratch.plan(names)
        size, dtype = planned.placed().nbytes, planned.placed().dtype
        # No device allocates nothing.
        self._name, self._start = scratch.name, poison.guard if size else dtype.itemsize
        self._end = self._start + size
        self._memory = poison.memory(self._end + self._start, number)
        self._guards = self._memory[: self._start].copy(), self._memory[self._end :].copy()
        array: Array = np.ndarray(planned.shape, dtype, self._memory, self._start)
        if scratch.start:
            array[...] = _fitting(scratch.start, names, dtype)
        self.tensor = replace(planned, array=array)

    def damage(self) -> str:
        """Return what has changed outside the buffer, if anything."""
        name = f"the scratch buffer {self._name}"
        if (changed := np.flatnonzero(self._memory[: self._start] != self._guards[0])).size:
            reach = self._start - changed[0]
            return f"underrun: {count(changed.size, 'byte')} changed, up to {reach} before {name}"
        if (changed := np.flatnonzero(self._memory[self._end :] != self._guards[1])).size:
            reach = f"up to {changed[-1] + 1} past the end of {name}"
            return f"overrun: {count(changed.size, 'byte')} changed, {reach}"
        return ""


def read_scratch(item: Item | None, let: Let) -> Iterator[Scratch]:
    for name, line in (item.mapping() if item else {}).items():
        check_name(name, line, let)
        if not (match := _DECLARATION.fullmatch(" ".join(line.text().split()))):
            line.place.fail('expected a type and a shape, as in "float[M, 8]" or "int[1] = 0"')
        word, shape, start = (
            Item(match[group] or "", line.place.shifted(match.start(group)), line.key)
            for group in (1, 2, 3)
        )
        type: str | NodeExpression = type_name(match[1])
        if "." in match[1] or match[1] in let:
            type = expression_of(word, let)
        elif type not in _DTYPES:
            word.place.fail(unknown("type", match[1], _DTYPES))
        first = expression_of(start, let) if match[3] else None
        lengths = expression_of(shape, let)
        if not isinstance(lengths.tree, ast.List | ast.ListComp):
            lengths.fail("give the shape as one list, as in float[M, 8]")
        yield Scratch(name, line, type, lengths, first)


def _fitting(expression: NodeExpression, names: Names, dtype: np.dtype[Any]) -> Any:
    if not isinstance(value := expression(names), int | float):
        expression.fail(f"{value!s:.80} is no number")
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not (isinstance(value, int) and limits.min <= value <= limits.max):
            expression.fail(f"{value!s:.80} does not fit {dtype}")
    return value
