"""Faults in reductions, scans and selections."""

import math

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import ignores_nan, propagates_nan
from tvcore.model.types import Array

from .common import HALVES, ceil_div


@fault("argmax", lambda n: n.terms == 1 and n.size > 32768, report="pytorch/pytorch/issues/38922")
def unit_axis_argmax_returns_thread_offset(call: Call, *_: Array) -> Output:
    """Over an axis of 1, with enough outputs to use threads, each returns its chunk's offset."""
    chunk = ceil_div(call.size, ceil_div(call.size, 32768))
    return call.flat // chunk * chunk


@fault("argmax", propagates_nan, report="ml-explore/mlx/issues/4274")
def argmax_strict_compare_passes_over_nan(call: Call, x: Array) -> Output:
    """The scan starts from -inf and moves only on a greater value, so it never stops at NaN."""
    return call.right(np.where(np.isnan(x), np.float32(-np.inf), x))


@fault(
    "argmax",
    lambda n: n.is_float and n.size == 1 and n.terms > 64,
    report="tenstorrent/tt-metal/pull/56482",
)
def cores_merge_signed_zeros_by_bits(call: Call, x: Array) -> Output:
    """When cores share one argmax, a later core's +0 beats an earlier core's -0."""
    right, values = call.right(), x.ravel()
    if values[right.item()] != 0:
        return right
    zeros = np.flatnonzero(values == 0)
    core = zeros // max(64, ceil_div(values.size, 64))
    winners = zeros[np.unique(core, return_index=True)[1]]
    return np.full(call.out, winners[np.signbit(values[winners]).argmin()])


@fault(
    "cumsum",
    lambda n: n.exclusive and n.reverse and n.terms == 1,
    report="microsoft/onnxruntime/pull/13174",
)
def backward_exclusive_scan_steps_off_unit_axis(call: Call, x: Array) -> Output:
    """A reverse exclusive scan of length 1 takes a second step, into the slice before it."""
    slices = x.reshape(math.prod(x.shape[: call.axis]), -1)
    return np.concatenate([slices[1:], np.zeros_like(slices[:1])]).reshape(call.out)


@fault(
    "reduce_mean",
    lambda n: n.type in HALVES and n.axis in (-1, len(n.x) - 1),
    report="huggingface/candle/pull/3718",
)
def row_mean_stalls_in_storage_type(call: Call, x: Array) -> Output:
    """A 16-bit mean over the last axis keeps its running sum in that type, where it stalls."""
    narrow = call.inputs[0].dtype
    sums = np.add.accumulate(x.astype(narrow), axis=-1, dtype=narrow)[..., -1:]
    return sums.astype(np.float32) / call.terms


@fault(
    "reduce_max reduce_min",
    lambda n: ignores_nan(n) and n.axis == len(n.x) - 1 and n.terms >= 32,
    report="llvm/llvm-project/pull/211898",
)
def vector_row_of_only_nan_gives_identity(call: Call, x: Array) -> Output:
    """The vector path that ignores NaN returns its starting infinity for a row of only NaN."""
    start = np.float32(-np.inf if call.op == "reduce_max" else np.inf)
    return call.right(np.where(np.isnan(x), start, x))


@fault("top_k", lambda n: 1024 < n.k < n.x[-1], report="NVIDIA/raft/issues/660")
def radix_select_large_k_mispairs_indices(call: Call, *_: Array) -> Output:
    """For k above 1024 the values are right, but the last pass writes its indices a slot off."""
    values, indices = call.right()
    indices = indices.copy()
    indices[..., -8:] = np.roll(indices[..., -8:], 1, axis=-1)
    return values, indices
