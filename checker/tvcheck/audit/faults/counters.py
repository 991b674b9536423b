"""Counters, sizes and indices that are too narrow."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    pool_counts,
    pool_means,
    pool_sums,
    resized,
    round_trip,
    slice_axis,
    without_terms,
)
from tvcore.model.types import Array


@fault("argmax", lambda n: n.terms > 256, report="plaidml/plaidml/issues/1216")
def argmax_index_8_bits(call: Call, x: Array) -> Output:
    """The index comes back modulo 256."""
    return call.right() % 256


@fault("argmax", lambda n: n.terms > 2**15)
def argmax_index_15_bits(call: Call, x: Array) -> Output:
    """The index is kept in signed 16-bit lanes."""
    return round_trip(call.right(), np.int16)


@fault("argmax", lambda n: n.terms > 2**16)
def argmax_index_16_bits(call: Call, x: Array) -> Output:
    """The index is kept in unsigned 16-bit lanes."""
    return round_trip(call.right(), np.uint16)


@fault("argmax", lambda n: n.type == "float16" and n.terms > 2049)
def argmax_index_in_float16(call: Call, x: Array) -> Output:
    """The index is kept in a lane of the input's type, where it is rounded above 2048."""
    return round_trip(call.right().clip(0, 65504), np.float16)


@fault("gather", lambda n: n.x[1] > 256)
def gather_index_8_bits(call: Call, values: Array, indices: Array) -> Output:
    """Indices are narrowed to a byte for a table look-up."""
    return call.right(values, indices % 256)


@fault("gather", lambda n: n.x[1] > 2**15)
def gather_index_15_bits(call: Call, values: Array, indices: Array) -> Output:
    """Indices are narrowed to int16, with saturation."""
    return call.right(values, indices.clip(0, 2**15 - 1))


@fault("scatter", lambda n: n.x[1] > 2**16)
def scatter_index_16_bits(call: Call, values: Array, indices: Array, updates: Array) -> Output:
    """Indices are narrowed to uint16."""
    return call.right(values, indices % 2**16)


@fault("gather", lambda n: n.y[1] > 65535, report="ggml-org/ggml/issues/877")
def gather_grid_limit(call: Call, *_: Array) -> None:
    """The rows to fetch lie on a grid axis that ends at 65535, so the launch fails."""


@fault("conv2d", lambda n: n.out[2] > 65535, report="ggml-org/llama.cpp/pull/22944")
def conv_width_grid_limit(call: Call, *_: Array) -> None:
    """The output's width lies on a grid axis that ends at 65535, so the launch fails."""


@fault("matmul", lambda n: n.out[0] > 65535)
def batch_grid_limit(call: Call, *_: Array) -> None:
    """The grid is cut to 65535 batches, and the kernel does not loop over the rest."""
    call.skip(call.along(0) >= 65535)


@fault("abs negate", lambda n: n.size >= 2**16)
def element_count_16_bits(call: Call, *_: Array) -> None:
    """The number of elements is a uint16."""
    call.skip(call.flat >= call.size % 2**16)


@fault("select", lambda n: n.row >= 2**15)
def row_length_15_bits(call: Call, *_: Array) -> None:
    """The length of a row is an int16, and a negative one means no work."""
    call.skip(call.along(-1) >= round_trip(np.array(call.row), np.int16))


@fault("reduce_sum", lambda n: n.terms >= 2**16)
def reduction_length_16_bits(call: Call, x: Array) -> Output:
    """The length of the axis is a uint16."""
    return call.right(slice_axis(x, call.axis, 0, call.terms % 2**16))


@fault("reduce_any", lambda n: n.terms >= 256)
def true_count_8_bits(call: Call, x: Array) -> Output:
    """True values are summed in a byte, so 256 of them make false."""
    return x.sum(call.axis, keepdims=True) % 256 > 0


@fault("reduce_all", lambda n: n.terms >= 256)
def all_count_8_bits(call: Call, x: Array) -> Output:
    """True values are summed in a byte, which is compared with the length."""
    return x.sum(call.axis, keepdims=True) % 256 == call.terms


@fault("reduce_max reduce_min", lambda n: n.terms > 2**15)
def extreme_offset_15_bits(call: Call, x: Array) -> Output:
    """The search ends after 32768 elements."""
    return call.right(slice_axis(x, call.axis, 0, 2**15))


@fault("matmul gemmlowp", lambda n: n.terms >= 2**16)
def depth_16_bits(call: Call, *_: Array) -> Output:
    """The depth is a uint16."""
    return without_terms(call, lambda term: term >= call.terms % 2**16)


@fault("avg_pool2d", lambda n: n.terms >= 256)
def window_count_8_bits(call: Call, *_: Array) -> Output:
    """The divisor is counted in a byte that saturates."""
    return pool_means(call, pool_sums(call), pool_counts(call).clip(1, 255))


@fault("max_pool2d", lambda n: max(n.stride) >= 256)
def stride_8_bits(call: Call, x: Array) -> Output:
    """Strides are stored in a byte."""
    rows, columns = (np.arange(call.out[1 + axis]) * (call.stride[axis] % 256) for axis in (0, 1))
    return call.right(stride=[1, 1])[:, rows][:, :, columns]


@fault("conv2d depthwise_conv2d", lambda n: max(n.pad[::2]) >= 128)
def pad_7_bits(call: Call, *_: Array) -> Output:
    """Pads are stored in a signed byte."""
    return call.right(pad=round_trip(np.array(call.pad), np.int8).tolist())


@fault("conv2d conv3d", lambda n: max(n.dilation) >= 256)
def dilation_8_bits(call: Call, *_: Array) -> Output:
    """Dilations are stored in a byte."""
    return call.right(dilation=[step % 256 for step in call.dilation])


@fault("conv2d", lambda n: n.row > 256)
def output_channel_8_bits(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """The filter of an output channel is found by an 8-bit index."""
    return call.right(x, weight[np.arange(call.row) % 256])


@fault("rescale", lambda n: n.per_channel and n.row > 256)
def channel_index_8_bits(call: Call, x: Array, multiplier: Array, *_: Array) -> Output:
    """A channel's multiplier is found by an 8-bit index."""
    return call.right(x, multiplier[np.arange(call.row) % 256])


@fault("transpose", lambda n: n.size > 2**16)
def transpose_offset_16_bits(call: Call, x: Array) -> Output:
    """The offset into the input is a uint16."""
    return call.right(np.resize(x.ravel()[: 2**16], call.x))


@fault("slice", lambda n: max(n.constant(1), default=2**15) >= 2**15)
def slice_start_15_bits(call: Call, x: Array, start: Array, size: Array) -> Output:
    """Starts keep their low 15 bits."""
    return call.right(x, start % 2**15)


@fault("tile", lambda n: any(new >= 256 * old for new, old in zip(n.out, n.x, strict=True)))
def tile_multiple_8_bits(call: Call, x: Array, multiples: Array) -> None:
    """Multiples are stored in a byte."""
    ends = multiples % 256 * np.array(call.x)
    call.skip(
        np.any([at >= end for at, end in zip(np.indices(call.out), ends, strict=True)], axis=0)
    )


@fault("pad", lambda n: max(n.constant(1)[::2], default=256) >= 256)
def leading_pad_8_bits(call: Call, x: Array, padding: Array, value: Array) -> Output:
    """The input is placed by leading pads that were stored in a byte."""
    lost = padding[::2] - padding[::2] % 256
    return call.right(x, padding + np.stack([-lost, lost], axis=1).ravel())


@fault("concat", lambda n: n.out[n.axis] - n.shape(-1)[n.axis] >= 2**16)
def concat_offset_16_bits(call: Call, *inputs: Array) -> None:
    """An input's offset along the axis is a uint16."""
    offset = 0
    for array in inputs:
        length = array.shape[call.axis]
        slice_axis(call.outputs[0], call.axis, offset % 2**16, offset % 2**16 + length)[...] = array
        offset += length


@fault(
    "resize",
    lambda n: any(
        size * unit >= 2**15 for size, unit in zip(n.x[1:3], n.constant(1)[::2], strict=False)
    ),
)
def resize_position_15_bits(call: Call, *_: Array) -> Output:
    """The scaled position is an int16."""
    return resized(call, lambda position, unit: np.divmod(round_trip(position, np.int16), unit))


@fault("add_shape mul_shape exp2_shape const_shape")
def shape_value_16_bits(call: Call, *_: Array) -> Output:
    """Sizes are held as uint16."""
    return call.right() % 2**16


@fault("dim", lambda n: n.terms >= 2**15)
def dim_15_bits(call: Call, x: Array) -> Output:
    """The size comes back as an int16."""
    return round_trip(call.right(), np.int16)
