"""Finds the shapes of a TFLite model that leaves sizes open, by having LiteRT run it on zeros."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tvcore.errors import UserError
from tvcore.types import Array
from tvgen.importing.model import shown

_LONGEST_MESSAGE = 300


def _open_axes(tensor: Any) -> dict[int, str]:
    """Each with its name: that of the tensor, and the axis."""
    sizes = () if tensor.shapeSignature is None else tensor.shapeSignature
    name = shown(tensor.name or "input").replace(",", ";")
    return {axis: f"{name}:{axis}" for axis, size in enumerate(sizes) if size < 0}


def is_open(tensor: Any) -> bool:
    return bool(_open_axes(tensor))


def open_inputs(graph: Any) -> dict[str, str]:
    """The name of each open size, and where it is."""
    inputs = [graph.tensors[index] for index in graph.inputs]
    return {
        name: f"axis {axis} of the input {shown(tensor.name)}"
        for tensor in inputs
        for axis, name in _open_axes(tensor).items()
    }


class Run:
    def __init__(self, content: bytes, graph: Any, sizes: Mapping[str, int]) -> None:
        try:
            self._runtime = runtime = Interpreter(
                model_content=content,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
                experimental_preserve_all_tensors=True,
            )
            for index in graph.inputs:
                shape = list(graph.tensors[index].shape)
                for axis, name in _open_axes(graph.tensors[index]).items():
                    shape[axis] = sizes[name]
                runtime.resize_tensor_input(index, np.array(shape, np.int32))
            runtime.allocate_tensors()
            for each in runtime.get_input_details():
                runtime.set_tensor(each["index"], np.zeros(each["shape"], each["dtype"]))
            runtime.invoke()
        except (MemoryError, RuntimeError, ValueError) as error:
            raise UserError(
                "it leaves sizes open, and LiteRT cannot run it to find them "
                f"({shown(error, _LONGEST_MESSAGE)}); check --dim, or export it with fixed sizes"
            ) from None
        details = runtime.get_tensor_details()
        self.shapes = {each["index"]: tuple(map(int, each["shape"])) for each in details}

    def value(self, index: int) -> Array | None:
        with suppress(ValueError):
            return np.asarray(self._runtime.get_tensor(index))
        return None
