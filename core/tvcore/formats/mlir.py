"""Write a node or a graph as MLIR text in the TOSA dialect: a module with the function `main`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tvcore.model.interpreter import ENUM_TYPES, evaluate
from tvcore.model.node import Graph, Node, Operand
from tvcore.model.types import TYPES, Array

_ENUMS = {"mode": "resize_mode", "nan_mode": "nan_mode", "rounding_mode": "rounding_mode"}
_REGIONS = {"cond_if": ("then_graph", "else_graph"), "while_loop": ("cond_graph", "body_graph")}


class _Value(NamedTuple):
    name: str
    type: str


def to_mlir(subject: Node | Graph) -> str:
    """Write a module whose `main` takes the inputs that have no value, and returns the outputs.

    NotImplementedError if the dialect has no form for `subject`. Only MLIR can tell whether it has
    an operator of that name.
    """
    passed = [operand for operand in subject.inputs if operand.value is None]
    if any(operand.type == "shape" for operand in (*passed, *subject.outputs)):
        raise NotImplementedError("in MLIR a TOSA shape is a constant, and no argument or result")
    module = _Module()
    arguments = module.fresh(passed)
    inputs = module.operands(subject.inputs, iter(arguments))
    results = module.inline(subject, inputs)
    module.op("func.return", results)
    head = f"func.func @main({_declared(arguments)}) -> ({_types(results)}) {{"
    return "\n".join([*module.variables, head, *module.lines, "}\n"])


class _Module:
    """A module's lines, in MLIR's generic form, which outlasts the dialect's own syntax."""

    def __init__(self) -> None:
        self.variables: list[str] = []
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def fresh(self, operands: Sequence[Operand]) -> list[_Value]:
        return [_Value(f"%{next(self._numbers)}", _type(operand)) for operand in operands]

    def op(
        self,
        op: str,
        inputs: Sequence[_Value],
        outputs: Sequence[Operand] = (),
        regions: Sequence[str] = (),
        **attrs: str,
    ) -> list[_Value]:
        results = self.fresh(outputs)
        parts = [f"{_names(results)} =" * bool(results), f'"{op}"({_names(inputs)})']
        if attrs:
            parts.append(f"<{{{', '.join(f'{name} = {text}' for name, text in attrs.items())}}}>")
        if regions:
            parts.append(f"({', '.join(regions)})")
        parts.append(f": ({_types(inputs)}) -> ({_types(results)})")
        self.lines.append("  " + " ".join(filter(None, parts)))
        return results

    def constant(self, operand: Operand, values: Any) -> _Value:
        op = "tosa.const_shape" if operand.type == "shape" else "tosa.const"
        return self.op(op, [], [operand], values=_dense(operand, values))[0]

    def operands(self, operands: Sequence[Operand], passed: Iterator[_Value]) -> list[_Value]:
        return [
            next(passed) if operand.value is None else self.constant(operand, operand.value)
            for operand in operands
        ]

    def inline(self, subject: Node | Graph, inputs: Sequence[_Value]) -> list[_Value]:
        if isinstance(subject, Node):
            return self.node(subject, inputs)
        return evaluate(subject, inputs, lambda step, operands: self.node(step.node, operands))

    def node(self, node: Node, inputs: Sequence[_Value]) -> list[_Value]:
        op = f"tosa.{node.op}"
        if node.op in ("const", "const_shape"):
            return [self.constant(node.outputs[0], node.attrs["values"])]
        if node.op == "variable":
            self._variable(**node.attrs)
            return []
        if node.op == "stack":
            return self._stack(node, inputs)
        if node.op in _REGIONS:
            passed = node.inputs[node.op == "cond_if" :]
            regions = [self._region(node.attrs[name], passed) for name in _REGIONS[node.op]]
            return self.op(op, inputs, node.outputs, regions)
        attrs = {name: _attribute(node, name, value) for name, value in node.attrs.items()}
        return self.op(op, inputs, node.outputs, (), **attrs)

    def _stack(self, node: Node, inputs: Sequence[_Value]) -> list[_Value]:
        axis, (output,) = node.attrs["axis"], node.outputs
        sizes = (*output.shape[:axis], 1, *output.shape[axis + 1 :])
        shape = self.constant(Operand("shape", (len(sizes),), "shape"), sizes)
        slab = [Operand("slab", sizes, output.type)]
        slabs = [self.op("tosa.reshape", [value, shape], slab)[0] for value in inputs]
        return self.op("tosa.concat", slabs, node.outputs, axis=f"{axis} : i32")

    def _variable(self, name: str, var_shape: list[int], type: str, initial_value: Any) -> None:
        operand = Operand(name, tuple(var_shape), ENUM_TYPES[type])
        self.variables.append(f"tosa.variable @{_string(name)} = {_dense(operand, initial_value)}")

    def _region(self, graph: Graph, passed: Sequence[Operand]) -> str:
        outer, self.lines = self.lines, []
        arguments = self.fresh(passed)
        constants = self.operands(graph.inputs[len(passed) :], iter(()))
        self.op("tosa.yield", self.inline(graph, arguments + constants))
        body, self.lines = self.lines, outer
        return "\n  ".join(["{", f"^entry({_declared(arguments)}):", *body, "}"])


def _names(values: Sequence[_Value]) -> str:
    return ", ".join(value.name for value in values)


def _types(values: Sequence[_Value]) -> str:
    return ", ".join(value.type for value in values)


def _declared(values: Sequence[_Value]) -> str:
    return ", ".join(f"{value.name}: {value.type}" for value in values)


def _tensor(operand: Operand) -> str:
    return f"tensor<{'x'.join([*map(str, operand.shape), TYPES[operand.type].code('mlir')])}>"


def _type(operand: Operand) -> str:
    return f"!tosa.shape<{operand.shape[0]}>" if operand.type == "shape" else _tensor(operand)


def _literals(array: Array) -> str:
    """Write an array as nested lists. Floats go as bits, the only way to write a NaN."""
    if array.ndim:
        return f"[{', '.join(map(_literals, array))}]"
    if array.dtype.kind in "biu":
        return str(array).lower()
    return f"0x{int(array.view(f'u{array.itemsize}')):X}"


def _dense(operand: Operand, values: Any) -> str:
    array = np.asarray(values, operand.dtype).reshape(operand.shape)
    return f"dense<{_literals(array) if array.size else ''}> : {_tensor(operand)}"


def _string(text: str) -> str:
    letters = (chr(byte) if bytes([byte]).isalnum() else f"\\{byte:02X}" for byte in text.encode())
    return f'"{"".join(letters)}"'


def _attribute(node: Node, name: str, value: Any) -> str:
    if name in _ENUMS:
        return f"#tosa.{_ENUMS[name]}<{value}>"
    if name == "acc_type":
        return str(TYPES[ENUM_TYPES[value]].code("mlir"))
    if name in ("min_val", "max_val"):
        input = node.inputs[0]
        return f"{_literals(np.array(value, input.dtype))} : {TYPES[input.type].code('mlir')}"
    if isinstance(value, list):
        items = f": {', '.join(map(str, value))}" if value else ""
        return f"array<{'i32' if name == 'perms' else 'i64'}{items}>"
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, float):
        raise NotImplementedError(f"TOSA does not define {node.op}")
    return str(value).lower() if isinstance(value, bool) else f"{value} : i32"
