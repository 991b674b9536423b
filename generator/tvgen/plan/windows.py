"""The windows that models use, for each of which a library may keep a kernel of its own."""

import itertools
from collections.abc import Iterator

from tvgen.plan.choices import Row
from tvgen.spec.model import Space

_KERNELS = (1, 2, 3, 4, 5, 7)
# Taps and strides.
_WIDE = ((9, 1), (11, 4), (13, 1), (8, 8), (16, 16), (3, 3), (4, 4))
_LONG_TAPS = 31


def usual_windows(space: Space) -> list[Row]:
    """Square kernels, rows and columns, with strides and dilations of 1 and 2 and usual padding."""
    if not (rank := _rank(space)):
        return []
    found: dict[tuple[object, ...], Row] = {}
    for taps, stride, dilation in itertools.product(_KERNELS, (1, 2), (1, 2)):
        if dilation > 1 and (taps == 1 or "dilation[0]" not in space.settings):
            continue
        kernels = [(taps,) * rank]
        if dilation == 1 and taps % 2:
            kernels += [(1,) * (rank - 1) + (taps,), (taps,) + (1,) * (rank - 1)]
        for kernel in kernels:
            each_axis = [list(_paddings((size - 1) * dilation, stride)) for size in kernel]
            for pads in list(zip(*each_axis, strict=True))[: None if kernel is kernels[0] else 2]:
                row = _levels(space, kernel, stride, dilation, pads)
                found[tuple(row.values())] = row
    return list(found.values())


def wide_windows(space: Space) -> list[Row]:
    """Those of an image's first layer or patches, of large-kernel models, and of audio."""
    rank = _rank(space)
    square = [((taps,) * rank, stride) for taps, stride in _WIDE if rank == 2]
    return [
        _levels(space, kernel, stride, 1, tuple((taps // 2 * (taps % 2),) * 2 for taps in kernel))
        for kernel, stride in [*square, ((1,) * (rank - 1) + (_LONG_TAPS,), 1)] * bool(rank)
    ]


def _rank(space: Space) -> int:
    return sum(name.startswith("kernel[") for name in space.settings)


def commonest(windows: list[Row]) -> list[Row]:
    """Those of up to 3x3 with no dilation, for cases that are about something else.

    A pointwise window and a padded 3x3 one stand several times, and the first is pointwise.
    """
    found: list[Row] = []
    for row in windows:
        levels = {
            name: {abs(level) for factor, level in row.items() if name + "[" in factor}
            for name in ("kernel", "dilation", "pad")
        }
        if max(levels["kernel"]) <= 3 and levels["dilation"] <= {1}:
            is_commonest = (levels["kernel"], levels["pad"]) in (({1}, {0}), ({3}, {1}))
            found += [row] * (5 if is_commonest else 1)
    return found


def _paddings(reach: int, stride: int) -> Iterator[tuple[int, int]]:
    """None; `same`, as TensorFlow has it for even and odd sizes; its mirror; PyTorch's; full."""
    less = max(reach + 1 - stride, 0)
    yield from ((0, 0), (less // 2, less - less // 2), (reach // 2, reach - reach // 2))
    yield from ((reach - reach // 2, reach // 2), ((reach + 1) // 2,) * 2, (reach, reach))


def _levels(
    space: Space,
    kernel: tuple[int, ...],
    stride: int,
    dilation: int,
    pads: tuple[tuple[int, int], ...],
) -> Row:
    row: Row = {}
    for axis, taps in enumerate(kernel):
        row |= {f"kernel[{axis}]": taps, f"stride[{axis}]": stride, f"dilation[{axis}]": dilation}
        for side, pad in enumerate(pads[axis], 2 * axis):
            # A transposed window crops what the same convolution would pad.
            row |= {f"pad[{side}]": pad, f"out_pad[{side}]": -pad}
    return {name: level for name, level in row.items() if name in space.settings}
