"""Runs a graph in one buffer of the device, which mirrors the checker's allocations.

Each allocation goes there and back whole, so that guards and poison reach the kernels. An
intermediate result starts as NaN, and has guards of its own.
"""

from contextlib import ExitStack
from ctypes import addressof

import numpy as np

from tvcheck.api import allocation
from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph
from tvcore.model.types import Array

_GUARD, _POISON = 256, 0xFF
_USAGE_WEIGHTS = 1


def run(graph: Graph) -> None:
    layout, device = _Layout(graph), graph.device
    with ExitStack() as cleanup:
        buffer = device.allocate(device.buffer_type, layout.size, cleanup)
        graph.api.backend_buffer_clear(buffer, _POISON)
        whole = graph.new("i8", [layout.size])
        for tensor, offset in [(whole, 0), *layout.tensors]:
            _place(graph, tensor, buffer, offset)
        for weight in layout.weights:
            _load(graph, weight, cleanup)
        for view in layout.views:
            device.require_success(graph.api.backend_view_init(view))
        for memory, offset in layout.mirrors.values():
            graph.api.backend_tensor_set(whole, memory.ctypes.data, offset, memory.size)

        device.compute(graph.handle)

        for memory, offset in layout.mirrors.values():
            graph.api.backend_tensor_get(whole, memory.ctypes.data, offset, memory.size)
        guard = np.empty(_GUARD, np.uint8)
        for tensor, offset in layout.guards:
            graph.api.backend_tensor_get(whole, guard.ctypes.data, offset, _GUARD)
            if guard.min() != _POISON:
                raise RuntimeError(f"ggml wrote outside the result of {graph.signature(tensor)}")


class _Layout:
    """Where each tensor, allocation and guard lies in the buffer."""

    def __init__(self, graph: Graph) -> None:
        api, buffer_type = graph.api, graph.device.buffer_type
        self._alignment = max(_GUARD, api.backend_buft_get_alignment(buffer_type))
        self.size = 0
        self.tensors: list[tuple[Tensor, int]] = []
        self.guards: list[tuple[Tensor, int]] = []
        self.views: list[Tensor] = []
        self.weights: list[Tensor] = []
        # By address, since an input and an output may share one.
        self.mirrors: dict[int, tuple[Array, int]] = {}
        for tensor in graph.tensors():
            placement = graph.placements.get(addressof(tensor))
            if tensor.view_src:
                self.views.append(tensor)
            elif placement is None:
                self._add_intermediate(tensor, api.backend_buft_get_alloc_size(buffer_type, tensor))
            elif placement.buffer_type:
                self.weights.append(tensor)
            else:
                self._add_mirrored(tensor, placement.array)

    def _add_intermediate(self, tensor: Tensor, size: int) -> None:
        offset = self._reserve(self._alignment + size + _GUARD) + self._alignment
        self.tensors.append((tensor, offset))
        self.guards += [(tensor, offset - _GUARD), (tensor, offset + size)]

    def _add_mirrored(self, tensor: Tensor, array: Array) -> None:
        memory, offset, _ = allocation(array)
        if memory.ctypes.data not in self.mirrors:
            self.mirrors[memory.ctypes.data] = memory, self._reserve(memory.size)
        self.tensors.append((tensor, self.mirrors[memory.ctypes.data][1] + offset))

    def _reserve(self, size: int) -> int:
        start = self.size
        self.size += -(-size // self._alignment) * self._alignment
        return start


def _place(graph: Graph, tensor: Tensor, buffer: int, offset: int) -> None:
    address = graph.api.backend_buffer_get_base(buffer) + offset
    graph.device.require_success(graph.api.backend_tensor_alloc(buffer, tensor, address))


def _load(graph: Graph, weight: Tensor, cleanup: ExitStack) -> None:
    """Write a weight to a buffer of its own, which may repack it."""
    array, buffer_type = graph.placements[addressof(weight)]
    assert buffer_type
    size = graph.api.backend_buft_get_alloc_size(buffer_type, weight)
    buffer = graph.device.allocate(buffer_type, size, cleanup)
    graph.api.backend_buffer_set_usage(buffer, _USAGE_WEIGHTS)
    _place(graph, weight, buffer, 0)
    graph.api.backend_tensor_set(weight, array.ctypes.data, 0, array.nbytes)
