"""Facts about attributes, constants and the spec's sizes, and what kernels derive from them."""

import math
from itertools import combinations
from typing import Any, TypeGuard

from tvcheck.backends.shape_inference.low_bit import GGUF_BLOCKS, MX_BLOCK
from tvcheck.diagnosis.terms import FactItems
from tvcore import Node
from tvcore.model.types import TYPES

_LONGEST_LIST = 12
_MOST_COMPARED = 6


def _is_int_list(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and bool(value) and all(type(item) is int for item in value)


def attribute_facts(attributes: dict[str, Any]) -> FactItems:
    lists: dict[str, list[int]] = {}
    numbers: dict[str, Any] = {}
    for name, value in attributes.items():
        name = "attrs.mode" if name == "mode" else name
        if isinstance(value, bool | int | float | str):
            yield name, value
            if type(value) in (int, float):
                numbers[name] = value
        elif _is_int_list(value):
            lists[name] = value
            yield from _list_facts(name, value)
    for (a, first), (b, second) in combinations(numbers.items(), 2):
        if (a.isupper() and b.isupper()) or a.rpartition("_")[2] == b.rpartition("_")[2]:
            yield f"{a} - {b}", first - second
    for (a, left), (b, right) in combinations(lists.items(), 2):
        if len(left) == len(right) <= _MOST_COMPARED:
            yield from _difference_facts(a, left, b, right)


def _list_facts(name: str, values: list[int]) -> FactItems:
    yield f"max({name})", max(values)
    yield f"min({name})", min(values)
    yield f"max(abs({name}))", max(map(abs, values))
    if len(values) > _LONGEST_LIST:
        return
    yield from ((f"{name}[{index}]", item) for index, item in enumerate(values))
    yield from ((f"{name}[{-index}]", values[-index]) for index in (1, 2) if index <= len(values))
    if len(values) > 1 and len(set(values)) == 1:  # Fast paths are written for square windows.
        yield f"all({name})", values[0]
    if "pad" in name and len(values) > 2:  # Each axis has a pad before it, and one after.
        yield f"{name} is symmetric", values[::2] == values[1::2]
        yield f"max({name}[::2])", max(values[::2])
        yield f"max({name}[1::2])", max(values[1::2], default=0)
        for index in range(0, min(len(values), _MOST_COMPARED), 2):
            yield f"max({name}[{index}:{index + 2}])", max(values[index : index + 2])
            yield f"min({name}[{index}:{index + 2}])", min(values[index : index + 2])
    else:
        yield f"prod({name})", math.prod(values)
    if len(values) <= _MOST_COMPARED:
        for (a, first), (b, second) in combinations(enumerate(values), 2):
            yield f"{name}[{a}] - {name}[{b}]", first - second


def _difference_facts(a: str, left: list[int], b: str, right: list[int]) -> FactItems:
    gaps = [x - y for x, y in zip(left, right, strict=True)]
    yield f"{a} equals {b}", left == right
    yield from ((f"{a}[{index}] - {b}[{index}]", gap) for index, gap in enumerate(gaps))
    yield f"{a} < {b} on some axis", min(gaps) < 0
    yield f"{a} > {b} on some axis", max(gaps) > 0


def derived_facts(node: Node, attributes: dict[str, Any]) -> FactItems:
    """Yield what a kernel works out from several attributes: sums, windows, scales and limits."""
    if not node.inputs or not node.outputs:
        return
    yield from _term_count(node, attributes)
    yield from _window_facts(node, attributes)
    yield from _block_facts(node, attributes)
    yield from _scale_facts(node)
    yield from _clamp_facts(node, attributes)


def _term_count(node: Node, attributes: dict[str, Any]) -> FactItems:
    """Yield the number of products or taps in one output, under one name for all operators."""
    shapes = {operand.name: operand.shape for operand in node.inputs}
    if "weight" in shapes:
        yield "terms", math.prod(shapes["weight"]) // max((1, *node.outputs[0].shape[-1:]))
    elif _is_int_list(kernel := attributes.get("kernel")):
        yield "terms", math.prod(kernel)


def _window_facts(node: Node, attributes: dict[str, Any]) -> FactItems:
    """Yield how a window's `span`, from first tap to last, fits the `image` and its padding."""
    kernel, pad, stride = (attributes.get(name) for name in ("kernel", "pad", "stride"))
    if not _is_int_list(kernel):
        return
    image = list(node.inputs[0].shape[1:-1])
    dilation = attributes.get("dilation", [1] * len(kernel))
    if not _is_int_list(dilation) or not len(image) == len(kernel) == len(dilation):
        return
    span = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    yield from ((f"span[{axis}]", extent) for axis, extent in enumerate(span))
    yield "max(span)", max(span)
    yield from _difference_facts("span", span, "image", image)
    yield "span equals kernel", span == kernel
    yield "kernel equals image", kernel == image
    if _is_int_list(stride) and len(stride) == len(span) and min(stride) > 0:
        yield from _difference_facts("span", span, "stride", stride)
        pairs = zip(kernel, stride, strict=True)
        yield "stride divides kernel on all axes", not any(taps % step for taps, step in pairs)
    if _is_int_list(pad) and len(pad) == 2 * len(span):
        gaps = [amount - span[index // 2] for index, amount in enumerate(pad)]
        yield from ((f"pad[{index}] - span[{index // 2}]", gap) for index, gap in enumerate(gaps))
        yield "pad >= span on some axis", max(gaps) >= 0


def _block_facts(node: Node, attributes: dict[str, Any]) -> FactItems:
    """Yield a row's blocks, and what its last one lacks. A case that states K has neither right."""
    formats = {name: block.weights for name, block in GGUF_BLOCKS.items()}
    size = attributes.get("block") or formats.get(str(attributes.get("format")))
    size = MX_BLOCK if node.op == "mx_quantize" else size
    if type(size) is int and size > 0 and (shape := node.inputs[0].shape):
        yield "blocks", -(-shape[-1] // size)
        yield "short", -shape[-1] % size


def _scale_facts(node: Node) -> FactItems:
    """Yield the scales that a multiplier and a shift, or a fraction for each axis, stand for."""
    values = {operand.name: operand.value for operand in node.inputs if operand.value is not None}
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


def _clamp_facts(node: Node, attributes: dict[str, Any]) -> FactItems:
    low, high = attributes.get("min_val"), attributes.get("max_val")
    yield "min_val equals max_val", low is not None and low == high
    if isinstance(low, int | float) and isinstance(high, int | float):
        output_type = TYPES[node.outputs[0].type]
        yield "a bound is infinite", math.inf in (abs(low), abs(high))
        yield "max(abs(min_val), abs(max_val))", max(abs(low), abs(high))
        yield "min_val is the type's lowest", low <= output_type.lowest
        yield "max_val is the type's highest", high >= output_type.highest
