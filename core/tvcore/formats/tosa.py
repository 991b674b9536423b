"""Write a graph as a TOSA flatbuffer, and run Arm's model on it, with `tosa-tools`."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tosa_tools.tosa_serializer as ts

from tvcore import Graph, Node, Operand, Step
from tvcore.model.interpreter import ENUM_TYPES
from tvcore.model.types import TYPES, Array

_ENUMS = {
    "acc_type": ts.DType,
    "mode": ts.ResizeMode,
    "nan_mode": ts.NanPropagationMode,
    "rounding_mode": ts.RoundingMode,
}
# The serialiser takes attributes by position. One order serves all operators but the pools.
_ORDER = (
    "axis perms round mode inverse allow_broadcast min_val max_val then_graph else_graph "
    "cond_graph body_graph pad out_pad stride dilation local_bound acc_type nan_mode "
    "scale32 rounding_mode per_channel input_unsigned output_unsigned"
)
_POOL_ORDER = "kernel stride pad acc_type nan_mode"
_VARIABLE = "variable:"
LEVEL = "EIGHTK"
# Without this, the model attaches gdb to its own process at each error.
NO_DEBUGGER = {"TOSA_MODEL_NO_BACKTRACE": "1"}


def run_model(folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    """Run Arm's program on the test in `folder`, and keep all that it prints as `stdout`."""
    program = Path(ts.__file__).parents[1] / "bin" / "tosa_reference_model"
    return subprocess.run(
        [program, f"--tosa_level={LEVEL}", *options], cwd=folder, env=os.environ | NO_DEBUGGER,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        errors="replace",
    )  # fmt: skip


def stand_in(operand: Operand) -> Array:
    """Make up an input on which the model neither divides by zero nor reads out of range."""
    made_up = np.full(operand.shape, operand.name != "indices", operand.dtype)
    return made_up if operand.value is None else operand.value


def as_graph(node: Node) -> Graph:
    """Wrap one node in a graph. Its inputs are numbered, as the items of a list share a name."""
    numbered = enumerate(node.inputs)
    inputs = tuple(replace(operand, name=f"{operand.name}_{i}") for i, operand in numbered)
    names = (tuple(operand.name for operand in side) for side in (inputs, node.outputs))
    return Graph(node.op, inputs, (Step(node, *names),), node.outputs)


def check_expressible(graph: Graph) -> None:
    """Raise NotImplementedError if TOSA, or Arm's model, lacks something that the graph has."""
    for node in graph.nodes():
        for nested in (value for value in node.attrs.values() if isinstance(value, Graph)):
            if any(inner.op.startswith("variable") for inner in nested.nodes()):
                raise NotImplementedError("Arm's model has no variables inside a branch or loop")
        if node.op.upper() not in ts.Op.__members__ or node.op == "custom":
            raise NotImplementedError(f"TOSA does not define {node.op}")
        for operand in node.inputs + node.outputs:
            TYPES[operand.type].code("tosa")


def variables(graph: Graph) -> list[Operand]:
    """List the graph's variables, named as their tensors are, each with its initial value."""
    found = []
    for attrs in (node.attrs for node in graph.nodes() if node.op == "variable"):
        name, shape = _VARIABLE + attrs["name"], tuple(attrs["var_shape"])
        operand = Operand(name, shape, ENUM_TYPES[attrs["type"]])
        found.append(replace(operand, value=np.array(attrs["initial_value"], operand.dtype)))
    return found


def serialize(graph: Graph) -> bytes:
    """Write the flatbuffer. Inputs with a value are embedded; the others stay inputs, in order."""
    check_expressible(graph)
    draft = any(_is_draft(node.op) for node in graph.nodes())
    serializer = ts.TosaSerializer(targetMajor=1, targetMinor=int(draft), targetDraft=draft)
    _Block(serializer, "").write(graph)
    return bytes(serializer.serialize())


def _is_draft(op: str) -> bool:
    return op == "dim" or (op.endswith("_shape") and op != "const_shape")


class _Block:
    """The serialiser's current block. Its tensors' names start with `prefix`."""

    def __init__(self, serializer: Any, prefix: str) -> None:
        self._serializer = serializer
        self._block = serializer.currRegion.currBasicBlock
        self._prefix = prefix

    def write(self, graph: Graph) -> None:
        for operand in graph.inputs:
            name = self._prefix + operand.name
            if operand.value is None:
                self._declare(name, operand)
                self._block.addInput(name)
            else:
                self._constant(name, operand, operand.value)
        for variable in variables(graph):
            tensor = variable.name, variable.shape, _dtype(variable), variable.value
            self._block.addTensor(*tensor, variable=True, variable_name=variable.name)
        for index, step in enumerate(graph.steps):
            self._step(step, f"{self._prefix}{index}")
        for operand in graph.outputs:
            self._block.addOutput(self._prefix + operand.name)

    def _declare(self, name: str, operand: Operand, value: Array | None = None) -> None:
        data = None if value is None else np.ascontiguousarray(value)
        if operand.type == "shape":
            self._block.addShape(name, operand.shape[0], data)
        else:
            self._block.addTensor(name, operand.shape, _dtype(operand), data)

    def _constant(self, name: str, operand: Operand, value: Array) -> None:
        self._declare(name, operand, value)
        self._operator("const_shape" if operand.type == "shape" else "const", [], [name])

    def _operator(self, op: str, inputs: list[str], outputs: list[str], *attrs: Any) -> None:
        code, attribute = ts.Op.__members__[op.upper()], ts.TosaSerializerAttribute()
        attribute.setAttribute(code, *attrs)
        self._block.addOperator(code, inputs, outputs, attribute)

    def _step(self, step: Step, label: str) -> None:
        node = step.node
        inputs = [self._prefix + name for name in step.inputs]
        outputs = [self._prefix + name for name in step.outputs]
        if node.op in ("const", "const_shape"):
            (output,) = node.outputs
            self._constant(outputs[0], output, np.array(node.attrs["values"], output.dtype))
            return
        for name, operand in zip(outputs, node.outputs, strict=True):
            self._declare(name, operand)
        if node.op.startswith("variable"):
            # The model has no such operators: it copies to and from a tensor marked as variable.
            if inputs or outputs:
                tensor = [_VARIABLE + node.attrs["name"]]
                self._operator("identity", inputs or tensor, outputs or tensor)
            return
        order = (_POOL_ORDER if "kernel" in node.attrs else _ORDER).split()
        attrs = [self._attribute(node, name, label) for name in order if name in node.attrs]
        self._operator(node.op, inputs, outputs, *attrs)

    def _attribute(self, node: Node, name: str, label: str) -> Any:
        value = node.attrs[name]
        if isinstance(value, Graph):
            region = f"{label}/{name}"
            self._serializer.startRegion(region)
            self._serializer.currRegion.addBasicBlock(region)
            _Block(self._serializer, f"{region}/").write(value)
            return region
        if name in _ENUMS:
            return _ENUMS[name].__members__[value.removesuffix("_NEIGHBOR")]
        if name in ("min_val", "max_val"):
            return list(np.array(value, node.inputs[0].dtype).tobytes())
        return value


def _dtype(operand: Operand) -> Any:
    return ts.DType.__members__[TYPES[operand.type].code("tosa")]
