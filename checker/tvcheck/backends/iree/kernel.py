"""A compiled module on a device."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import iree.runtime as rt
import numpy as np

from tvcore import Graph, Node, Operand
from tvcore.errors import UserError
from tvcore.model.types import TYPES, Array

_INSTANCE = rt.VmInstance()


def open_device(driver: str) -> Any:
    try:
        return rt.get_device(driver)
    except (ValueError, RuntimeError, IndexError) as error:
        raise UserError(
            f"--option driver: IREE cannot open {driver!r} ({error}); "
            f"its drivers are {', '.join(rt.HalDriver.query())}"
        ) from None


class Kernel:
    """A loaded module. Threads share it and the device, but each needs a context of its own."""

    def __init__(self, device: Any, flatbuffer: bytes, subject: Node | Graph) -> None:
        self._device, self._subject = device, subject
        self._module = rt.VmModule.copy_buffer(_INSTANCE, flatbuffer)
        self._hal = rt.create_hal_module(_INSTANCE, device)
        self._thread = threading.local()

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if not hasattr(self._thread, "context"):
            self._thread.context = rt.VmContext(_INSTANCE, [self._hal, self._module])
        arguments, results = rt.VmVariantList(len(inputs)), rt.VmVariantList(len(outputs))
        for operand, array in zip(self._subject.inputs, inputs, strict=True):
            if operand.value is None:
                arguments.push_ref(self._upload(operand, array).ref)
        self._thread.context.invoke(self._module.lookup_function("main"), arguments, results)
        for index, (operand, array) in enumerate(zip(self._subject.outputs, outputs, strict=True)):
            array[...] = self._download(operand, results.get_as_object(index, rt.HalBufferView))

    def _upload(self, operand: Operand, array: Array) -> Any:
        content = array.ravel().view(np.uint8)
        if TYPES[operand.type].bits == 4:  # Two to a byte, the first in the low half.
            halves = np.pad(content & 15, (0, content.size % 2))
            content = halves[::2] | halves[1::2] << 4
        buffer = self._device.allocator.allocate_buffer_copy(
            rt.MemoryType.DEVICE_LOCAL, rt.BufferUsage.DEFAULT, self._device, content
        )
        element = getattr(rt.HalElementType, TYPES[operand.type].code("iree"))
        return rt.HalBufferView(buffer, list(array.shape), element)

    def _download(self, operand: Operand, view: Any) -> Array:
        if tuple(view.shape) != operand.shape:
            raise RuntimeError(f"{operand.name} has the shape {view.shape}; expected {operand}")
        octets = rt.HalBufferView(view.get_buffer(), [view.byte_length], rt.HalElementType.INT_8)
        content: Array = np.array(rt.DeviceArray(self._device, octets).to_host())
        if TYPES[operand.type].bits == 4:
            content = content.view(np.int8 if operand.dtype.kind == "i" else np.uint8)
            halves = np.column_stack([content << 4, content]) >> 4
            content = halves.ravel()[: math.prod(operand.shape)]
        return content.view(operand.dtype).reshape(operand.shape)
