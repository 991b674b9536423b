"""Nodes, graphs and arrays, in the form in which the script reads them."""

import hashlib
from typing import Any

import numpy as np

from tvcore import Graph, Node, Operand
from tvcore.model.types import Array, file_dtype
from tvcore.suite.records import Record


class Encoder:
    """Gathers arrays in `tensors`, each only once."""

    def __init__(self) -> None:
        self.tensors: dict[str, Array] = {}
        self._keys: dict[tuple[object, ...], str] = {}

    def tensor(self, array: Array) -> str:
        array = array.view(file_dtype(array.dtype))
        content = array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()
        key = self._keys.setdefault(content, f"t{len(self._keys)}")
        self.tensors.setdefault(key, np.array(array, order="C"))
        return key

    def subject(self, subject: Node | Graph) -> Record:
        operands = {
            "inputs": list(map(self._operand, subject.inputs)),
            "outputs": list(map(self._operand, subject.outputs)),
        }
        if isinstance(subject, Node):
            attrs = {name: self._attribute(each) for name, each in subject.attrs.items()}
            return {"op": subject.op, "attrs": attrs, **operands}
        steps = [
            {"node": self.subject(step.node), "inputs": step.inputs, "outputs": step.outputs}
            for step in subject.steps
        ]
        return {"name": subject.name, "steps": steps, **operands}

    def _operand(self, operand: Operand) -> Record:
        value = None if operand.value is None else self.tensor(operand.value)
        return {"name": operand.name, "shape": operand.shape, "type": operand.type, "value": value}

    def _attribute(self, value: Any) -> Any:
        return self.subject(value) if isinstance(value, Graph) else value
