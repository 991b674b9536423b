"""Moves between real numbers, quantised tensors and accumulators."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tvcore.model.types import Array, Shape
from tvgen.importing.model import CaseEntry, Entries, Layer, Tensor, Unmapped, entry

_SHIFTS = range(2, 63)
# The shifts that quantized_conv2d draws for its channels stay within those.
_LEAST_POWER = -29


def rescale(type: str, scales: Array, y: Tensor, shape: Shape, zero_point: int = 0) -> CaseEntry:
    """Rescale integers in steps of `scales`, which run along the last axis, to those of `y`."""
    values = {"T": type, "OUT": y.type, "shape": shape}
    points = {"input_zp": zero_point or None, "output_zp": y.zero_point or None}
    if len(ratios := scales / y.scale) > 1:
        power = math.frexp(np.median(ratios))[1] - 1
        return entry("rescale", **values, **points, per_channel=True, power=power)
    scaling = _fixed_point(ratios[0], 15 if type == "int48" else 31)
    return entry("rescale", **values, **points, **scaling)


def output_stage(x: Tensor, weight: Tensor, y: Tensor) -> dict[str, Any]:
    """Give the zero points and the scales of a `quantized_conv2d`."""
    points = {"input_zp": with_zero_point(x).stored_zero_point, "output_zp": y.stored_zero_point}
    ratios = x.scale * weight.scales / y.scale
    # Dead channels have tiny scales, at which no sum would show in the result.
    scaling = _fixed_point(ratios.max(), 31)
    if len(ratios) == 1:
        return points | {"per_channel": False} | scaling
    return points | {"per_channel": True, "power": max(30 - scaling["shifts"], _LEAST_POWER)}


def _fixed_point(ratio: float, bits: int) -> dict[str, int]:
    fraction, exponent = math.frexp(ratio)
    if bits - exponent not in _SHIFTS:
        raise Unmapped("its scales are too far apart for rescale")
    multiplier = min(round(fraction * 2**bits), 2**bits - 1)
    return {"multipliers": multiplier, "shifts": bits - exponent}


def needs_floats(x: Tensor) -> None:
    if not x.is_float:
        raise Unmapped("each runtime has fixed-point steps of its own for this, and TOSA has none")


def _is_dynamic(x: Tensor) -> bool:
    return bool(x.quantisation and x.quantisation.zero_points is None and not x.constant)


def with_zero_point(x: Tensor) -> Tensor:
    """Give an ordinary zero point to a tensor whose own is found only at run time."""
    if not (x.quantisation and _is_dynamic(x)):
        return x
    point = np.array(117 if x.element == "uint8" else -11)
    return replace(x, quantisation=replace(x.quantisation, zero_points=point))


def deviations(x: Tensor, weight: Tensor) -> Iterator[str]:
    """Yield the ways in which the case for a sum of products differs from the model's node."""
    if x.is_float and not weight.is_float:
        yield f"with its {weight.element} weights dequantised"
    if _is_dynamic(x) or _is_dynamic(weight):
        yield "its own zero point is found at run time"


def accumulator(x: Tensor) -> str:
    return "int48" if x.type == "int16" else "int32"


def rescale_sums(x: Tensor, weight: Tensor, y: Tensor, shape: Shape) -> Entries:
    """Rescale a sum of products to `y`, unless the model keeps its accumulators."""
    if y.quantisation:
        yield rescale(accumulator(x), x.scale * weight.scales, y, shape)


def requantise(x: Tensor, y: Tensor, shape: Shape | None = None) -> Entries:
    """Rescale `x` to `y` if both are quantised, and in different ways."""
    if x.quantisation and y.quantisation:
        ways = {(tensor.type, tensor.scale, tensor.zero_point) for tensor in (x, y)}
        if len(ways) > 1:
            yield rescale(x.type, np.array([x.scale]), y, shape or x.shape, x.zero_point)


def _by_parameter(op: str, real: Tensor, stored: Tensor) -> CaseEntry:
    """Make an entry for `op` whose second operand is the scale or the zero point."""
    sizes = [1] * real.rank
    how = stored.quantisation
    if how and how.scales is not None and how.scales.size > 1:
        if how.scales.ndim > 1:
            raise Unmapped("it is quantised in blocks")
        sizes[how.axis] = how.scales.size
    return entry(op, T=real.type, shape1=real.shape, shape2=tuple(sizes))


def convert(layer: Layer) -> Entries:
    """Quantise, dequantise or requantise, as the input's and output's types require."""
    x, y = layer.x, layer.y
    cast = entry("cast", T=x.type, OUT=y.type, shape=x.shape)
    if x.quantisation and y.quantisation:
        yield from requantise(x, y)
    elif y.quantisation:
        yield from (_by_parameter("mul", x, y), _by_parameter("add", x, y), cast)
    elif x.quantisation:
        yield from (cast, _by_parameter("sub", y, x), _by_parameter("mul", y, x))
    else:
        yield cast


def quantised_binary(
    op: str, a: Tensor, b: Tensor, y: Tensor, shapes: dict[str, Shape]
) -> CaseEntry:
    if not a.element == b.element == y.element:
        raise Unmapped(f"quantized_{op} takes one type for all three tensors")
    return entry(
        f"quantized_{op}",
        T=a.element,
        **shapes,
        scale1=_shortest(a.scale),
        input1_zp=a.stored_zero_point,
        scale2=_shortest(b.scale),
        input2_zp=b.stored_zero_point,
        output_scale=_shortest(y.scale),
        output_zp=y.stored_zero_point,
    )


def _shortest(scale: float) -> float:
    """Round a scale to the fewest digits that give the same float32."""
    return float(str(np.float32(scale)))
