"""The device's copies of one call's arrays, for kernels that take plain pointers."""

from typing import NamedTuple

import numpy as np
import pyopencl as cl

from tvcheck.api import allocation
from tvcheck.results.outcome import UnsupportedMode
from tvcore.model.types import Array

_COPIED = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
MIXED = "one buffer is passed both with and without .base"


class _Copy(NamedTuple):
    memory: Array
    # `memory` lies `lead` bytes into `whole`.
    whole: cl.Buffer
    lead: int
    pointer: cl.Buffer


class Transfer:
    """Whole allocations travel, each once, so arrays that share memory share a buffer."""

    def __init__(self, context: cl.Context, queue: cl.CommandQueue) -> None:
        self._context, self._queue = context, queue
        self._alignment = context.devices[0].mem_base_addr_align // 8
        self._copies: dict[int, _Copy] = {}

    def first_element(self, array: Array) -> cl.Buffer:
        """A sub-buffer. Its origin must be aligned, so the allocation is shifted to suit."""
        memory, offset, _ = allocation(array)
        copy = self._copy(memory, -offset % self._alignment, offset)
        if copy.pointer is copy.whole and offset:
            raise UnsupportedMode(MIXED)
        return copy.pointer

    def base(self, array: Array) -> cl.Buffer:
        copy = self._copy(allocation(array).memory, 0, 0)
        if copy.pointer is not copy.whole:
            raise UnsupportedMode(MIXED)
        return copy.whole

    def constant(self, contents: bytes) -> cl.Buffer:
        # No device allocates nothing.
        return cl.Buffer(self._context, _COPIED, hostbuf=bytearray(contents or 1))

    def finish(self, launch: cl.Event) -> None:
        """Copy everything back. A failed kernel raises only if its own event is waited on."""
        launch.wait()
        for memory, whole, lead, _ in self._copies.values():
            cl.enqueue_copy(self._queue, memory, whole, src_offset=lead)

    def _copy(self, memory: Array, lead: int, offset: int) -> _Copy:
        address = memory.ctypes.data
        if address not in self._copies:
            image = np.concatenate([np.zeros(lead, np.uint8), memory]) if lead else memory
            whole = cl.Buffer(self._context, _COPIED, hostbuf=image)
            pointer = whole.get_sub_region(lead + offset, memory.size - offset) if offset else whole
            self._copies[address] = _Copy(memory, whole, lead, pointer)
        return self._copies[address]
