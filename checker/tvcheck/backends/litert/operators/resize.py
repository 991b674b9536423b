"""Resizing. LiteRT derives the sample positions from the sizes, in one of three ways."""

from fractions import Fraction
from math import floor
from typing import NamedTuple

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, crop
from tvcore import Node

_HALF = Fraction(1, 2)


class _Samples(NamedTuple):
    """The sample positions along one axis: `length` of them, `step` pixels apart."""

    length: int
    origin: Fraction = Fraction(0)
    step: Fraction = Fraction(1)


class _Fit(NamedTuple):
    """Resize `pixels` pixels from `start` on to `size`; our samples are those from `first` on."""

    start: int
    pixels: int
    size: int
    first: int


@lowers("resize")
def resize(node: Node, x: Tensor, scale: Tensor, offset: Tensor, border: Tensor) -> Tensor:
    output, mode = node.outputs[0], node.attrs["mode"]
    if output.type != x.type:
        raise NotImplementedError("LiteRT's bilinear resize of integers rounds to the input's type")
    axes = zip(
        output.shape[1:3], offset.array.tolist(), scale.array.reshape(2, 2).tolist(), strict=True
    )
    rows, columns = (
        _Samples(count, Fraction(origin, unit), Fraction(step, unit))
        for count, origin, (unit, step) in axes
    )
    result = _sampled(x, mode, rows, columns)
    # Each axis may need a way of its own.
    if not result and (half := _sampled(x, mode, rows, _Samples(x.shape[2]))):
        result = _sampled(half, mode, _Samples(rows.length), columns)
    if not result:
        raise NotImplementedError("none of LiteRT's ways to resize samples these positions")
    return result


def _sampled(x: Tensor, mode: str, rows: _Samples, columns: _Samples) -> Tensor | None:
    batch, height, width, channels = x.shape
    for way in "halfPixelCenters", "", "alignCorners":
        down, across = _fit(rows, height, mode, way), _fit(columns, width, mode, way)
        if down and across:
            start, pixels, size, first = zip(down, across, strict=True)
            resized = apply(
                f"RESIZE_{mode}",
                crop(x, (0, *start, 0), (batch, *pixels, channels)),
                constant(size),
                shape=(batch, *size, channels),
                type=x.type,
                **({way: True} if way else {}),
            )
            return crop(resized, (0, *first, 0), (batch, rows.length, columns.length, channels))
    return None


def _fit(samples: _Samples, length: int, mode: str, way: str) -> _Fit | None:
    """Find the fewest of `length` pixels whose resize, in this way, takes these samples."""
    count, origin, step = samples
    # Where its first sample lies. With neither option, its nearest neighbour rounds down.
    own = step / 2 - _HALF if way == "halfPixelCenters" else Fraction(0)
    if not way and mode == "NEAREST_NEIGHBOR" and step != 1:
        own = -_HALF
    ends = int(way == "alignCorners")
    needed = min(max(floor(origin + (count - 1) * step) + 2, 1), length)
    for start in range(min(max(floor(origin), 0), length - 1), -1, -1):
        first = (origin - start - own) / step
        if first.denominator > 1 or first < 0:
            continue
        for pixels in range(needed - start, length - start + 1):
            size = (pixels - ends) / step + ends
            if size.denominator == 1 and size >= first + count:
                return _Fit(start, pixels, int(size), int(first))
    return None
