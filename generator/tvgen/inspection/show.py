"""Describes one case for a person to read."""

from collections.abc import Iterator

import numpy as np

from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.node import Graph, Node, Operand
from tvcore.model.precision import freedoms_in
from tvcore.model.types import Array, widen


def describe(case: Case, whole: bool) -> Iterator[str]:
    """With `whole`, no tensor is shortened."""

    def tensor(label: str, values: Array) -> str:
        most = values.size if whole else 64
        prefix = f"  {label} = "
        text = np.array2string(widen(values), 100, 9, prefix=prefix, threshold=most, separator=", ")
        return prefix + text

    yield case.id
    yield f"  profile: {' or '.join('+'.join(each) for each in case.profile) or 'outside TOSA'}"
    subject = case.subject
    yield from _node(subject) if isinstance(subject, Node) else _graph(subject)
    for operand in subject.inputs:
        if operand.value is not None:
            yield tensor(f"constant {operand.name}", operand.value)
    if case.rule:
        yield f'  must be refused: it breaks the rule "{case.rule}"'
    for data in case.data:
        yield f'\ndata set "{data.name}"'
        for operand, values in zip(subject.inputs, data.inputs, strict=True):
            if operand.value is None:
                yield tensor(operand.name, values)
        for expected in data.outputs:
            yield tensor(f"expected {expected.name}", expected.value)
            yield f"    {_accuracy(expected)}"
            if expected.ties is not None:
                yield tensor("  labels", expected.ties)
            for key, declared in expected.declared.items():
                yield f"    under --precision {','.join(freedoms_in(key))}: {_accuracy(declared)}"


def _operands(operands: tuple[Operand, ...]) -> str:
    return ", ".join(f"{each.name}: {each}" for each in operands)


def _attrs(node: Node) -> list[str]:
    return [
        f"{name}={value.name if isinstance(value, Graph) else value!s:.200}"
        for name, value in node.attrs.items()
    ]


def _node(node: Node) -> Iterator[str]:
    yield f"  {node.op}({_operands(node.inputs)}) -> {_operands(node.outputs) or 'nothing'}"
    if node.attrs:
        yield f"  attributes: {', '.join(_attrs(node))}"


def _graph(graph: Graph) -> Iterator[str]:
    yield f"  {graph.name}({_operands(graph.inputs)}) -> {_operands(graph.outputs)}"
    for step in graph.steps:
        made = f"{', '.join(step.outputs)} = " if step.outputs else ""
        yield f"    {made}{step.node.op}({', '.join([*step.inputs, *_attrs(step.node)])})"
    for step in graph.steps:
        for value in step.node.attrs.values():
            if isinstance(value, Graph):
                yield from _graph(value)


def _accuracy(expected: Expected) -> str:
    if expected.ties is not None:
        text = "exact, or another index with the same label; no row may have one twice"
    elif expected.unit is None:
        text = "exact"
    elif isinstance(expected.unit, str):
        text = f"within {max(expected.limit):g} ulp"
    else:
        bounds = expected.units * max(expected.limit)
        text = (
            f"within {np.nanmin(bounds, initial=np.inf):.3g} to {np.nanmax(bounds, initial=0):.3g}"
        )
    text += ", with subnormals kept" * expected.keeps_subnormals
    return text + (", or as with subnormal inputs flushed" if expected.flushed else "")
