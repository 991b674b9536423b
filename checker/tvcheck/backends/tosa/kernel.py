"""A graph, ready to be run on the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvcheck.backends.tosa.model import NOT_IN_BINDING, Outcome, call_binding, call_program
from tvcore import Graph
from tvcore.formats.tosa import check_expressible, serialize, variables
from tvcore.model.types import Array


class Kernel:
    """`isolated` keeps the model in a process of its own, for graphs that may crash it."""

    def __init__(self, graph: Graph, isolated: bool = False) -> None:
        check_expressible(graph)
        self._graph = graph
        self._variables = {each.name: np.asarray(each.value) for each in variables(graph)}
        self._needs_program = (
            isolated
            or bool(self._variables)
            or any(each.type in NOT_IN_BINDING for each in graph.outputs)
        )

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outcome = self.run(inputs)
        if outcome.unpredictable:
            raise RuntimeError(f"the model reports undefined behaviour: {outcome.message}")
        if outcome.status:
            raise RuntimeError(f"the model failed: {outcome.message}")
        results, state = outcome.arrays[: len(outputs)], outcome.arrays[len(outputs) :]
        for output, result in zip(outputs, results, strict=True):
            if (result.shape, result.itemsize) != (output.shape, output.itemsize):
                raise RuntimeError(f"the model failed to return an output: {outcome.message}")
            output[...] = result.view(output.dtype)
        self._variables = dict(zip(self._variables, state, strict=True))

    def run(self, inputs: Sequence[Array]) -> Outcome:
        """Pass the inputs that the binding takes, and embed all others as constants."""
        operands, passed = [], []
        for operand, array in zip(self._graph.inputs, inputs, strict=True):
            if self._needs_program or operand.type in NOT_IN_BINDING or operand.value is not None:
                operands.append(replace(operand, value=array))
            else:
                operands.append(operand)
                passed.append(array)
        flatbuffer = serialize(replace(self._graph, inputs=tuple(operands)))
        if self._needs_program:
            names = [each.name for each in self._graph.outputs]
            return call_program(flatbuffer, names, self._variables)
        return call_binding(flatbuffer, passed)
