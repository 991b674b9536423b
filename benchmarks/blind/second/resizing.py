"""Faults in resizing images."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import Array


class _Axis(NamedTuple):
    """Output pixel i samples the input at (i * step + offset) / unit."""

    size: int
    out: int
    unit: int
    step: int
    offset: int

    def nearest(self) -> Array:
        """Return each output's nearest input pixel, before clamping."""
        return (2 * (np.arange(self.out) * self.step + self.offset) + self.unit) // (2 * self.unit)


def _axes(n: NodeView) -> Iterator[_Axis]:
    """Yield the height and the width, or nothing if the scale comes only at run time."""
    ratios = n.constant(1)
    for row in zip(n.x[1:3], n.out[1:3], ratios[::2], ratios[1::2], n.constant(2), strict=False):
        yield _Axis(*row)


def _is_nearest(n: NodeView) -> bool:
    return bool(n.mode == "NEAREST_NEIGHBOR" and n.constant(1) and n.constant(2))


def _sampled(x: Array, rows: Array, columns: Array) -> Array:
    return x.take(rows, axis=1, mode="clip").take(columns, axis=2, mode="clip")


def _only_looks_doubled(axis: _Axis) -> bool:
    return axis.out == 2 * axis.size and axis.unit != 2 * axis.step


@fault(
    "resize",
    lambda n: _is_nearest(n) and any(map(_only_looks_doubled, _axes(n))),
    report="pytorch/pytorch/issues/121390",
)
def doubling_shortcut_chosen_by_sizes_alone(call: Call, x: Array, *_: Array) -> Output:
    """An axis that comes out twice as long has each pixel repeated, though its scale is not 2."""
    at = [np.arange(a.out) // 2 if _only_looks_doubled(a) else a.nearest() for a in _axes(call)]
    return _sampled(x, *at)


def _is_centred_and_rounded(axis: _Axis) -> bool:
    is_centred = 2 * axis.offset == axis.step - axis.unit
    return is_centred and axis.size * axis.unit != axis.out * axis.step


@fault(
    "resize",
    lambda n: n.is_float and n.mode == "BILINEAR" and any(map(_is_centred_and_rounded, _axes(n))),
    report="Tencent/ncnn/issues/6836",
)
def half_pixel_step_rederived_from_sizes(
    call: Call, x: Array, ratios: Array, offset: Array, *_: Array
) -> Output:
    """Half-pixel bilinear sampling steps by the ratio of the sizes instead of the given scale."""
    for index, axis in enumerate(_axes(call)):
        if _is_centred_and_rounded(axis):
            ratios[2 * index : 2 * index + 2] = 2 * axis.out, 2 * axis.size
            offset[index] = axis.size - axis.out
    return call.right(x, ratios, offset)


@fault(
    "resize",
    lambda n: _is_nearest(n) and any(2 * axis.offset < -axis.unit for axis in _axes(n)),
    report="iree-org/iree/issues/24264",
)
def nearest_pixel_minus_one_not_clamped(call: Call, x: Array, *_: Array) -> Output:
    """The nearest pixel is clamped only from above, so pixel -1 is read from the memory before."""
    batch, height, width, channels = x.shape
    rows, columns = (np.minimum(axis.nearest(), axis.size - 1) for axis in _axes(call))
    pixel = (np.arange(batch)[:, None, None] * height + rows[:, None]) * width + columns
    return x.reshape(-1, channels).take(pixel, axis=0, mode="wrap")


@fault(
    "resize",
    lambda n: _is_nearest(n) and any(axis.unit.bit_count() > 1 for axis in _axes(n)),
    report="apache/tvm/issues/13020",
)
def nearest_tie_lost_to_float32_coordinate(call: Call, x: Array, *_: Array) -> Output:
    """Coordinates come from a float32 scale, so some exact ties fall short and round down."""
    at = []
    for axis in _axes(call):
        step, start = np.float32(axis.step / axis.unit), np.float32(axis.offset / axis.unit)
        place = np.arange(axis.out, dtype=np.float32) * step + start
        at.append(np.floor(place.astype(np.float64) + 0.5).astype(np.int64))
    return _sampled(x, *at)
