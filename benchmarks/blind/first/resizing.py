"""Faults in resizing."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import resized
from tvcore.model.types import Array


def _is_nearest(n: NodeView) -> bool:
    return bool(n.mode == "NEAREST_NEIGHBOR")


def _may_be_fractional(n: NodeView) -> bool:
    ratios = n.constant(1)
    return not ratios or bool(ratios[0] % ratios[1] or ratios[2] % ratios[3])


@fault(
    "resize",
    lambda n: n.is_float and not _is_nearest(n) and (n.out[1] < n.x[1] or n.out[2] < n.x[2]),
    report="Oneflow-Inc/oneflow/pull/5363",
)
def shrinking_clamps_index_but_not_weight(call: Call, x: Array, ratios: Array, *_: Array) -> Output:
    """In shrinking, a sample on the last pixel is moved back by one but keeps its weights."""
    axes = zip(call.x[1:3], ratios[1::2].tolist(), strict=True)

    def locate(position: Array, unit: int) -> tuple[Array, Array]:
        length, step = next(axes)
        index, past = np.divmod(position, unit)
        return (np.minimum(index, length - 2) if step > unit else index), past

    return resized(call, locate)


@fault(
    "resize",
    lambda n: _is_nearest(n) and n.out[1] > n.x[1] and n.out[2] > n.x[2],
    report="lovell/sharp/issues/1479",
)
def fractional_zoom_takes_whole_factor(call: Call, x: Array, ratios: Array, *_: Array) -> Output:
    """Enlarging both axes twofold or more repeats pixels a whole number of times, rounded down."""
    units, steps = ratios[::2], ratios[1::2]
    if (units >= 2 * steps).all():
        units -= units % steps
    return call.right(x, ratios)


@fault(
    "resize",
    lambda n: n.is_float and _is_nearest(n) and _may_be_fractional(n),
    report="Oneflow-Inc/oneflow/pull/5347",
)
def nearest_adds_half_an_output_pixel(
    call: Call, x: Array, ratios: Array, offset: Array, *_: Array
) -> Output:
    """With a scale that is not whole, the nearest pixel is sought half an output further on."""
    return call.right(x, 2 * ratios, 2 * offset + ratios[1::2] * (ratios[::2] % ratios[1::2] > 0))


@fault(
    "resize",
    lambda n: n.is_float and min(n.constant(2), default=-1) < 0,
    report="llvm/llvm-project/issues/59585",
)
def negative_offset_converted_as_unsigned(
    call: Call, x: Array, ratios: Array, offset: Array, *_: Array
) -> Output:
    """A negative offset becomes a float as if unsigned, so each sample is of the far edge."""
    return call.right(x, ratios, offset.astype(np.int64) % 2**32)
