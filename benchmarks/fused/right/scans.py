"""Running sums, sequential and parallel."""

from collections.abc import Callable

import numpy as np

from benchmarks.fused.right.arithmetic import Arithmetic
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.styles import FLOAT32, FLUSHED
from benchmarks.fused.right.sums import Array, blocks

Scan = Callable[[Arithmetic, Array], Array]


def _delayed(x: Array) -> Array:
    return np.concatenate([np.zeros_like(x[..., :1]), x[..., :-1]], axis=-1)


def sequential(fp: Arithmetic, x: Array) -> Array:
    return np.add.accumulate(x, axis=-1, dtype=x.dtype)


def doubling(fp: Arithmetic, x: Array) -> Array:
    x = x.copy()
    for level in range((x.shape[-1] - 1).bit_length()):
        x[..., 2**level :] = fp.flush(x[..., 2**level :] + x[..., : -(2**level)])
    return x


def blocked(fp: Arithmetic, x: Array) -> Array:
    within = doubling(fp, blocks(x, 32))
    result: Array = within + _delayed(sequential(fp, within[..., -1]))[..., None]
    return result.reshape(*x.shape[:-1], -1)[..., : x.shape[-1]]


def cumsum(fp: Arithmetic, attrs: Attrs, x: Array, scan: Scan = sequential) -> Array:
    step = -1 if attrs["reverse"] else 1
    x = np.moveaxis(x, attrs["axis"], -1)[..., ::step]
    result = scan(fp, _delayed(x) if attrs["exclusive"] else x)
    return np.moveaxis(result[..., ::step], -1, attrs["axis"])


RECIPES = [
    Recipe("cumsum", cumsum, style, scan.__name__, what, {"scan": scan})
    for style, scan, what in (
        (FLOAT32, sequential, "Adds in sequence"),
        (FLOAT32, doubling, "Scans by doubling, as Hillis and Steele do"),
        (FLUSHED, blocked, "Scans blocks of 32 in parallel and carries their totals"),
    )
]
