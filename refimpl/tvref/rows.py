"""Which rows of a result follow from the same rows of the inputs, and from nothing else of them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tvcore.model.node import Node


class Rows(NamedTuple):
    """The axes that number some rows: in the output, and in the inputs that have those rows.

    Inputs go by their place. Two rows that are equal in all of them give equal results.
    """

    output: slice
    inputs: Mapping[int, slice]


RowsOf = Callable[[Node], list[Rows]]

_FIRST, _SECOND = slice(0, 1), slice(1, 2)


def leading_axes(node: Node) -> list[Rows]:
    """For an operator that works along the first input's last axis."""
    return [Rows(slice(0, -1), {0: slice(0, -1)})]


def batch_axis(node: Node) -> list[Rows]:
    """For an operator that treats each image of the first input by itself."""
    return [Rows(_FIRST, {0: _FIRST})]


def other_axes(node: Node) -> list[Rows]:
    """For an operator that works along its `axis`: those before it, and those after it."""
    axis = node.attrs["axis"] % len(node.inputs[0].shape)
    return [Rows(axes, {0: axes}) for axes in (slice(0, axis), slice(axis + 1, None))]


def inputs_and_weights(node: Node) -> list[Rows]:
    """For `input @ weight.T`, where each further input has a row for each row of the weights."""
    return [
        Rows(_FIRST, {0: _FIRST}),
        Rows(_SECOND, dict.fromkeys(range(1, len(node.inputs)), _FIRST)),
    ]
