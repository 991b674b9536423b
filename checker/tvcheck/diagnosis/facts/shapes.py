"""Facts about a node's shapes: sizes, broadcasting and axes."""

import math
from itertools import combinations, groupby

from tvcheck.diagnosis.terms import FactItems
from tvcore import Node, Operand
from tvcore.model.types import Shape


def is_tensor(operand: Operand) -> bool:
    """Whether an operand is data, unlike zero points and shifts, which count as attributes."""
    return operand.value is None or len(operand.shape) > 1 or operand.name == "bias"


def shape_facts(node: Node) -> FactItems:
    tensors = _tensor_shapes(node)
    yield from _broadcast_facts(node)
    yield from _axis_facts(node, next(iter(tensors), ""))
    for name, shape in tensors.items():
        yield from _size_facts(name, shape)
    for name, operand in zip(tensors, filter(is_tensor, node.inputs[:1]), strict=False):
        yield f"{name}.row_bytes", math.prod(operand.shape[-1:]) * operand.dtype.itemsize
    for first, second in combinations(tensors.items(), 2):
        yield from _comparison_facts(*first, *second)


def _tensor_shapes(node: Node) -> dict[str, Shape]:
    """Map each tensor's name to its first shape. A lone one is called `input` or `output`."""
    found: dict[str, Shape] = {}
    for lone, operands in (("input", node.inputs), ("output", node.outputs)):
        named = {
            operand.name: operand.shape for operand in reversed(operands) if is_tensor(operand)
        }
        found |= {lone if len(named) == 1 else name: named[name] for name in reversed(named)}
    return found


def _size_facts(name: str, shape: Shape) -> FactItems:
    yield f"{name}.rank", len(shape)
    for axis in (*(-1, -2, -3)[: len(shape)], *range(len(shape))):
        yield f"{name}.shape[{axis}]", shape[axis]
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


def _comparison_facts(a: str, first: Shape, b: str, second: Shape) -> FactItems:
    yield f"{a} has the shape of {b}", first == second
    yield f"{a}.size - {b}.size", math.prod(first) - math.prod(second)
    yield f"{a}.rank - {b}.rank", len(first) - len(second)
    if len(first) != len(second):
        return
    for index in (-1, -2, 0, 1):
        if -len(first) <= index < len(first):
            yield f"{a}.shape[{index}] - {b}.shape[{index}]", first[index] - second[index]
    if len(first) > 1 and b != "output":
        yield f"{a}.shape[-1] - {b}.shape[-2]", first[-1] - second[-2]
    if (a, b) == ("input", "output"):
        changed = [old for old, new in zip(first, second, strict=True) if old != new]
        yield "changed axes", len(changed)
        yield "an axis above 1 changes its length", any(old > 1 for old in changed)


def _broadcast_facts(node: Node) -> FactItems:
    tensors = list(filter(is_tensor, node.inputs))
    if not 2 <= len(tensors) <= 3 or not node.outputs:
        return
    full = node.outputs[0].shape
    stretched: dict[str, set[int]] = {}
    for operand in tensors:
        if len(operand.shape) != len(full):
            return
        axes = {axis for axis, length in enumerate(operand.shape) if length != full[axis]}
        if any(operand.shape[axis] != 1 for axis in axes):
            return
        stretched[f"{operand.name} is"] = axes
    either: dict[str, bool] = {}
    long = [axis for axis, length in enumerate(full) if length > 1]
    for subject, axes in stretched.items():
        # Kernels drop axes of 1, and merge neighbours that are both broadcast or both full.
        runs = "".join(letter for letter, _ in groupby("fb"[axis in axes] for axis in long))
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
            yield f"{subject} broadcast{way}", true
    yield from ((f"an input is broadcast{way}", true) for way, true in either.items())
    yield "broadcast inputs", sum(map(bool, stretched.values()))
    yield "broadcast axes", len(set[int]().union(*stretched.values()))
    patterns = ([axis in axes for axes in stretched.values()] for axis in long)
    yield "merged rank", len(list(groupby(patterns)))


def _axis_facts(node: Node, name: str) -> FactItems:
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
        long = [source for source in perms if shape[source] > 1]
        yield "perms is the identity", perms == sorted(perms)
        yield "perms is its own inverse", all(perms[to] == index for index, to in enumerate(perms))
        yield "perms moves the last axis", perms[-1:] != [len(perms) - 1]
        yield "perms reorders the axes above 1", long != sorted(long)
        yield "merged rank", len(list(groupby(old - new for new, old in enumerate(perms))))
    if len(node.inputs) > 1 and node.inputs[1].name == node.inputs[0].name:
        yield "the inputs are of one shape", all(operand.shape == shape for operand in node.inputs)
        if isinstance(axis, int) and all(0 <= axis < len(operand.shape) for operand in node.inputs):
            lengths = [operand.shape[axis] for operand in node.inputs]
            yield "min(shape[axis] of the inputs)", min(lengths)
            yield "max(shape[axis] of the inputs)", max(lengths)
