"""The backend `cpu`, with faults put in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tvcheck.audit.fault import Fault
from tvcheck.audit.launch import Facts, Launch
from tvcheck.audit.machine import Machine
from tvcheck.backends.cpu import Cpu
from tvcore import Graph, Node
from tvcore.model.types import Array, Shape

Kernel = Callable[[Sequence[Array], Sequence[Array]], None]


class Faulty(Cpu):
    """The first fault that triggers takes a node over. With no faults, it is right."""

    def __init__(self, *faults: Fault) -> None:
        self._in_kernels = [each for each in faults if "validate" not in each.modes]
        self._in_inference = [each for each in faults if "validate" in each.modes]
        self._shared: dict[Any, Any] = {}

    def prepare(self, node: Node) -> Kernel:
        action = _action(self._in_kernels, node)
        if action is None:
            return super().prepare(node)
        own: dict[Any, Any] = {}

        def kernel(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            with np.errstate(all="ignore"):
                launch = Launch(node, inputs, outputs, own, self._shared)
                result = action(launch, *launch.arguments)
                if result is not None:
                    launch.store(result)

        return kernel

    def prepare_graph(self, graph: Graph) -> Kernel:
        machine: Kernel = (_action(self._in_kernels, graph) or Machine)(graph, self._shared)
        return machine

    def infer(self, node: Node) -> list[Shape]:
        action = _action(self._in_inference, node)
        return super().infer(node) if action is None else list(action(Facts(node)))


def _action(faults: list[Fault], subject: Node | Graph) -> Callable[..., Any] | None:
    return next((each.action for each in faults if each.triggers(subject)), None)
