"""Operators that move elements."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tvcore.model.types import Shape
from tvgen.importing.lowering.quantised import requantise
from tvgen.importing.model import Layer, Tensor, Unmapped, Use, Uses, use


def reshape(layer: Layer) -> Uses:
    yield use("reshape", T=layer.x.type, shape1=layer.x.shape, shape=layer.y.shape)


def transpose(x: Tensor, perms: Iterable[int]) -> Use:
    return use("transpose", T=x.type, shape=x.shape, perms=tuple(map(x.axis, perms)))


def depth_to_space(x: Tensor, block: int, blocks_first: bool = True) -> Use:
    """Of an NHWC tensor: a transpose between two reshapes."""
    n, h, w, c = x.shape
    if blocks_first:
        parted = replace(x, shape=(n, h, w, block, block, c // block**2))
        return transpose(parted, (0, 1, 3, 2, 4, 5))
    return transpose(replace(x, shape=(n, h, w, c // block**2, block, block)), (0, 1, 4, 2, 5, 3))


def space_to_depth(x: Tensor, block: int) -> Use:
    n, h, w, c = x.shape
    parted = replace(x, shape=(n, h // block, block, w // block, block, c))
    return transpose(parted, (0, 1, 3, 2, 4, 5))


def concat(inputs: Sequence[Tensor], y: Tensor, axis: int) -> Uses:
    inputs = [x for x in inputs if math.prod(x.shape)]
    for x in inputs:
        yield from requantise(x, y)
    axis, shapes = y.axis(axis), tuple(x.shape for x in inputs)
    later = tuple(shape[axis] for shape in shapes[1:])
    # The spec gives later inputs two sizes in turn; any other list must be spelled out.
    in_turn = all(size == later[k % 2] for k, size in enumerate(later))
    yield use(
        "concat",
        T=y.type,
        shape=shapes[0],
        axis=axis,
        count=len(shapes),
        others=later[:2],
        shapes=None if in_turn else shapes,
    )


def cut(x: Tensor, slices: Mapping[int, slice]) -> Uses:
    """As NumPy's indexing, with a slice for some axes."""
    taken = [range(size) for size in x.shape]
    for axis, part in slices.items():
        taken[axis] = taken[axis][part]
    if any(len(each) > 1 and abs(each.step) > 1 for each in taken):
        raise Unmapped("TOSA's slice has no steps")
    size = tuple(map(len, taken))
    start = tuple(min(each[0], each[-1]) for each in taken)
    rest = tuple(whole - a - b for whole, a, b in zip(x.shape, start, size, strict=True))
    backward = [axis for axis, each in enumerate(taken) if len(each) > 1 and each.step < 0]
    if size != x.shape or not backward:
        yield use("slice", T=x.type, size=size, start=start, rest=rest)
    yield from (use("reverse", T=x.type, shape=size, axis=axis) for axis in backward)


def split(x: Tensor, axis: int, sizes: Iterable[int]) -> Uses:
    start = 0
    for size in filter(None, sizes):
        yield from cut(x, {axis: slice(start, start + size)})
        start += size


def pad(x: Tensor, before: Shape, after: Shape, value: float = 0) -> Uses:
    """Padding below zero cuts, and none at all needs no case."""
    if min(before + after) < 0:
        ends = zip(x.shape, before, after, strict=True)
        kept = [slice(max(-a, 0), size + min(b, 0)) for size, a, b in ends]
        yield from cut(x, dict(enumerate(kept)))
        x = replace(x, shape=tuple(each.stop - each.start for each in kept))
        before, after = (tuple(max(each, 0) for each in side) for side in (before, after))
    fill = {"value": value} if value else {"fill": "ZERO"}
    if any(before + after):
        yield use("pad", T=x.type, shape=x.shape, before=before, after=after, **fill)


def tile(layer: Layer) -> Uses:
    """Repeats or broadcasts, up to the output's shape."""
    x, y = layer.x, layer.y
    shape = (1,) * (y.rank - x.rank) + x.shape
    if shape == y.shape:
        yield from reshape(layer)
    else:
        multiples = tuple(whole // part for whole, part in zip(y.shape, shape, strict=True))
        yield use("tile", T=x.type, shape=shape, multiples=multiples)


def gather(x: Tensor, indices: Tensor, axis: int, batch_axes: int = 0) -> Uses:
    axis = x.axis(axis)
    if indices.value is not None and indices.value.size == 1:
        index = range(x.shape[axis])[indices.value.item()]
        yield from cut(x, {axis: slice(index, index + 1)})
        return
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    picked = math.prod(indices.shape[batch_axes:])
    yield use("gather", T=x.type, N=outer, K=x.shape[axis], C=inner, W=picked)
