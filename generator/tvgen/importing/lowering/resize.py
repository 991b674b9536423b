"""Resizing of NHWC tensors, with positions as TOSA's fractions."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from tvgen.importing.lowering.quantised import accumulator, rescale
from tvgen.importing.model import Entries, Quantisation, Tensor, Unmapped, entry

_HALF = Fraction(1, 2)
# Past this numerator, a 16-bit float rounds a position, and right results differ.
_MOST_EXACT = 256


def _axis(size: int, count: int, grid: str, rounding: str | None) -> tuple[int, int, int]:
    """Return (n, d, offset) such that output pixel `o` lies at (o * d + offset) / n."""
    step, first = Fraction(size, count), Fraction(0)
    if grid == "half_pixel" or (grid == "pytorch_half_pixel" and count > 1):
        first = step / 2 - _HALF
    elif grid == "align_corners" and min(size, count) > 1:
        step = Fraction(size - 1, count - 1)
    elif grid not in ("asymmetric", "align_corners", "pytorch_half_pixel"):
        raise Unmapped("TOSA's resize has no such way to place its samples")
    # TOSA takes the nearest pixel, and the later one of two; other roundings move the positions.
    first += {"floor": -_HALF, "ceil": _HALF}.get(rounding or "", 0)
    numerator = math.lcm(step.denominator, first.denominator)
    earlier = rounding in ("ceil", "round_prefer_floor") and numerator % 2 == 0
    return numerator, int(step * numerator), int(first * numerator) - earlier


def resize(x: Tensor, y: Tensor, grid: str, rounding: str | None) -> Entries:
    """Lower a resize. `grid` and `rounding` are ONNX's names; with no rounding it is bilinear."""
    if x.rank != 4 or (x.shape[0], x.shape[3]) != (y.shape[0], y.shape[3]):
        raise Unmapped("TOSA resizes only the height and width of an image")
    (n, ih, iw, c), (_, oh, ow, _) = x.shape, y.shape
    down, across = _axis(ih, oh, grid, rounding), _axis(iw, ow, grid, rounding)
    if x.type in ("float16", "bfloat16") and max(down[0], across[0]) > _MOST_EXACT:
        raise Unmapped(f"{x.type} cannot hold its samples' positions")
    yield entry(
        "resize",
        T=x.type,
        mode="NEAREST_NEIGHBOR" if rounding else "BILINEAR",
        **{"N": n, "IH": ih, "IW": iw, "C": c, "OH": oh, "OW": ow},
        ratio=(down[:2], across[:2]),
        offset=(down[2], across[2]),
    )
    if x.quantisation and not rounding:
        # The weights of four pixels add up to one, so the zero point passes through.
        plain = replace(y, element=y.type, quantisation=Quantisation(y.scales, np.zeros(1)))
        yield rescale(accumulator(x), x.scales / (down[0] * across[0]), plain, y.shape)
