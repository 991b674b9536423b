"""Kernel arguments that several families derive from a node."""

from collections.abc import Callable, Iterable
from itertools import groupby
from math import prod

from tvcheck.backends.opencl.program import (
    GROUP_SIZE,
    LARGEST_GROUP,
    MAX_RANK,
    SMALLEST_GROUP,
    TILE,
    Argument,
    Launch,
    Program,
    Tensor,
)
from tvcore.model.node import Node, Operand
from tvcore.model.types import Shape, widen

# For each operator, the function that makes a node's program.
Builders = dict[str, Callable[[Node], Program]]
# From this length on, each item of the largest work group has several elements.
_LONG_ROW = 4 * LARGEST_GROUP


def launch(name: str, items: int, *arguments: Argument, group_size: int = GROUP_SIZE) -> Launch:
    # The suffix keeps names such as `abs` and `select` apart from OpenCL's built-ins.
    return Launch(f"{name}_kernel", items, arguments, group_size)


def single(source: str, name: str, items: int, *arguments: Argument) -> Program:
    """Return a program with one launch."""
    return Program(source, (launch(name, items, *arguments),))


def by_row(node: Node, name: str, length: int, *parameters: Argument) -> Launch:
    """Launch a work group for each `length` elements of the first input."""
    group_size = LARGEST_GROUP if length >= _LONG_ROW else SMALLEST_GROUP
    items = size(node.inputs[0]) // length * group_size
    return launch(name, items, *tensors(node), *parameters, group_size=group_size)


def tensors(node: Node) -> list[Tensor]:
    return [Tensor(index) for index in range(len(node.inputs) + len(node.outputs))]


def output(node: Node) -> Tensor:
    return Tensor(len(node.inputs))


def size(operand: Operand) -> int:
    return prod(operand.shape)


def constant_ints(operand: Operand) -> list[int]:
    if operand.value is None:
        raise NotImplementedError(f"{operand.name} must be a compile-time constant")
    return [int(value) for value in widen(operand.value).flat]


def scalar(operand: Operand) -> int:
    """Return the value of a one-element constant, such as a zero point."""
    return constant_ints(operand)[0]


def axes(values: Iterable[int]) -> tuple[int, ...]:
    """Lay values out as the kernels' struct `Axes`: a count, then MAX_RANK numbers."""
    numbers = tuple(values)
    return (len(numbers), *numbers) + (0,) * (MAX_RANK - len(numbers))


def steps(shape: Shape) -> list[int]:
    """Return the row-major stride of each axis, in elements."""
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def broadcast(node: Node, inputs: int) -> list[Argument]:
    """List the first `inputs` operands with their steps, then the output, its shape and size."""
    *shapes, whole = _joined(
        [operand.shape for operand in (*node.inputs[:inputs], node.outputs[0])]
    )
    arguments: list[Argument] = []
    for index, shape in enumerate(shapes):
        pairs = zip(shape, steps(shape), strict=True)
        arguments += [Tensor(index), axes(step if length > 1 else 0 for length, step in pairs)]
    return [*arguments, output(node), axes(whole), prod(whole)]


def _joined(shapes: list[Shape]) -> list[Shape]:
    """Join neighbouring axes that broadcast alike, since each costs every element a division."""
    sizes = [lengths for lengths in zip(*shapes, strict=True) if set(lengths) != {1}]
    runs = groupby(sizes, lambda lengths: [length == 1 for length in lengths])
    joined = [list(map(prod, zip(*run, strict=True))) for _, run in runs]
    return [tuple(axis[index] for axis in joined) for index in range(len(shapes))]


def tiled(batch: int, height: int, width: int) -> int:
    """Count the work items that cover a batch of matrices with whole tiles."""
    return batch * -(-height // TILE) * -(-width // TILE) * TILE * TILE


def nan_mode(node: Node) -> list[Argument]:
    """Return the argument `ignore_nan`, or nothing if the operator has no `nan_mode`."""
    return [node.attrs["nan_mode"] == "IGNORE"] if "nan_mode" in node.attrs else []


def double_round(node: Node) -> bool:
    return bool(node.attrs["rounding_mode"] == "DOUBLE_ROUND")


def output_stage(node: Node) -> list[Argument]:
    """List what requantises a sum. The last inputs are a multiplier, a shift and a zero point."""
    (multiplier, _, output_zp), first = node.inputs[-3:], len(node.inputs) - 3
    scales = Tensor(first), Tensor(first + 1), size(multiplier), double_round(node)
    return [*scales, scalar(output_zp), node.attrs["min_val"], node.attrs["max_val"]]
