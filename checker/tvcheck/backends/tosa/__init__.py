"""The backend `tosa`: Arm's reference model. It converts, and does no arithmetic of its own.

The modules beside this one import `tosa-tools`, which is an extra, so they are imported late.
"""

from collections.abc import Callable, Sequence
from importlib import import_module, metadata

from tvcore import Graph, Node
from tvcore.errors import UserError
from tvcore.model.types import Array, Shape

_Kernel = Callable[[Sequence[Array], Sequence[Array]], None]


class Tosa:
    modes = frozenset({"plain", "repeat", "validate"})

    def __init__(self) -> None:
        try:
            import_module("tosa_tools.tosa_reference_model")
        except ImportError as error:
            raise UserError(
                f"the backend tosa needs Arm's tosa-tools ({error}); "
                'install it with: pip install ".[tosa]"'
            ) from error

    def describe(self) -> str:
        return f"Arm's TOSA reference model, tosa-tools {metadata.version('tosa-tools')}"

    def prepare(self, node: Node) -> _Kernel:
        from tvcore.formats.tosa import as_graph

        return self.prepare_graph(as_graph(node))

    def prepare_graph(self, graph: Graph) -> _Kernel:
        from tvcheck.backends.tosa.kernel import Kernel

        return Kernel(graph)

    def infer(self, node: Node) -> list[Shape]:
        from tvcheck.backends.tosa.validation import infer

        return infer(node)
