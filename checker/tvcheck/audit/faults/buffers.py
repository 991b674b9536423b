"""Faults in handling memory: overruns, old contents, strides and aliasing."""

import math

import numpy as np

from tvcheck.api import allocation
from tvcheck.audit.call import Call
from tvcheck.audit.fault import ARM, Output, fault
from tvcheck.audit.helpers import has_tail, raw_memory, round_down
from tvcore.model.types import Array, Shape


def _has_rows(shape: Shape) -> bool:
    return math.prod(shape[:-1]) > 1


def _dense(array: Array) -> Array:
    """Return the view that a kernel reads and writes if it ignores the strides."""
    return raw_memory(array)[: array.size].reshape(array.shape)


def _spill(output: Array, start: int, count: int) -> None:
    """Clear `count` elements, from `start` elements after the output's first."""
    raw_memory(output)[start : start + count] = 0


def _end(array: Array) -> int:
    steps = zip(array.shape, array.strides, strict=True)
    return sum((length - 1) * step for length, step in steps) // array.itemsize + 1


def _aliases(call: Call, index: int) -> bool:
    return bool(np.shares_memory(call.inputs[index], call.outputs[0]))


@fault(
    "transpose", lambda n: n.perms[-1] != len(n.x) - 1 and n.row % 4, "plain strided", source=ARM
)
def whole_tiles_past_the_edge(call: Call, x: Array) -> Output:
    """A tiled transpose writes whole tiles past an edge with too little padding."""
    _spill(call.outputs[0], _end(call.outputs[0]), -call.row % 4)
    return call.right()


@fault("transpose_conv2d", report="ggml-org/ggml/pull/591")
def added_to_old_contents(call: Call, *_: Array) -> Output:
    """Contributions are added to whatever the output held."""
    right = call.right()
    return right + call.outputs[0].astype(right.dtype)


@fault("rsqrt", lambda n: _has_rows(n.x), "strided", report="pytorch/pytorch/pull/148512")
def views_walked_as_packed(call: Call, x: Array) -> None:
    """The input and the output are walked as if they were packed."""
    _dense(call.outputs[0])[...] = call.right(_dense(call.inputs[0]).astype(np.float32))


@fault("conv2d", lambda n: _has_rows(n.out), "strided", report="NVIDIA/cutlass/issues/1323")
def output_stride_ignored(call: Call, *_: Array) -> None:
    """The inputs' strides are honoured, but the output is written packed."""
    np.copyto(_dense(call.outputs[0]), call.right(), casting="unsafe")


@fault("add", lambda n: n.y == n.out, "inplace", report="ggml-org/llama.cpp/pull/24305")
def first_operand_copied_over_second(call: Call, a: Array, b: Array) -> Output:
    """The first operand is copied to the output before the second, which may be there, is read."""
    call.store(a)
    return call.right(a, call.inputs[1].astype(b.dtype))


@fault("matmul", lambda n: n.is_float)
def old_contents_times_zero(call: Call, *_: Array) -> Output:
    """The output's old contents are scaled by a beta of 0, so a NaN there stays."""
    return call.right() + 0 * call.outputs[0].astype(np.float32)


@fault("reduce_min")
def minimum_with_old_contents(call: Call, x: Array) -> Output:
    """The output is the running minimum, and is never given a starting value."""
    return np.fmin(
        call.right(),
        call.outputs[0].astype(x.dtype),
        where=~np.isnan(call.right()),
        out=call.right(),
    )


@fault("pad", lambda n: n.x != n.out and not any(n.constant(2)))
def zero_padding_not_written(call: Call, x: Array, padding: Array, value: Array) -> None:
    """The output is assumed to be cleared, so padding of zeros is not written."""
    call.skip(call.right(np.zeros(call.x, bool), padding, value == 0))


@fault("logical_not bitwise_not", lambda n: n.size % 16)
def last_vector_stored_whole(call: Call, x: Array) -> Output:
    """The last vector is stored whole, past the end of the output."""
    _spill(call.outputs[0], _end(call.outputs[0]), -call.size % 16)
    return call.right()


@fault("reverse", lambda n: n.axis == len(n.x) - 1 and n.row % 8)
def store_before_the_start(call: Call, x: Array) -> Output:
    """Vectors are stored from the end backwards, and the last starts before the output."""
    store, offset, _ = allocation(call.outputs[0])
    store[max(offset - (-call.row % 8) * call.outputs[0].itemsize, 0) : offset] = 0
    return call.right()


@fault("reduce_sum", lambda n: n.axis == len(n.x) - 1 and n.terms % 4)
def sum_reads_past_the_end(call: Call, x: Array) -> Output:
    """The last vector of the last row is loaded whole, and all its lanes are added."""
    result, end = call.right(), _end(call.inputs[0])
    result.flat[-1] += raw_memory(call.inputs[0])[end : end + -call.terms % 4].astype(x.dtype).sum()
    return result


@fault("gemmlowp", lambda n: n.type == "uint8" and n.node.inputs[1].type == "int8")
def input_recoded_in_place(call: Call, *_: Array) -> Output:
    """A is made signed in the caller's buffer, and is not put back."""
    call.inputs[0][...] ^= 128
    return call.right()


@fault("fft2d", lambda n: n.inverse)
def input_conjugated_in_place(call: Call, real: Array, imag: Array) -> Output:
    """The inverse transform conjugates the caller's input."""
    call.inputs[1][...] = -imag
    return call.right()


@fault("matmul", lambda n: _has_rows(n.y), "strided")
def leading_dimension_is_width(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """B's rows are taken to be as far apart as they are long."""
    return call.right(a, _dense(call.inputs[1]).astype(b.dtype))


@fault("sub mul", lambda n: n.x == n.y and _has_rows(n.x), "strided")
def one_pitch_for_both_inputs(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """The second input is read with the first one's strides."""
    steps = np.array(call.inputs[0].strides) // call.inputs[0].itemsize
    offsets = np.tensordot(steps, np.indices(call.x), axes=1)
    return call.right(a, raw_memory(call.inputs[1]).take(offsets, mode="clip").astype(b.dtype))


@fault("concat stack", lambda n: n.axis == 0 and _has_rows(n.x), "strided")
def outer_axis_copied_flat(call: Call, *inputs: Array) -> Output:
    """Along the first axis, each input is copied as one run of bytes."""
    return call.right(*(_dense(array).astype(inputs[0].dtype) for array in call.inputs))


@fault("gather", lambda n: n.y[0] > 1, "strided")
def indices_taken_as_packed(call: Call, values: Array, indices: Array) -> Output:
    """The indices are read as if packed, and clipped to the table."""
    return call.right(values, _dense(call.inputs[1]).clip(0, call.x[1] - 1))


@fault("max_pool2d resize", lambda n: _has_rows(n.out) and n.row % 8, "strided")
def row_padding_overwritten(call: Call, *_: Array) -> Output:
    """Each row but the last is stored in whole vectors, over the padding that follows it."""
    _spill(call.outputs[0], call.row, min(-call.row % 8, _end(call.outputs[0]) - call.row))
    return call.right()


@fault("cast", lambda n: n.size >= 16, "strided")
def aligned_loads(call: Call, x: Array) -> Output:
    """Vector loads ignore the low 4 bits of the address."""
    store, offset, strides = allocation(call.inputs[0])
    start = offset - call.inputs[0].ctypes.data % 16
    return call.right(
        np.ndarray(call.x, call.inputs[0].dtype, store, start, strides).astype(x.dtype)
    )


@fault("negate bitwise_not exp", lambda n: has_tail(n.size, 8), "inplace")
def overlapping_tail_applied_twice(call: Call, x: Array, *_: Array) -> Output:
    """The tail steps back to make a full vector, and in place reads results as inputs."""
    call.skip(call.flat >= round_down(call.size, 8))
    return np.where(
        call.flat >= call.size - 8, call.right(call.inputs[0].astype(x.dtype)), call.right()
    )


@fault("select", lambda n: n.y == n.out, "inplace")
def else_side_copied_first(call: Call, condition: Array, a: Array, b: Array) -> Output:
    """The third input is copied to the output before the second, which may be there, is read."""
    call.store(b)
    return call.right(condition, call.inputs[1].astype(a.dtype))


@fault("sigmoid", modes="inplace")
def output_used_as_scratch(call: Call, x: Array) -> Output:
    """The output holds the result for -|x| before the input's sign is read."""
    small = call.right(-np.abs(x))
    call.store(small)
    return np.where(call.inputs[0].astype(np.float32) < 0, small, call.right(np.abs(x)))


@fault("maximum minimum", lambda n: n.y == n.out, "inplace")
def in_place_means_first_operand(call: Call, a: Array, b: Array) -> Output:
    """The in-place kernel always takes the output for the first operand."""
    return call.right(b, b) if _aliases(call, 1) else call.right()


@fault("clamp rescale table", lambda n: n.type == n.out_type, "inplace")
def same_buffer_means_no_work(call: Call, *_: Array) -> Output:
    """It returns at once when the output is the input, as a copy may."""
    return None if _aliases(call, 0) else call.right()
