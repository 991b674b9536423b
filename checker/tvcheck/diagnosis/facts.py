"""What can be said of a case without running it. Conditions are made of these facts."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from safetensors import safe_open

from tvcheck.diagnosis.geometry import geometry, is_tensor
from tvcheck.diagnosis.terms import Facts, Pairs
from tvcheck.selection import Address
from tvcore import Graph, Node
from tvcore.case import Case
from tvcore.records import Decoder
from tvcore.suite import Suite
from tvcore.types import TYPES, widen

_LONGEST_LIST = 12
_MOST_COMPARED = 6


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
        return found | dict(_wiring(subject)) | dict(_settings(settings))
    own = subject.attrs | dict(_constants(subject))
    # The spec's parameters have the best names for sizes. But its shapes are the operands', and
    # its words say how the data was drawn, which no kernel sees.
    named = {
        name: value
        for name, value in settings.items()
        if name not in own and not name.startswith("shape") and not isinstance(value, str)
    }
    found.update(_settings(own | named))
    if zero_points := [value for name, value in own.items() if name.endswith("_zp")]:
        found["nonzero_zero_points"] = sum(map(bool, zero_points))
    found.update(_window(subject, own | named))
    found["min_val equals max_val"] = own.get("min_val", 0) == own.get("max_val", 1)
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
    if subject.outputs:
        yield "the output has another type", main.type != subject.outputs[0].type
        yield "bits - output.bits", TYPES[main.type].bits - TYPES[subject.outputs[0].type].bits


def _type(prefix: str, name: str) -> Pairs:
    yield f"{prefix}type", name
    yield f"{prefix}kind", TYPES[name].kind
    yield f"{prefix}bits", TYPES[name].bits


def _wiring(graph: Graph) -> Pairs:
    yield "graph", graph.name
    yield from ((f"has {node.op}", True) for node in graph.nodes())
    makers = {name: step.node.op for step in graph.steps for name in step.outputs}
    reads = [(name, step.node.op) for step in graph.steps for name in step.inputs]
    yield from ((f"{makers[name]} feeds {op}", True) for name, op in reads if name in makers)
    names = [name for name, _ in reads]
    yield "a tensor is read twice", len(set(names)) < len(names)
    yield "an output is also read", any(each.name in names for each in graph.outputs)
    yield "nodes", len(graph.steps)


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


def _is_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(each) is int for each in value)


def _settings(settings: dict[str, Any]) -> Pairs:
    lists: dict[str, list[int]] = {}
    numbers: dict[str, Any] = {}
    for name, value in settings.items():
        name = "attrs.mode" if name == "mode" else name
        if isinstance(value, bool | int | float | str):
            yield name, value
            if type(value) in (int, float):
                numbers[name] = value
        elif _is_list(value):
            lists[name] = value
            yield from _list(name, value)
    for (a, first), (b, second) in combinations(numbers.items(), 2):
        if (a.isupper() and b.isupper()) or a.rpartition("_")[2] == b.rpartition("_")[2]:
            yield f"{a} - {b}", first - second
    for (a, left), (b, right) in combinations(lists.items(), 2):
        if len(left) == len(right) <= _MOST_COMPARED:
            yield from _gaps(a, left, b, right)


def _list(name: str, values: list[int]) -> Pairs:
    yield f"max({name})", max(values)
    yield f"min({name})", min(values)
    if len(values) > _LONGEST_LIST:
        return
    yield from ((f"{name}[{at}]", each) for at, each in enumerate(values))
    yield from ((f"{name}[{-at}]", values[-at]) for at in (1, 2) if at <= len(values))
    if len(values) > 1 and len(set(values)) == 1:  # Fast paths are written for square windows.
        yield f"all({name})", values[0]
    if "pad" in name and len(values) > 2:  # Each axis has a pad before it, and one after.
        yield f"{name} is symmetric", values[::2] == values[1::2]
        yield f"max({name}[::2])", max(values[::2])
        yield f"max({name}[1::2])", max(values[1::2], default=0)
    else:
        yield f"prod({name})", math.prod(values)
    if len(values) <= _MOST_COMPARED:
        for (a, first), (b, second) in combinations(enumerate(values), 2):
            yield f"{name}[{a}] - {name}[{b}]", first - second


def _gaps(a: str, left: list[int], b: str, right: list[int]) -> Pairs:
    gaps = [x - y for x, y in zip(left, right, strict=True)]
    yield f"{a} equals {b}", left == right
    yield from ((f"{a}[{at}] - {b}[{at}]", gap) for at, gap in enumerate(gaps))
    yield f"{a} < {b} on some axis", min(gaps) < 0
    yield f"{a} > {b} on some axis", max(gaps) > 0


def _window(node: Node, settings: dict[str, Any]) -> Pairs:
    """How a window's `span`, from its first tap to its last, fits the `image` and its padding."""
    kernel, pad = settings.get("kernel", []), settings.get("pad", [])
    if not node.inputs or not _is_list(kernel):
        return
    image = list(node.inputs[0].shape[1:-1])
    dilation = settings.get("dilation", [1] * len(kernel))
    if not _is_list(dilation) or not len(image) == len(kernel) == len(dilation):
        return
    span = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    yield from ((f"span[{axis}]", each) for axis, each in enumerate(span))
    yield from _gaps("span", span, "image", image)
    if _is_list(pad) and len(pad) == 2 * len(span):
        for at, each in enumerate(pad):
            yield f"pad[{at}] - span[{at // 2}]", each - span[at // 2]
