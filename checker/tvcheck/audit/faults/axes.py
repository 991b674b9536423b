"""Faults at one rank, axis or permutation, and in how data is laid out."""

import math

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import slice_axis
from tvcore.model.types import Array


@fault("transpose_conv2d", lambda n: n.out[0] > 1, report="ggml-org/ggml/issues/1448")
def first_image_only(call: Call, *_: Array) -> Output:
    """Only the first image of a batch is computed, and the others are zero."""
    return np.where(call.along(0) == 0, call.right(), 0)


@fault(
    "transpose",
    lambda n: np.argsort(n.perms).tolist() != n.perms,
    report="webonnx/wonnx/issues/112",
)
def inverse_permutation(call: Call, x: Array) -> Output:
    """Only a permutation that is its own inverse works: the inverse is applied."""
    return x.transpose(np.argsort(call.perms)).reshape(call.out)


@fault("pad", lambda n: len(n.x) > 1, report="llvm/torch-mlir/pull/3485")
def pads_of_other_axes(call: Call, x: Array, padding: Array, value: Array) -> Output:
    """The list of pads is read in the wrong order of axes."""
    result = np.pad(
        x,
        [(0, new - old) for new, old in zip(call.out, call.x, strict=True)],
        constant_values=value[0],
    )
    return np.roll(result, padding[::2][::-1], range(x.ndim))


@fault(
    "matmul",
    lambda n: n.type == "float32" and n.terms > 1,
    report="microsoft/onnxruntime/issues/20030",
)
def packed_wide_read_narrow(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """B is packed 16 columns wide, and read by a kernel that expects 4."""
    wide = np.pad(b, [(0, 0), (0, 0), (0, -call.row % 16)]).reshape(len(b), call.terms, -1, 16)
    narrow = wide.swapaxes(1, 2).reshape(len(b), -1, call.terms, 4).swapaxes(1, 2)
    return call.right(a, narrow.reshape(len(b), call.terms, -1)[..., : call.row])


@fault("abs ceil floor", lambda n: len(n.out) > 4 and math.prod(n.out[:-4]) > 1)
def four_axes_only(call: Call, x: Array) -> None:
    """The loops cover the last four axes."""
    call.skip(call.flat >= math.prod(call.out[-4:]))


@fault("reverse tile slice", lambda n: len(n.out) == 6 and n.out[0] > 1)
def sixth_axis_ignored(call: Call, *_: Array) -> None:
    """The loops cover five axes."""
    call.skip(call.along(0) > 0)


@fault("cast reciprocal identity", lambda n: not n.out)
def rank_zero_is_empty(call: Call, x: Array) -> None:
    """A tensor of rank 0 is taken to have no elements."""


@fault("reshape", lambda n: not n.out)
def reshape_to_scalar_is_empty(call: Call, *_: Array) -> None:
    """An empty list of sizes is taken to mean no elements."""


@fault("reshape", lambda n: len(n.x) == 4 != len(n.out))
def reshape_sees_channels_first(call: Call, x: Array, shape: Array) -> Output:
    """Rank-4 tensors are held channels first, and are reshaped as they lie."""
    return call.right(x.transpose(0, 3, 1, 2))


@fault("transpose", lambda n: len(n.x) > 2 and 1 in n.x and n.perms != sorted(n.perms))
def unit_axis_dropped_by_position(call: Call, x: Array) -> Output:
    """An axis of length 1 is removed from the permutation by its place, not its number."""
    unit = call.x.index(1)
    perms = np.argsort(np.argsort(np.delete(call.perms, unit)))
    return x.squeeze(unit).transpose(perms).reshape(call.out)


@fault("transpose", lambda n: n.x == n.out and n.perms != sorted(n.perms))
def same_shape_means_copy(call: Call, x: Array) -> Output:
    """A transpose that keeps the shape is taken for a copy."""
    return x


@fault(
    "transpose",
    lambda n: len(n.x) > 4 and n.perms[-1] == len(n.x) - 1 and n.perms[-2] != len(n.x) - 2,
)
def two_inner_axes_merged(call: Call, x: Array) -> Output:
    """Above rank 4, a last axis that stays in place is merged with the one before it."""
    outer = [axis for axis in call.perms if axis < x.ndim - 2]
    return x.transpose(*outer, -2, -1).reshape(call.out)


@fault(
    "reduce_sum reduce_max", lambda n: math.prod(n.x[: n.axis]) > 1 < math.prod(n.x[n.axis + 1 :])
)
def middle_axis_outer_stride(call: Call, x: Array) -> Output:
    """For a middle axis, the outer stride leaves out the length of that axis."""
    outer = math.prod(call.x[: call.axis])
    rows = x.reshape(outer * call.terms, -1)[np.arange(outer)[:, None] + np.arange(call.terms)]
    return call.right(rows.reshape(call.x))


@fault("reduce_min reduce_product", lambda n: n.terms == 1)
def unit_axis_not_reduced(call: Call, x: Array) -> None:
    """The result is stored inside the loop over the second and later elements."""


@fault("argmax", lambda n: n.terms == 1)
def argmax_of_one_is_a_copy(call: Call, x: Array) -> Output:
    """The shortcut for reducing an axis of length 1 copies the input."""
    return x.reshape(call.out)


@fault("argmax", lambda n: math.prod(n.x[n.axis + 1 :]) > 1)
def argmax_gives_offset(call: Call, x: Array) -> Output:
    """The offset in memory is returned, without dividing by the axis's stride."""
    return call.right() * math.prod(call.x[call.axis + 1 :])


@fault("reduce_all reduce_any", lambda n: len(n.x) > 4 and n.axis >= 4)
def axis_in_two_bits(call: Call, x: Array) -> Output:
    """The axis is stored in two bits."""
    return np.resize(call.right(axis=call.axis % 4), call.out)


@fault("concat", lambda n: len({operand.shape for operand in n.node.inputs}) > 1)
def concat_assumes_equal_inputs(call: Call, *inputs: Array) -> None:
    """An input's offset is its number times the length of the first."""
    for number, array in enumerate(inputs):
        start = number * call.x[call.axis]
        target = slice_axis(call.outputs[0], call.axis, start, start + array.shape[call.axis])
        target[...] = slice_axis(array, call.axis, 0, target.shape[call.axis])


@fault("concat", lambda n: n.axis > 1 and n.x[0] == 1 and math.prod(n.x[: n.axis]) > 1)
def unit_batch_means_contiguous(call: Call, *inputs: Array) -> Output:
    """Inputs are copied end to end whenever the first axis has length 1."""
    return np.concatenate([array.ravel() for array in inputs]).reshape(call.out)


@fault("concat stack", lambda n: n.count == 1)
def single_input_not_copied(call: Call, x: Array) -> None:
    """A list of one input is taken for an operator that does nothing."""


@fault("stack", lambda n: n.axis == len(n.x) > 0)
def stack_axis_clamped(call: Call, *inputs: Array) -> Output:
    """The new axis is limited to the inputs' last, so it cannot come after it."""
    return call.right(axis=call.axis - 1).reshape(call.out)


@fault("tile", lambda n: any(1 < old < new for new, old in zip(n.out, n.x, strict=True)))
def tile_repeats_elements(call: Call, x: Array, multiples: Array) -> Output:
    """Each element is repeated, and not the whole axis."""
    for axis, times in enumerate(multiples):
        x = x.repeat(times, axis)
    return x


@fault("slice", lambda n: len(n.x) > 2 and n.x[-1] == n.row and n.x[-2] != n.out[-2])
def full_rows_mean_contiguous(call: Call, x: Array, start: Array, size: Array) -> Output:
    """A slice of whole rows is copied as one run."""
    first = np.ravel_multi_index(tuple(start), call.x)
    return np.resize(x.ravel()[first:], call.out)


@fault("gather scatter", lambda n: n.x[0] > 1)
def indices_of_first_batch(call: Call, values: Array, indices: Array, *_: Array) -> Output:
    """Every batch uses the indices of the first."""
    return call.right(values, np.broadcast_to(indices[:1], indices.shape))


@fault("scatter", lambda n: n.y[1] < n.x[1])
def scatter_skips_the_copy(call: Call, values: Array, indices: Array, updates: Array) -> None:
    """Rows that no index names are not copied from the input."""
    np.put_along_axis(call.outputs[0], indices[..., None], call.inputs[2], axis=1)


@fault("depthwise_conv2d", lambda n: min(n.y[2:]) > 1)
def multiplier_is_outer(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """Output channels are ordered by multiplier first, and by input channel second."""
    sums = call.right(bias=np.zeros_like(bias)).reshape(*call.out[:3], *call.y[2:])
    return sums.swapaxes(3, 4).reshape(call.out) + bias


@fault("fft2d", lambda n: n.x[1] != n.x[2] and min(n.x[1:]) > 1)
def fft_assumes_square(call: Call, real: Array, imag: Array) -> Output:
    """The height and the width are exchanged."""
    turned = call.x[0], call.x[2], call.x[1]
    outputs = call.right(real.reshape(turned), imag.reshape(turned))
    return tuple(output.reshape(call.out) for output in outputs)


@fault("rfft2d", lambda n: n.x[2] > 1)
def nyquist_column_skipped(call: Call, real: Array) -> None:
    """The column at half the width is not written."""
    call.skip(call.along(2) == call.row - 1)


@fault("concat_shape", lambda n: n.count > 2)
def two_shapes_only(call: Call, first: Array, second: Array, *_: Array) -> None:
    """Only the first two shapes are joined."""
    call.skip(call.flat >= first.size + second.size)


@fault("slice_shape", lambda n: n.nonzero(1))
def shape_size_as_end(call: Call, x: Array, start: Array, size: Array) -> None:
    """The size is taken for the end."""
    call.skip(call.flat + start[0] >= size[0])


@fault("dim", lambda n: n.x[n.axis] != n.x[-1 - n.axis])
def dim_counts_from_the_end(call: Call, x: Array) -> Output:
    """Axes are numbered from the innermost."""
    return call.right(x.T)
