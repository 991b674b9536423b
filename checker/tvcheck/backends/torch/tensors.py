"""The checker's arrays as tensors, on the CPU or on a device."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch import Tensor

from tvcheck.api import allocation
from tvcore.model.types import Array, file_dtype


@cache
def dtype_of(dtype: np.dtype[Any]) -> torch.dtype:
    """Return PyTorch's type for one of NumPy or `ml_dtypes`. It spells them as they do."""
    if not isinstance(found := getattr(torch, dtype.name, None), torch.dtype):
        raise NotImplementedError(f"PyTorch has no type {dtype.name}")
    return found


def shared(array: Array) -> Tensor:
    """Return a tensor in the array's own memory. A type that NumPy lacks goes by its bits."""
    return torch.from_numpy(array.view(file_dtype(array.dtype))).view(dtype_of(array.dtype))


def to_array(tensor: Tensor) -> Array:
    """Return a tensor's values on the host, in NumPy's or `ml_dtypes`' type of the same name."""
    tensor = tensor.detach().cpu()
    if special := getattr(ml_dtypes, str(tensor.dtype).removeprefix("torch."), None):
        bits = getattr(torch, file_dtype(np.dtype(special)).name)
        return np.asarray(tensor.view(bits).numpy().view(special))
    return np.asarray(tensor.numpy(force=True))


def lent(arrays: Sequence[Array], device: torch.device) -> AbstractContextManager[list[Tensor]]:
    """Give the arrays as tensors on a device. Afterwards they hold all that was written."""
    if device.type == "cpu":
        return nullcontext(list(map(shared, arrays)))
    return mirrored(arrays, device)


def synchronise(device: torch.device) -> None:
    """Wait for all of a device's streams. A copy waits only for the current one."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


@contextmanager
def mirrored(arrays: Sequence[Array], device: torch.device) -> Iterator[list[Tensor]]:
    """Copy each allocation to the device and back whole, so that guards and poison go along."""
    copies: dict[int, tuple[Tensor, Tensor]] = {}  # By address, as a node may run in place.
    tensors = []
    for array in arrays:
        memory, offset, strides = allocation(array)
        if memory.ctypes.data not in copies:
            host = torch.from_numpy(memory)
            copies[memory.ctypes.data] = host, host.to(device, copy=True)
        size, (_, copy) = array.itemsize, copies[memory.ctypes.data]
        elements = copy[: len(copy) // size * size].view(dtype_of(array.dtype))
        steps = [stride // size for stride in strides]
        tensors.append(elements.as_strided(array.shape, steps, offset // size))
    yield tensors
    synchronise(device)
    for host, copy in copies.values():
        host.copy_(copy)
