"""Operators that move elements."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tvcore.model.types import Shape
from tvgen.importing.lowering.quantised import requantise
from tvgen.importing.model import CaseEntry, Entries, Layer, Tensor, Unmapped, entry


def reshape(layer: Layer) -> Entries:
    yield entry("reshape", T=layer.x.type, shape1=layer.x.shape, shape=layer.y.shape)


def transpose(x: Tensor, perms: Iterable[int]) -> CaseEntry:
    return entry("transpose", T=x.type, shape=x.shape, perms=tuple(map(x.axis, perms)))


def depth_to_space(x: Tensor, block: int, blocks_first: bool = True) -> CaseEntry:
    """Lower depth-to-space on an NHWC tensor to the transpose between its two reshapes."""
    n, h, w, c = x.shape
    if blocks_first:
        parted = replace(x, shape=(n, h, w, block, block, c // block**2))
        return transpose(parted, (0, 1, 3, 2, 4, 5))
    return transpose(replace(x, shape=(n, h, w, c // block**2, block, block)), (0, 1, 4, 2, 5, 3))


def space_to_depth(x: Tensor, block: int) -> CaseEntry:
    n, h, w, c = x.shape
    parted = replace(x, shape=(n, h // block, block, w // block, block, c))
    return transpose(parted, (0, 1, 3, 2, 4, 5))


def concat(inputs: Sequence[Tensor], y: Tensor, axis: int) -> Entries:
    inputs = [x for x in inputs if math.prod(x.shape)]
    for x in inputs:
        yield from requantise(x, y)
    axis, shapes = y.axis(axis), tuple(x.shape for x in inputs)
    later = tuple(shape[axis] for shape in shapes[1:])
    # The spec gives later inputs two sizes in turn; any other list must be spelled out.
    in_turn = all(size == later[k % 2] for k, size in enumerate(later))
    yield entry(
        "concat",
        T=y.type,
        shape=shapes[0],
        axis=axis,
        count=len(shapes),
        others=later[:2],
        shapes=None if in_turn else shapes,
    )


def sliced(x: Tensor, slices: Mapping[int, slice]) -> Entries:
    """Lower NumPy-style slicing of some axes to `slice` and `reverse`."""
    taken = [range(size) for size in x.shape]
    for axis, part in slices.items():
        taken[axis] = taken[axis][part]
    if any(len(span) > 1 and abs(span.step) > 1 for span in taken):
        raise Unmapped("TOSA's slice has no steps")
    size = tuple(map(len, taken))
    start = tuple(min(span[0], span[-1]) for span in taken)
    rest = tuple(whole - a - b for whole, a, b in zip(x.shape, start, size, strict=True))
    backward = [axis for axis, span in enumerate(taken) if len(span) > 1 and span.step < 0]
    if size != x.shape or not backward:
        yield entry("slice", T=x.type, size=size, start=start, rest=rest)
    yield from (entry("reverse", T=x.type, shape=size, axis=axis) for axis in backward)


def split(x: Tensor, axis: int, sizes: Iterable[int]) -> Entries:
    start = 0
    for size in filter(None, sizes):
        yield from sliced(x, {axis: slice(start, start + size)})
        start += size


def pad(x: Tensor, before: Shape, after: Shape, value: float = 0) -> Entries:
    """Lower padding, where a negative amount cuts, and none at all needs no case."""
    if min(before + after) < 0:
        ends = zip(x.shape, before, after, strict=True)
        kept = [slice(max(-a, 0), size + min(b, 0)) for size, a, b in ends]
        yield from sliced(x, dict(enumerate(kept)))
        x = replace(x, shape=tuple(part.stop - part.start for part in kept))
        before, after = (tuple(max(amount, 0) for amount in side) for side in (before, after))
    fill = {"value": value} if value else {"fill": "ZERO"}
    if any(before + after):
        yield entry("pad", T=x.type, shape=x.shape, before=before, after=after, **fill)


def tile(layer: Layer) -> Entries:
    """Lower a repeat or a broadcast up to the output's shape."""
    x, y = layer.x, layer.y
    shape = (1,) * (y.rank - x.rank) + x.shape
    if shape == y.shape:
        yield from reshape(layer)
    else:
        multiples = tuple(whole // part for whole, part in zip(y.shape, shape, strict=True))
        yield entry("tile", T=x.type, shape=shape, multiples=multiples)


def gather(x: Tensor, indices: Tensor, axis: int, batch_axes: int = 0) -> Entries:
    axis = x.axis(axis)
    if indices.value is not None and indices.value.size == 1:
        index = range(x.shape[axis])[indices.value.item()]
        yield from sliced(x, {axis: slice(index, index + 1)})
        return
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    picked = math.prod(indices.shape[batch_axes:])
    yield entry("gather", T=x.type, N=outer, K=x.shape[axis], C=inner, W=picked)
