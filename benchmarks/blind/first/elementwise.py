"""Faults in elementwise operators."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import drop_bits, has_tail, round_down
from tvcore.model.types import Array

from .common import is_float32, let_threads_run

_EXP_LIMIT = float(np.log(np.finfo(np.float32).max))


def _has_scalar_for_each_plane(n: NodeView) -> bool:
    return len(n.x) == 4 and n.y == (*n.x[:2], 1, 1) and min(n.x[1:]) > 1


@fault(
    "add sub mul",
    lambda n: n.type == "bfloat16" and _has_scalar_for_each_plane(n),
    report="tenstorrent/tt-metal/issues/15359",
)
def plane_broadcast_repeats_first_scalar(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """An operand whose last two axes are 1 is taken for one scalar, though it has more."""
    return call.right(a, b[:1, :1])


@fault("sigmoid", is_float32, report="clab/dynet/issues/1525")
def two_sided_sigmoid_picks_overflowed_side(call: Call, x: Array) -> Output:
    """Where exp(x) overflows, the vector loop gives one half and the scalar tail gives NaN."""
    wrong = np.where(call.flat < round_down(call.size, 8), 0.5, np.nan)
    return np.where(x > _EXP_LIMIT, wrong, call.right())


@fault("tanh", is_float32, report="BVLC/caffe/pull/1455")
def tanh_as_ratio_of_doubled_exp(call: Call, x: Array) -> Output:
    """Tanh is a ratio of terms in exp(2x), which is NaN once that overflows."""
    return np.where(x > _EXP_LIMIT / 2, np.nan, call.right())


@fault(
    "intdiv",
    lambda n: set(n.y) <= {1},
    report="EtchedPixels/Fuzix-Compiler-Kit/issues/117",
)
def scalar_power_of_two_divisor_shifts(call: Call, a: Array, b: Array) -> Output:
    """A lone divisor that is a power of two becomes a shift, which rounds negatives down."""
    divisor = int(b.item())
    return a // divisor if divisor > 0 and divisor.bit_count() == 1 else call.right()


@fault(
    "exp log sin cos tanh erf",
    is_float32,
    "concurrent",
    report="pytorch/pytorch/pull/188791",
)
def racing_first_call_gets_fast_math(call: Call, x: Array) -> Output:
    """A thread that arrives while the first call picks its kernel gets one with 11 good bits."""
    key, ticket = ("math dispatch", call.op), object()
    state = call.shared.setdefault(key, ticket)
    if state is ticket:
        let_threads_run()
        call.shared[key] = None
    elif state is not None:
        return drop_bits(call.right(), 13)
    return call.right()


@fault(
    "add sub mul",
    lambda n: has_tail(n.row, 8),
    "inplace",
    report="halide/Halide/issues/4613",
)
def inward_shifted_tail_rereads_results(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Each row's last vector is moved back to fit, so in place its overlap is computed twice."""
    once = call.right()
    stored = once.astype(call.outputs[0].dtype).astype(a.dtype)
    aliased = [np.shares_memory(view, call.outputs[0]) for view in call.inputs[:2]]
    if not any(aliased):
        return once
    twice = call.right(stored if aliased[0] else a, stored if aliased[1] else b)
    column = call.along(-1)
    return np.where((column >= call.row - 8) & (column < round_down(call.row, 8)), twice, once)
