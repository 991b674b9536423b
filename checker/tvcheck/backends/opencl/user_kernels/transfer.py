"""The device's copies of one launch's arrays, as plain pointers and as images."""

from typing import NamedTuple

import numpy as np
import pyopencl as cl

from tvcheck.api import allocation
from tvcheck.backends.opencl.user_kernels.images import Image
from tvcheck.backends.opencl.user_kernels.poison import Poison
from tvcheck.backends.opencl.user_kernels.tensors import Pixels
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

    def __init__(self, queue: cl.CommandQueue, image_guards: Poison | None) -> None:
        self.context, self._queue, self._image_guards = queue.context, queue, image_guards
        self._alignment = queue.device.mem_base_addr_align // 8
        self._copies: dict[int, _Copy] = {}
        self._images: dict[tuple[int, tuple[int, ...], str], Image] = {}
        self._written: list[Image] = []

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
        return cl.Buffer(self.context, _COPIED, hostbuf=bytearray(contents or 1))

    def image(self, pixels: Pixels, kind: str, is_written: bool) -> cl.Image:
        """An image that is only read gets no guard, since a sampler must find its true edges."""
        key = id(pixels.array), pixels.sizes, kind
        if key not in self._images:
            guard = self._image_guards if is_written else None
            self._images[key] = Image(self._queue, pixels, kind, guard, -1 - len(self._written))
            self._written += [self._images[key]] * is_written
        return self._images[key].handle

    def finish(self, launch: cl.Event) -> str:
        """Copy everything back, and return what was written outside an image, if anything."""
        launch.wait()  # A failed kernel raises only if its own event is waited on.
        for memory, whole, lead, _ in self._copies.values():
            cl.enqueue_copy(self._queue, memory, whole, src_offset=lead)
        return next(filter(None, [image.copy_back() for image in self._written]), "")

    def _copy(self, memory: Array, lead: int, offset: int) -> _Copy:
        address = memory.ctypes.data
        if address not in self._copies:
            image = np.concatenate([np.zeros(lead, np.uint8), memory]) if lead else memory
            whole = cl.Buffer(self.context, _COPIED, hostbuf=image)
            pointer = whole.get_sub_region(lead + offset, memory.size - offset) if offset else whole
            self._copies[address] = _Copy(memory, whole, lead, pointer)
        return self._copies[address]
