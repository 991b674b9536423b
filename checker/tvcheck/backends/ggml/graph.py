"""Builds ggml's graph for one call, with the checker's arrays as its leaves.

Shapes and axes are in NumPy's order here, and so the reverse of ggml's.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from ctypes import addressof, byref, c_float, c_int64, c_size_t
from typing import Any, NamedTuple

import numpy as np

from tvcheck.backends.ggml.abi import RANK, Tensor
from tvcheck.backends.ggml.device import Device
from tvcheck.results.outcome import UnsupportedMode
from tvcore.model.types import Array, Shape

_TYPE_NAMES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "int32": "i32",
    "int16": "i16",
    "int8": "i8",
}
_SPARE_TENSORS, _TENSORS_PER_OPERAND = 64, 4


class Placement(NamedTuple):
    """The array that holds a tensor's data. A weight with a `buffer_type` gets its own buffer."""

    array: Array
    buffer_type: int | None = None


def require(condition: object, form: str) -> None:
    """Decline the node unless `condition` holds. `form` names what ggml lacks."""
    if not condition:
        raise NotImplementedError(f"ggml has no {form}")


def sizes(shape: Sequence[int]) -> list[c_int64]:
    """Return a shape as the four arguments that ggml takes for one."""
    return [c_int64(size) for size in _padded(shape)[::-1]]


class Graph:
    """`placements` holds the tensors that lie in arrays, by address. Others are intermediates."""

    def __init__(self, device: Device, operands: int, cleanup: ExitStack) -> None:
        self.device, self.api = device, device.api
        capacity = _SPARE_TENSORS + _TENSORS_PER_OPERAND * operands
        self._context = device.library.context(capacity, cleanup)
        self.handle = self.api.new_graph_custom(self._context, capacity, False)
        self.placements: dict[int, Placement] = {}
        self._made_by: dict[int, str] = {}
        self._targets: set[int] = set()

    def op(self, name: str, *arguments: Any) -> Tensor:
        """Call `ggml_NAME`. A Python float goes as a C float, and an int as a C int."""
        require(function := self.device.library.operator(name), f"function ggml_{name}")
        result: Tensor = function(self._context, *map(_c_argument, arguments)).contents
        self._made_by[addressof(result)] = name
        return result

    def new(self, type: str, shape: Sequence[int]) -> Tensor:
        """Make a tensor of the type that ggml calls `type`."""
        tensor: Tensor = self.api.new_tensor_4d(
            self._context, self._number(type), *sizes(shape)
        ).contents
        return tensor

    def view(self, array: Array) -> Tensor:
        """Return a leaf with the array's strides. Axes beyond four merge into the first."""
        array = _folded(array)
        tensor = self.new(_type_name(array), array.shape)
        for axis in range(RANK):
            if tensor.ne[axis] > 1:
                tensor.nb[axis] = array.strides[-1 - axis]
            elif axis:
                tensor.nb[axis] = tensor.nb[axis - 1] * tensor.ne[axis - 1]
        self.placements[addressof(tensor)] = Placement(array)
        return tensor

    def rows(self, array: Array) -> Tensor:
        """Return the array with a dense last axis, as most operators demand."""
        tensor = self.view(array)
        return tensor if array.itemsize == tensor.nb[0] <= tensor.nb[1] else self.op("cont", tensor)

    def dense(self, source: Array | Tensor) -> Tensor:
        tensor = source if isinstance(source, Tensor) else self.view(source)
        return tensor if self.api.is_contiguous(tensor) else self.op("cont", tensor)

    def blocks(self, format: str, array: Array, depth: int) -> Tensor:
        """Return a matrix of a quantised type, from the bytes of its rows."""
        tensor = self.new(format, (len(array), depth))
        if (len(array) > 1 and array.strides[0] != tensor.nb[1]) or array.strides[1] != 1:
            array = np.ascontiguousarray(array)  # ggml's strides count whole blocks.
        self.placements[addressof(tensor)] = Placement(array)
        return tensor

    def cast(self, tensor: Tensor, type: str) -> Tensor:
        number = self._number(type)
        return tensor if tensor.type == number else self.op("cast", tensor, number)

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return self.op("reshape_4d", self.dense(tensor), *sizes(shape))

    def transpose(self, tensor: Tensor, *order: int) -> Tensor:
        """Reorder the four axes, as `numpy.transpose` does."""
        places = (RANK - 1 - order.index(RANK - 1 - axis) for axis in range(RANK))
        return self.op("permute", tensor, *places)

    def crop(self, tensor: Tensor, start: Sequence[int], shape: Shape) -> Tensor:
        """View a part of a dense tensor. `start` and `shape` have four axes."""
        if shape == tensor.shape:
            return tensor
        offset = sum(at * step for at, step in zip(reversed(start), tensor.nb, strict=True))
        steps = map(c_size_t, (*tensor.nb[1:], offset))
        return self.op("view_4d", tensor, *sizes(shape), *steps)

    def product(self, weight: Tensor, activations: Tensor) -> Tensor:
        """Multiply by a model's weight, which lies where llama.cpp would load it."""
        result = self.op("mul_mat", weight, activations)
        if (leaf := self.placements.get(addressof(weight))) and leaf.array.flags.c_contiguous:
            home = self.device.extra_type_for(weight, result)
            # A device may pad or rearrange quantised blocks as they are written.
            is_opaque = not self.api.backend_buft_is_host(self.device.buffer_type)
            if home is None and is_opaque and self.api.is_quantized(weight.type):
                home = self.device.buffer_type
            self.placements[addressof(weight)] = leaf._replace(buffer_type=home)
        return result

    def copy(self, tensor: Tensor, output: Array) -> Tensor:
        """Copy and convert the elements, in order, into an output."""
        if output.size and not np.may_share_memory(_folded(output), output):
            raise UnsupportedMode("the output's strides do not fit ggml's four axes")
        target = self.view(output)
        self._targets.add(addressof(target))
        return self.op("cpy", tensor, target)

    def draft(self, array: Array, output: Array) -> Tensor:
        """Copy an input for an operator that works in place: to the output, if its rows allow."""
        has_dense_rows = output.strides[-1:] == (output.itemsize,)
        source = self.view(array)
        return self.copy(source, output) if has_dense_rows else self.op("cont", source)

    def store(self, result: Tensor, output: Array) -> None:
        """Finish an output. If it can, the last kernel writes straight into the output's memory."""
        if result.view_src not in self._targets:
            if self._may_lie_in(result, output):
                self.placements[addressof(result)] = Placement(output)
            else:
                result = self.copy(result, output)
        self.api.build_forward_expand(self.handle, result)

    def tensors(self) -> Iterator[Tensor]:
        pointer = self.api.get_first_tensor(self._context)
        while pointer:
            yield pointer.contents
            pointer = self.api.get_next_tensor(self._context, pointer)

    def operations(self) -> list[Tensor]:
        count = self.api.graph_n_nodes(self.handle)
        return [self.api.graph_node(self.handle, index).contents for index in range(count)]

    def signature(self, operation: Tensor) -> str:
        """Name an operation with its types, as in `MUL_MAT(f16, f32)`."""
        names = b", ".join(self.api.type_name(source.type) for source in operation.sources).decode()
        return f"{self.api.op_desc(operation).decode()}({names})"

    def _may_lie_in(self, result: Tensor, output: Array) -> bool:
        name = self._made_by.get(addressof(result))
        if not name or result.view_src or result.type != self._number(_type_name(output)):
            return False
        if not (output.flags.c_contiguous and self.api.is_contiguous(result)):
            return False
        arrays = (placement.array for placement in self.placements.values())
        is_in_place = any(np.may_share_memory(array, output) for array in arrays)
        return not is_in_place or self.device.library.operator(f"{name}_inplace") is not None

    def _number(self, type: str) -> int:
        require(type in self.device.library.types, f"type {type}")
        return self.device.library.types[type]


def _c_argument(value: Any) -> Any:
    if isinstance(value, Tensor):
        return byref(value)
    return c_float(value) if isinstance(value, float) else value


def _type_name(array: Array) -> str:
    return _TYPE_NAMES.get(array.dtype.name, array.dtype.name)


def _padded(shape: Sequence[int]) -> Shape:
    return (*[1] * (RANK - len(shape)), *shape)


def _folded(array: Array) -> Array:
    return array.reshape(-1, *array.shape[1 - RANK :]) if array.ndim > RANK else array
