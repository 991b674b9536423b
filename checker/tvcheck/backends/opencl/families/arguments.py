"""Kernel arguments that several families derive from a node."""

from collections.abc import Callable, Iterable
from math import prod

from tvcheck.backends.opencl.plan import MAX_RANK, TILE, Argument, Launch, Plan, Tensor
from tvcore.model.node import Node, Operand
from tvcore.model.types import Shape, widen

Planners = dict[str, Callable[[Node], Plan]]


def launch(name: str, items: int, *arguments: Argument) -> Launch:
    # The suffix keeps names such as `abs` and `select` apart from OpenCL's built-ins.
    return Launch(f"{name}_kernel", items, arguments)


def single(source: str, name: str, items: int, *arguments: Argument) -> Plan:
    """A plan of one launch."""
    return Plan(source, (launch(name, items, *arguments),))


def output(node: Node, index: int = 0) -> Tensor:
    return Tensor(len(node.inputs) + index)


def size(operand: Operand) -> int:
    return prod(operand.shape)


def integers(operand: Operand) -> list[int]:
    """The values of a constant operand."""
    if operand.value is None:
        raise NotImplementedError(f"{operand.name} must be a compile-time constant")
    return [int(value) for value in widen(operand.value).flat]


def scalar(operand: Operand) -> int:
    """A constant of one element, such as a zero point."""
    return integers(operand)[0]


def axes(values: Iterable[int]) -> tuple[int, ...]:
    """The kernels' struct `Axes`."""
    numbers = tuple(values)
    return (len(numbers), *numbers) + (0,) * (MAX_RANK - len(numbers))


def steps(shape: Shape) -> list[int]:
    """The distance between neighbours on each axis, in row-major order."""
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def broadcast(node: Node, inputs: int) -> list[Argument]:
    """The first `inputs` operands with their steps, then the output with its shape and size."""
    arguments: list[Argument] = []
    for index, each in enumerate(node.inputs[:inputs]):
        pairs = zip(each.shape, steps(each.shape), strict=True)
        arguments += [Tensor(index), axes(step if length > 1 else 0 for length, step in pairs)]
    return [*arguments, output(node), axes(node.outputs[0].shape), size(node.outputs[0])]


def tiled(batch: int, height: int, width: int) -> int:
    """The work items that cover a batch of matrices with whole tiles."""
    return batch * -(-height // TILE) * -(-width // TILE) * TILE * TILE


def nan_mode(node: Node) -> list[Argument]:
    """The parameter `ignore_nan`, for the operators that have it."""
    return [node.attrs["nan_mode"] == "IGNORE"] if "nan_mode" in node.attrs else []


def double_round(node: Node) -> bool:
    return bool(node.attrs["rounding_mode"] == "DOUBLE_ROUND")
