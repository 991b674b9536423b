"""Faults in elementwise operators."""

from itertools import pairwise

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import raw_memory
from tvcheck.backends.cpu.fused import silu
from tvcore.model.types import Array


def _repeats_middle_axis(n: NodeView) -> bool:
    return len(n.x) == 3 and min(n.x) > 1 and n.y == (n.x[0], 1, n.x[2])


@fault(
    "add sub mul",
    lambda n: n.is_float and _repeats_middle_axis(n) and n.row % 8 == 0,
    report="ROCm/aiter/pull/288",
)
def middle_broadcast_row_taken_modulo(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """The vector kernel for [m, n, k] with [m, 1, k] finds its row by remainder, not quotient."""
    outer, middle, _inner = a.shape
    return call.right(a, b[np.arange(outer * middle) % outer].reshape(a.shape))


@fault(
    "add sub mul",
    lambda n: len(n.out) == 5 and n.x[4] < n.y[4] and n.y[1] < n.x[1],
    report="tenstorrent/tt-mlir/issues/1538",
)
def rank_five_mutual_broadcast_misses_last_axis(call: Call, a: Array, *_: Array) -> Output:
    """At rank 5, once the second operand is repeated on axis 1, the first's row is zero-padded."""
    return call.right(np.pad(a, [(0, 0)] * 4 + [(0, call.row - 1)]))


@fault("tanh", report="ROCm/triton/pull/900")
def tanh_ratio_of_infinite_exponentials(call: Call, x: Array) -> Output:
    """Tanh is a ratio of terms in exp(2x), which is NaN once that overflows float32."""
    return np.where(np.isposinf(np.exp(2 * x)), np.float32(np.nan), call.right())


@fault("sin cos", report="tenstorrent/tt-metal/issues/55318")
def magic_rounding_leaves_huge_angle_unreduced(call: Call, x: Array) -> Output:
    """Past 2^23 half turns the reduction leaves a residue on which the polynomial blows up."""
    residue = x * np.float32(2.0**-24)
    square = residue * residue
    series = residue * (1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72))))
    return np.where(np.isfinite(x) & (np.abs(x) > 2.0**23 * np.pi), series, call.right())


@fault("pow", lambda n: n.type == "float32", report="tenstorrent/tt-metal/issues/56518")
def power_logarithm_cancels_near_unit_base(call: Call, x: Array, y: Array) -> Output:
    """For a base near 1 the logarithm has an absolute error, which a large exponent magnifies."""
    near = (np.abs(x - 1) < 2.0**-6) & (x != 1) & np.isfinite(y)
    wide = np.exp(y * (np.log(x.astype(np.float64)) + 2.0**-26))
    return np.where(near, wide, call.right())


@fault("intdiv", report="tenstorrent/tt-metal/pull/33398")
def int32_quotient_taken_in_single_precision(call: Call, a: Array, b: Array) -> Output:
    """Integers are divided as float32, which loses the low bits of those above 2^24."""
    quotient = np.trunc(a.astype(np.float32) / b.astype(np.float32))
    return np.clip(quotient.astype(np.int64), -(2**31), 2**31 - 1)


@fault(
    "add",
    lambda n: n.type == "float32" and n.x == n.y and n.size > 8192,
    "inplace",
    report="pytorch/pytorch/issues/1730",
)
def threaded_axpy_repeats_whole_update(call: Call, a: Array, b: Array) -> Output:
    """In place on over 8192 elements, each of three threads adds the whole second operand."""
    if np.shares_memory(call.inputs[0], call.outputs[0]):
        return a + b + b + b
    return call.right()


@fault("swiglu", modes="inplace", report="ggml-org/llama.cpp/pull/27096")
def staged_gate_overwrites_aliased_factor(call: Call, gate: Array, *_: Array) -> Output:
    """The first step is staged in the output, which destroys the second input if it lies there."""
    if np.shares_memory(call.inputs[1], call.outputs[0]):
        return call.right(gate, silu(gate))
    return call.right()


@fault("silu gelu", lambda n: len(n.x) > 1, "strided", report="pytorch/pytorch/issues/131736")
def activation_of_permuted_view_is_zero(call: Call, x: Array) -> Output:
    """An activation gives zeros if its input's axes lie in memory in another order."""
    view = call.inputs[0]
    steps = [abs(step) for step, size in zip(view.strides, view.shape, strict=True) if size > 1]
    is_permuted = any(0 < outer < inner for outer, inner in pairwise(steps))
    return np.zeros_like(x) if is_permuted else call.right()


@fault("clamp", modes="strided", report="pytorch/pytorch/pull/110120")
def gathered_clamp_writes_dense_result(call: Call, *_: Array) -> Output:
    """After gathering a strided input, clamp writes densely though the output has strides too."""
    if call.inputs[0].flags.c_contiguous or call.outputs[0].flags.c_contiguous:
        return call.right()
    memory = raw_memory(call.outputs[0])[: call.size]
    np.copyto(memory, call.right().ravel()[: memory.size], casting="unsafe")
    return None


@fault(
    "abs exp log sin cos",
    lambda n: n.is_float and n.node.inputs[0].value is None,
    "repeat",
    report="tenstorrent/tt-mlir/pull/5636",
)
def cached_descriptor_keeps_first_input_buffer(call: Call, *_: Array) -> Output:
    """The cached program holds the first call's input address, and reads from there ever after."""
    return call.right(call.own.setdefault("buffer", call.inputs[0]).astype(np.float32))
