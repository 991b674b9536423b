"""Names a tensor's axes in ways that also make sense in the operator's other cases."""

from typing import NamedTuple

from tvcheck.layouts.axis_names import AXES
from tvcore import Node


class Axis(NamedTuple):
    words: str
    # None for the one that the node's attribute `axis` names.
    number: int | None

    def of(self, node: Node) -> int:
        return int(node.attrs["axis"]) if self.number is None else self.number


def named_axes(names: str) -> list[Axis]:
    """Return the axes that have names, counted from the last."""
    words = names.removeprefix("...").split()
    return [Axis(f"axis {word}", at - len(words)) for at, word in enumerate(words)][::-1]


def axes_of(node: Node, tensor: str, rank: int) -> list[Axis]:
    """Return the axes of an operand, the likeliest first. One may be there under two names."""
    found = named_axes(AXES.get(node.op, {}).get(tensor, ""))
    if len(found) >= rank:
        return found if len(found) == rank else []
    if not found:
        is_given = isinstance(node.attrs.get("axis"), int) and node.attrs["axis"] < rank
        found = [Axis("the node's axis", None)] * is_given + [Axis("the last axis", -1)]
    found += [Axis("the last axis but one", -2)] * (rank > 1)
    return found + [Axis(f"axis {number}", number) for number in range(max(rank - 2, 1))]


def sizes(node: Node) -> dict[str, int]:
    """Return the lengths of the inputs' named axes."""
    return {
        axis.words.removeprefix("axis "): operand.shape[axis.of(node)]
        for operand in node.inputs
        for axis in named_axes(AXES.get(node.op, {}).get(operand.name, ""))
        if -axis.of(node) <= len(operand.shape)
    }
