"""Runs a graph on Arm's reference model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvcheck.backends.tosa.model import NOT_IN_BINDING, Reply, call_binding, call_program
from tvcore import Graph
from tvcore.formats.tosa import check_expressible, serialize, variables
from tvcore.model.types import Array


class Kernel:
    """A prepared graph. `isolated` runs the model in its own process, in case it crashes."""

    def __init__(self, graph: Graph, isolated: bool = False) -> None:
        check_expressible(graph)
        self._graph = graph
        self._variables = {operand.name: np.asarray(operand.value) for operand in variables(graph)}
        self._needs_program = (
            isolated
            or bool(self._variables)
            or any(operand.type in NOT_IN_BINDING for operand in graph.outputs)
        )

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        reply = self.run(inputs)
        if reply.unpredictable:
            raise RuntimeError(f"the model reports undefined behaviour: {reply.message}")
        if reply.status:
            raise RuntimeError(f"the model failed: {reply.message}")
        results, state = reply.arrays[: len(outputs)], reply.arrays[len(outputs) :]
        for output, result in zip(outputs, results, strict=True):
            if (result.shape, result.itemsize) != (output.shape, output.itemsize):
                raise RuntimeError(f"the model failed to return an output: {reply.message}")
            output[...] = result.view(output.dtype)
        self._variables = dict(zip(self._variables, state, strict=True))

    def run(self, inputs: Sequence[Array]) -> Reply:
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
            names = [operand.name for operand in self._graph.outputs]
            return call_program(flatbuffer, names, self._variables)
        return call_binding(flatbuffer, passed)
