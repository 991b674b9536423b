"""The backend class, which compiles a node's program and launches its kernels."""

import struct
import threading
from collections.abc import Iterator, Sequence

import numpy as np
import pyopencl as cl

from tvcheck.backends import KernelFunction, shape_inference
from tvcheck.backends.opencl import compiler, devices
from tvcheck.backends.opencl.families import program_for
from tvcheck.backends.opencl.program import Argument, Launch, Program, Scratch, Tensor
from tvcheck.backends.opencl.transfer import Transfer
from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array, Shape

_Packed = Tensor | Scratch | bytes
# What TOSA's floats need, and OpenCL's embedded profile leaves optional.
_FLOAT_NEEDS = {
    cl.device_fp_config.ROUND_TO_NEAREST: "rounds floats toward zero",
    cl.device_fp_config.INF_NAN: "has no infinity or NaN",
}


def _has_floats(node: Node) -> bool:
    return any(TYPES[operand.type].is_float for operand in node.inputs + node.outputs)


def _pack(argument: Argument) -> _Packed:
    """Pack a scalar or a struct into bytes once, since it is the same in every call."""
    if isinstance(argument, Tensor | Scratch):
        return argument
    if isinstance(argument, tuple):
        return struct.pack(f"{len(argument)}i", *argument)
    return struct.pack("f" if isinstance(argument, float) else "i", argument)


def _signature(launch: Launch) -> list[np.dtype[np.void] | None]:
    """Mark each parameter as a buffer (None) or as bytes. Guessing costs pyopencl 10 µs each."""
    types: list[np.dtype[np.void] | None] = []
    for argument in launch.arguments:
        if isinstance(argument, Tensor | Scratch):
            types.append(None)
        if not isinstance(argument, Scratch):
            types.append(np.dtype(np.void))
    return types


def _bind(
    arguments: list[_Packed], arrays: list[Array], transfer: Transfer
) -> list[cl.Buffer | bytes]:
    values: list[cl.Buffer | bytes] = []
    for argument in arguments:
        if isinstance(argument, bytes):
            values.append(argument)
        elif isinstance(argument, Tensor):
            values += transfer.tensor(arrays[argument.index])
        else:
            values.append(transfer.scratch(argument))
    return values


class OpenCL:
    """Runs each node on the device that `devices.choose` picks, and never on the host."""

    modes = frozenset({"plain", "repeat", "concurrent", "strided", "inplace", "validate"})

    def __init__(self) -> None:
        self._context = devices.choose()
        self._device = self._context.devices[0]
        self._queue = cl.CommandQueue(self._context)
        self._programs: dict[str, cl.Program] = {}
        self._kernels: dict[tuple[str, str], cl.Kernel] = {}
        # A cl.Kernel holds its arguments until it is enqueued, and all callers share it.
        self._lock = threading.Lock()

    def describe(self) -> str:
        flushing = ", with subnormals flushed" if compiler.may_flush(self._device) else ""
        return devices.describe(self._device) + flushing

    def build(self, source: str) -> cl.Program:
        """Compile a program. Each text passes here once, so a subclass can alter it."""
        heading = "#define FLUSHES\n" if compiler.may_flush(self._device) else ""
        return compiler.build(self._context, heading + source)

    def infer(self, node: Node) -> Sequence[Shape]:
        return shape_inference.infer(node)

    def prepare(self, node: Node) -> KernelFunction:
        for bit, lack in _FLOAT_NEEDS.items():
            if not self._device.single_fp_config & bit and _has_floats(node):
                raise NotImplementedError(f"the device {lack}")
        most_bytes = self._device.max_mem_alloc_size
        launches = [
            (kernel, launch, list(map(_pack, launch.arguments)))
            for kernel, launch in self._fitted(program_for(node))
        ]

        def run(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            arrays, transfer = [*inputs, *outputs], Transfer(self._queue, self._context, most_bytes)
            events = [
                self._enqueue(kernel, launch, _bind(arguments, arrays, transfer))
                for kernel, launch, arguments in launches
            ]
            if events:
                transfer.finish(events)

        return run

    def attachments(self, node: Node) -> dict[str, str]:
        """Return files for a reproducer: the source as it was built, and each launch."""
        program = program_for(node)
        try:
            source = str(self.build(program.source).get_info(cl.program_info.SOURCE))
            fitted = [launch for _, launch in self._fitted(program)]
        except cl.Error:  # The failure to build may be what is reported.
            source, fitted = "", list(program.launches)
        launches = [
            f"{launch.entry}: global size {launch.global_size}, local size {launch.group_size}\n"
            f"  arguments: {', '.join(map(repr, launch.arguments))}\n"
            for launch in fitted
        ]
        legend = "Tensors count inputs and then outputs. Each fills a pointer and its Rows.\n"
        return {"kernels.cl": source or program.source, "launches.txt": "".join(launches) + legend}

    def _fitted(self, program: Program) -> Iterator[tuple[cl.Kernel, Launch]]:
        """Yield each launch with its kernel, in work groups that the device can give it."""
        for launch in program.launches:
            if launch.items:  # A shape value may be empty, and a launch may not.
                kernel = self._kernel(program.source, launch)
                yield kernel, launch.within(self._largest_group(kernel))

    def _largest_group(self, kernel: cl.Kernel) -> int:
        most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        return int(min(most, self._device.max_work_item_sizes[0]))

    def _kernel(self, source: str, launch: Launch) -> cl.Kernel:
        key = source, launch.entry
        with self._lock:
            if source not in self._programs:
                self._programs[source] = self.build(source)
            if key not in self._kernels:
                self._kernels[key] = cl.Kernel(self._programs[source], launch.entry)
                self._kernels[key].set_scalar_arg_dtypes(_signature(launch))
            return self._kernels[key]

    def _enqueue(
        self, kernel: cl.Kernel, launch: Launch, values: list[cl.Buffer | bytes]
    ) -> cl.Event:
        with self._lock:
            kernel.set_args(*values)
            sizes = (launch.global_size,), (launch.group_size,)
            try:
                return cl.enqueue_nd_range_kernel(self._queue, kernel, *sizes)
            except cl.Error:
                # The launch is tried first, since rusticl 22.3 states a limit that it lacks.
                if launch.group_size <= (most := self._largest_group(kernel)):
                    raise
                raise NotImplementedError(
                    f"the device gives {launch.entry} work groups of {most} items, "
                    f"and it needs {launch.group_size}"
                ) from None
