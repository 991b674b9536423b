"""The record of a witness, and the scenarios in which one is run."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Barrier
from typing import Any

import numpy as np

from tvcheck.backends import shape_inference
from tvcheck.backends.cpu import Cpu
from tvcore import Node, Operand
from tvcore.model.types import TYPES, Array

Scenario = Callable[[Cpu, Node, Sequence[Array]], list[Array]]

_INPUTS = {
    "matmul": "A B A_zp B_zp",
    "gemmlowp": "A B bias A_zp B_zp",
    "conv2d depthwise_conv2d transpose_conv2d": "input weight bias input_zp weight_zp",
    "grouped_conv2d linear": "input weight bias",
    "avg_pool2d": "input input_zp output_zp",
    "add intdiv quantized_add concat transpose exp": "input1 input2",
    "gather": "values indices",
    "slice": "input1 start size",
    "rescale": "input multiplier shift input_zp output_zp",
    "resize": "input scale offset border",
    "attention": "query key value mask",
    "layer_norm rms_norm": "input scale bias",
    "rope": "input cos sin",
}
_NAMES = {op: names.split() for ops, names in _INPUTS.items() for op in ops.split()}
_TYPE_OF = {row.dtype: name for name, row in TYPES.items() if name == "shape" or not row.is_narrow}


def _blank(node: Node) -> list[Array]:
    return [np.full(output.shape, 77, output.dtype) for output in node.outputs]


def once(backend: Cpu, node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Call a fresh kernel on the inputs, with the strides that they have."""
    outputs = _blank(node)
    backend.prepare(node)(inputs, outputs)
    return outputs


def in_place(backend: Cpu, node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Write the output over the first input."""
    buffer = inputs[0].copy()
    backend.prepare(node)([buffer, *inputs[1:]], [buffer])
    return [buffer]


def after_another_buffer(backend: Cpu, node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Call one kernel twice, at first with its first input elsewhere and negated."""
    kernel, outputs = backend.prepare(node), _blank(node)
    kernel([-inputs[0], *inputs[1:]], outputs)
    kernel(inputs, outputs)
    return outputs


def after_a_larger_product(backend: Cpu, node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Run a matrix product with twice the batch, then the witness."""
    larger = witness("matmul", *(np.concatenate([x, x]) for x in inputs[:2]), *inputs[2:])
    larger.run(backend)
    return once(backend, node, inputs)


def in_threads(backend: Cpu, node: Node, inputs: Sequence[Array]) -> list[Array]:
    """Start four threads in one fresh kernel at once, each with its own first input."""
    kernel, barrier = backend.prepare(node), Barrier(4)

    def work(number: int) -> Array:
        own, outputs = [inputs[0] + np.float32(number), *inputs[1:]], _blank(node)
        barrier.wait()
        kernel(own, outputs)
        return outputs[0]

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, range(4)))


@dataclass(frozen=True)
class Witness:
    node: Node
    inputs: tuple[Array, ...]
    scenario: Scenario

    def run(self, backend: Cpu) -> list[Array]:
        return self.scenario(backend, self.node, self.inputs)


def witness(
    op: str, *inputs: Array, out: str = "", scenario: Scenario = once, **attrs: Any
) -> Witness:
    """Build a witness. `out` names the outputs' types, and their shapes are inferred."""
    operands = []
    for name, array in zip(_NAMES.get(op, ["input"]), inputs, strict=False):
        type_name = _TYPE_OF[array.dtype]
        is_constant = type_name == "shape" or name.endswith("_zp")
        operands.append(Operand(name, array.shape, type_name, array if is_constant else None))
    unknown: Any = None
    types = out.split() or [operands[0].type]
    names = ["values", "indices"] if op == "top_k" else ["output"]
    outputs = [Operand(name, unknown, kind) for name, kind in zip(names, types, strict=True)]
    node = Node(op, attrs, tuple(operands), tuple(outputs))
    shapes = zip(outputs, shape_inference.infer(node), strict=True)
    sized = tuple(replace(output, shape=shape) for output, shape in shapes)
    return Witness(replace(node, outputs=sized), inputs, scenario)
