"""What must hold of a case that is read. Digests show damage, but not a writer's mistakes."""

from collections.abc import Sequence

from tvcore.case import GRAPH, Case
from tvcore.node import Node
from tvcore.records import Record
from tvcore.types import TYPES


def check_record(record: Record, op: str) -> None:
    """The fields that cases are selected by, which are read without the tensors."""
    subject = record["graph" if op == GRAPH else "node"]
    _require(("graph" in record) != ("node" in record), "it is both a node and a graph")
    _require(op == GRAPH or subject["op"] == op, "it is in another operator's part")
    _require(isinstance(record["ops" if op == GRAPH else "inplace"], list), "a list is missing")
    needs = [name for each in record["profile"] for name in each]
    _require_text([record["id"], record.get("rule", ""), *record.get("ops", ()), *needs])
    for operand in [*subject["inputs"], *subject["outputs"]]:
        _require(operand["type"] in TYPES, "an operand has an unknown type")
        _require(all(type(size) is int for size in operand["shape"]), "a size is no whole number")


def check_case(case: Case) -> None:
    """A backend must not be blamed for data that does not fit, nor pass for want of any."""
    subject = case.subject
    _require(bool(case.data) != bool(case.rule), "it needs either data sets or a broken rule")
    _require(type(case.calls) is int and case.calls > 0, "it is never called")
    _require(all(each in range(len(subject.inputs)) for each in case.inplace), "no such input")
    _require_text([each.name for each in (*subject.inputs, *subject.outputs, *case.data)])
    for data in case.data:
        shapes = [each.shape for each in subject.inputs]
        _require([each.shape for each in data.inputs] == shapes, "an input has another shape")
        _require_text([each.name for each in data.outputs])
        if isinstance(subject, Node):
            declared = [(each.type, each.shape) for each in subject.outputs]
            stored = [(each.type, each.value.shape) for each in data.outputs]
            _require(stored == declared, "the expected outputs are not those of the node")


def _require_text(values: Sequence[object]) -> None:
    _require(all(isinstance(each, str) for each in values), "a name is not text")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
