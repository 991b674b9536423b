"""Finds the shapes of a TFLite model that leaves sizes open, by having LiteRT run it on zeros."""

import faulthandler
import math
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tvcore.errors import UserError
from tvcore.model.types import Array, Shape
from tvcore.parallel.processes import Pool
from tvgen.importing.model import shown

_LONGEST_MESSAGE = 300
_MOST_READ = 64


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


@dataclass(frozen=True)
class Run:
    """By each tensor's index. Only small integer tensors, such as shapes, have their values."""

    shapes: dict[int, Shape]
    values: dict[int, Array]


def run(content: bytes, graph: Any, sizes: Mapping[str, int]) -> Run:
    """In a process of its own, since a damaged model can crash LiteRT."""
    inputs = {int(index): list(graph.tensors[index].shape) for index in graph.inputs}
    for index, shape in inputs.items():
        for axis, name in _open_axes(graph.tensors[index]).items():
            shape[axis] = sizes[name]
    try:
        with closing(Pool(1, faulthandler.disable)) as pool:
            found: Run = pool.submit(partial(_on_zeros, content), [inputs])[0].result()
            return found
    except (MemoryError, RuntimeError, ValueError) as error:
        cause = (
            "it crashed" if isinstance(error, BrokenExecutor) else shown(error, _LONGEST_MESSAGE)
        )
        raise UserError(
            f"it leaves sizes open, and LiteRT cannot run it to find them ({cause}); "
            "check --dim, or export it with fixed sizes"
        ) from None


def _on_zeros(content: bytes, inputs: dict[int, list[int]]) -> Run:
    runtime = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    for index, shape in inputs.items():
        runtime.resize_tensor_input(index, np.array(shape, np.int32))
    runtime.allocate_tensors()
    for each in runtime.get_input_details():
        runtime.set_tensor(each["index"], np.zeros(each["shape"], each["dtype"]))
    runtime.invoke()
    found = Run({}, {})
    for each in runtime.get_tensor_details():
        index = each["index"]
        found.shapes[index] = tuple(map(int, each["shape"]))
        if each["dtype"] in (np.int32, np.int64) and math.prod(found.shapes[index]) <= _MOST_READ:
            with suppress(ValueError):  # No operator wrote it.
                found.values[index] = runtime.get_tensor(index)
    return found
