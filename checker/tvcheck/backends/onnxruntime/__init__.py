"""The backend `onnxruntime`: nodes and graphs as ONNX models, run by ONNX Runtime.

ONNX and its runtime are an extra, so the modules that import them are imported late.
"""

from collections.abc import Sequence
from typing import Any

from tvcheck.backends import KernelFunction, require_extra
from tvcore import Graph, Node
from tvcore.model.types import Array


class OnnxRuntime:
    modes = frozenset({"plain", "repeat", "concurrent"})

    def __init__(
        self,
        provider: str = "CPU",
        threads: str = "1",
        optimize: str = "all",
        accuracy_level: str = "0",
    ) -> None:
        require_extra("onnxruntime", "ONNX and ONNX Runtime", "onnx", "onnxruntime")
        from tvcheck.backends.onnxruntime.session import Settings
        from tvcore.formats.onnx.builder import CONVERSIONS

        self.takes = sorted(CONVERSIONS)
        self._settings = Settings(provider, threads, optimize, accuracy_level)
        self.precision = self._settings.precision()

    def describe(self) -> str:
        return str(self._settings)

    def prepare(self, node: Node | Graph) -> KernelFunction:
        from tvcheck.backends.onnxruntime.session import prepare

        return prepare(self._settings, node)

    prepare_graph = prepare

    def differences(self, node: Node, inputs: Sequence[Array]) -> list[dict[str, Any]]:
        from tvcheck.backends.onnxruntime.differences import differences

        return differences(node, inputs, self._settings.on_cpu)

    def attachments(self, node: Node) -> dict[str, bytes]:
        from tvcheck.backends.onnxruntime.session import holds_weights

        if holds_weights(node):  # Its model depends on the data.
            return {}
        return {"model.onnx": self._settings.model(node).SerializeToString()}
