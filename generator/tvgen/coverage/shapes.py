"""Goals for the sizes, ranks, broadcasting and attributes of one operator's nodes."""

import itertools
from collections.abc import Sequence

from tvcore.model.node import Node
from tvcore.model.types import Shape
from tvgen.coverage.goals import Goals
from tvgen.language.functions import broadcast
from tvgen.spec.space import MOST_RANK

_COUNTER_ENDS = (1 << 8, 1 << 15, 1 << 16)
_MOST_PATTERN_RANK = 3


def shape_goals(goals: Goals, nodes: Sequence[Node], tiles: Sequence[int]) -> None:
    shapes: dict[str, set[Shape]] = {}
    for node in nodes:
        for each in node.inputs + node.outputs:
            if each.value is None and each.type != "shape":
                shapes.setdefault(each.name, set()).add(each.shape)
    if any(len(set(map(len, found))) > 1 for found in shapes.values()):
        # Where the rank varies, the operands share their axes.
        shapes = {"tensors": set().union(*shapes.values())}
    for name, found in shapes.items():
        _operand(goals, name, found, tiles)
    _broadcasts(goals, nodes)
    _attributes(goals, nodes)


def _operand(goals: Goals, name: str, shapes: set[Shape], tiles: Sequence[int]) -> None:
    ranks, tile = {len(shape) for shape in shapes}, max(tiles)
    for rank in range(1, MOST_RANK + 1) if len(ranks) > 1 else ():
        goals.note(name, f"rank {rank}", rank in ranks)
    if max(ranks) > 1:
        ragged = (sum(size > tile and size % tile > 0 for size in shape) for shape in shapes)
        goals.note(name, "tails on two axes", max(ragged) > 1)
    for back in range(1, max(ranks) + 1):
        sizes = {shape[-back] for shape in shapes if len(shape) >= back}
        axis = f"{name}, axis {-back if len(ranks) > 1 else max(ranks) - back}"
        # Where the rank varies, kernels tile only the last two axes.
        widths = tiles if len(ranks) == 1 or back <= 2 else ()
        for size in sorted({1, *(each + step for each in widths for step in (-1, 0, 1))} - {0}):
            goals.note(axis, f"size {size}", size in sizes)
        for end in _COUNTER_ENDS:
            # Where the rank varies, a kernel walks all outer axes with one loop.
            if end == _COUNTER_ENDS[0] or len(ranks) == 1 or back == 1:
                goals.note(axis, f"size past {end}", max(sizes) > end)


def is_elementwise(node: Node) -> bool:
    """Whether several inputs broadcast to the one output."""
    inputs = [each.shape for each in node.inputs if each.value is None]
    return len(inputs) > 1 and [each.shape for each in node.outputs] == [broadcast(*inputs)]


def _broadcasts(goals: Goals, nodes: Sequence[Node]) -> None:
    """For an elementwise operator: on each axis, which inputs have size 1 and the output not."""
    if not all(map(is_elementwise, nodes)):
        return
    patterns, count = set(), 0
    for node in nodes:
        inputs = [each.shape for each in node.inputs if each.value is None]
        axes = zip(node.outputs[0].shape, *inputs, strict=True)
        patterns.add(tuple(tuple(size < whole for size in sizes) for whole, *sizes in axes))
        count = len(inputs)
    if not any(any(axis) for pattern in patterns for axis in pattern):
        return
    choices = [each for each in itertools.product((False, True), repeat=count) if not all(each)]
    for rank in range(1, _MOST_PATTERN_RANK + 1 - (count > 2)):
        for pattern in itertools.product(choices, repeat=rank):
            words = ("x".join("1" if axis[at] else "n" for axis in pattern) for at in range(count))
            goals.note("broadcasting", " with ".join(words), pattern in patterns)


def _attributes(goals: Goals, nodes: Sequence[Node]) -> None:
    for name in dict.fromkeys(name for node in nodes for name in node.attrs):
        values = [node.attrs[name] for node in nodes if name in node.attrs]
        goals.note(f"attribute {name}", "two values", any(each != values[0] for each in values))
        lists = [each for each in values if isinstance(each, list)]
        # A list of fixed length has a value for each side or axis, and kernels mix those up.
        for length in lengths if len(lengths := set(map(len, lists))) == 1 else ():
            for one, other in itertools.combinations(range(length), 2):
                differ = any(each[one] != each[other] for each in lists)
                goals.note(f"attribute {name}", f"[{one}] unlike [{other}]", differ)
