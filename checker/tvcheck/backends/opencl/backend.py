"""The backend class: it builds a node's plan and launches it."""

import struct
import threading
from collections.abc import Callable, Sequence

import numpy as np
import pyopencl as cl

from tvcheck.backends import shape_inference
from tvcheck.backends.opencl import compiler, devices
from tvcheck.backends.opencl.families import plan
from tvcheck.backends.opencl.plan import GROUP_SIZE, Argument, Launch, Scratch, Tensor
from tvcheck.backends.opencl.transfer import Transfer
from tvcore.model.node import Node
from tvcore.model.types import Array, Shape

_Packed = Tensor | Scratch | bytes


def _pack(argument: Argument) -> _Packed:
    """The bytes of an argument that is the same in every call."""
    if isinstance(argument, Tensor | Scratch):
        return argument
    if isinstance(argument, tuple):
        return struct.pack(f"{len(argument)}i", *argument)
    return struct.pack("f" if isinstance(argument, float) else "i", argument)


def _signature(launch: Launch) -> list[np.dtype[np.void] | None]:
    """Which parameters are buffers (None) and which bytes. Guessing costs pyopencl 10 µs each."""
    types: list[np.dtype[np.void] | None] = []
    for each in launch.arguments:
        if isinstance(each, Tensor | Scratch):
            types.append(None)
        if not isinstance(each, Scratch):
            types.append(np.dtype(np.void))
    return types


def _bind(
    arguments: list[_Packed], arrays: list[Array], transfer: Transfer
) -> list[cl.Buffer | bytes]:
    values: list[cl.Buffer | bytes] = []
    for each in arguments:
        if isinstance(each, bytes):
            values.append(each)
        elif isinstance(each, Tensor):
            values += transfer.tensor(arrays[each.index])
        else:
            values.append(transfer.scratch(each))
    return values


class OpenCL:
    """Runs each node on the device that `devices.choose` picks, and never on the host."""

    modes = frozenset({"plain", "repeat", "concurrent", "strided", "inplace", "validate"})

    def __init__(self) -> None:
        self._context = devices.choose()
        self._queue = cl.CommandQueue(self._context)
        self._programs: dict[str, cl.Program] = {}
        self._kernels: dict[tuple[str, str], cl.Kernel] = {}
        # A cl.Kernel holds its arguments until it is enqueued, and all callers share it.
        self._lock = threading.Lock()

    def describe(self) -> str:
        return devices.describe(self._context.devices[0])

    def build(self, source: str) -> cl.Program:
        """Compile a program. Each text passes here once, so a subclass can alter it."""
        return compiler.build(self._context, source)

    def infer(self, node: Node) -> Sequence[Shape]:
        return shape_inference.infer(node)

    def prepare(self, node: Node) -> Callable[[Sequence[Array], Sequence[Array]], None]:
        planned = plan(node)
        launches = [
            (self._kernel(planned.source, each), each, list(map(_pack, each.arguments)))
            for each in planned.launches
            if each.items  # A shape value may be empty, and a launch may not.
        ]

        def run(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            arrays, transfer = [*inputs, *outputs], Transfer(self._queue, self._context)
            events = [
                self._enqueue(kernel, launch.global_size, _bind(arguments, arrays, transfer))
                for kernel, launch, arguments in launches
            ]
            if events:
                transfer.finish(events)

        return run

    def attachments(self, node: Node) -> dict[str, str]:
        """For a reproducer: the source as it was built, and each launch."""
        planned = plan(node)
        try:
            source = str(self.build(planned.source).get_info(cl.program_info.SOURCE))
        except cl.Error:  # The failure to build may be what is reported.
            source = ""
        launches = [
            f"{each.entry}: global size {each.global_size}, local size {GROUP_SIZE}\n"
            f"  arguments: {', '.join(map(repr, each.arguments))}\n"
            for each in planned.launches
        ]
        legend = "Tensors count inputs and then outputs. Each fills a pointer and its Rows.\n"
        return {"kernels.cl": source or planned.source, "launches.txt": "".join(launches) + legend}

    def _kernel(self, source: str, launch: Launch) -> cl.Kernel:
        key = source, launch.entry
        with self._lock:
            if source not in self._programs:
                self._programs[source] = self.build(source)
            if key not in self._kernels:
                self._kernels[key] = cl.Kernel(self._programs[source], launch.entry)
                self._kernels[key].set_scalar_arg_dtypes(_signature(launch))
            return self._kernels[key]

    def _enqueue(self, kernel: cl.Kernel, size: int, values: list[cl.Buffer | bytes]) -> cl.Event:
        with self._lock:
            kernel.set_args(*values)
            return cl.enqueue_nd_range_kernel(self._queue, kernel, (size,), (GROUP_SIZE,))
