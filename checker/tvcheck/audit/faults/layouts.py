"""Fast paths that are chosen by too short a test of the operands' addresses and strides."""

import numpy as np

from tvcheck.api import allocation
from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import raw_memory
from tvcore.model.types import Array, Shape


def _is_aligned(array: Array, alignment: int) -> bool:
    return not array.ctypes.data % alignment


def _is_contiguous(*arrays: Array) -> bool:
    return all(array.flags.c_contiguous for array in arrays)


def _aligned_down(array: Array, alignment: int) -> Array:
    """The elements that are reached if the low bits of the array's address are ignored."""
    memory, offset, strides = allocation(array)
    start = offset - array.ctypes.data % alignment
    return np.ndarray(array.shape, array.dtype, memory, start, strides)


def _steps(array: Array) -> Shape:
    return tuple(stride // array.itemsize for stride in array.strides)


def _packed(shape: Shape) -> Shape:
    return _steps(np.empty(shape, np.uint8))


def _read(call: Call, index: int, steps: Shape) -> Array:
    """An input as it is read with other strides, in elements."""
    array = call.inputs[index]
    offsets = np.tensordot(steps, np.indices(array.shape), axes=1).astype(np.intp)
    return np.asarray(raw_memory(array).take(offsets, mode="clip"), call.arguments[index].dtype)


def _fills_its_span(array: Array) -> bool:
    """Whether the array has neither gaps nor repeats, in whatever order its axes lie."""
    return _is_contiguous(array.transpose(np.argsort(array.strides)[::-1]))


@fault("sub", lambda n: n.x == n.y and n.size >= 16, "strided")
def second_input_assumed_aligned(call: Call, a: Array, b: Array) -> Output:
    """The vector path tests the addresses of the first input and the output, but not the second."""
    first, second, output = *call.inputs, call.outputs[0]
    if _is_contiguous(first, second, output) and _is_aligned(first, 16) and _is_aligned(output, 16):
        b = _aligned_down(second, 16).astype(b.dtype)
    return call.right(a, b)


@fault("abs", lambda n: n.size >= 16, "strided")
def output_assumed_aligned(call: Call, x: Array) -> None:
    """The vector path tests the input's address alone, and its stores ignore the low 4 bits."""
    source, output = call.inputs[0], call.outputs[0]
    is_vectorised = _is_contiguous(source, output) and _is_aligned(source, 16)
    (_aligned_down(output, 16) if is_vectorised else output)[...] = call.right()


@fault("rms_norm layer_norm", lambda n: n.row >= 16, "strided")
def alignment_tested_for_narrower_vectors(call: Call, x: Array, *_: Array) -> Output:
    """Every address is tested for 16 bytes, but the input's loads need 32."""
    arrays = [*call.inputs, *call.outputs]
    if _is_contiguous(*arrays) and all(_is_aligned(array, 16) for array in arrays):
        x = _aligned_down(call.inputs[0], 32).astype(x.dtype)
    return call.right(x)


@fault("reduce_max", lambda n: len(n.x) == 2 and n.x[1] >= 8, "strided")
def pitch_assumed_aligned(call: Call, x: Array) -> Output:
    """Only the first row's address is tested, so later rows of a padded input are read early."""
    source, lanes = call.inputs[0], 16 // call.inputs[0].itemsize
    if _is_aligned(source, 16) and not _is_contiguous(source):
        x = _read(call, 0, (_steps(source)[0] // lanes * lanes, 1))
    return call.right(x)


@fault("maximum", lambda n: n.x == n.y and len(n.x) > 1, "views")
def dense_taken_for_same_order(call: Call, a: Array, b: Array) -> Output:
    """Inputs without gaps are walked as one run, though their axes lie in different orders."""
    if all(map(_fills_its_span, call.inputs)):
        b = _read(call, 1, _steps(call.inputs[0]))
    return call.right(a, b)


@fault("matmul", lambda n: n.y[0] > 1, "views")
def batch_stride_from_rows(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Where B's rows are dense, its matrices are taken to follow one another without a gap."""
    pitch, step = _steps(call.inputs[1])[1:]
    return call.right(a, _read(call, 1, (pitch * call.y[1], pitch, 1)) if step == 1 else b)


@fault("softmax", lambda n: n.row > 1, "views")
def inner_stride_ignored(call: Call, x: Array) -> Output:
    """The outer axes' strides are honoured, but a row's elements are taken to be adjacent."""
    return call.right(_read(call, 0, (*_steps(call.inputs[0])[:-1], 1)))


@fault("attention", lambda n: n.y[1] > 1 and n.y[2] > 1, "views")
def values_read_with_strides_of_keys(
    call: Call, query: Array, key: Array, value: Array, *_: Array
) -> Output:
    """Keys and values of one shape with dense rows are taken to lie alike."""
    keys, values = _steps(call.inputs[1]), _steps(call.inputs[2])
    is_alike = key.shape == value.shape and keys[-1] == values[-1] == 1
    return call.right(query, key, _read(call, 2, keys) if is_alike else value)


@fault("avg_pool2d", lambda n: n.row > 1, "views")
def output_follows_input_format(call: Call, *_: Array) -> None:
    """For an input with its channels first in memory, the output is written in that order too."""
    source, output, right = call.inputs[0], call.outputs[0], call.right()
    if _is_contiguous(np.moveaxis(source, -1, 1), output) and not _is_contiguous(source):
        right = np.moveaxis(right, -1, 1).reshape(call.out)
    call.store(right)


@fault("select", lambda n: n.x == n.out and n.row > 1, "views")
def zero_stride_taken_for_unset(call: Call, condition: Array, *_: Array) -> Output:
    """A stride of 0 in the condition is taken to mean that of a contiguous tensor."""
    pairs = zip(_steps(call.inputs[0]), _packed(call.x), strict=True)
    return call.right(_read(call, 0, tuple(step or usual for step, usual in pairs)))


@fault("reduce_sum", lambda n: n.terms > 1, "views")
def repeated_element_summed_once(call: Call, x: Array) -> Output:
    """A sum ends when its pointer reaches the last element, which with a stride of 0 is at once."""
    return call.right(x if call.inputs[0].strides[call.axis] else x.take([0], call.axis))
