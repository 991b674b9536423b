"""Facts that a kernel works out from several settings: windows, sums, scales and bounds."""

import math
from typing import Any

from tvcheck.diagnosis.settings import gaps_between, is_list
from tvcheck.diagnosis.terms import Pairs
from tvcore import Node
from tvcore.model.types import TYPES


def arithmetic(node: Node, settings: dict[str, Any]) -> Pairs:
    if not node.inputs or not node.outputs:
        return
    yield from _terms(node, settings)
    yield from _window(node, settings)
    yield from _scales(node)
    yield from _bounds(node, settings)


def _terms(node: Node, settings: dict[str, Any]) -> Pairs:
    """How many products or taps make one output, under one name for all operators."""
    shapes = {each.name: each.shape for each in node.inputs}
    if "weight" in shapes:
        yield "terms", math.prod(shapes["weight"]) // max((1, *node.outputs[0].shape[-1:]))
    elif is_list(kernel := settings.get("kernel")):
        yield "terms", math.prod(kernel)


def _window(node: Node, settings: dict[str, Any]) -> Pairs:
    """How a window's `span`, from its first tap to its last, fits the `image` and its padding."""
    kernel, pad, stride = (settings.get(name) for name in ("kernel", "pad", "stride"))
    if not is_list(kernel):
        return
    image = list(node.inputs[0].shape[1:-1])
    dilation = settings.get("dilation", [1] * len(kernel))
    if not is_list(dilation) or not len(image) == len(kernel) == len(dilation):
        return
    span = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    yield from ((f"span[{axis}]", each) for axis, each in enumerate(span))
    yield "max(span)", max(span)
    yield from gaps_between("span", span, "image", image)
    yield "span equals kernel", span == kernel
    if is_list(stride) and len(stride) == len(span) and min(stride) > 0:
        yield from gaps_between("span", span, "stride", stride)
        pairs = zip(kernel, stride, strict=True)
        yield "stride divides kernel on all axes", not any(taps % step for taps, step in pairs)
    if is_list(pad) and len(pad) == 2 * len(span):
        gaps = [each - span[at // 2] for at, each in enumerate(pad)]
        yield from ((f"pad[{at}] - span[{at // 2}]", gap) for at, gap in enumerate(gaps))
        yield "pad >= span on some axis", max(gaps) >= 0


def _scales(node: Node) -> Pairs:
    """What a multiplier and a shift, or a fraction for each axis, come to."""
    values = {each.name: each.value for each in node.inputs if each.value is not None}
    if {"multiplier", "shift"} <= values.keys():
        multiplier, shift = values["multiplier"], values["shift"]
        if multiplier.size and multiplier.shape == shift.shape:
            scales = multiplier * 0.5 ** shift.astype(float)
            yield "min(scale)", float(scales.min())
            yield "max(scale)", float(scales.max())
            yield "scale is 1", bool((scales == 1).all())
            yield "scale is a power of 2", not (multiplier & (multiplier - 1)).any()
    image = node.inputs[0].shape[1:-1]
    if image and "scale" in values and values["scale"].shape == (2 * len(image),):
        above, below = values["scale"][::2], values["scale"][1::2]
        yield "max(image * scale[::2])", int((above * image).max())
        if below.all():
            ratios = above / below
            yield "scale is whole on all axes", not (ratios % 1).any()
            yield "scale is alike on all axes", bool((ratios == ratios[0]).all())
            yield "scale < 1 on some axis", bool(ratios.min() < 1)
            yield "scale > 1 on some axis", bool(ratios.max() > 1)


def _bounds(node: Node, settings: dict[str, Any]) -> Pairs:
    low, high = settings.get("min_val"), settings.get("max_val")
    yield "min_val equals max_val", low is not None and low == high
    if isinstance(low, int | float) and isinstance(high, int | float):
        kind = TYPES[node.outputs[0].type]
        yield "a bound is infinite", math.inf in (abs(low), abs(high))
        yield "max(abs(min_val), abs(max_val))", max(abs(low), abs(high))
        yield "min_val is the type's lowest", low <= kind.lowest
        yield "max_val is the type's highest", high >= kind.highest
