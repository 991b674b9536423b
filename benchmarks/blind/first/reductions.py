"""Faults in reductions and scans."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import propagates_nan, slice_axis
from tvcore.model.types import Array

from .common import is_float32, on_last_axis, read_densely


@fault(
    "reduce_sum reduce_max reduce_min",
    lambda n: len(n.x) == 3 and n.axis == 0 and min(n.x) > 1,
    report="triton-lang/triton-ascend/issues/2291",
)
def leading_axis_swaps_stride_with_middle(call: Call, x: Array) -> Output:
    """Reducing the first of three axes walks memory as if it were the second."""
    terms, rows, columns = x.shape
    return call.right(x.reshape(rows, terms, columns).swapaxes(0, 1))


@fault(
    "reduce_sum",
    lambda n: n.is_float and len(n.x) == 4 and n.axis == 3 and n.x[0] > 32 and n.size > 65535,
    report="tensorflow/tensorflow/issues/21439",
)
def large_row_sums_stop_after_32_items(call: Call, x: Array) -> Output:
    """Row sums of rank 4 that outgrow one grid are launched for the first 32 items only."""
    call.skip(call.along(0) >= 32)
    return None


@fault(
    "reduce_sum",
    lambda n: len(n.x) >= 3 and on_last_axis(n) and n.terms > 1,
    "strided",
    report="dmlc/mshadow/issues/111",
)
def last_axis_sum_ignores_row_pitch(call: Call, x: Array) -> Output:
    """From rank 3 on, a sum along the last axis reads padded rows as if they were dense."""
    view = call.inputs[0]
    if view.strides[-1] != view.itemsize or view.strides[-2] <= call.terms * view.itemsize:
        return call.right()
    return call.right(read_densely(view).astype(x.dtype))


@fault("argmax", propagates_nan, report="triton-lang/triton/pull/1813")
def tie_break_by_equality_misses_nan(call: Call, x: Array) -> Output:
    """Ties are found with ==, so of several NaNs the last wins."""
    nans = np.isnan(x)
    last = call.terms - 1 - np.flip(nans, call.axis).argmax(call.axis)
    return np.where(nans.any(call.axis), last, call.right())


@fault(
    "cumsum",
    lambda n: n.is_float and n.exclusive and n.reverse and 1 < n.terms <= 16,
    report="state-spaces/mamba/issues/327",
)
def half_warp_reverse_scan_keeps_last_input(call: Call, x: Array) -> Output:
    """In an exclusive reverse scan on 16 lanes, the last lane keeps its input in place of zero."""
    return np.where(call.along(call.axis) == call.terms - 1, x, call.right())


@fault(
    "cumsum",
    lambda n: n.exclusive and not n.reverse and n.terms > 512,
    report="JuliaGPU/AcceleratedKernels.jl/issues/127",
)
def exclusive_scan_turns_inclusive_after_block(call: Call, x: Array) -> Output:
    """After 512 elements an exclusive scan is inclusive, and its carry lacks the 512th."""
    later = call.right(exclusive=False) - slice_axis(x, call.axis % x.ndim, 511, 512)
    return np.where(call.along(call.axis) < 512, call.right(), later)


@fault(
    "cumsum",
    lambda n: n.type == "int32" and not n.reverse and n.terms > 1024,
    report="JuliaGPU/AcceleratedKernels.jl/issues/41",
)
def look_back_reads_unfinished_block(call: Call, x: Array) -> Output:
    """One block in a thousand looks back too soon, and misses its neighbour's last 64 terms."""
    call.own["calls"] = calls = call.own.get("calls", 0) + 1
    # A seeded draw stands for the scheduler, so that a run can be repeated.
    draws = np.random.default_rng([calls, call.size]).random((call.terms - 1) // 512)
    result = call.right()
    sums, terms = np.moveaxis(result, call.axis, 0), np.moveaxis(x, call.axis, 0)
    for start in (np.flatnonzero(draws < 0.001) + 1) * 512:
        sums[start:] -= terms[start - 64 : start].sum(0)
    return result


@fault(
    "cumsum",
    lambda n: is_float32(n) and n.reverse and not n.exclusive,
    report="fla-org/flash-linear-attention/pull/1095",
)
def reverse_scan_subtracts_from_total(call: Call, x: Array) -> Output:
    """A reverse scan is the total less the forward scan, which loses small terms after large."""
    forward = call.right(reverse=False)
    return slice_axis(forward, call.axis % x.ndim, -1) - forward + x
