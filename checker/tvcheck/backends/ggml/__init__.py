"""The backend `ggml`: each node as a graph on one device of the user's build, through the C API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tvcheck.backends import KernelFunction
from tvcheck.backends.ggml.device import Device
from tvcheck.backends.ggml.differences import differences
from tvcheck.backends.ggml.kernel import Kernel
from tvcheck.backends.ggml.library import Library
from tvcheck.backends.ggml.operators.registry import OPERATORS
from tvcore import Node
from tvcore.errors import UserError, unknown
from tvcore.model.types import Array

_MOST_THREADS = 512


class Ggml:
    modes = frozenset({"plain", "repeat", "concurrent", "strided", "views", "inplace"})

    def __init__(
        self,
        lib: str = "",
        device: str = "CPU",
        threads: str = "1",
        repack: str = "true",
        flash: str = "true",
    ) -> None:
        if not lib:
            raise UserError("the backend ggml needs --option lib=DIR, the folder of your build")
        if not (threads.isdecimal() and 1 <= int(threads) <= _MOST_THREADS):
            raise UserError(f"--option threads: expected a number from 1 to {_MOST_THREADS}")
        self.takes = sorted(OPERATORS)
        repacks, self._flash = _switch("repack", repack), _switch("flash", flash)
        self._device = Device(Library(Path(lib).expanduser()), device, int(threads), repacks)
        self.precision = ["gguf_matmul=int8", "block_matmul=int8"]
        if self._flash and self._device.is_cpu:
            # It sums float16 values in float16, whatever precision the graph asks for.
            self.precision.append("attention=half")

    def describe(self) -> str:
        return f"{self._device}{'' if self._flash else ', no flash attention'}"

    def prepare(self, node: Node) -> KernelFunction:
        return Kernel(self._device, node, self._flash)

    def differences(self, node: Node, inputs: Sequence[Array]) -> list[dict[str, Any]]:
        return differences(node, inputs, self._device.is_cpu, self._flash)


def _switch(name: str, value: str) -> bool:
    if value.lower() not in ("true", "false"):
        raise UserError(f"--option {name}: {unknown('value', value, ('true', 'false'))}")
    return value.lower() == "true"
