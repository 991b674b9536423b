"""Facts about a case that are known without running it. Conditions are made of these."""

from collections.abc import Iterable, Iterator
from typing import Any

from safetensors import safe_open

from tvcheck.diagnosis.facts.attributes import attribute_facts, derived_facts
from tvcheck.diagnosis.facts.shapes import is_tensor, shape_facts
from tvcheck.diagnosis.terms import FactItems, Facts
from tvcore import Graph, Node
from tvcore.model.case import Case
from tvcore.model.types import TYPES, widen
from tvcore.suite.reader import Suite
from tvcore.suite.records import Decoder
from tvcore.suite.selection import Address

_MOST_NAMED = 8


def read_cases(suite: Suite, addresses: Iterable[Address]) -> Iterator[tuple[Case, list[str]]]:
    """Yield each case without its data sets, which are large, and the names of those."""
    opened = None
    for number, index in addresses:
        if number != opened:
            opened, part = number, suite.parts[number]
            reader = suite.read(part)
            decoder = Decoder(safe_open(suite.folder / part.tensors, framework="numpy").get_tensor)
        record = reader.record(index)
        yield decoder.case(record | {"data": []}), [data["name"] for data in record["data"]]


def case_facts(case: Case) -> Facts:
    """Collect a case's facts. Where two always agree, a condition names the earlier one."""
    found: Facts = {"valid": case.rule is None}
    if case.rule:
        found["rule"] = case.rule
    subject = case.subject
    found.update(_type_facts(subject))
    params = {} if case.rule else dict(case.params)
    if isinstance(subject, Graph):
        return found | dict(_graph_facts(subject)) | dict(attribute_facts(params))
    own = subject.attrs | dict(_constants(subject))
    # The spec's parameters have the best names for sizes. But its shapes are the operands', and
    # its words say how the data was drawn, which no kernel sees.
    named = {
        name: value
        for name, value in params.items()
        if name not in own and not name.startswith("shape") and not isinstance(value, str)
    }
    found.update(attribute_facts(own | named))
    if zero_points := [value for name, value in own.items() if name.endswith("_zp")]:
        found["nonzero_zero_points"] = sum(map(bool, zero_points))
    found.update(derived_facts(subject, own | named))
    found["inputs"] = len(subject.inputs)
    found |= {f"{operand.name} is given": True for operand in subject.inputs[2:_MOST_NAMED]}
    for operand in filter(is_tensor, subject.inputs[:3]):
        found[f"{operand.name} is constant"] = operand.value is not None
    return found | dict(shape_facts(subject))


def _type_facts(subject: Node | Graph) -> FactItems:
    operands = subject.inputs + subject.outputs
    if not operands:
        return
    # The condition of a select says less than what is selected.
    main = next((operand for operand in operands if operand.type != "bool"), operands[0])
    yield from _type_traits("", main.type)
    for operand in filter(is_tensor, (*subject.outputs[:1], *subject.inputs[1:4])):
        yield from _type_traits(f"{operand.name}.", operand.type)
    if len(tensors := list(filter(is_tensor, subject.inputs))) > 1:
        first, second = tensors[:2]
        yield f"{first.name}.type equals {second.name}.type", first.type == second.type
    if subject.outputs:
        yield "the output has another type", main.type != subject.outputs[0].type
        yield "bits - output.bits", TYPES[main.type].bits - TYPES[subject.outputs[0].type].bits


def _type_traits(prefix: str, name: str) -> FactItems:
    yield f"{prefix}type", name
    yield f"{prefix}kind", TYPES[name].kind
    yield f"{prefix}bits", TYPES[name].bits


def _constants(node: Node) -> Iterator[tuple[str, Any]]:
    for operand in node.inputs:
        if operand.value is not None and operand.value.size and not is_tensor(operand):
            values = widen(operand.value).reshape(-1).tolist()
            if operand.type == "shape":
                yield operand.name, values
                continue
            if len(values) == 1:
                yield operand.name, values[0]
            if not operand.name.endswith("_zp"):  # Other cases may have one for each channel.
                yield f"min({operand.name})", min(values)
                yield f"max({operand.name})", max(values)


def _graph_facts(graph: Graph) -> FactItems:
    """Yield what a graph holds, and what a compiler may be tempted to do with it."""
    yield "graph", graph.name
    yield from ((f"has {node.op}", True) for node in graph.nodes())
    producers = {name: step.node.op for step in graph.steps for name in step.outputs}
    reads = [(name, step.node.op) for step in graph.steps for name in step.inputs]
    yield from ((f"{producers[name]} feeds {op}", True) for name, op in reads if name in producers)
    names = [name for name, _ in reads]
    yield "a tensor is read twice", len(set(names)) < len(names)
    yield "a node's result is read twice", any(names.count(name) > 1 for name in producers)
    yield "an output is also read", any(output.name in names for output in graph.outputs)
    repeats = any(len(set(step.inputs)) < len(step.inputs) for step in graph.steps)
    yield "a node reads one tensor twice", repeats
    calls = [(step.node.op, *step.inputs) for step in graph.steps if step.inputs]
    yield "two like nodes have the same inputs", len(set(calls)) < len(calls)
    constants = {operand.name for operand in graph.inputs if operand.value is not None}
    yield "a node has only constant inputs", any(constants.issuperset(call[1:]) for call in calls)
