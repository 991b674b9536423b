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
from tvgen.importing.model import escaped

_LONGEST_MESSAGE = 300
_MOST_READ = 64


def _open_axes(tensor: Any) -> dict[int, str]:
    """Map each open axis of a tensor to a name, made of the tensor's name and the axis."""
    sizes = () if tensor.shapeSignature is None else tensor.shapeSignature
    name = escaped(tensor.name or "input").replace(",", ";")
    return {axis: f"{name}:{axis}" for axis, size in enumerate(sizes) if size < 0}


def is_open(tensor: Any) -> bool:
    return bool(_open_axes(tensor))


def open_inputs(graph: Any) -> dict[str, str]:
    """Map the name of each open size to a description of where it is."""
    inputs = [graph.tensors[index] for index in graph.inputs]
    return {
        name: f"axis {axis} of the input {escaped(tensor.name)}"
        for tensor in inputs
        for axis, name in _open_axes(tensor).items()
    }


@dataclass(frozen=True)
class Trace:
    """Each tensor's shape in one run, by index, and the values of small integer tensors."""

    shapes: dict[int, Shape]
    values: dict[int, Array]


def trace_shapes(content: bytes, graph: Any, sizes: Mapping[str, int]) -> Trace:
    """Run the model on zeros in a process of its own, since a damaged one can crash LiteRT."""
    inputs = {int(index): list(graph.tensors[index].shape) for index in graph.inputs}
    for index, shape in inputs.items():
        for axis, name in _open_axes(graph.tensors[index]).items():
            shape[axis] = sizes[name]
    try:
        with closing(Pool(1, faulthandler.disable)) as pool:
            found: Trace = pool.submit(partial(_on_zeros, content), [inputs])[0].result()
            return found
    except (MemoryError, RuntimeError, ValueError) as error:
        cause = (
            "it crashed" if isinstance(error, BrokenExecutor) else escaped(error, _LONGEST_MESSAGE)
        )
        raise UserError(
            f"it leaves sizes open, and LiteRT cannot run it to find them ({cause}); "
            "check --dim, or export it with fixed sizes"
        ) from None


def _on_zeros(content: bytes, inputs: dict[int, list[int]]) -> Trace:
    runtime = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    for index, shape in inputs.items():
        runtime.resize_tensor_input(index, np.array(shape, np.int32))
    runtime.allocate_tensors()
    for details in runtime.get_input_details():
        runtime.set_tensor(details["index"], np.zeros(details["shape"], details["dtype"]))
    runtime.invoke()
    found = Trace({}, {})
    for details in runtime.get_tensor_details():
        index = details["index"]
        found.shapes[index] = sizes = tuple(map(int, details["shape"]))
        if details["dtype"] in (np.int32, np.int64) and math.prod(sizes) <= _MOST_READ:
            with suppress(ValueError):  # No operator wrote it.
                found.values[index] = runtime.get_tensor(index)
    return found
