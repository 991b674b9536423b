"""Reads a TOSA flatbuffer as a graph, and runs our reference on it."""

import ctypes
import os
from contextlib import contextmanager

import numpy as np
import tosa_tools.tosa_serializer as ts

from tvcore import Graph, Node, Operand, Step
from tvcore.model.interpreter import ENUM_TYPES, Walk
from tvcore.model.types import TYPES
from tvref.registry import references

_TYPES = ENUM_TYPES | {
    "BOOL": "bool",
    "INT4": "int4",
    "FP8E4M3": "float8_e4m3",
    "FP8E5M2": "float8_e5m2",
    "SHAPE": "shape",
}


@contextmanager
def _silence():
    """The reader prints a note on versions for every file."""
    saved = os.dup(1)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def read_graph(path):
    file = ts.TosaSerializer()
    with _silence():
        assert file.loadTosaFlatbuffer(str(path))
    blocks = {block.name: block for region in file.regions for block in region.basicBlocks}
    return _graph(blocks, "main")


def _graph(blocks, name):
    block = blocks[name]
    steps = []
    for operator in block.operators:
        op = operator.op.name.lower()
        inputs, outputs = _operands(block, operator.inputs), _operands(block, operator.outputs)
        attrs = {
            key: _attribute(blocks, key, getattr(operator.attributes, key), inputs)
            for key in dir(operator.attributes)
            if not key.startswith("_")
        }
        if op in ("const", "const_shape"):
            attrs["values"] = _decoded(_tensor(block, outputs[0].name).data, outputs[0])
        node = Node(op, attrs, inputs, outputs)
        steps.append(Step(node, tuple(operator.inputs), tuple(operator.outputs)))
    return Graph(
        name, _operands(block, block.inputs), tuple(steps), _operands(block, block.outputs)
    )


def _tensor(block, name):
    return block.shapes[name] if name in block.shapes else block.tensors[name]


def _operands(block, names):
    return tuple(_operand(block, name) for name in names)


def _operand(block, name):
    tensor = _tensor(block, name)
    shape = (tensor.rank,) if name in block.shapes else tuple(tensor.shape)
    return Operand(name, shape, _TYPES[tensor.dtype.name])


def _attribute(blocks, key, value, inputs):
    if key.endswith("_graph"):
        return _graph(blocks, value)
    if key in ("min_val", "max_val"):
        return _decoded(value, Operand(key, (), inputs[0].type)).item()
    if hasattr(value, "name"):
        return {"NEAREST": "NEAREST_NEIGHBOR"}.get(value.name, value.name)
    return value


def _decoded(data, operand):
    raw = np.frombuffer(bytes(data or b""), np.uint8)
    count = int(np.prod(operand.shape))
    if operand.type == "int4":
        values = np.stack([raw << 4, raw], axis=1).view(np.int8).ravel() >> 4
    elif operand.type == "int48":
        values = np.pad(raw[: 6 * count].reshape(-1, 6), [(0, 0), (2, 0)]).view(np.int64) >> 16
    else:
        values = raw[: count * operand.dtype.itemsize].view(operand.dtype)
    return values[:count].reshape(operand.shape)


def nearest(values, type):
    """`values` in a float type, rounded once: ml-dtypes would round to float32 first."""
    kind, values = TYPES[type], np.asarray(values, np.float64)
    with np.errstate(all="ignore"):
        step = kind.ulp(values)
        return np.where(step > 0, np.rint(values / step) * step, values).astype(kind.dtype)


class ReferenceRun(Walk):
    """Our reference on a graph. `last` is the last node that ran, with its inputs."""

    def __init__(self, graph, inputs):
        super().__init__(graph)
        self._tensors = {}
        self.call(inputs)
        self.outputs = [self._tensors[each.name] for each in graph.outputs]

    def hold(self, array):
        return array

    def truth(self, condition):
        return bool(condition.item())

    def observe(self, node, name, operand, value):
        self._tensors[name] = value

    def execute(self, node, inputs, names):
        self.last = node, inputs
        results = references()[node.op](node, inputs)
        return [_stored(node, *pair) for pair in zip(node.outputs, results, strict=True)]


def _stored(node, output, values):
    kind = TYPES[output.type]
    if kind.is_float:
        return nearest(values, output.type)
    if node.attrs.get("rounding_mode") == "INEXACT_ROUND":
        low = 0 if node.attrs["output_unsigned"] else kind.lowest
        values = np.clip(np.rint(values), low, low + kind.highest - kind.lowest).astype(np.int64)
    return np.asarray(values).astype(kind.dtype)
