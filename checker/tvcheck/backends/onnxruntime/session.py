"""A session of ONNX Runtime that reads and writes the checker's own buffers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from tvcheck.backends import KernelFunction
from tvcore import Graph, Node
from tvcore.errors import UserError, unknown
from tvcore.formats.onnx import feeds, to_model
from tvcore.formats.onnx.builder import element
from tvcore.model.types import Array

_SUFFIX = "ExecutionProvider"
_LEVELS = {
    "none": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
_ACCURACY_LEVELS = ("0", "1", "2", "3", "4")
_INT8_LEVEL = 4
# The runtime has its fast kernels for these only if all inputs but the first are constants.
_WITH_WEIGHTS = ("block_matmul", "quantized_conv2d")
_MOST_THREADS = 1024
_ONLY_FATAL = 4
_NEEDS_THE_CPU = "fallback to CPU EP has been explicitly disabled"


class Settings:
    def __init__(self, provider: str, threads: str, optimize: str, accuracy_level: str) -> None:
        offered = {name.removesuffix(_SUFFIX): name for name in ort.get_available_providers()}
        name = provider.removesuffix(_SUFFIX)
        if name not in offered:
            raise UserError(f"--option provider: {unknown('provider', name, offered)}")
        if not (threads.isdecimal() and 1 <= int(threads) <= _MOST_THREADS):
            raise UserError(f"--option threads: expected a number from 1 to {_MOST_THREADS}")
        if optimize not in _LEVELS:
            raise UserError(f"--option optimize: {unknown('level', optimize, _LEVELS)}")
        if accuracy_level not in _ACCURACY_LEVELS:
            raise UserError("--option accuracy_level: expected a number from 0 to 4")
        self._provider, self._threads, self._level = offered[name], int(threads), optimize
        self._accuracy_level = int(accuracy_level)
        self.on_cpu = name == "CPU"

    def __str__(self) -> str:
        choices = f"threads={self._threads}, optimize={self._level}"
        choices += f", accuracy_level={self._accuracy_level}" * bool(self._accuracy_level)
        return f"ONNX Runtime {ort.__version__}, {self._provider}, {choices}"

    def precision(self) -> list[str]:
        return ["block_matmul=int8"] * (self._accuracy_level == _INT8_LEVEL)

    def model(self, subject: Node | Graph) -> onnx.ModelProto:
        return to_model(subject, for_runtime=True, accuracy_level=self._accuracy_level)

    def open(self, model: bytes) -> Any:
        """Open a session whose provider must run every node, with no fallback and no folding."""
        options = ort.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.graph_optimization_level = _LEVELS[self._level]
        options.log_severity_level = _ONLY_FATAL
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(1 - self.on_cpu))
        try:
            return ort.InferenceSession(
                model,
                options,
                [self._provider],
                disabled_optimizers=["ConstantFolding"],
                enable_fallback=0,
            )
        except errors.NotImplemented as error:
            raise NotImplementedError(str(error).rpartition(" : ")[2]) from None
        except errors.Fail as error:
            if _NEEDS_THE_CPU in str(error):
                raise NotImplementedError(f"{self._provider} has no kernel for it") from None
            raise


def holds_weights(subject: Node | Graph) -> bool:
    return isinstance(subject, Node) and subject.op in _WITH_WEIGHTS


def prepare(settings: Settings, subject: Node | Graph) -> KernelFunction:
    if not (isinstance(subject, Node) and holds_weights(subject)):
        return Kernel(settings, subject)
    node = subject
    # A trial with zeros finds out now whether the provider has a kernel.
    zeros = [np.zeros(x.shape, x.dtype) if x.value is None else x.value for x in node.inputs]
    Kernel(settings, _with_weights(node, zeros))
    # Weights are constants in real models, so new weights make a new model.
    return lambda inputs, outputs: Kernel(settings, _with_weights(node, inputs))(inputs, outputs)


def _with_weights(node: Node, inputs: Sequence[Array]) -> Node:
    pairs = zip(node.inputs[1:], inputs[1:], strict=True)
    weights = (replace(operand, value=array) for operand, array in pairs)
    return replace(node, inputs=(node.inputs[0], *weights))


class Kernel:
    """A prepared model. Threads share its session, and each call has a binding of its own."""

    def __init__(self, settings: Settings, subject: Node | Graph) -> None:
        model = settings.model(subject)
        self._subject, self._outputs = subject, [output.name for output in model.graph.output]
        self._session = settings.open(model.SerializeToString())

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        binding = self._session.io_binding()
        for name, array in feeds(self._subject, inputs).items():
            binding.bind_input(name, *_memory(array))
        for name, array in zip(self._outputs, outputs, strict=True):
            binding.bind_output(name, *_memory(array))
        self._session.run_with_iobinding(binding)


def _memory(array: Array) -> tuple[Any, ...]:
    """Describe an array to a binding by its address, which also works for bfloat16 and fp8."""
    if not array.flags.c_contiguous:
        raise ValueError("ONNX Runtime takes only contiguous tensors")
    return "cpu", 0, element(array.dtype), array.shape, array.ctypes.data
