"""Faults in one pattern of broadcasting."""

import math
from itertools import pairwise

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import ARM, Output, fault
from tvcheck.audit.helpers import slice_axis
from tvcore.model.types import Array


def _broadcast_axes(n: NodeView, index: int) -> list[int]:
    """Return the axes along which an input is repeated."""
    return [axis for axis, size in enumerate(n.shape(index)) if size != n.out[axis]]


def _pattern(n: NodeView, index: int) -> str:
    """Spell the output's axes longer than 1: "b" where an input is broadcast, and "f" if not."""
    return "".join(
        "b" if axis in _broadcast_axes(n, index) else "f"
        for axis, size in enumerate(n.out)
        if size > 1
    )


def _first_only(x: Array, axis: int) -> Array:
    return np.broadcast_to(slice_axis(x, axis, 0, 1), x.shape)


@fault(
    "add sub maximum minimum",
    lambda n: "bf" in _pattern(n, 0) or "bf" in _pattern(n, 1),
    source=ARM,
)
def iterators_not_rewound(call: Call, a: Array, b: Array) -> Output:
    """A broadcast loop does not rewind its iterators after an inner axis."""

    def walked(x: Array) -> Array:
        moving = [axis for axis, size in enumerate(x.shape) if size > 1]
        return np.resize(x, call.out[: moving[-1] + 1] + x.shape[moving[-1] + 1 :]) if moving else x

    return call.right(walked(a), walked(b))


@fault(
    "quantized_add quantized_sub quantized_mul",
    lambda n: _broadcast_axes(n, 1),
    report="Samsung/ONE/issues/4540",
)
def operands_swapped_without_scales(call: Call, a: Array, b: Array) -> Output:
    """To broadcast the second operand, the data are exchanged and their scales are not."""
    return call.right(b, a)


@fault("sub", lambda n: math.prod(n.x) == 1 < n.size, report="alejandro-isaza/Upsurge/pull/66")
def scalar_minuend_ignored(call: Call, a: Array, b: Array) -> Output:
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
def outer_axes_share_a_counter(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """The two outermost axes are merged, though an operand is broadcast along the second."""
    return call.right(
        *(
            np.resize(x, call.out[:2] + x.shape[2:]) if x.shape[:2] == (call.out[0], 1) else x
            for x in (a, b)
        )
    )


@fault("pow intdiv", lambda n: _broadcast_axes(n, 0) and not _broadcast_axes(n, 1))
def operands_exchanged(call: Call, a: Array, b: Array) -> Output:
    """The broadcast operand is made the second, as if the operator commuted."""
    return call.right(b, a)


@fault("greater greater_equal", lambda n: math.prod(n.x) == 1 < n.size)
def mirrored_comparison_negated(call: Call, a: Array, b: Array) -> Output:
    """With a scalar on the left, the operands are exchanged and the result negated."""
    return ~call.right(b, a)


@fault("mul", lambda n: _broadcast_axes(n, 0) and _broadcast_axes(n, 1))
def only_one_side_broadcasts(call: Call, a: Array, b: Array, shift: Array) -> Output:
    """When both operands broadcast, the first is read as if it were full."""
    return call.right(np.resize(a, call.out))


@fault("logical_and logical_or logical_xor", lambda n: "fbf" in _pattern(n, 1))
def middle_axis_as_leading(call: Call, a: Array, b: Array) -> Output:
    """A broadcast middle axis is handled by taking the index modulo the operand's size."""
    return call.right(a, np.resize(b, call.out))


@fault("equal", lambda n: _pattern(n, 1) == "fb")
def column_as_row(call: Call, a: Array, b: Array) -> Output:
    """A column is broadcast as a row would be."""
    return call.right(a, np.resize(b, call.out))


@fault("maximum minimum", lambda n: "bfb" in _pattern(n, 0))
def separate_broadcast_axes_merged(call: Call, a: Array, b: Array) -> Output:
    """All axes from the first broadcast one to the last are merged, full ones too."""
    for axis in range(_broadcast_axes(call, 0)[0], _broadcast_axes(call, 0)[-1]):
        a = _first_only(a, axis)
    return call.right(a)


@fault(
    "add",
    lambda n: (
        sum(x != y for x, y in pairwise(zip(_pattern(n, 0), _pattern(n, 1), strict=True))) >= 4
    ),
)
def four_loops_after_merging(call: Call, *_: Array) -> None:
    """Like axes are merged and four loops run, so a fifth alternation is not walked."""
    call.skip(call.along(next(axis for axis, size in enumerate(call.out) if size > 1)) > 0)


@fault(
    "arithmetic_right_shift logical_left_shift logical_right_shift",
    lambda n: n.y != n.out and math.prod(n.y) > 1,
)
def broadcast_shift_is_scalar(call: Call, a: Array, b: Array) -> Output:
    """Any broadcast shift count takes the path for a single one."""
    return call.right(a, np.full_like(b, b.flat[0]))


@fault("sub", lambda n: n.x != n.y and math.prod(n.x) == math.prod(n.y))
def equal_sizes_mean_equal_shapes(call: Call, a: Array, b: Array) -> Output:
    """Operands with as many elements as each other are walked flat."""
    return call.right(np.resize(a, call.out), np.resize(b, call.out))


@fault("select", lambda n: _broadcast_axes(n, 0) and math.prod(n.x) > 1)
def condition_not_broadcast(call: Call, condition: Array, *_: Array) -> Output:
    """The condition is read with the output's strides."""
    return call.right(np.resize(condition, call.out))


@fault("select", lambda n: len({n.x, n.y, n.shape(2)}) == 3)
def third_input_has_seconds_strides(call: Call, condition: Array, a: Array, b: Array) -> Output:
    """The third input is read with the second's strides."""
    return call.right(condition, a, np.resize(b, a.shape))


@fault("quantized_div quantized_greater", lambda n: n.out and n.x[-1] == 1 < n.row)
def broadcast_lane_lacks_zero_point(call: Call, *_: Array) -> Output:
    """A first operand that is repeated along the row is decoded without its zero point."""
    return call.right(input1_zp=0)


@fault("gemmlowp", lambda n: n.y[0] > 1)
def second_matrix_always_shared(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Every batch uses the first B."""
    return call.right(a, b[:1])


@fault("gemmlowp", lambda n: n.y[0] == 1 < n.x[0] and n.nonzero(3))
def shared_column_sums_advance(call: Call, *_: Array) -> Output:
    """The column sums of a shared B advance with the batch, into memory that holds zeros."""
    return np.where(call.along(0) == 0, call.right(), call.right(A_zp=0))


@fault(
    "conv2d conv3d depthwise_conv2d transpose_conv2d", lambda n: n.shape(2) == (1,) and n.row > 1
)
def single_bias_not_broadcast(
    call: Call, x: Array, weight: Array, bias: Array, *_: Array
) -> Output:
    """A bias of one element reaches only the first channel."""
    return call.right(x, weight, np.pad(bias, (0, call.row - 1)))
