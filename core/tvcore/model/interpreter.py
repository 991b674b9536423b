"""Walks a graph: carries out control flow, holds variables, and names each tensor."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from tvcore.model.node import Graph, Node, Operand, Step
from tvcore.model.types import TYPES, Array, type_name

V = TypeVar("V")

# Operators that the walk carries out itself, so that no backend prepares them alone.
STRUCTURAL = frozenset({"cond_if", "while_loop", "variable", "variable_read", "variable_write"})

# TOSA's enums for the types of variables and accumulators.
_ENUMERATED = ("int8", "int16", "int32", "int48", "float16", "bfloat16", "float32")
ENUM_TYPES = {"BOOLEAN": "bool"} | {TYPES[name].codes.tosa: name for name in _ENUMERATED}


def enum_of(value: Any) -> Any:
    """Return TOSA's enum for a type, from any of its spellings. Other values are kept."""
    name = type_name(str(value))
    return next((enum for enum, type in ENUM_TYPES.items() if type == name), value)


def tensor_name(top: Graph, graph: Graph, run: int, name: str) -> str:
    """Name a tensor in a data set: `sum`, or `body[2].sum` in the third run of `body`."""
    return name if graph is top and run == 0 else f"{graph.name}[{run}].{name}"


def evaluate(graph: Graph, inputs: Sequence[V], run: Callable[[Step, list[V]], list[V]]) -> list[V]:
    """Pass `inputs` through the steps, whose outputs `run` makes, and return the graph's own."""
    tensors = dict(zip((operand.name for operand in graph.inputs), inputs, strict=True))
    for step in graph.steps:
        outputs = run(step, [tensors[name] for name in step.inputs])
        tensors.update(zip(step.outputs, outputs, strict=True))
    return [tensors[operand.name] for operand in graph.outputs]


class Walk(ABC, Generic[V]):
    """The calls of one graph on one data set. `V` is however the walker holds a tensor."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._variables: dict[str, V] = {}
        self._runs: Counter[str] = Counter()

    @abstractmethod
    def hold(self, array: Array) -> V:
        """Take in a tensor that is known exactly."""

    @abstractmethod
    def truth(self, condition: V) -> bool:
        """Read the one element of a condition."""

    @abstractmethod
    def execute(self, node: Node, inputs: list[V], names: list[str]) -> list[V]:
        """Run a node that is not structural; `names` are those of its outputs."""

    def observe(self, node: Node, name: str, operand: Operand, value: V) -> None:
        """See a tensor that `node` has just made."""

    def call(self, inputs: Sequence[Array]) -> None:
        self._run(self._graph, [self.hold(array) for array in inputs])

    def _run(self, graph: Graph, passed: list[V]) -> list[V]:
        run = self._runs[graph.name]
        self._runs[graph.name] += 1
        embedded = graph.inputs[len(passed) :]
        constants = [self.hold(np.asarray(operand.value)) for operand in embedded]

        def run_step(step: Step, inputs: list[V]) -> list[V]:
            names = [tensor_name(self._graph, graph, run, name) for name in step.outputs]
            if step.node.op in STRUCTURAL:
                outputs = self._structural(step.node, inputs)
            else:
                outputs = self.execute(step.node, inputs, names)
            for name, operand, value in zip(names, step.node.outputs, outputs, strict=True):
                self.observe(step.node, name, operand, value)
            return outputs

        return evaluate(graph, passed + constants, run_step)

    def _structural(self, node: Node, inputs: list[V]) -> list[V]:
        attrs = node.attrs
        if node.op == "cond_if":
            branch = "then_graph" if self.truth(inputs[0]) else "else_graph"
            return self._run(attrs[branch], inputs[1:])
        if node.op == "while_loop":
            while self.truth(self._run(attrs["cond_graph"], inputs)[0]):
                inputs = self._run(attrs["body_graph"], inputs)
            return inputs
        if node.op == "variable_read":
            return [self._variables[attrs["name"]]]
        if node.op == "variable_write":
            self._variables[attrs["name"]] = inputs[0]
        elif attrs["name"] not in self._variables:
            dtype = TYPES[ENUM_TYPES[attrs["type"]]].dtype
            initial = np.array(attrs["initial_value"]).astype(dtype).reshape(attrs["var_shape"])
            self._variables[attrs["name"]] = self.hold(initial)
        return []
