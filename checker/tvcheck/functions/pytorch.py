"""PyTorch's tensors for a function, on the CPU or on a GPU."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from tvcheck.backends.torch.settings import describe_device, find_device
from tvcheck.backends.torch.tensors import dtype_of, lent, to_array
from tvcheck.functions import triton
from tvcheck.functions.allocations import GuardedAllocations
from tvcore import Operand
from tvcore.model.types import Array


class PyTorch:
    """Without a `device`, it takes the GPU if there is one. `origin` is where that was named."""

    def __init__(self, device: str | None, origin: str | None) -> None:
        interpreter = triton.interpreter()
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        usual = accelerator.type if accelerator and not interpreter else "cpu"
        self._device = find_device(device or usual, origin or "--device")
        parts = f"PyTorch {torch.__version__}", describe_device(self._device), interpreter
        self.description = ", ".join(filter(None, parts))
        # There is a worker for each core already.
        if "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(1)

    def lack(self, operands: Sequence[Operand]) -> str:
        try:
            for operand in operands:
                dtype_of(operand.dtype)
        except NotImplementedError as error:
            return str(error)
        return ""

    def dtype(self, operand: Operand) -> Any:
        return dtype_of(operand.dtype)

    @contextmanager
    def lend(self, arrays: Sequence[Array]) -> Iterator[list[Any]]:
        # Triton and most extensions launch on the current device, wherever their tensors lie.
        index = None if self._device.type == "cpu" else self._device.index
        with torch.accelerator.device_index(index), lent(arrays, self._device) as tensors:
            yield tensors

    def guard(self, outputs: Sequence[Array]) -> AbstractContextManager[object]:
        return GuardedAllocations(self._device, outputs).watching()

    def fetch(self, result: Any) -> Any:
        if not isinstance(result, torch.Tensor) and hasattr(result, "__dlpack_device__"):
            is_numpy = type(result).__module__ == "numpy"
            result = result if is_numpy else torch.from_dlpack(result)
        return to_array(result) if isinstance(result, torch.Tensor) else result
