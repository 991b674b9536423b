"""The backend `torch`: each node as a call of PyTorch's own operator, eager or compiled.

PyTorch is an extra, so the modules that import it are imported late.
"""

from collections.abc import Sequence
from typing import Any

from tvcheck.backends import KernelFunction, require_extra
from tvcheck.backends.torch.differences import differences
from tvcore import Node
from tvcore.model.types import Array


class Torch:
    def __init__(self, device: str = "cpu", compile: str = "false", threads: str = "1") -> None:
        require_extra("torch", "PyTorch", "torch")
        from tvcheck.backends.torch.operators.registry import OPERATORS
        from tvcheck.backends.torch.settings import Settings

        self.takes = sorted(OPERATORS)
        self._settings = Settings(device, compile, threads)
        self.precision = self._settings.precision()
        self.modes = {"plain", "repeat"}
        # Compiled code is made for one layout, and cannot take an `out` with gaps.
        if not self._settings.compiles:
            self.modes |= {"concurrent", "strided", "views", "inplace"}

    def describe(self) -> str:
        return str(self._settings)

    def prepare(self, node: Node) -> KernelFunction:
        from tvcheck.backends.torch.kernel import Kernel

        return Kernel(self._settings, node)

    def differences(self, node: Node, inputs: Sequence[Array]) -> list[dict[str, Any]]:
        return differences(node, inputs)
