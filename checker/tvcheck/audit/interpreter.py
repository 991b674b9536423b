"""A correct interpreter of whole graphs. A graph fault overrides one of its methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tvcheck.backends.cpu import Cpu
from tvcore import Graph, Node, Step
from tvcore.model.interpreter import ENUM_TYPES
from tvcore.model.types import TYPES, Array


class Interpreter:
    """A kernel for one graph. `shared` lasts as long as the backend."""

    # A fault must not hang the audit, so a loop that it makes endless is cut short.
    most_trips = 100_000

    def __init__(self, graph: Graph, shared: dict[Any, Any]) -> None:
        self.graph, self.shared = graph, shared
        self.variables: dict[str, Array] = {}
        self.cache: dict[Any, Any] = {}

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        results = self.run(self.graph, [array.copy() for array in inputs])
        for output, result in zip(outputs, results, strict=True):
            output[...] = result

    def run(self, graph: Graph, passed: list[Array]) -> list[Array]:
        constants = [np.array(operand.value) for operand in graph.inputs[len(passed) :]]
        tensors = dict(
            zip((operand.name for operand in graph.inputs), passed + constants, strict=True)
        )
        for step in graph.steps:
            tensors.update(zip(step.outputs, self.step(graph, step, tensors), strict=True))
        return [tensors[operand.name] for operand in graph.outputs]

    def step(self, graph: Graph, step: Step, tensors: dict[str, Array]) -> list[Array]:
        node, inputs = step.node, [tensors[name] for name in step.inputs]
        match node.op:
            case "cond_if":
                return self.branch(node, bool(inputs[0].item()), inputs[1:])
            case "while_loop":
                return self.loop(node, inputs)
            case "variable_read":
                return [self.variables[node.attrs["name"]]]
            case "variable_write":
                self.write(node.attrs["name"], inputs[0])
            case "variable":
                self.declare(node.attrs["name"], self.initial(node))
            case _:
                return self.compute(node, inputs)
        return []

    def compute(self, node: Node, inputs: list[Array]) -> list[Array]:
        outputs = [np.empty(operand.shape, operand.dtype) for operand in node.outputs]
        Cpu().prepare(node)(inputs, outputs)
        return outputs

    def branch(self, node: Node, taken: bool, inputs: list[Array]) -> list[Array]:
        return self.run(node.attrs["then_graph" if taken else "else_graph"], inputs)

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        for _ in range(self.most_trips):
            if not self.holds(node, values):
                break
            values = self.iterate(node, values)
        return values

    def holds(self, node: Node, values: list[Array]) -> bool:
        return bool(self.run(node.attrs["cond_graph"], values)[0].item())

    def iterate(self, node: Node, values: list[Array]) -> list[Array]:
        return self.run(node.attrs["body_graph"], values)

    def initial(self, node: Node) -> Array:
        dtype = TYPES[ENUM_TYPES[node.attrs["type"]]].dtype
        return np.array(node.attrs["initial_value"]).astype(dtype).reshape(node.attrs["var_shape"])

    def declare(self, name: str, initial: Array) -> None:
        self.variables.setdefault(name, initial)

    def write(self, name: str, value: Array) -> None:
        self.variables[name] = value
