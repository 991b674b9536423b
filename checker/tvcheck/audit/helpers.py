"""Correct pieces of kernels that several faults are built from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcheck.api import allocation
from tvcheck.audit.call import Call, NodeView
from tvcheck.backends.cpu.image import mean
from tvcheck.backends.cpu.integers import centred, saturate
from tvcore.model.types import Array


def round_down(length: int, width: int) -> int:
    return length - length % width


def has_tail(length: int, width: int) -> bool:
    """Whether a partial tile follows a full one."""
    return length > width and length % width > 0


def propagates_nan(n: NodeView) -> bool:
    return n.is_float and n.nan_mode == "PROPAGATE"


def ignores_nan(n: NodeView) -> bool:
    return n.is_float and n.nan_mode == "IGNORE"


def round_trip(x: Array, dtype: Any) -> Array:
    """Convert values to a narrower type and back."""
    return x.astype(dtype).astype(x.dtype)


def drop_bits(x: Array, bits: int) -> Array:
    """Clear the last `bits` bits of each float32 value's fraction."""
    return np.asarray(x.view(np.int32) & np.int32(-1 << bits)).view(np.float32)


def slice_axis(x: Array, axis: int, start: int | None, stop: int | None = None) -> Array:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def raw_memory(array: Array) -> Array:
    """Return the elements from an array's address to its guard's end, as a pointer sees them."""
    store, offset, _ = allocation(array)
    return store[offset : offset + round_down(store.size - offset, array.itemsize)].view(
        array.dtype
    )


def without_terms(call: Call, lost: Callable[[Array], Array]) -> Any:
    """Compute a matrix product or a convolution without the terms whose numbers `lost` picks."""
    x, weight = call.arguments[:2]
    is_matrix = call.op in ("matmul", "gemmlowp")
    terms = np.arange(call.terms).reshape((-1, 1) if is_matrix else weight.shape[1:])
    zero_point = call.arguments[3 if call.op == "matmul" else 4]
    return call.right(x, np.where(lost(terms), zero_point[0], weight))


def padded(x: Array, pad: Sequence[int], value: Any = 0) -> Array:
    """Pad an NHWC image's spatial axes with `value`."""
    return np.pad(
        x, [(0, 0), *zip(pad[::2], pad[1::2], strict=True), (0, 0)], constant_values=value
    )


def pool_windows(call: Call, x: Array) -> Array:
    """Return a pool's windows, as [N, OH, OW, C, KH, KW]."""
    views = sliding_window_view(padded(x, call.pad), (1, *call.taps, 1))[..., 0, :, :, 0]
    return np.asarray(views[:, :: call.stride[0], :: call.stride[1]])


def window_sums(call: Call, x: Array) -> Array:
    return np.asarray(pool_windows(call, x).sum(axis=(-2, -1)))


def pool_sums(call: Call) -> Array:
    return window_sums(call, centred(*call.arguments[:2]))


def pool_counts(call: Call) -> Array:
    return window_sums(call, np.ones((1, *call.x[1:3], 1), np.int64))


def pool_means(call: Call, sums: Array, counts: Array) -> Array:
    return mean(sums, counts, call.arguments[2], call.out_type)


def resized(call: Call, locate: Callable[[Array, int], tuple[Array, Array]]) -> Array:
    """Resize, where `locate(position, unit)` gives a pixel and the units that lie past it."""
    x, ratios, offset, _ = call.arguments
    x = x if call.is_float else x.astype(np.int64)
    for axis, (unit, step) in enumerate(ratios.reshape(2, 2).tolist()):
        index, past = locate(np.arange(call.out[1 + axis]) * step + offset[axis], unit)
        before, after = (x.take(at, axis=1, mode="clip") for at in (index, index + 1))
        past = past[:, None, None]
        if call.mode == "NEAREST_NEIGHBOR":
            x = np.where(2 * past < unit, before, after)
        elif call.is_float:
            x = before * (1 - past / unit) + after * (past / unit)
        else:
            x = before * (unit - past) + after * past
        x = x.swapaxes(1, 2)
    return x


def is_signed_rescale(n: NodeView) -> bool:
    return not n.input_unsigned and not n.output_unsigned


def is_single_round(n: NodeView) -> bool:
    """Whether it is a signed rescale that rounds once."""
    return is_signed_rescale(n) and n.rounding_mode == "SINGLE_ROUND"


def rescale_products(call: Call) -> tuple[Array, Array]:
    """Return a signed rescale's values times their multipliers, and the shifts still due."""
    x, multiplier, shift, zero_point, _ = call.arguments
    return centred(x, zero_point) * multiplier.astype(np.int64), shift.astype(np.int64)


def rescale_output(call: Call, scaled: Array) -> Array:
    """Finish a signed rescale: add the output's zero point, and saturate."""
    return saturate(scaled + int(call.arguments[4][0]), call.out_type).reshape(call.out)
