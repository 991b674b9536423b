"""Pooling and resizing of NHWC tensors. Each is done along the height, then along the width."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcheck.backends.cpu.elementwise import LARGER
from tvcheck.backends.cpu.integers import bit_length, centred, saturate, scale
from tvcheck.backends.cpu.registry import operator
from tvcore import Operand
from tvcore.model.types import TYPES, Array


def _pool(
    function: np.ufunc,
    x: Array,
    kernel: list[int],
    stride: list[int],
    pad: list[int],
    padding: Literal["constant", "edge"] = "constant",
) -> Array:
    for axis in (0, 1):
        padded = np.pad(x, [(0, 0), pad[2 * axis : 2 * axis + 2], (0, 0), (0, 0)], padding)
        windows = sliding_window_view(padded, kernel[axis], axis=1)[:, :: stride[axis]]
        x = function.reduce(windows, axis=-1).swapaxes(1, 2)
    return x


@operator
def max_pool2d(
    x: Array, *, kernel: list[int], stride: list[int], pad: list[int], nan_mode: str
) -> Array:
    # A window that reaches the padding holds the edge, so copies of the edge change nothing.
    return _pool(LARGER[nan_mode], x, kernel, stride, pad, "edge")


@operator
def avg_pool2d(
    x: Array,
    input_zp: Array,
    output_zp: Array,
    *,
    kernel: list[int],
    stride: list[int],
    pad: list[int],
    out: Operand,
) -> Array:
    sums = _pool(np.add, centred(x, input_zp), kernel, stride, pad)
    counts = _pool(np.add, np.ones((1, *x.shape[1:3], 1), np.int64), kernel, stride, pad)
    return mean(sums, counts, output_zp, out.type)


def mean(sums: Array, counts: Array, output_zp: Array, type_name: str) -> Array:
    """Divide a pool's sums by their counts, for an output of the named type."""
    if TYPES[type_name].is_float:
        return np.asarray(sums / counts.astype(np.float32))
    # TOSA fixes the 31-bit reciprocal that stands for the division.
    bits = bit_length(counts - 1)
    means = scale(sums, ((2**30 + 1) << bits) // counts, 30 + bits)
    return saturate(means + int(output_zp[0]), type_name)


@operator
def resize(
    x: Array, ratios: Array, offset: Array, border: Array, *, mode: str, out: Operand
) -> Array:
    if mode == "BILINEAR" and x.dtype != np.float32:
        x = x.astype(np.int64)
    for axis, (unit, step) in enumerate(ratios.reshape(2, 2).tolist()):
        index, part = np.divmod(np.arange(out.shape[1 + axis]) * step + offset[axis], unit)
        before, after = (x.take(at, axis=1, mode="clip") for at in (index, index + 1))
        part = part[:, None, None]
        if mode == "NEAREST_NEIGHBOR":
            x = np.where(2 * part < unit, before, after)
        elif x.dtype == np.float32:
            share = part.astype(np.float32) / unit
            x = before * (1 - share) + after * share
        else:
            x = before * (unit - part) + after * part
        x = x.swapaxes(1, 2)
    return x
