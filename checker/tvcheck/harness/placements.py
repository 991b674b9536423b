"""Where the mode strided puts a call's operands, and the words for any such arrangement."""

from collections.abc import Sequence
from random import Random

from tvcheck.compare.buffers import DENSE, Placement
from tvcore import Node, Operand

# A placement for each input of a node, and then for each output.
Arrangement = tuple[Placement, ...]

# Long lists of inputs share these paddings in turn, so that they stay small.
_INPUT_VARIANTS = 7
# What kernels test an address for, short of the 64 bytes that every allocation has.
_ALIGNMENTS = (8, 16, 32)
_MOST_NAMED = 4


def padded(node: Node, is_aligned: bool = False) -> Arrangement:
    """Rows an odd pitch apart, which differs between operands."""
    count = len(node.outputs)
    variants = [count + index % _INPUT_VARIANTS for index in range(len(node.inputs))]
    return tuple(
        _padded(operand, 1 + 2 * variant, is_aligned)
        for operand, variant in zip(operands(node), [*variants, *range(count)], strict=True)
    )


def partly_padded(node: Node, random: Random) -> Arrangement:
    """One operand padded and the others contiguous, or the reverse."""
    chosen, is_alone = random.choice(tensors(node)), random.random() < 0.5
    return tuple(
        placement if (index == chosen) == is_alone else DENSE
        for index, placement in enumerate(padded(node, is_aligned=True))
    )


def misaligned(node: Node, count: int, random: Random) -> list[Arrangement]:
    """Up to `count` contiguous arrangements, with one operand alone aligned or alone not.

    An address that is aligned only to the element spoils every vector load. One that is aligned
    to 8, 16 or 32 bytes passes a test that asks for less than the load needs.
    """
    indices = frozenset(tensors(node))
    alone = [frozenset({index}) for index in sorted(indices)]
    choices = list(dict.fromkeys(filter(None, [*alone, *(indices - one for one in alone)])))
    random.shuffle(choices)
    found = []
    for moved in [*choices, indices][:count]:
        alignment = random.choice(_ALIGNMENTS) if random.random() < 0.5 else 1
        found.append(
            tuple(
                Placement(max(alignment, operand.dtype.itemsize)) if index in moved else DENSE
                for index, operand in enumerate(operands(node))
            )
        )
    return found


def operands(node: Node) -> tuple[Operand, ...]:
    return node.inputs + node.outputs


def tensors(node: Node) -> Sequence[int]:
    """The operands that are worth moving: those with several elements, unless there are none."""
    listed = operands(node)
    several = [
        index
        for index, operand in enumerate(listed)
        if operand.type != "shape" and max(operand.shape, default=1) > 1
    ]
    return several or range(len(listed) or 1)


def describe(node: Node, arrangement: Arrangement) -> str:
    """Say where the operands lie that are not contiguous and aligned. Strides count elements."""
    words = []
    for operand, (shift, strides) in zip(operands(node), arrangement, strict=True):
        how = [f"strides {list(strides)}"] if strides else []
        if how := how + [f"64n + {shift}"] * bool(shift):
            words.append(f"{operand.name} at {' from '.join(how)}")
    more = "; ..." * (len(words) > _MOST_NAMED)
    return "; ".join(words[:_MOST_NAMED]) + more or "contiguous operands"


def _padded(operand: Operand, extra: int, is_aligned: bool) -> Placement:
    """Planes get no padding of their own, since a right backend may know of one pitch alone."""
    strides: list[int] = []
    step = 1
    for length in reversed(operand.shape):
        strides.insert(0, step)
        step = step * length if len(strides) > 1 else (length + extra) | 1
    return Placement(0 if is_aligned else extra * operand.dtype.itemsize, tuple(strides))
