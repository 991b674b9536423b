"""Facts about a node's shapes: sizes, broadcasting and axes."""

import math
from itertools import combinations, groupby

from tvcheck.diagnosis.terms import Pairs
from tvcore import Node
from tvcore.model.node import Operand
from tvcore.model.types import Shape


def is_tensor(operand: Operand) -> bool:
    """Zero points, shifts and the like are settings, though they come as operands."""
    return operand.value is None or len(operand.shape) > 1 or operand.name == "bias"


def geometry(node: Node) -> Pairs:
    tensors = _tensors(node)
    yield from _broadcasting(node)
    yield from _axes(node, next(iter(tensors), ""))
    for name, shape in tensors.items():
        yield from _shape(name, shape)
    for name, each in zip(tensors, filter(is_tensor, node.inputs[:1]), strict=False):
        yield f"{name}.row_bytes", math.prod(each.shape[-1:]) * each.dtype.itemsize
    for first, second in combinations(tensors.items(), 2):
        yield from _compared(*first, *second)


def _tensors(node: Node) -> dict[str, Shape]:
    """The first operand of each name. Operators name a lone one alike."""
    found: dict[str, Shape] = {}
    for lone, operands in (("input", node.inputs), ("output", node.outputs)):
        named = {each.name: each.shape for each in reversed(operands) if is_tensor(each)}
        found |= {lone if len(named) == 1 else name: named[name] for name in reversed(named)}
    return found


def _shape(name: str, shape: Shape) -> Pairs:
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
    if len(shape) > 3:
        yield f"prod({name}.shape[1:-1])", math.prod(shape[1:-1])
    if len(shape) > 1:
        yield f"{name}.shape[-2] - {name}.shape[-1]", shape[-2] - shape[-1]


def _compared(a: str, first: Shape, b: str, second: Shape) -> Pairs:
    yield f"{a} has the shape of {b}", first == second
    yield f"{a}.size - {b}.size", math.prod(first) - math.prod(second)
    yield f"{a}.rank - {b}.rank", len(first) - len(second)
    if len(first) != len(second):
        return
    for at in (-1, -2, 0, 1):
        if -len(first) <= at < len(first):
            yield f"{a}.shape[{at}] - {b}.shape[{at}]", first[at] - second[at]
    if len(first) > 1 and b != "output":
        yield f"{a}.shape[-1] - {b}.shape[-2]", first[-1] - second[-2]
    if (a, b) == ("input", "output"):
        changed = [old for old, new in zip(first, second, strict=True) if old != new]
        yield "changed axes", len(changed)
        yield "an axis above 1 changes its length", any(old > 1 for old in changed)


def _broadcasting(node: Node) -> Pairs:
    tensors = list(filter(is_tensor, node.inputs))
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
    long = [axis for axis, length in enumerate(full) if length > 1]
    for who, axes in stretched.items():
        # Kernels drop axes of 1, and merge neighbours that are both broadcast or both full.
        runs = "".join(kind for kind, _ in groupby("fb"[axis in axes] for axis in long))
        ways = {
            "": bool(axes),
            " along the last axis": len(full) - 1 in axes,
            " along axis 0": 0 in axes,
            " along axis 1": 1 in axes,
            " along a middle axis": bool(axes - {0, len(full) - 1}),
            " from one element": runs == "b",
            " outside a full axis": "bf" in runs,
            " inside a full axis": "fb" in runs,
            " on both sides of a full axis": "bfb" in runs,
            " between full axes": "fbf" in runs,
        }
        for way, true in ways.items():
            either[way] = either.get(way, False) or true
            yield f"{who} broadcast{way}", true
    yield from ((f"an input is broadcast{way}", true) for way, true in either.items())
    yield "broadcast inputs", sum(map(bool, stretched.values()))
    yield "broadcast axes", len(set[int]().union(*stretched.values()))
    kinds = ([axis in axes for axes in stretched.values()] for axis in long)
    yield "merged rank", len(list(groupby(kinds)))


def _axes(node: Node, name: str) -> Pairs:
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
    if isinstance(perms, list) and sorted(perms) == list(range(len(shape))):
        long = [each for each in perms if shape[each] > 1]
        yield "perms is the identity", perms == sorted(perms)
        yield "perms is its own inverse", all(perms[to] == at for at, to in enumerate(perms))
        yield "perms moves the last axis", perms[-1:] != [len(perms) - 1]
        yield "perms reorders the axes above 1", long != sorted(long)
        yield "merged rank", len(list(groupby(each - at for at, each in enumerate(perms))))
    if len(node.inputs) > 1 and node.inputs[1].name == node.inputs[0].name:
        yield "the inputs are of one shape", all(each.shape == shape for each in node.inputs)
        if isinstance(axis, int) and all(0 <= axis < len(each.shape) for each in node.inputs):
            yield "min(shape[axis] of the inputs)", min(each.shape[axis] for each in node.inputs)
            yield "max(shape[axis] of the inputs)", max(each.shape[axis] for each in node.inputs)
