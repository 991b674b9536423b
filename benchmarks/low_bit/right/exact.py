"""Right kernels for the operators that have one answer, reached as libraries reach it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.fused.right.kernel import RightKernel
from benchmarks.fused.wrong.family import F32, Array, Attrs
from benchmarks.low_bit.floats import ELEMENTS, FLOATS


def _requantised(sums: Array, multiplier: Array, shift: Array, double: bool) -> Array:
    product = sums * multiplier
    once = ((product >> (shift - 1)) + 1) >> 1
    high, rest = (product + (1 << 30)) >> 31, np.maximum(shift - 31, 1)
    twice = np.sign(high) * ((np.abs(high) + (1 << (rest - 1))) >> rest)
    return np.where(double & (shift > 31), twice, once)


def _folded_conv(inputs: list[Array], attrs: Attrs) -> list[Array]:
    x, weight, bias, input_zp, multiplier, shift, output_zp = (
        each.astype(np.int64) for each in inputs
    )
    top, bottom, left, right = attrs["pad"]
    (sh, sw), (dh, dw), groups = attrs["stride"], attrs["dilation"], attrs["groups"]
    channels, kh, kw, depth = weight.shape
    padded = np.pad(x, ((0, 0), (top, bottom), (left, right), (0, 0)), constant_values=input_zp[0])
    reach = ((kh - 1) * dh + 1, (kw - 1) * dw + 1)
    view: Array = sliding_window_view
    windows = view(padded, reach, (1, 2))[:, ::sh, ::sw, :, ::dh, ::dw]
    columns = windows.astype(np.float64).reshape(-1, groups, depth * kh * kw).swapaxes(0, 1)
    filters = weight.transpose(0, 3, 1, 2).reshape(groups, channels // groups, -1)
    products = (columns @ filters.swapaxes(1, 2)).swapaxes(0, 1).astype(np.int64)
    folded = (bias - input_zp * weight.sum((1, 2, 3))).astype(np.int32)
    sums = products.reshape(*windows.shape[:3], channels).astype(np.int32) + folded
    double = attrs["rounding_mode"] == "DOUBLE_ROUND"
    result = _requantised(sums.astype(np.int64), multiplier, shift, double) + output_zp
    return [np.clip(result, attrs["min_val"], attrs["max_val"]).astype(inputs[0].dtype)]


def _searching_quantize(inputs: list[Array], attrs: Attrs) -> list[Array]:
    element, shape = attrs["output_types"][0], inputs[0].shape
    largest = ELEMENTS[element][2]
    blocks = inputs[0].astype(np.float64).reshape(*shape[:-1], shape[-1] // 32, 32)
    peak, scales = np.abs(blocks).max(-1), np.ldexp(1.0, np.arange(-127, 128))
    if attrs["scale_rule"] == "CEIL":
        codes = np.searchsorted(scales[:-1] * largest, peak)
    else:
        codes = np.searchsorted(scales[1:] * 2 ** np.floor(np.log2(largest)), peak, "right")
    with np.errstate(under="ignore"):
        held = np.clip(blocks / scales[codes][..., None], -largest, largest).astype(F32)
    elements = held.astype(FLOATS[element]).reshape(shape)
    return [elements, codes.astype(np.uint8).view(FLOATS["float8_e8m0"])]


KERNELS = [
    RightKernel(
        "quantized_conv2d_folded",
        "quantized_conv2d",
        "Folds the zero point into a wrapping int32 bias, and rounds twice in two real steps.",
        None,
        _folded_conv,
    ),
    RightKernel(
        "mx_quantize_searching",
        "mx_quantize",
        "Finds each scale in a table of thresholds, and converts by a saturating cast.",
        None,
        _searching_quantize,
    ),
]
