"""The backend `cpu`: every operator in plain NumPy, as an example to copy."""

from collections.abc import Sequence

import numpy as np

from tvcheck.backends import KernelFunction, import_submodules, shape_inference
from tvcheck.backends.cpu.registry import OPERATORS, keywords_for
from tvcore import Node
from tvcore.model.types import TYPES, Array, Shape

import_submodules(__name__)


class Cpu:
    """Runs operators in NumPy. Floats are computed in float32, and rounded once when stored."""

    modes = frozenset({"plain", "repeat", "concurrent", "strided", "views", "inplace", "validate"})

    def prepare(self, node: Node) -> KernelFunction:
        if node.op not in OPERATORS:
            raise NotImplementedError(f"no kernel for {node.op}")
        function = OPERATORS[node.op]
        keywords = keywords_for(function, node)
        is_float = [TYPES[operand.type].is_float for operand in node.inputs]

        # Nothing outlives a call, and no output is written before every input is read. That
        # makes the kernel safe under threads and in place.
        def kernel(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            with np.errstate(all="ignore"):  # Infinities and NaN are results like any other.
                arguments = [
                    array.astype(np.float32, copy=False) if widen else array
                    for array, widen in zip(inputs, is_float, strict=True)
                ]
                result = function(*arguments, **keywords)
                results = result if isinstance(result, tuple) else (result,)
                for output, values in zip(outputs, results, strict=True):
                    np.copyto(output, values, casting="unsafe")

        return kernel

    def infer(self, node: Node) -> list[Shape]:
        return shape_inference.infer(node)
