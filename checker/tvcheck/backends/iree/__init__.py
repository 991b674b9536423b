"""The backend `iree`: nodes and graphs as TOSA MLIR, compiled and run by IREE.

The modules beside this one import IREE, which is an extra, so they are imported late.
"""

import shlex
from importlib import metadata

import numpy as np

from tvcheck.backends import KernelFunction, require_extra
from tvcore import Graph, Node, Operand
from tvcore.errors import UserError
from tvcore.formats.mlir import to_mlir


class Iree:
    """Compiles and runs each node. `flags` holds more compiler flags, separated by spaces."""

    modes = frozenset({"plain", "repeat", "concurrent"})

    def __init__(
        self,
        target: str = "llvm-cpu",
        cpu: str = "",
        features: str = "",
        driver: str = "",
        flags: str = "",
    ) -> None:
        require_extra("iree", "IREE's compiler and runtime", "iree.compiler.api", "iree.runtime")
        from tvcheck.backends.iree.compiler import Compiler
        from tvcheck.backends.iree.kernel import open_device

        self._compiler = Compiler(target, cpu, features, flags.split())
        self._driver = driver or self._compiler.driver
        self._device = open_device(self._driver)
        self._try_a_node()

    def describe(self) -> str:
        version = metadata.version("iree-base-compiler")
        return f"IREE {version} on {self._driver}, {shlex.join(self._compiler.flags)}"

    def prepare(self, node: Node | Graph) -> KernelFunction:
        from tvcheck.backends.iree.kernel import Kernel

        return Kernel(self._device, self._compiler.compile(to_mlir(node)), node)

    prepare_graph = prepare

    def attachments(self, node: Node) -> dict[str, str]:
        return {"node.mlir": f"// iree-compile {shlex.join(self._compiler.flags)}\n{to_mlir(node)}"}

    def _try_a_node(self) -> None:
        """Run one node now, since IREE accepts conflicting options and then fails on every node."""
        tensors, array = (Operand("x", (1,), "int32"),), np.zeros(1, np.int32)
        try:
            self.prepare(Node("abs", {}, tensors, tensors))([array], [array])
        except (RuntimeError, ValueError) as error:
            raise UserError(
                f"{self.describe()}, cannot run even abs ({error}); "
                "check that the options target, driver and flags fit together"
            ) from None
