"""A prepared node. Its graph is built for each call, since ggml's tensors fix their strides."""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from tvcheck.backends.ggml import memory
from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.device import Device
from tvcheck.backends.ggml.graph import Graph
from tvcheck.backends.ggml.operators import bind
from tvcheck.backends.ggml.trial import raise_if_aborts
from tvcheck.results.outcome import UnsupportedMode
from tvcore import Node
from tvcore.model.types import Array


class Kernel:
    def __init__(self, device: Device, node: Node, flash: bool) -> None:
        self._device, self._build = device, bind(node, flash)
        inputs = [
            np.zeros(operand.shape, operand.dtype)
            if operand.value is None
            else operand.value.copy()
            for operand in node.inputs
        ]
        outputs = [np.zeros(operand.shape, operand.dtype) for operand in node.outputs]
        with ExitStack() as cleanup:
            graph = self._graph(inputs, outputs, cleanup)
            if refusal := _refusal(graph):
                raise NotImplementedError(refusal)
            if device.is_cpu:
                raise_if_aborts(graph)

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        with ExitStack() as cleanup:
            graph = self._graph(inputs, outputs, cleanup)
            if refusal := _refusal(graph):
                raise UnsupportedMode(f"{refusal} with these strides")
            memory.run(graph)

    def _graph(
        self, inputs: Sequence[Array], outputs: Sequence[Array], cleanup: ExitStack
    ) -> Graph:
        graph = Graph(self._device, len(inputs), cleanup)
        self._build(graph, inputs, outputs)
        return graph


def _refusal(graph: Graph) -> str:
    """Name the first operation that the device says it does not support."""
    for operation in graph.operations():
        if not _is_repacked(graph, operation) and not graph.device.supports(operation):
            return f"ggml's {graph.device.name} does not support {graph.signature(operation)}"
    return ""


def _is_repacked(graph: Graph, operation: Tensor) -> bool:
    """Whether an extra buffer type has taken the operation already."""
    weight = graph.placements.get(operation.src[0])
    return weight is not None and weight.buffer_type not in (None, graph.device.buffer_type)
