"""What can be said of a case without running it. Conditions are made of these facts."""

from collections.abc import Iterable, Iterator
from typing import Any

from safetensors import safe_open

from tvcheck.diagnosis.arithmetic import arithmetic
from tvcheck.diagnosis.geometry import geometry, is_tensor
from tvcheck.diagnosis.settings import setting_facts
from tvcheck.diagnosis.terms import Facts, Pairs
from tvcheck.diagnosis.wiring import wiring
from tvcore import Graph, Node
from tvcore.model.case import Case
from tvcore.model.types import TYPES, widen
from tvcore.suite.reader import Suite
from tvcore.suite.records import Decoder
from tvcore.suite.selection import Address


def read_cases(suite: Suite, addresses: Iterable[Address]) -> Iterator[tuple[Case, list[str]]]:
    """Each case without its data sets, which are large, and the names of those."""
    opened = None
    for number, index in addresses:
        if number != opened:
            opened, part = number, suite.parts[number]
            reader = suite.read(part)
            decoder = Decoder(safe_open(suite.folder / part.tensors, framework="numpy").get_tensor)
        record = reader.record(index)
        yield decoder.case(record | {"data": []}), [each["name"] for each in record["data"]]


def facts(case: Case) -> Facts:
    """Where two facts always agree, a condition names the one that comes first."""
    found: Facts = {"valid": case.rule is None}
    if case.rule:
        found["rule"] = case.rule
    subject = case.subject
    found.update(_types(subject))
    settings = {} if case.rule else dict(case.params)
    if isinstance(subject, Graph):
        return found | dict(wiring(subject)) | dict(setting_facts(settings))
    own = subject.attrs | dict(_constants(subject))
    # The spec's parameters have the best names for sizes. But its shapes are the operands', and
    # its words say how the data was drawn, which no kernel sees.
    named = {
        name: value
        for name, value in settings.items()
        if name not in own and not name.startswith("shape") and not isinstance(value, str)
    }
    found.update(setting_facts(own | named))
    if zero_points := [value for name, value in own.items() if name.endswith("_zp")]:
        found["nonzero_zero_points"] = sum(map(bool, zero_points))
    found.update(arithmetic(subject, own | named))
    found["inputs"] = len(subject.inputs)
    for each in filter(is_tensor, subject.inputs[:3]):
        found[f"{each.name} is constant"] = each.value is not None
    return found | dict(geometry(subject))


def _types(subject: Node | Graph) -> Pairs:
    operands = subject.inputs + subject.outputs
    if not operands:
        return
    # The condition of a select says less than what is selected.
    main = next((each for each in operands if each.type != "bool"), operands[0])
    yield from _type("", main.type)
    for each in filter(is_tensor, (*subject.outputs[:1], *subject.inputs[1:3])):
        yield from _type(f"{each.name}.", each.type)
    if len(tensors := list(filter(is_tensor, subject.inputs))) > 1:
        yield (
            f"{tensors[0].name}.type equals {tensors[1].name}.type",
            tensors[0].type == tensors[1].type,
        )
    if subject.outputs:
        yield "the output has another type", main.type != subject.outputs[0].type
        yield "bits - output.bits", TYPES[main.type].bits - TYPES[subject.outputs[0].type].bits


def _type(prefix: str, name: str) -> Pairs:
    yield f"{prefix}type", name
    yield f"{prefix}kind", TYPES[name].kind
    yield f"{prefix}bits", TYPES[name].bits


def _constants(node: Node) -> Iterator[tuple[str, Any]]:
    for each in node.inputs:
        if each.value is not None and each.value.size and not is_tensor(each):
            values = widen(each.value).reshape(-1).tolist()
            if each.type == "shape":
                yield each.name, values
                continue
            if len(values) == 1:
                yield each.name, values[0]
            if not each.name.endswith("_zp"):  # Other cases may have one for each channel.
                yield f"min({each.name})", min(values)
                yield f"max({each.name})", max(values)
