"""The table of rules, and the checks that they share.

A rule returns the shape that all of a node's outputs have, or a list with one for each, or
raises ValueError.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from tvcore import Node, Operand
from tvcore.model.types import Shape

Rule = Callable[[Node], Shape | list[Shape]]
_R = TypeVar("_R", bound=Rule)

RULES: dict[str, Rule] = {}


def rule(ops: str) -> Callable[[_R], _R]:
    """Register a rule for the operators in `ops`, which are separated by spaces."""

    def register(function: _R) -> _R:
        RULES.update(dict.fromkeys(ops.split(), function))
        return function

    return register


def require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def match(operands: Sequence[Operand], *signatures: str) -> dict[str, int]:
    """Bind the names in signatures such as "N H C" to sizes. A number stands for itself."""
    sizes: dict[str, int] = {}
    require(len(operands) == len(signatures), f"{len(signatures)} operands are needed")
    for operand, signature in zip(operands, signatures, strict=True):
        names = signature.split()
        wrong = f"{operand.name} is {operand}, but must be [{', '.join(names)}]"
        require(len(operand.shape) == len(names), wrong)
        for name, size in zip(names, operand.shape, strict=True):
            if name.isdigit():
                require(size == int(name), wrong)
            else:
                require(size == sizes.setdefault(name, size), f"{wrong} with {name}={sizes[name]}")
    return sizes


def constant(operand: Operand, length: int | None = None) -> list[int]:
    """Return the values of a 1-D constant, which must have `length` of them if that is given."""
    match([operand], "L" if length is None else str(length))
    if operand.value is None:
        raise ValueError(f"{operand.name} must be a constant")
    return list(operand.value.tolist())


def attribute(node: Node, name: str, length: int, least: int | None = None) -> list[int]:
    values: list[int] = node.attrs[name]
    require(len(values) == length, f"{name} must have {length} values")
    require(least is None or min(values) >= least, f"{name} must be {least} or more")
    return values


def axis_of(node: Node, rank: int) -> int:
    axis: int = node.attrs["axis"]
    require(0 <= axis < rank, f"axis {axis} is outside a rank of {rank}")
    return axis


def last_axis(node: Node) -> int:
    """Return the length of the first input's last axis."""
    values = node.inputs[0]
    require(values.shape, f"{values.name} must have a rank of 1 or more")
    return values.shape[-1]


def zero_points(*operands: Operand) -> None:
    for operand in operands:
        (value,) = constant(operand, 1)
        require(operand.type == "int8" or value == 0, f"{operand.name} must be 0 unless it is int8")


def require_groups(node: Node, *channels: int) -> None:
    groups = node.attrs["groups"]
    require(groups >= 1, "groups must be 1 or more")
    for count in channels:
        require(count % groups == 0, f"{groups} groups do not divide {count} channels")
