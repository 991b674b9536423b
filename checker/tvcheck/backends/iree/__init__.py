"""The backend `iree`: nodes and graphs as TOSA MLIR, compiled and run by IREE.

The modules beside this one import IREE, which is an extra, so they are imported late.
"""

import shlex
from collections.abc import Callable, Sequence
from importlib import import_module, metadata

import numpy as np

from tvcore import Graph, Node, Operand
from tvcore.errors import UserError
from tvcore.formats.mlir import to_mlir
from tvcore.model.types import Array

__all__ = ["Iree"]

_Kernel = Callable[[Sequence[Array], Sequence[Array]], None]


class Iree:
    """`flags` are further flags for the compiler, with spaces between them."""

    modes = frozenset({"plain", "repeat", "concurrent"})

    def __init__(
        self,
        target: str = "llvm-cpu",
        cpu: str = "",
        features: str = "",
        driver: str = "",
        flags: str = "",
    ) -> None:
        try:
            import_module("iree.compiler.api")
            import_module("iree.runtime")
        except ImportError as error:
            raise UserError(
                f"the backend iree needs IREE's compiler and runtime ({error}); "
                'install them with: pip install ".[iree]"'
            ) from error
        from tvcheck.backends.iree.compiler import Compiler
        from tvcheck.backends.iree.kernel import open_device

        self._compiler = Compiler(target, cpu, features, flags.split())
        self._driver = driver or self._compiler.driver
        self._device = open_device(self._driver)
        self._try_a_node()

    def describe(self) -> str:
        version = metadata.version("iree-base-compiler")
        return f"IREE {version} on {self._driver}, {shlex.join(self._compiler.flags)}"

    def prepare(self, node: Node | Graph) -> _Kernel:
        from tvcheck.backends.iree.kernel import Kernel

        return Kernel(self._device, self._compiler.compile(to_mlir(node)), node)

    prepare_graph = prepare

    def attachments(self, node: Node) -> dict[str, str]:
        return {"node.mlir": f"// iree-compile {shlex.join(self._compiler.flags)}\n{to_mlir(node)}"}

    def _try_a_node(self) -> None:
        """IREE takes options that do not fit together, and would then fail on each node."""
        tensors, array = (Operand("x", (1,), "int32"),), np.zeros(1, np.int32)
        try:
            self.prepare(Node("abs", {}, tensors, tensors))([array], [array])
        except (RuntimeError, ValueError) as error:
            raise UserError(
                f"{self.describe()}, cannot run even abs ({error}); "
                "check that the options target, driver and flags fit together"
            ) from None
