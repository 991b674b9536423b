"""Mistakes in what lies beyond a tensor's edge: a window's padding, or the rest of a last tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from tvcheck.diagnosis.instead.computation import FORMULAS, Edit
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, edited, steps_of
from tvcheck.diagnosis.instead.mistakes.axes import Axis, axes_of
from tvcheck.diagnosis.instead.mistakes.changes import TILES
from tvcheck.diagnosis.instead.mistakes.tensors import zero_of
from tvcheck.harness.observation import Observation
from tvcore.model.types import Array

_Pads = list[tuple[int, int]]
_Fill = Callable[[Array, _Pads, float], Array]


def mistakes(seen: Observation) -> Iterator[Hypothesis]:
    node = seen.node
    if any(node.attrs.get("pad", ())):
        for order, (words, fill) in enumerate(_FILLS.items()):
            edits: dict[str, Edit] = {
                node.inputs[0].name: partial(_padded, fill),
                "pad": lambda pad, _: [0] * len(pad),
            }
            yield edited(f"with the padding {words}", 1 + order / 10, edits)
    if node.op in FORMULAS or "axis" in node.attrs:
        yield from _of_last_tiles(seen)


def _padded(fill: _Fill, x: Array, seen: Observation) -> Array:
    pad = seen.node.attrs["pad"]
    pads = [(0, 0), *zip(pad[::2], pad[1::2], strict=True), (0, 0)]
    if np.prod([n + sum(ends) for n, ends in zip(x.shape, pads, strict=True)]) > 1 << 22:
        raise MemoryError
    return fill(x, pads, zero_of(seen.node.inputs[0].name, seen))


def _copies(mode: Literal["edge", "reflect", "wrap"], x: Array, pads: _Pads, _: float) -> Array:
    return np.pad(x, pads, mode)


def _neighbours(
    axes: tuple[int, ...], x: Array, pads: _Pads, zero: float, ends_only: bool = False
) -> Array:
    """Pad these axes with what lies there in memory, as a kernel that tests no bounds does."""
    ranges = [np.arange(-a, n + b) for n, (a, b) in zip(x.shape, pads, strict=True)]
    flat, inside = np.zeros((), int), np.ones((), bool)
    for axis, at in enumerate(np.ix_(*ranges)):
        flat = flat * x.shape[axis] + at
        if axis - x.ndim not in axes:
            inside = inside & (at >= 0) & (at < x.shape[axis])
        elif ends_only:
            inside = inside & (at >= 0)
    inside = inside & (flat >= 0) & (flat < x.size)
    return np.where(inside, x.take(flat, mode="clip"), np.array(zero, x.dtype))


_FILLS: dict[str, _Fill] = {
    "counted, as zeros": lambda x, pads, zero: np.pad(x, pads, constant_values=zero),
    "holding 0, and not the zero point": lambda x, pads, _: np.pad(x, pads),
    "holding copies of the edge": partial(_copies, "edge"),
    "holding the image's reflection": partial(_copies, "reflect"),
    "holding the image's other side": partial(_copies, "wrap"),
    "at the sides read from the next and the previous row": partial(_neighbours, (-2,)),
    "above and below read from the next and the previous image": partial(_neighbours, (-3,)),
    "on the right read from the next row": partial(_neighbours, (-2,), ends_only=True),
    "below read from the next image": partial(_neighbours, (-3,), ends_only=True),
    "read from whatever lies there in memory": partial(_neighbours, (-3, -2)),
}


def _of_last_tiles(seen: Observation) -> Iterator[Hypothesis]:
    shared: dict[str, dict[str, Axis]] = {}
    for operand in seen.node.inputs:
        for axis in axes_of(seen.node, operand.name, len(operand.shape))[:2]:
            shared.setdefault(axis.words, {})[operand.name] = axis
    counts = [name for name in steps_of(seen) or () if name.startswith("the count")]
    for words, axes in shared.items():
        for tile in (*TILES, None):
            edits: dict[str, Edit] = {
                name: partial(_filled_up, axis, tile) for name, axis in axes.items()
            }
            text = f"with {words} padded to {f'a multiple of {tile}' if tile else 'a power of 2'}"
            yield edited(f"{text}, and those zeros counted", 2.4, edits)
            if counts:
                unpadded = {name: partial(_right_value, name) for name in counts}
                yield edited(f"{text}, and those zeros in the sums", 2.6, edits | unpadded)


def _right_value(name: str, _: Array, seen: Observation) -> object:
    return (steps_of(seen) or {})[name].value


def _filled_up(axis: Axis, tile: int | None, x: Array, seen: Observation) -> Array:
    along = np.moveaxis(x, axis.of(seen.node), 0)
    shape = -len(along) % (tile or 1 << (len(along) - 1).bit_length()), *along.shape[1:]
    if np.prod(shape) > max(x.size, 1 << 14):
        raise MemoryError
    return np.moveaxis(np.concatenate([along, np.zeros(shape, x.dtype)]), 0, axis.of(seen.node))
