"""What a backend is asked to prepare: a node, or a graph of nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tvcore.model.types import TYPES, Array, Shape


@dataclass(frozen=True, eq=False)
class Operand:
    """An input or output. `value` is set when it is a compile-time constant.

    In the mode `validate` alone, an output's `shape` may be None.
    """

    name: str
    shape: Shape
    type: str
    value: Array | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return TYPES[self.type].dtype

    def __str__(self) -> str:
        sizes = "?" if self.shape is None else ", ".join(map(str, self.shape))
        return f"{self.type}[{sizes}]"


@dataclass(frozen=True, eq=False)
class Node:
    """An operator with fixed attributes, types, shapes and constant operands."""

    op: str
    attrs: dict[str, Any]
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """A node in a graph, with the names of the tensors that it reads and writes."""

    node: Node
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Graph:
    """Steps in the order they run. Its inputs and outputs are named as their tensors are.

    The attributes of `cond_if` and `while_loop` are graphs in turn. Such a graph sees its own
    inputs alone: first those that its step passes, then its constants.
    """

    name: str
    inputs: tuple[Operand, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Operand, ...]

    def nodes(self) -> Iterator[Node]:
        """Yield every node, those of nested graphs too."""
        for step in self.steps:
            yield step.node
            for value in step.node.attrs.values():
                if isinstance(value, Graph):
                    yield from value.nodes()
