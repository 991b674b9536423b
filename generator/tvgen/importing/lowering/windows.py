"""Convolutions and pools. Every tensor here has its channels last."""

from dataclasses import dataclass, replace
from typing import Any

from tvcore.model.types import Shape
from tvgen.importing.lowering import layout
from tvgen.importing.lowering.quantised import (
    deviations,
    output_stage,
    requantise,
    rescale_sums,
    with_zero_point,
)
from tvgen.importing.model import CaseEntry, Entries, Tensor, Unmapped, entry


@dataclass(frozen=True)
class Window:
    """A window's sizes on each spatial axis. Trailing padding follows from the output's size."""

    kernel: Shape
    stride: Shape
    dilation: Shape
    before: Shape

    def spare(self, image: Tensor, positions: Tensor) -> Shape:
        """Return how far the windows reach past the image, at both ends together."""
        axes = zip(image.shape[1:-1], positions.shape[1:-1], self.kernel, strict=True)
        return tuple(
            (count - 1) * self.stride[k] + (taps - 1) * self.dilation[k] + 1 - size
            for k, (size, count, taps) in enumerate(axes)
        )

    def after(self, image: Tensor, positions: Tensor) -> Shape:
        return tuple(a - b for a, b in zip(self.spare(image, positions), self.before, strict=True))

    def centred(self, image: Tensor, positions: Tensor, odd_first: bool = False) -> "Window":
        """Return the window with SAME padding, whose odd pixel goes last unless `odd_first`."""
        spare = self.spare(image, positions)
        return replace(self, before=tuple((max(size, 0) + odd_first) // 2 for size in spare))


def _as_rows(x: Tensor, y: Tensor, window: Window) -> tuple[Tensor, Tensor, Window]:
    """Turn a sequence into an image of one row, since TOSA has no 1-D windows."""
    if x.rank != 3:
        return x, y, window
    x, y = (replace(image, shape=(image.shape[0], 1, *image.shape[1:])) for image in (x, y))
    w = window
    return x, y, Window((1, *w.kernel), (1, *w.stride), (1, *w.dilation), (0, *w.before))


def _unless(usual: int, values: Shape) -> Shape | None:
    return None if set(values) == {usual} else values


def _sides(before: Shape, after: Shape) -> Shape:
    return tuple(side for both in zip(before, after, strict=True) for side in both)


def _fitted(
    x: Tensor, y: Tensor, window: Window, channels: dict[str, int], even: bool = True
) -> tuple[Entries, dict[str, Any]]:
    """Return a slice that cuts off the pixels that no window reads, and the case's values.

    Nothing is cut off for an operator whose strides need not come out `even`.
    """
    # TOSA's strides must come out even, so padding that no window reads is left out too.
    after = tuple(side if even else max(side, 0) for side in window.after(x, y))
    sizes = [size + min(more, 0) for size, more in zip(x.shape[1:-1], after, strict=True)]
    if min(sizes) < 1:
        raise Unmapped("its windows read nothing but padding")
    cuts = {k + 1: slice(size) for k, size in enumerate(sizes) if after[k] < 0}
    return layout.sliced(x, cuts) if cuts else iter(()), {
        "N": x.shape[0],
        **dict(zip(("ID", "IH", "IW")[-len(sizes) :], sizes, strict=True)),
        **channels,
        "kernel": window.kernel,
        "stride": _unless(1, window.stride),
        "dilation": _unless(1, window.dilation),
        "pad": _unless(0, _sides(window.before, tuple(max(side, 0) for side in after))),
    }


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    y: Tensor,
    window: Window,
    groups: int = 1,
    transposed: bool = False,
) -> Entries:
    x, y, window = _as_rows(x, y, window)
    if x.rank not in ((4,) if transposed else (4, 5)):
        raise Unmapped(f"TOSA has no such convolution in {x.rank - 2} dimensions")
    inputs, outputs = x.shape[-1] // groups, y.shape[-1] // groups
    is_whole = groups > 1 and inputs > 1 if x.is_float else _requantises(x, weight, y)
    if is_whole and x.rank == 4 and not transposed:
        channels = {"groups": groups, "group_in": inputs, "group_out": outputs}
        yield _whole(x, weight, y, _fitted(x, y, window, channels, even=False)[1])
        return
    spec, channels = f"conv{x.rank - 2}d", {"IC": inputs, "OC": outputs}
    notes = [f"one of {groups} groups"] * (groups > 1)
    if transposed:
        spec, values = "transpose_conv2d", _transposed_values(x, y, window, channels)
    else:
        if groups > 1 and inputs == 1 and x.rank == 4:
            spec, channels, notes = "depthwise_conv2d", {"C": groups, "M": outputs}, []
        cut, values = _fitted(x, y, window, channels)
        yield from cut
    types = {"T": x.type}
    if not x.is_float:
        types["WT"] = weight.type
        values["input_zp"] = with_zero_point(x).zero_point or None
        values["weight_zp"] = with_zero_point(weight).zero_point or None
    notes += deviations(x, weight)
    yield entry(spec, ", ".join(notes), **types, **values, one_bias=None if bias else True)
    yield from rescale_sums(x, weight, y, y.shape)


def _requantises(x: Tensor, weight: Tensor, y: Tensor) -> bool:
    """Say whether a convolution has the types and the zero points of `quantized_conv2d`."""
    is_8_bit = x.element == y.element and x.type == weight.type == "int8"
    return is_8_bit and bool(y.quantisation) and not with_zero_point(weight).zero_point


def _whole(x: Tensor, weight: Tensor, y: Tensor, values: dict[str, Any]) -> CaseEntry:
    note = ", ".join(deviations(x, weight))
    if x.is_float:
        return entry("grouped_conv2d", note, T=x.type, **values)
    return entry("quantized_conv2d", note, T=x.element, **values, **output_stage(x, weight, y))


def _transposed_values(
    x: Tensor, y: Tensor, window: Window, channels: dict[str, int]
) -> dict[str, Any]:
    """Return the case's values for a transposed convolution, whose window slides over `y`."""
    if set(window.dilation) != {1}:
        raise Unmapped("TOSA's transpose_conv2d has no dilation")
    n, h, w, _ = x.shape
    out_pad = tuple(-side for side in _sides(window.before, window.after(y, x)))
    sizes = {"N": n, "IH": h, "IW": w, **channels, "kernel": window.kernel}
    return sizes | {"stride": _unless(1, window.stride), "out_pad": out_pad}


def pool(op: str, x: Tensor, y: Tensor, window: Window, counted: Shape | None = None) -> Entries:
    """Lower a pool. If a mean counts padding, `counted` is how much lies after each axis."""
    if counted is not None and any(window.before + counted):
        yield from layout.pad(x, (0, *window.before, 0), (0, *counted, 0), x.zero_point)
        sizes = map(sum, zip(x.shape[1:-1], window.before, counted, strict=True))
        x = replace(x, shape=(x.shape[0], *sizes, x.shape[-1]))
        window = replace(window, before=(0,) * len(counted))
    x, y, window = _as_rows(x, y, window)
    if x.rank != 4:
        raise Unmapped(f"TOSA has no pool in {x.rank - 2} dimensions")
    if set(window.dilation) != {1}:
        raise Unmapped("TOSA's pools have no dilation")
    cut, values = _fitted(x, y, window, {"C": x.shape[-1]})
    if op == "avg_pool2d" and x.quantisation:
        values |= {"input_zp": x.zero_point, "output_zp": x.zero_point}
    yield from cut
    yield entry(op, T=x.type, **values)
    yield from requantise(x, y, y.shape)
