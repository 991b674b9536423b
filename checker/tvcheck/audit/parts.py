"""Pieces of kernels that several faults are built from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcheck.api import allocation
from tvcheck.audit.launch import Facts, Launch
from tvcheck.backends.cpu.integers import bit_length, centred, saturate, scale
from tvcore.model.types import Array, Shape


def whole(length: int, width: int) -> int:
    """How much of `length` is filled by tiles of `width`."""
    return length - length % width


def has_tail(length: int, width: int) -> bool:
    """Whether a partial tile follows a full one."""
    return length > width and length % width > 0


def propagates(n: Facts) -> bool:
    return n.is_float and n.nan_mode == "PROPAGATE"


def ignores(n: Facts) -> bool:
    return n.is_float and n.nan_mode == "IGNORE"


def through(x: Array, dtype: Any) -> Array:
    """The values after a stay in a narrower type."""
    return x.astype(dtype).astype(x.dtype)


def chopped(x: Array, bits: int) -> Array:
    """float32 values, less the last `bits` of the fraction."""
    return np.asarray(x.view(np.int32) & np.int32(-1 << bits)).view(np.float32)


def part(x: Array, axis: int, start: int | None, stop: int | None = None) -> Array:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def packed(x: Array, shape: Shape) -> Array:
    """The elements in row-major order under another shape, from the start again if they end."""
    return np.resize(x, shape)


def memory(array: Array) -> Array:
    """The elements from an array's address to the end of its guard, as a pointer sees them."""
    store, offset, _ = allocation(array)
    return store[offset : offset + whole(store.size - offset, array.itemsize)].view(array.dtype)


def without_terms(k: Launch, lost: Callable[[Array], Array]) -> Any:
    """A matrix product or a convolution, less the terms whose numbers `lost` picks."""
    x, weight = k.arguments[:2]
    is_matrix = k.op in ("matmul", "gemmlowp")
    terms = np.arange(k.terms).reshape((-1, 1) if is_matrix else weight.shape[1:])
    zero_point = k.arguments[3 if k.op == "matmul" else 4]
    return k.right(x, np.where(lost(terms), zero_point[0], weight))


def padded(x: Array, pad: Sequence[int], value: Any = 0) -> Array:
    """An image with its spatial axes padded."""
    return np.pad(
        x, [(0, 0), *zip(pad[::2], pad[1::2], strict=True), (0, 0)], constant_values=value
    )


def windows(k: Launch, x: Array) -> Array:
    """A pool's windows, as [N, OH, OW, C, KH, KW]."""
    views = sliding_window_view(padded(x, k.pad), (1, *k.taps, 1))[..., 0, :, :, 0]
    return np.asarray(views[:, :: k.stride[0], :: k.stride[1]])


def window_sums(k: Launch, x: Array) -> Array:
    return np.asarray(windows(k, x).sum(axis=(-2, -1)))


def pool_sums(k: Launch) -> Array:
    return window_sums(k, centred(*k.arguments[:2]))


def pool_counts(k: Launch) -> Array:
    return window_sums(k, np.ones((1, *k.x[1:3], 1), np.int64))


def pool_means(k: Launch, sums: Array, counts: Array) -> Array:
    if k.is_float:
        return np.asarray(sums / counts.astype(np.float32))
    bits = bit_length(counts - 1)
    means = scale(sums, ((2**30 + 1) << bits) // counts, 30 + bits)
    return saturate(means + int(k.arguments[2][0]), k.out_type)


def resized(k: Launch, locate: Callable[[Array, int], tuple[Array, Array]]) -> Array:
    """A resize in which `locate(position, unit)` gives a pixel, and the units that lie past it."""
    x, ratios, offset, _ = k.arguments
    x = x if k.is_float else x.astype(np.int64)
    for axis, (unit, step) in enumerate(ratios.reshape(2, 2).tolist()):
        index, past = locate(np.arange(k.out[1 + axis]) * step + offset[axis], unit)
        before, after = (x.take(at, axis=1, mode="clip") for at in (index, index + 1))
        past = past[:, None, None]
        if k.mode == "NEAREST_NEIGHBOR":
            x = np.where(2 * past < unit, before, after)
        elif k.is_float:
            x = before * (1 - past / unit) + after * (past / unit)
        else:
            x = before * (unit - past) + after * past
        x = x.swapaxes(1, 2)
    return x


def is_signed(n: Facts) -> bool:
    """Of a rescale."""
    return not n.input_unsigned and not n.output_unsigned


def products(k: Launch) -> tuple[Array, Array]:
    """For a signed rescale: each value times its multiplier, and the shift that is still due."""
    x, multiplier, shift, zero_point, _ = k.arguments
    return centred(x, zero_point) * multiplier.astype(np.int64), shift.astype(np.int64)


def encoded(k: Launch, scaled: Array) -> Array:
    """The last step of a signed rescale."""
    return saturate(scaled + int(k.arguments[4][0]), k.out_type).reshape(k.out)
