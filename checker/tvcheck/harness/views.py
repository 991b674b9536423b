"""Where the mode views puts a call's operands: as a framework's views lie in their storage.

Strides are never negative, and no two elements of an output share an address.
"""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from tvcheck.compare.buffers import DENSE, Placement
from tvcheck.harness.placements import Arrangement, operands, tensors
from tvcore import Node, Operand
from tvcore.model.types import Shape

# Draws the strides of a shape, in elements.
_Form = Callable[[Shape, Random], Shape]


def tangled(node: Node, random: Random) -> Arrangement:
    """Every operand permuted, with gaps in every axis, so that no stride can be taken on trust."""
    return tuple(_placed(operand, _tangled, random, shifted=True) for operand in operands(node))


def usual(node: Node, random: Random) -> Arrangement:
    """Views of one kind each, which may pass for contiguous in a test that is too short.

    One operand is such a view, or all but one are, or each is of its own kind, or all are alike.
    """
    listed, chosen = operands(node), random.choice(tensors(node))
    scheme, form = random.randrange(5), random.choice(_FORMS)
    if scheme == 0:
        seed = random.random()
        return tuple(_placed(operand, form, Random(seed)) for operand in listed)
    if scheme == 1:
        return tuple(
            _placed(operand, random.choice(_FORMS), random, random.random() < 0.5)
            for operand in listed
        )
    return tuple(
        DENSE if (index == chosen) == (scheme == 2) else _placed(operand, form, random)
        for index, operand in enumerate(listed)
    )


def broadcast(node: Node, axes: Mapping[int, Shape]) -> Arrangement:
    """Give some inputs the stride 0 on their `axes`, as `expand` does to a contiguous tensor."""
    placements = [DENSE] * len(operands(node))
    for index, repeated in axes.items():
        shape = node.inputs[index].shape
        strides = _strides([1 if axis in repeated else size for axis, size in enumerate(shape)])
        placements[index] = Placement(
            strides=tuple(0 if axis in repeated else step for axis, step in enumerate(strides))
        )
    return tuple(placements)


def _placed(operand: Operand, form: _Form, random: Random, shifted: bool = False) -> Placement:
    shift = random.randint(1, 7) * operand.dtype.itemsize if shifted else 0
    shape = operand.shape
    strides = form(shape, random) if shape else ()
    if strides != _strides(shape):
        return Placement(shift, strides)
    # The shape has too few axes for this form.
    return Placement(shift, _stepped(shape, random) if _long_axes(shape) else None)


def _strides(
    shape: Sequence[int], order: Sequence[int] = (), step: int = 1, gaps: Sequence[int] = ()
) -> Shape:
    """`order` lists the axes from the outermost in memory. `gaps` follow each run along an axis."""
    strides = [0] * len(shape)
    for axis in reversed(order or range(len(shape))):
        strides[axis] = step
        step = step * shape[axis] + (gaps[axis] if gaps else 0)
    return tuple(strides)


def _long_axes(shape: Shape) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length > 1]


def _tangled(shape: Shape, random: Random) -> Shape:
    order = random.sample(range(len(shape)), len(shape))
    if [axis for axis in order if shape[axis] > 1] == _long_axes(shape):
        order.reverse()
    # A gap after a short run would multiply the memory of all the axes around it.
    gaps = [random.randint(1, 3) if length > 3 else int(length > 1) for length in shape]
    return _strides(shape, order, random.randint(2, 3), gaps)


def _swapped(shape: Shape, axes: Sequence[int]) -> Shape:
    order = list(range(len(shape)))
    if len(axes) == 2:
        order[axes[0]], order[axes[1]] = axes[1], axes[0]
    return _strides(shape, order)


def _transposed(shape: Shape, _: Random) -> Shape:
    """The last two axes swapped, as in `weight.T`."""
    return _swapped(shape, _long_axes(shape)[-2:])


def _heads_swapped(shape: Shape, _: Random) -> Shape:
    """Dense rows under two swapped axes, as attention's heads and positions are."""
    axes = _long_axes(shape[:-1])[-2:]
    return _swapped(shape, axes if len(axes) == 2 else _long_axes(shape)[-2:])


def _channels_moved(shape: Shape, random: Random) -> Shape:
    """Channels first in memory and last in the shape, or the reverse."""
    order = list(range(len(shape)))
    first = int(len(shape) > 2)
    if random.random() < 2 / 3:
        order.insert(first, order.pop())
    else:
        order.append(order.pop(first))
    return _strides(shape, order)


def _sliced(shape: Shape, random: Random) -> Shape:
    """Part of a tensor that is longer on one axis, as the filled part of a cache is."""
    outermost = min(_long_axes(shape), default=0)
    if not (inner := range(outermost + 1, len(shape))):
        return _stepped(shape, random)
    whole, axis = list(shape), random.choice(inner)
    whole[axis] += random.choice((1, shape[axis]))
    return _strides(whole)


def _stepped(shape: Shape, _: Random) -> Shape:
    """Every other element, as the real parts of complex numbers are."""
    return _strides(shape, step=2)


_FORMS: tuple[_Form, ...] = (_transposed, _heads_swapped, _channels_moved, _sliced, _stepped)
