"""What can be said of a case without running it. Conditions are made of these facts."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from safetensors import safe_open

from tvcheck.selection import Address
from tvcore import Graph, Node
from tvcore.case import Case
from tvcore.records import Decoder
from tvcore.suite import Suite
from tvcore.types import TYPES, Shape, widen

Value = bool | int | float | str
Facts = dict[str, Value]
_Pairs = Iterator[tuple[str, Value]]

_LONGEST_LIST = 12
_MOST_COMPARED = 4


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
        found["graph"] = subject.name
        found.update({f"has {node.op}": True for node in subject.nodes()})
        return found | dict(_settings(settings))
    own = subject.attrs | dict(_constants(subject))
    # The spec's parameters have the best names for sizes, but its shapes are the operands'.
    named = {k: v for k, v in settings.items() if k not in own and not k.startswith("shape")}
    found.update(_settings(own | named))
    found["inputs"] = len(subject.inputs)
    tensors = _tensors(subject)
    found.update(_broadcasting(subject))
    found.update(_axes(subject, next(iter(tensors), "")))
    for name, shape in tensors.items():
        found.update(_shape(name, shape))
    for first, second in combinations(tensors.items(), 2):
        found.update(_compared(*first, *second))
    return found


def _tensors(node: Node) -> dict[str, Shape]:
    """The first operand of each name, but for constants. Operators name a lone one alike."""
    found: dict[str, Shape] = {}
    for lone, operands in (("input", node.inputs), ("output", node.outputs)):
        named = {each.name: each.shape for each in reversed(operands) if each.value is None}
        found |= {lone if len(named) == 1 else name: named[name] for name in reversed(named)}
    return found


def _types(subject: Node | Graph) -> _Pairs:
    operands = subject.inputs + subject.outputs
    if not operands:
        return
    # The condition of a select says less than what is selected.
    main = next((each for each in operands if each.type != "bool"), operands[0])
    yield from _type("", main.type)
    for each in (*subject.outputs[:1], *subject.inputs[1:3]):
        if each.value is None:
            yield from _type(f"{each.name}.", each.type)
    if subject.outputs:
        yield "bits - output.bits", TYPES[main.type].bits - TYPES[subject.outputs[0].type].bits


def _type(prefix: str, name: str) -> _Pairs:
    yield f"{prefix}type", name
    yield f"{prefix}kind", TYPES[name].kind
    yield f"{prefix}bits", TYPES[name].bits


def _constants(node: Node) -> Iterator[tuple[str, Any]]:
    for each in node.inputs:
        if each.value is not None and each.value.size:
            values = widen(each.value).reshape(-1).tolist()
            if each.type == "shape":
                yield each.name, values
                continue
            if len(values) == 1:
                yield each.name, values[0]
            if not each.name.endswith("_zp"):  # Other cases may have one for each channel.
                yield f"min({each.name})", min(values)
                yield f"max({each.name})", max(values)


def _settings(settings: dict[str, Any]) -> _Pairs:
    lists: dict[str, list[int]] = {}
    numbers: dict[str, Any] = {}
    for name, value in settings.items():
        name = "attrs.mode" if name == "mode" else name
        if isinstance(value, bool | int | float | str):
            yield name, value
            if type(value) in (int, float):
                numbers[name] = value
        elif isinstance(value, list) and value and all(type(each) is int for each in value):
            lists[name] = value
            yield from _list(name, value)
    for (a, first), (b, second) in combinations(numbers.items(), 2):
        if (a.isupper() and b.isupper()) or a.rpartition("_")[2] == b.rpartition("_")[2]:
            yield f"{a} - {b}", first - second
    for (a, left), (b, right) in combinations(lists.items(), 2):
        if len(left) == len(right) <= _MOST_COMPARED:
            gaps = [x - y for x, y in zip(left, right, strict=True)]
            yield from ((f"{a}[{at}] - {b}[{at}]", gap) for at, gap in enumerate(gaps))
            yield f"min({a}-{b})", min(gaps)
            yield f"max({a}-{b})", max(gaps)


def _list(name: str, values: list[int]) -> _Pairs:
    yield f"max({name})", max(values)
    yield f"min({name})", min(values)
    if len(values) > _LONGEST_LIST:
        return
    yield from ((f"{name}[{at}]", each) for at, each in enumerate(values))
    yield from ((f"{name}[{-at}]", values[-at]) for at in (1, 2) if at <= len(values))
    yield f"prod({name})", math.prod(values)
    if len(values) <= _MOST_COMPARED:
        for (a, first), (b, second) in combinations(enumerate(values), 2):
            yield f"{name}[{a}] - {name}[{b}]", first - second


def _shape(name: str, shape: Shape) -> _Pairs:
    yield f"{name}.rank", len(shape)
    yield from ((f"{name}.shape[{-at}]", shape[-at]) for at in (1, 2, 3) if at <= len(shape))
    yield from ((f"{name}.shape[{at}]", length) for at, length in enumerate(shape))
    yield f"{name}.size", math.prod(shape)
    yield f"{name}.rows", math.prod(shape[:-1])
    yield f"max({name}.shape)", max(shape, default=1)
    yield f"min({name}.shape)", min(shape, default=1)
    yield f"{name}.long_axes", sum(length > 1 for length in shape)
    if len(shape) > 2:
        yield f"prod({name}.shape[1:])", math.prod(shape[1:])
    if len(shape) > 1:
        yield f"{name}.shape[-2] - {name}.shape[-1]", shape[-2] - shape[-1]


def _compared(a: str, first: Shape, b: str, second: Shape) -> _Pairs:
    yield f"{a} has the shape of {b}", first == second
    yield f"{a}.size - {b}.size", math.prod(first) - math.prod(second)
    if len(first) == len(second):
        for at in (-1, -2, 0, 1):
            if -len(first) <= at < len(first):
                yield f"{a}.shape[{at}] - {b}.shape[{at}]", first[at] - second[at]


def _broadcasting(node: Node) -> _Pairs:
    tensors = [each for each in node.inputs if each.value is None]
    if not 2 <= len(tensors) <= 3 or not node.outputs:
        return
    full = node.outputs[0].shape
    stretched: dict[str, set[int]] = {}
    for each in tensors:
        if len(each.shape) != len(full):
            return
        axes = {axis for axis, length in enumerate(each.shape) if length != full[axis]}
        if any(each.shape[axis] != 1 for axis in axes):
            return
        stretched[f"{each.name} is"] = axes
    either: dict[str, bool] = {}
    long = {axis for axis, length in enumerate(full) if length > 1}
    for who, axes in stretched.items():
        kept = long - axes
        ways = {
            "": bool(axes),
            " along the last axis": len(full) - 1 in axes,
            " along axis 0": 0 in axes,
            " along axis 1": 1 in axes,
            " along a middle axis": bool(axes - {0, len(full) - 1}),
            " outside a full axis": bool(axes and kept) and min(axes) < max(kept),
            " inside a full axis": bool(axes and kept) and max(axes) > min(kept),
        }
        for way, true in ways.items():
            either[way] = either.get(way, False) or true
            yield f"{who} broadcast{way}", true
    yield from ((f"an input is broadcast{way}", true) for way, true in either.items())
    yield "broadcast inputs", sum(map(bool, stretched.values()))
    yield "broadcast axes", len(set[int]().union(*stretched.values()))


def _axes(node: Node, name: str) -> _Pairs:
    if not node.inputs:
        return
    shape = node.inputs[0].shape
    axis, perms = node.attrs.get("axis"), node.attrs.get("perms")
    if isinstance(axis, int):
        yield f"axis - {name}.rank", axis - len(shape)
        yield "axis is the last", axis == len(shape) - 1
        yield f"prod({name}.shape[:axis])", math.prod(shape[:axis])
        yield f"prod({name}.shape[axis+1:])", math.prod(shape[axis + 1 :])
        if 0 <= axis < len(shape):
            yield f"{name}.shape[axis]", shape[axis]
    if isinstance(perms, list) and sorted(perms) == list(range(len(perms))):
        yield "perms is the identity", perms == sorted(perms)
        yield "perms is its own inverse", all(perms[to] == at for at, to in enumerate(perms))
        yield "perms moves the last axis", perms[-1:] != [len(perms) - 1]
    if len(node.inputs) > 1 and node.inputs[1].name == node.inputs[0].name:
        yield "the inputs are of one shape", all(each.shape == shape for each in node.inputs)
