"""The device's copies of one call's arrays."""

import struct
from functools import lru_cache

import numpy as np
import pyopencl as cl

from tvcheck.api import allocation
from tvcheck.backends.opencl.program import Scratch
from tvcore.model.types import Array, Shape

_ROWS = struct.Struct("3i")
_MOST_ELEMENTS = 2**31 - 1
_COPIED = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR


@lru_cache(maxsize=1024)
def _pitch(shape: Shape, strides: tuple[int, ...], itemsize: int) -> int:
    """Return the elements from one row to the next, ignoring the strides of axes of length 1."""
    outer = [pair for pair in zip(shape[:-1], strides[:-1], strict=True) if pair[0] > 1]
    pitch = outer[-1][1] // itemsize if outer else 0
    regular = not shape or shape[-1] == 1 or strides[-1] == itemsize
    expected = pitch * itemsize
    for length, stride in reversed(outer):
        regular &= stride == expected
        expected *= length
    if not regular:
        raise ValueError(f"shape {shape} with strides {strides} is not dense rows of one pitch")
    return pitch


class Transfer:
    """Uploads whole allocations, each once, so arrays that share memory share a buffer."""

    def __init__(self, queue: cl.CommandQueue, context: cl.Context, most_bytes: int) -> None:
        self._queue, self._context, self._most_bytes = queue, context, most_bytes
        self._copies: dict[int | Scratch, tuple[cl.Buffer, Array | None]] = {}
        self._error_flags: list[tuple[Array, str]] = []

    def tensor(self, array: Array) -> tuple[cl.Buffer, bytes]:
        """Upload an array if need be, and return its buffer and its struct `Rows`."""
        memory, offset, strides = allocation(array)
        first, misaligned = divmod(offset, array.itemsize)
        if misaligned:
            raise ValueError(f"an array of {array.dtype} starts at byte {offset} of its allocation")
        if memory.size > _MOST_ELEMENTS * array.itemsize:
            raise NotImplementedError("the OpenCL kernels index with 32 bits")
        address = memory.ctypes.data
        if address not in self._copies:
            if memory.size > self._most_bytes:
                raise NotImplementedError(f"the device's buffers hold {self._most_bytes:,} bytes")
            self._copies[address] = cl.Buffer(self._context, _COPIED, hostbuf=memory), memory
        pitch, width = _pitch(array.shape, strides, array.itemsize), (1, *array.shape)[-1]
        return self._copies[address][0], _ROWS.pack(first, pitch, width)

    def scratch(self, scratch: Scratch) -> cl.Buffer:
        if scratch not in self._copies:
            memory = np.frombuffer(bytearray(scratch.contents), np.uint8)
            buffer = cl.Buffer(self._context, _COPIED, hostbuf=memory)
            self._copies[scratch] = buffer, memory if scratch.error else None
            if scratch.error:
                self._error_flags.append((memory, scratch.error))
        return self._copies[scratch][0]

    def finish(self, launches: list[cl.Event]) -> None:
        """Copy everything back. A failed kernel raises only if its own event is waited on."""
        reads = [
            cl.enqueue_copy(self._queue, memory, buffer, is_blocking=False)
            for buffer, memory in self._copies.values()
            if memory is not None
        ]
        cl.wait_for_events([*launches, *reads])
        for memory, error in self._error_flags:
            if memory.any():
                raise ValueError(error)
