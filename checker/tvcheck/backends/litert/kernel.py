"""Runs a node in LiteRT's interpreter, and finds out whether the target has kernels for it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tvcheck.backends.litert.flatbuffer import serialise, stored
from tvcheck.backends.litert.operators import WEIGHTS, lower
from tvcheck.backends.litert.tensors import Tensor, in_order
from tvcore import Node, Operand
from tvcore.model.types import Array

# How LiteRT says that it has no kernel for an operator, a type, a rank or int16's zero point.
_NO_KERNEL = re.compile(
    r"not (currently )?supported|[Uu]nsupported (data type|by op)|Does not support type"
    r"|only supports FLOAT32|Unknown input type|Output type is \d+, requires"
    r"|type == kTfLite\w+ was not true|type != kTfLiteFloat32 |is_supported_type was not true"
    r"|PadKernelMaxDimensionCount|input_channels <= INT16_MAX|Didn't find op for builtin opcode"
    r"|zero_point != 0 |_offset != 0\.0 |supported currently, got"
)
# The reductions refuse a type without a word.
_SILENT = re.compile(r"Node number \d+ \((SUM|MEAN|REDUCE_\w+)\) failed to prepare")
_UNRESOLVED = "Encountered unresolved custom op"
_NOT_DELEGATED = "LiteRT has no kernel for {}, and no delegate took this node"
_SOURCE_LINE = re.compile(r"\S+\.cc:\d+ ")


class Kernel:
    def __init__(self, node: Node, resolver: str, threads: int) -> None:
        self._node, self._resolver, self._threads = node, resolver, threads
        self._weights = {
            number
            for number, operand in enumerate(node.inputs)
            if operand.name in WEIGHTS.get(node.op, ()) and operand.value is None
        }
        # Many kernels look at their types only when they run.
        inputs = [_safe_values(node, operand) for operand in node.inputs]
        try:
            self._model = self._load(inputs)
            self._model.run(inputs)
        except (RuntimeError, ValueError) as error:
            if _SILENT.match(str(error)) and node.inputs[0].type in ("float16", "bfloat16"):
                raise NotImplementedError(f"LiteRT does not reduce {node.inputs[0].type}") from None
            if _UNRESOLVED in str(error):
                raise NotImplementedError(_NOT_DELEGATED.format(node.op)) from None
            if not _NO_KERNEL.search(str(error)):
                raise
            answer = _SOURCE_LINE.sub("", str(error)).partition("Node number")[0]
            raise NotImplementedError(f"LiteRT: {answer.strip()}") from None

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        # Weights are constants in real models, so new weights make a new model.
        model = self._load(inputs) if self._weights else self._model
        for output, result in zip(outputs, model.run(inputs), strict=True):
            if result.shape != output.shape:
                raise ValueError(f"LiteRT gave the shape {result.shape}; expected {output.shape}")
            output[...] = result.view(output.dtype) if result.itemsize == 1 else result

    def _load(self, inputs: Sequence[Array]) -> "_Model":
        operands = tuple(
            replace(operand, value=inputs[number]) if number in self._weights else operand
            for number, operand in enumerate(self._node.inputs)
        )
        outputs = lower(replace(self._node, inputs=operands))
        return _Model(outputs, self._resolver, self._threads)


class _Model:
    def __init__(self, outputs: Sequence[Tensor], resolver: str, threads: int) -> None:
        self._tensors = in_order(outputs)
        self._interpreter = Interpreter(
            model_content=serialise(self._tensors, outputs),
            experimental_op_resolver_type=OpResolverType[resolver],
            num_threads=threads,
        )
        self._interpreter.allocate_tensors()
        self._outputs = self._interpreter.get_output_details()
        if resolver == "BUILTIN":
            self._require_delegate()

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        for number, tensor in enumerate(self._tensors):
            if tensor.argument is not None:
                self._interpreter.set_tensor(number, stored(inputs[tensor.argument], tensor.type))
        self._interpreter.invoke()
        return [self._read(details) for details in self._outputs]

    def _read(self, details: dict[str, Any]) -> Array:
        if not details["shape"].all():  # `get_tensor` refuses an empty tensor.
            return np.empty(details["shape"], details["dtype"])
        return np.asarray(self._interpreter.get_tensor(details["index"]))

    def _require_delegate(self) -> None:
        """Raise unless XNNPACK took every operator, since LiteRT falls back in silence."""
        taken: set[Tensor] = set()
        for details in self._interpreter._get_ops_details():
            if details["op_name"] == "DELEGATE":
                given = [self._tensors[number] for number in details["inputs"]]
                made = [self._tensors[number] for number in details["outputs"]]
                taken |= set(in_order(made)) - set(in_order(given))
        left = [x.op for x in self._tensors if x.op and not x.converts and x not in taken]
        if left or not taken:
            names = ", ".join(dict.fromkeys(left)) or "a model with no operator"
            raise NotImplementedError(f"the XNNPACK delegate does not take {names}")


def _safe_values(node: Node, operand: Operand) -> Array:
    """Return values on which every operator is defined: index 0, and no zero to divide by."""
    if operand.value is not None:
        return operand.value
    value = 0 if operand.name == "indices" else 2 if node.attrs.get("input2_zp") == 1 else 1
    return np.full(operand.shape, value, operand.dtype)
