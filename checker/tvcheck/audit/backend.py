"""The backend `cpu`, with faults put in."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Fault
from tvcheck.audit.interpreter import Interpreter
from tvcheck.backends import KernelFunction
from tvcheck.backends.cpu import Cpu
from tvcore import Graph, Node
from tvcore.model.types import Array, Shape


class Faulty(Cpu):
    """Runs a node with the first fault that triggers on it, and correctly if none does."""

    def __init__(self, *faults: Fault) -> None:
        self._in_kernels = [fault for fault in faults if "validate" not in fault.modes]
        self._in_inference = [fault for fault in faults if "validate" in fault.modes]
        self._shared: dict[Any, Any] = {}

    def prepare(self, node: Node) -> KernelFunction:
        action = _action(self._in_kernels, node)
        if action is None:
            return super().prepare(node)
        own: dict[Any, Any] = {}

        def kernel(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            with np.errstate(all="ignore"):
                call = Call(node, inputs, outputs, own, self._shared)
                result = action(call, *call.arguments)
                if result is not None:
                    call.store(result)

        return kernel

    def prepare_graph(self, graph: Graph) -> KernelFunction:
        interpreter = _action(self._in_kernels, graph) or Interpreter
        return cast(KernelFunction, interpreter(graph, self._shared))

    def infer(self, node: Node) -> list[Shape]:
        action = _action(self._in_inference, node)
        if action is None:
            return super().infer(node)
        return action(NodeView(node)) or [output.shape for output in node.outputs]


def _action(faults: list[Fault], subject: Node | Graph) -> Callable[..., Any] | None:
    return next((fault.action for fault in faults if fault.triggers(subject)), None)
