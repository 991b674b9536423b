"""A node's operands and attributes, as expressions see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tvcore.model.case import GRAPH
from tvcore.model.node import Graph, Node, Operand
from tvcore.model.types import Shape, widen
from tvcore.userfiles.expression import with_tuples

OPERAND_FIELDS = ("type", "shape", "rank", "size", "value")


@dataclass(frozen=True, eq=False)
class OperandFields:
    """What an expression can read of an operand before any call."""

    operand: Operand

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
            raise ValueError(f"{self.operand.name} is not a constant, so it has no value")
        return tuple(widen(self.operand.value).ravel().tolist())


def node_names(subject: Node | Graph, operands: Sequence[OperandFields] = ()) -> dict[str, Any]:
    """`operands`, if given, stand for the inputs and then the outputs."""
    operands = operands or [OperandFields(each) for each in subject.inputs + subject.outputs]
    op, attrs = (subject.op, subject.attrs) if isinstance(subject, Node) else (GRAPH, {})
    return {
        **{name: with_tuples(value) for name, value in attrs.items()},
        # The operands of a list share a name, which stands for the first.
        **{each.operand.name: each for each in reversed(operands)},
        "op": op,
        "inputs": tuple(operands[: len(subject.inputs)]),
        "outputs": tuple(operands[len(subject.inputs) :]),
    }
