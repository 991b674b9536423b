"""The backend `litert`: LiteRT's interpreter, with XNNPACK or with one set of its own kernels.

`ai-edge-litert` is an extra, so the modules that need it are imported late.
"""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

from tvcheck.backends import KernelFunction, require_extra
from tvcheck.backends.litert.differences import differences
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.types import Array

# Each target's name in reports, and its `OpResolverType`.
_TARGETS = {
    "xnnpack": ("XNNPACK", "BUILTIN"),
    "builtin": ("built-in kernels", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"),
    "reference": ("reference kernels", "BUILTIN_REF"),
}


class LiteRT:
    # An interpreter owns its buffers and serves one thread, so other modes would test our copying.
    modes = frozenset({"plain", "repeat"})

    def __init__(self, target: str = "xnnpack", threads: str = "1") -> None:
        if target not in _TARGETS:
            raise UserError(
                f'the backend litert has no target "{target}"; use {", ".join(_TARGETS)}'
            )
        if not (threads.isdecimal() and len(threads) <= 3 and 1 <= int(threads) <= 256):
            raise UserError(f'the backend litert cannot use "{threads}" threads; give 1 to 256')
        require_extra("litert", "ai-edge-litert", "ai_edge_litert.interpreter")
        from tvcheck.backends.litert.operators.registry import LOWERINGS

        self.takes = sorted(LOWERINGS)
        self._name, self._resolver = _TARGETS[target]
        self._threads = int(threads)

    def describe(self) -> str:
        threads = f"{self._threads} thread{'s' * (self._threads > 1)}"
        return f"LiteRT {metadata.version('ai-edge-litert')}, {self._name}, {threads}"

    def prepare(self, node: Node) -> KernelFunction:
        from tvcheck.backends.litert.kernel import Kernel

        return Kernel(node, self._resolver, self._threads)

    def differences(self, node: Node, inputs: Sequence[Array]) -> list[dict[str, Any]]:
        return differences(node, inputs, xnnpack=self._name == "XNNPACK")
