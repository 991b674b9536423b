"""What must hold of a case that is read. Digests show damage, but not a writer's mistakes."""

from collections.abc import Sequence

import numpy as np

from tvcore.model.case import GRAPH, Case
from tvcore.model.expected import Expected
from tvcore.model.interpreter import tensor_name
from tvcore.model.node import Graph, Node
from tvcore.model.types import TYPES
from tvcore.suite.records import Record


def check_record(record: Record, op: str) -> None:
    """Check the fields that cases are selected by, which are read without the tensors."""
    subject = record["graph" if op == GRAPH else "node"]
    _require(("graph" in record) != ("node" in record), "it is both a node and a graph")
    _require(op == GRAPH or subject["op"] == op, "it is in another operator's part")
    lists = record["ops" if op == GRAPH else "inplace"], subject["inputs"], subject["outputs"]
    _require(all(isinstance(items, list) for items in lists), "a list is missing")
    needs = [name for choice in record["profile"] for name in choice]
    _require_text([record["id"], record.get("rule", ""), *record.get("ops", ()), *needs])
    _require_text([*record.get("freedoms", ()), *record.get("built_for", ())])
    _require("plain" not in record.get("on_request", ()), "the mode plain is only on request")
    for operand in [*subject["inputs"], *subject["outputs"]]:
        _require(operand["type"] in TYPES, "an operand has an unknown type")
        _require(all(type(size) is int for size in operand["shape"]), "a size is no whole number")


def check_case(case: Case) -> None:
    """Check that a case has data that fits it, or a backend could be wrongly blamed or passed."""
    subject = case.subject
    _require(bool(case.data) != bool(case.rule), "it needs either data sets or a broken rule")
    _require(type(case.calls) is int and case.calls > 0, "it is never called")
    _require(all(index in range(len(subject.inputs)) for index in case.inplace), "no such input")
    _require_text([operand.name for operand in subject.inputs + subject.outputs])
    _require_text([data.name for data in case.data])
    if isinstance(subject, Graph):
        _check_wiring(subject)
    for data in case.data:
        shapes = [operand.shape for operand in subject.inputs]
        _require([array.shape for array in data.inputs] == shapes, "an input has another shape")
        for output in data.outputs:
            _check_expected(output)
        if isinstance(subject, Node):
            declared = [(operand.type, operand.shape) for operand in subject.outputs]
            stored = [(output.type, output.value.shape) for output in data.outputs]
            _require(stored == declared, "the expected outputs are not those of the node")
        else:
            names = {output.name for output in data.outputs}
            own = [operand.name for operand in subject.outputs]
            for call in range(case.calls):
                due = {tensor_name(subject, subject, call, name) for name in own}
                _require(bool(due) and due <= names, "an output of the graph is not expected")


def _check_expected(expected: Expected) -> None:
    _require(isinstance(expected.name, str) and expected.type in TYPES, "an output is unknown")
    near, far = expected.limit
    _require(min(near, far, expected.variance or 0) >= 0, "a limit is below zero")
    if isinstance(expected.unit, np.ndarray) and expected.unit.shape != expected.value.shape:
        np.broadcast_to(expected.unit, expected.value.shape)
    if (ties := expected.ties) is not None:
        inside = (expected.value >= 0) & (expected.value < ties.shape[-1])
        _require(ties.shape[:-1] == expected.value.shape[:-1] and inside.all(), "ties do not fit")
    for other in filter(None, (expected.flushed, *expected.declared.values())):
        _require(other.value.shape == expected.value.shape, "two answers differ in shape")
        _check_expected(other)


def _check_wiring(graph: Graph) -> None:
    made = {operand.name for operand in graph.inputs}
    for step in graph.steps:
        _require_text([step.node.op, *step.outputs])
        _require(made.issuperset(step.inputs), "a step reads a tensor that nothing has made")
        made.update(step.outputs)
        for value in step.node.attrs.values():
            if isinstance(value, Graph):
                _check_wiring(value)


def _require_text(values: Sequence[object]) -> None:
    _require(all(isinstance(value, str) for value in values), "a name is not text")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
