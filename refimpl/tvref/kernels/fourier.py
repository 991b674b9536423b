"""The two-dimensional Fourier transform, term by term.

A fast transform would mix infinities and NaN differently from TOSA's sum, and cannot take its
coefficients by magnitude.
"""

from functools import partial

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.threads import share

_TERMS_PER_THREAD = 1 << 20


def transform(
    first: Array, second: Array, weights: Array, columns: int, skip_real: bool = False
) -> Array:
    """Transform two [N, H, W] planes into [2, N, H, columns]. H and W are powers of two.

    `weights[turn, part]` holds the factors of the two planes in one part of the result, at an
    angle of `turn / len(weights)` of the circle. With `skip_real`, the imaginary part leaves out
    the terms whose angle is a multiple of half a turn along both axes, as `rfft2d` does.
    """
    batch, height, width = first.shape
    out = np.empty((2, batch, height, columns))
    planes = np.ascontiguousarray(first), np.ascontiguousarray(second)
    outputs = batch * height * columns
    work = partial(_sum_terms, *planes, np.ascontiguousarray(weights), skip_real, out)
    share(work, outputs, outputs * height * width // _TERMS_PER_THREAD)
    return out


@kernel(*[reads("float64", 3)] * 3, "boolean", writes("float64", 4), "intp", "intp")
def _sum_terms(
    first: Array, second: Array, weights: Array, skip_real: bool, out: Array, start: int, stop: int
) -> None:
    _, height, width = first.shape
    turns, columns = weights.shape[0], out.shape[3]
    for index in range(start, stop):
        n, row, column = index // (height * columns), index // columns % height, index % columns
        down, across = row * (turns // height), column * (turns // width)
        real = imaginary = 0.0
        for y in range(height):
            for x in range(width):
                turn = np.uintp((y * down + x * across) & (turns - 1))
                one, other = first[n, y, x], second[n, y, x]
                real += one * weights[turn, 0, 0] + other * weights[turn, 0, 1]
                if not skip_real or (y * down | x * across) & (turns // 2 - 1):
                    imaginary += one * weights[turn, 1, 0] + other * weights[turn, 1, 1]
        out[0, n, row, column] = real
        out[1, n, row, column] = imaginary
