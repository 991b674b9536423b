"""Faults in one pattern of broadcasting."""

import math
from itertools import pairwise

import numpy as np

from tvcheck.audit.fault import ARM, Result, fault
from tvcheck.audit.launch import Facts, Launch
from tvcheck.audit.parts import (
    packed,
    part,
)
from tvcore.model.types import Array


def _spread(n: Facts, index: int) -> list[int]:
    """The axes along which an input is repeated."""
    return [axis for axis, size in enumerate(n.shape(index)) if size != n.out[axis]]


def _pattern(n: Facts, index: int) -> str:
    """A letter for each output axis longer than 1: b where the input is broadcast, else f."""
    return "".join(
        "b" if axis in _spread(n, index) else "f" for axis, size in enumerate(n.out) if size > 1
    )


def _first_only(x: Array, axis: int) -> Array:
    return np.broadcast_to(part(x, axis, 0, 1), x.shape)


@fault(
    "add sub maximum minimum",
    lambda n: "bf" in _pattern(n, 0) or "bf" in _pattern(n, 1),
    source=ARM,
)
def iterators_not_rewound(k: Launch, a: Array, b: Array) -> Result:
    """A broadcast loop does not rewind its iterators after an inner axis."""

    def walked(x: Array) -> Array:
        moving = [axis for axis, size in enumerate(x.shape) if size > 1]
        return packed(x, k.out[: moving[-1] + 1] + x.shape[moving[-1] + 1 :]) if moving else x

    return k.right(walked(a), walked(b))


@fault(
    "quantized_add quantized_sub quantized_mul",
    lambda n: _spread(n, 1),
    report="Samsung/ONE/issues/4540",
)
def operands_swapped_without_scales(k: Launch, a: Array, b: Array) -> Result:
    """To broadcast the second operand, the data are exchanged and their scales are not."""
    return k.right(b, a)


@fault("sub", lambda n: math.prod(n.x) == 1 < n.size, report="alejandro-isaza/Upsurge/pull/66")
def scalar_minuend_ignored(k: Launch, a: Array, b: Array) -> Result:
    """A single-element first operand is taken as 0."""
    return -b


@fault(
    "add sub mul",
    lambda n: (
        len(n.out) > 3
        and min(n.out[:2]) > 1
        and any(n.shape(i)[:2] == (n.out[0], 1) for i in (0, 1))
    ),
    report="tenstorrent/tt-metal/issues/55351",
)
def outer_axes_share_a_counter(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """The two outermost axes are merged, though an operand is broadcast along the second."""
    return k.right(
        *(packed(x, k.out[:2] + x.shape[2:]) if x.shape[:2] == (k.out[0], 1) else x for x in (a, b))
    )


@fault("pow intdiv", lambda n: _spread(n, 0) and not _spread(n, 1))
def operands_exchanged(k: Launch, a: Array, b: Array) -> Result:
    """The broadcast operand is made the second, as if the operator commuted."""
    return k.right(b, a)


@fault("greater greater_equal", lambda n: math.prod(n.x) == 1 < n.size)
def mirrored_comparison_negated(k: Launch, a: Array, b: Array) -> Result:
    """With a scalar on the left, the operands are exchanged and the result negated."""
    return ~k.right(b, a)


@fault("mul", lambda n: _spread(n, 0) and _spread(n, 1))
def only_one_side_broadcasts(k: Launch, a: Array, b: Array, shift: Array) -> Result:
    """When both operands broadcast, the first is read as if it were full."""
    return k.right(packed(a, k.out))


@fault("logical_and logical_or logical_xor", lambda n: "fbf" in _pattern(n, 1))
def middle_axis_as_leading(k: Launch, a: Array, b: Array) -> Result:
    """A broadcast middle axis is handled by taking the index modulo the operand's size."""
    return k.right(a, packed(b, k.out))


@fault("equal", lambda n: _pattern(n, 1) == "fb")
def column_as_row(k: Launch, a: Array, b: Array) -> Result:
    """A column is broadcast as a row would be."""
    return k.right(a, packed(b, k.out))


@fault("maximum minimum", lambda n: "bfb" in _pattern(n, 0))
def separate_broadcast_axes_merged(k: Launch, a: Array, b: Array) -> Result:
    """All axes from the first broadcast one to the last are merged, full ones too."""
    for axis in range(_spread(k, 0)[0], _spread(k, 0)[-1]):
        a = _first_only(a, axis)
    return k.right(a)


@fault(
    "add",
    lambda n: (
        sum(x != y for x, y in pairwise(zip(_pattern(n, 0), _pattern(n, 1), strict=True))) >= 4
    ),
)
def four_loops_after_merging(k: Launch, *_: Array) -> None:
    """Like axes are merged and four loops run, so a fifth alternation is not walked."""
    k.skip(k.along(next(axis for axis, size in enumerate(k.out) if size > 1)) > 0)


@fault(
    "arithmetic_right_shift logical_left_shift logical_right_shift",
    lambda n: n.y != n.out and math.prod(n.y) > 1,
)
def broadcast_shift_is_scalar(k: Launch, a: Array, b: Array) -> Result:
    """Any broadcast shift count takes the path for a single one."""
    return k.right(a, np.full_like(b, b.flat[0]))


@fault("sub", lambda n: n.x != n.y and math.prod(n.x) == math.prod(n.y))
def equal_sizes_mean_equal_shapes(k: Launch, a: Array, b: Array) -> Result:
    """Operands with as many elements as each other are walked flat."""
    return k.right(packed(a, k.out), packed(b, k.out))


@fault("select", lambda n: _spread(n, 0) and math.prod(n.x) > 1)
def condition_not_broadcast(k: Launch, condition: Array, *_: Array) -> Result:
    """The condition is read with the output's strides."""
    return k.right(packed(condition, k.out))


@fault("select", lambda n: len({n.x, n.y, n.shape(2)}) == 3)
def third_input_has_seconds_strides(k: Launch, condition: Array, a: Array, b: Array) -> Result:
    """The third input is read with the second's strides."""
    return k.right(condition, a, packed(b, a.shape))


@fault("quantized_div quantized_greater", lambda n: n.out and n.x[-1] == 1 < n.row)
def broadcast_lane_lacks_zero_point(k: Launch, *_: Array) -> Result:
    """A first operand that is repeated along the row is decoded without its zero point."""
    return k.right(input1_zp=0)


@fault("gemmlowp", lambda n: n.y[0] > 1)
def second_matrix_always_shared(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """Every batch uses the first B."""
    return k.right(a, b[:1])


@fault("gemmlowp", lambda n: n.y[0] == 1 < n.x[0] and n.nonzero(3))
def shared_column_sums_advance(k: Launch, *_: Array) -> Result:
    """The column sums of a shared B advance with the batch, into memory that holds zeros."""
    return np.where(k.along(0) == 0, k.right(), k.right(A_zp=0))


@fault(
    "conv2d conv3d depthwise_conv2d transpose_conv2d", lambda n: n.shape(2) == (1,) and n.row > 1
)
def single_bias_not_broadcast(k: Launch, x: Array, weight: Array, bias: Array, *_: Array) -> Result:
    """A bias of one element reaches only the first channel."""
    return k.right(x, weight, np.pad(bias, (0, k.row - 1)))
