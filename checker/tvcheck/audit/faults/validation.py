"""Validation that refuses a valid node, accepts an invalid one, or infers a wrong shape."""

import math
from dataclasses import replace

import numpy as np

from tvcheck.audit.call import NodeView
from tvcheck.audit.fault import ARM, fault
from tvcheck.backends import shape_inference
from tvcheck.backends.shape_inference.rules import require
from tvcore.model.types import Shape


def _ranks(n: NodeView) -> set[int]:
    return {len(operand.shape) for operand in n.node.inputs}


def _is_valid(n: NodeView) -> bool:
    return shape_inference.is_valid(n.node)


def _only_output_is_wrong(n: NodeView) -> bool:
    unset = tuple(replace(operand, shape=None) for operand in n.node.outputs)  # type: ignore[arg-type]
    return not _is_valid(n) and _is_valid(NodeView(replace(n.node, outputs=unset)))


def _has_remainder(n: NodeView) -> bool:
    """Whether a pool's last window ends before the padded image does."""
    axes = zip(n.x[1:], n.pad[::2], n.pad[1::2], n.kernel, n.stride, strict=False)
    return any(step > 0 and (size + a + b - taps) % step for size, a, b, taps, step in axes)


@fault(
    "gemmlowp", lambda n: _is_valid(n) and (n.nonzero(3) or n.nonzero(4)), "validate", source=ARM
)
def needs_configured_output(n: NodeView) -> None:
    """With offsets and a bias, validation refuses an output that is not configured yet."""
    require(n.out is not None, "the bias must be as long as the output's rows")


@fault(
    "conv2d",
    lambda n: _is_valid(n) and any(min(pair) > 1 for pair in zip(n.taps, n.dilation, strict=True)),
    "validate",
    report="microsoft/onnxruntime/pull/2688",
)
def dilated_span_too_short(n: NodeView) -> list[Shape]:
    """The span of a dilated kernel is taken as k + d - 1."""
    axes = zip(n.x[1:3], n.pad[::2], n.pad[1::2], n.taps, n.dilation, n.stride, strict=True)
    sizes = [(size + a + b - (taps + d - 1)) // step + 1 for size, a, b, taps, d, step in axes]
    return [(n.x[0], *sizes, n.y[0])]


@fault(
    "sub",
    lambda n: _is_valid(n) and n.x != np.broadcast_shapes(n.x, n.y) != n.y,
    "validate",
    report="pytorch/executorch/issues/10421",
)
def output_shaped_as_first_input(n: NodeView) -> list[Shape]:
    """When both operands broadcast, the output gets the first one's shape."""
    return [n.x]


@fault("stack", lambda n: _is_valid(n) and n.axis == len(n.x), "validate")
def last_new_axis_refused(n: NodeView) -> list[Shape]:
    """The axis must be below the inputs' rank, though it may equal it."""
    raise ValueError("the axis is out of range")


@fault("transpose", lambda n: _is_valid(n) and len(n.x) > 4, "validate")
def rank_above_four_refused(n: NodeView) -> list[Shape]:
    """Ranks above 4 are refused."""
    raise ValueError("the rank must be at most 4")


@fault("conv2d", lambda n: _is_valid(n) and n.pad[0] >= n.taps[0], "validate")
def pooling_rule_applied_to_conv(n: NodeView) -> list[Shape]:
    """A pad as large as the kernel is refused, as only pools may do."""
    raise ValueError("each pad must be smaller than the kernel")


@fault("reduce_sum reduce_max", lambda n: _is_valid(n) and n.axis == len(n.x) - 1, "validate")
def trailing_unit_axis_dropped(n: NodeView) -> list[Shape]:
    """A reduced last axis is dropped from the inferred shape."""
    return [n.x[:-1]]


@fault("matmul", lambda n: len(n.x) == len(n.y) == 3 and n.x[2] != n.y[1], "validate")
def inner_sizes_unchecked(n: NodeView) -> None:
    """The inner sizes of the matrices are not compared."""


@fault("matmul", lambda n: len(n.x) == len(n.y) == 3 and n.x[0] != n.y[0], "validate")
def batches_unchecked(n: NodeView) -> None:
    """The batches of the matrices are not compared."""


@fault("add sub select", lambda n: len(_ranks(n)) > 1, "validate")
def ranks_may_differ(n: NodeView) -> None:
    """Operands of different ranks are broadcast, as in NumPy."""


@fault("transpose", lambda n: len(set(n.perms)) < len(n.perms), "validate")
def repeated_axis_accepted(n: NodeView) -> None:
    """Each entry of perms is checked for range, but not for repeats."""


@fault("argmax reverse reduce_min", lambda n: n.axis == len(n.x), "validate")
def axis_equal_to_rank_accepted(n: NodeView) -> None:
    """The check of the axis is off by one."""


@fault("concat stack reduce_sum", lambda n: n.axis < 0, "validate")
def negative_axis_accepted(n: NodeView) -> None:
    """A negative axis counts from the end."""


@fault("stack", lambda n: len({operand.shape for operand in n.node.inputs}) > 1, "validate")
def later_inputs_unchecked(n: NodeView) -> None:
    """The inputs' shapes are not compared."""


@fault("max_pool2d avg_pool2d", _has_remainder, "validate")
def inexact_division_accepted(n: NodeView) -> None:
    """A stride that does not end on the last position is accepted, and the size rounded down."""


@fault(
    "max_pool2d",
    lambda n: any(
        pad == taps > 0 for pad, taps in zip(n.pad, np.repeat(n.kernel, 2), strict=False)
    ),
    "validate",
)
def pad_equal_to_kernel_accepted(n: NodeView) -> None:
    """The check of the pads against the kernel is off by one."""


@fault("conv2d", lambda n: n.type != "int8" and any(n.constant(3)), "validate")
def zero_point_of_any_type(n: NodeView) -> None:
    """A zero point is accepted for types other than int8."""


@fault("clamp", lambda n: math.isnan(n.min_val) or math.isnan(n.max_val), "validate")
def nan_bound_accepted(n: NodeView) -> None:
    """It refuses max_val < min_val, which is false of NaN."""


@fault(
    "slice",
    lambda n: any(
        a + b > size for a, b, size in zip(n.constant(1), n.constant(2), n.x, strict=False)
    ),
    "validate",
)
def slice_end_unchecked(n: NodeView) -> None:
    """The start and the size are checked, but not their sum."""


@fault("rescale", lambda n: not n.scale32 and n.rounding_mode == "DOUBLE_ROUND", "validate")
def double_round_without_scale32(n: NodeView) -> None:
    """DOUBLE_ROUND is accepted with a 16-bit multiplier."""


@fault("gemmlowp pad resize", _only_output_is_wrong, "validate")
def output_shape_unchecked(n: NodeView) -> None:
    """An output that is already configured is not compared with the inferred shape."""


@fault(
    "assert_equal_shape",
    lambda n: (
        not n.allow_broadcast
        and any(a != b and 1 in (a, b) for a, b in zip(n.constant(0), n.constant(1), strict=False))
    ),
    "validate",
)
def broadcast_always_allowed(n: NodeView) -> None:
    """A size of 1 matches any other, whatever allow_broadcast says."""
