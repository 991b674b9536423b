"""Faults in handling memory: overruns, old contents, strides and aliasing."""

import math

import numpy as np

from tvcheck.api import allocation
from tvcheck.audit.fault import ARM, Result, fault
from tvcheck.audit.launch import Launch
from tvcheck.audit.parts import (
    has_tail,
    memory,
    whole,
)
from tvcore.model.types import Array, Shape


def _has_rows(shape: Shape) -> bool:
    return math.prod(shape[:-1]) > 1


def _dense(array: Array) -> Array:
    """What a kernel reads and writes that ignores the strides."""
    return memory(array)[: array.size].reshape(array.shape)


def _spill(output: Array, start: int, count: int) -> None:
    """Clear `count` elements, from `start` elements after the output's first."""
    memory(output)[start : start + count] = 0


def _end(array: Array) -> int:
    steps = zip(array.shape, array.strides, strict=True)
    return sum((length - 1) * step for length, step in steps) // array.itemsize + 1


def _aliases(k: Launch, index: int) -> bool:
    return bool(np.shares_memory(k.inputs[index], k.outputs[0]))


@fault(
    "transpose", lambda n: n.perms[-1] != len(n.x) - 1 and n.row % 4, "plain strided", source=ARM
)
def whole_tiles_past_the_edge(k: Launch, x: Array) -> Result:
    """A tiled transpose writes whole tiles past an edge with too little padding."""
    _spill(k.outputs[0], _end(k.outputs[0]), -k.row % 4)
    return k.right()


@fault("transpose_conv2d", report="ggml-org/ggml/pull/591")
def added_to_old_contents(k: Launch, *_: Array) -> Result:
    """Contributions are added to whatever the output held."""
    right = k.right()
    return right + k.outputs[0].astype(right.dtype)


@fault("rsqrt", lambda n: _has_rows(n.x), "strided", report="pytorch/pytorch/pull/148512")
def views_walked_as_packed(k: Launch, x: Array) -> None:
    """The input and the output are walked as if they were packed."""
    _dense(k.outputs[0])[...] = k.right(_dense(k.inputs[0]).astype(np.float32))


@fault("conv2d", lambda n: _has_rows(n.out), "strided", report="NVIDIA/cutlass/issues/1323")
def output_stride_ignored(k: Launch, *_: Array) -> None:
    """The inputs' strides are honoured, but the output is written packed."""
    np.copyto(_dense(k.outputs[0]), k.right(), casting="unsafe")


@fault("add", lambda n: n.y == n.out, "inplace", report="ggml-org/llama.cpp/pull/24305")
def first_operand_copied_over_second(k: Launch, a: Array, b: Array) -> Result:
    """The first operand is copied to the output before the second, which may be there, is read."""
    k.store(a)
    return k.right(a, k.inputs[1].astype(b.dtype))


@fault("matmul", lambda n: n.is_float)
def old_contents_times_zero(k: Launch, *_: Array) -> Result:
    """The output's old contents are scaled by a beta of 0, so a NaN there stays."""
    return k.right() + 0 * k.outputs[0].astype(np.float32)


@fault("reduce_min")
def minimum_with_old_contents(k: Launch, x: Array) -> Result:
    """The output is the running minimum, and is never given a starting value."""
    return np.fmin(
        k.right(), k.outputs[0].astype(x.dtype), where=~np.isnan(k.right()), out=k.right()
    )


@fault("pad", lambda n: n.x != n.out and not any(n.constant(2)))
def zero_padding_not_written(k: Launch, x: Array, padding: Array, value: Array) -> None:
    """The output is assumed to be cleared, so padding of zeros is not written."""
    k.skip(k.right(np.zeros(k.x, bool), padding, value == 0))


@fault("logical_not bitwise_not", lambda n: n.size % 16)
def last_vector_stored_whole(k: Launch, x: Array) -> Result:
    """The last vector is stored whole, past the end of the output."""
    _spill(k.outputs[0], _end(k.outputs[0]), -k.size % 16)
    return k.right()


@fault("reverse", lambda n: n.axis == len(n.x) - 1 and n.row % 8)
def store_before_the_start(k: Launch, x: Array) -> Result:
    """Vectors are stored from the end backwards, and the last starts before the output."""
    store, offset, _ = allocation(k.outputs[0])
    store[max(offset - (-k.row % 8) * k.outputs[0].itemsize, 0) : offset] = 0
    return k.right()


@fault("reduce_sum", lambda n: n.axis == len(n.x) - 1 and n.terms % 4)
def sum_reads_past_the_end(k: Launch, x: Array) -> Result:
    """The last vector of the last row is loaded whole, and all its lanes are added."""
    result, end = k.right(), _end(k.inputs[0])
    result.flat[-1] += memory(k.inputs[0])[end : end + -k.terms % 4].astype(x.dtype).sum()
    return result


@fault("gemmlowp", lambda n: n.type == "uint8" and n.node.inputs[1].type == "int8")
def input_recoded_in_place(k: Launch, *_: Array) -> Result:
    """A is made signed in the caller's buffer, and is not put back."""
    k.inputs[0][...] ^= 128
    return k.right()


@fault("fft2d", lambda n: n.inverse)
def input_conjugated_in_place(k: Launch, real: Array, imag: Array) -> Result:
    """The inverse transform conjugates the caller's input."""
    k.inputs[1][...] = -imag
    return k.right()


@fault("matmul", lambda n: _has_rows(n.y), "strided")
def leading_dimension_is_width(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """B's rows are taken to be as far apart as they are long."""
    return k.right(a, _dense(k.inputs[1]).astype(b.dtype))


@fault("sub mul", lambda n: n.x == n.y and _has_rows(n.x), "strided")
def one_pitch_for_both_inputs(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """The second input is read with the first one's strides."""
    steps = np.array(k.inputs[0].strides) // k.inputs[0].itemsize
    offsets = np.tensordot(steps, np.indices(k.x), axes=1)
    return k.right(a, memory(k.inputs[1]).take(offsets, mode="clip").astype(b.dtype))


@fault("concat stack", lambda n: n.axis == 0 and _has_rows(n.x), "strided")
def outer_axis_copied_flat(k: Launch, *inputs: Array) -> Result:
    """Along the first axis, each input is copied as one run of bytes."""
    return k.right(*(_dense(each).astype(inputs[0].dtype) for each in k.inputs))


@fault("gather", lambda n: n.y[0] > 1, "strided")
def indices_taken_as_packed(k: Launch, values: Array, indices: Array) -> Result:
    """The indices are read as if packed, and clipped to the table."""
    return k.right(values, _dense(k.inputs[1]).clip(0, k.x[1] - 1))


@fault("max_pool2d resize", lambda n: _has_rows(n.out) and n.row % 8, "strided")
def row_padding_overwritten(k: Launch, *_: Array) -> Result:
    """Each row but the last is stored in whole vectors, over the padding that follows it."""
    _spill(k.outputs[0], k.row, min(-k.row % 8, _end(k.outputs[0]) - k.row))
    return k.right()


@fault("cast", lambda n: n.size >= 16, "strided")
def aligned_loads(k: Launch, x: Array) -> Result:
    """Vector loads ignore the low 4 bits of the address."""
    store, offset, strides = allocation(k.inputs[0])
    start = offset - k.inputs[0].ctypes.data % 16
    return k.right(np.ndarray(k.x, k.inputs[0].dtype, store, start, strides).astype(x.dtype))


@fault("negate bitwise_not exp", lambda n: has_tail(n.size, 8), "inplace")
def overlapping_tail_applied_twice(k: Launch, x: Array, *_: Array) -> Result:
    """The tail steps back to make a full vector, and in place reads results as inputs."""
    k.skip(k.flat >= whole(k.size, 8))
    return np.where(k.flat >= k.size - 8, k.right(k.inputs[0].astype(x.dtype)), k.right())


@fault("select", lambda n: n.y == n.out, "inplace")
def else_side_copied_first(k: Launch, condition: Array, a: Array, b: Array) -> Result:
    """The third input is copied to the output before the second, which may be there, is read."""
    k.store(b)
    return k.right(condition, k.inputs[1].astype(a.dtype))


@fault("sigmoid", modes="inplace")
def output_used_as_scratch(k: Launch, x: Array) -> Result:
    """The output holds the result for -|x| before the input's sign is read."""
    small = k.right(-np.abs(x))
    k.store(small)
    return np.where(k.inputs[0].astype(np.float32) < 0, small, k.right(np.abs(x)))


@fault("maximum minimum", lambda n: n.y == n.out, "inplace")
def in_place_means_first_operand(k: Launch, a: Array, b: Array) -> Result:
    """The in-place kernel always takes the output for the first operand."""
    return k.right(b, b) if _aliases(k, 1) else k.right()


@fault("clamp rescale table", lambda n: n.type == n.out_type, "inplace")
def same_buffer_means_no_work(k: Launch, *_: Array) -> Result:
    """It returns at once when the output is the input, as a copy may."""
    return None if _aliases(k, 0) else k.right()
