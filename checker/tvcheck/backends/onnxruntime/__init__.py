"""The backend `onnxruntime`: nodes and graphs as ONNX models, run by ONNX Runtime.

ONNX and its runtime are an extra, so the modules that import them are imported late.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

from tvcore import Graph, Node
from tvcore.errors import UserError
from tvcore.types import Array

__all__ = ["OnnxRuntime"]

_Kernel = Callable[[Sequence[Array], Sequence[Array]], None]

# An export needs no such entry, as it has ONNX's own tolerances.
_SIGMOID = {
    "reason": "ONNX states no accuracy for Sigmoid, whose small results have an absolute error",
    "source": "https://onnx.ai/onnx/operators/onnx__Sigmoid.html",
    "within": 2.0**-22,
}


class OnnxRuntime:
    modes = frozenset({"plain", "repeat", "concurrent"})

    def __init__(self, provider: str = "CPU", threads: str = "1", optimize: str = "all") -> None:
        try:
            import_module("onnx")
            import_module("onnxruntime")
        except ImportError as error:
            raise UserError(
                f"the backend onnxruntime needs ONNX and ONNX Runtime ({error}); "
                'install them with: pip install ".[onnxruntime]"'
            ) from error
        from tvcheck.backends.onnxruntime.session import Settings

        self._settings = Settings(provider, threads, optimize)

    def describe(self) -> str:
        return str(self._settings)

    def prepare(self, node: Node | Graph) -> _Kernel:
        from tvcheck.backends.onnxruntime.session import Kernel

        return Kernel(self._settings, node)

    prepare_graph = prepare

    def differences(self, node: Node, inputs: Sequence[Array]) -> Iterator[dict[str, Any]]:
        from tvcore.formats.onnx.differences import NARROW_ACCUMULATOR, touched

        for each, where, within in touched(node, inputs):
            # It excuses any error at all, and the CPU provider sums in float32.
            if each is not NARROW_ACCUMULATOR or not self._settings.on_cpu:
                stated = {"reason": each.summary, "source": each.source}
                yield {**stated, "where": where, "within": within, "output": each.output}
        if node.op == "sigmoid":
            yield {**_SIGMOID, "where": (inputs[0] < 0) & (inputs[0] > -math.inf)}

    def attachments(self, node: Node) -> dict[str, bytes]:
        from tvcore.formats.onnx import to_model

        return {"model.onnx": to_model(node, for_runtime=True).SerializeToString()}
