"""The backend `tosa`: Arm's reference model. It converts, and does no arithmetic of its own.

The modules beside this one import `tosa-tools`, which is an extra, so they are imported late.
"""

from importlib import metadata

from tvcheck.backends import KernelFunction, require_extra
from tvcore import Graph, Node
from tvcore.model.types import Shape


class Tosa:
    modes = frozenset({"plain", "repeat", "validate"})

    def __init__(self) -> None:
        require_extra("tosa", "Arm's tosa-tools", "tosa_tools.tosa_reference_model")

    def describe(self) -> str:
        return f"Arm's TOSA reference model, tosa-tools {metadata.version('tosa-tools')}"

    def prepare(self, node: Node) -> KernelFunction:
        from tvcore.formats.tosa import as_graph

        return self.prepare_graph(as_graph(node))

    def prepare_graph(self, graph: Graph) -> KernelFunction:
        from tvcheck.backends.tosa.kernel import Kernel

        return Kernel(graph)

    def infer(self, node: Node) -> list[Shape]:
        from tvcheck.backends.tosa.validation import infer

        return infer(node)
