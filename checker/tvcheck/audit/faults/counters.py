"""Counters, sizes and indices that are too narrow."""

import numpy as np

from tvcheck.audit.fault import Result, fault
from tvcheck.audit.launch import Launch
from tvcheck.audit.parts import (
    packed,
    part,
    pool_counts,
    pool_means,
    pool_sums,
    resized,
    through,
    without_terms,
)
from tvcore.model.types import Array


@fault("argmax", lambda n: n.terms > 256, report="plaidml/plaidml/issues/1216")
def argmax_index_8_bits(k: Launch, x: Array) -> Result:
    """The index comes back modulo 256."""
    return k.right() % 256


@fault("argmax", lambda n: n.terms > 2**15)
def argmax_index_15_bits(k: Launch, x: Array) -> Result:
    """The index is kept in signed 16-bit lanes."""
    return through(k.right(), np.int16)


@fault("argmax", lambda n: n.terms > 2**16)
def argmax_index_16_bits(k: Launch, x: Array) -> Result:
    """The index is kept in unsigned 16-bit lanes."""
    return through(k.right(), np.uint16)


@fault("argmax", lambda n: n.type == "float16" and n.terms > 2049)
def argmax_index_in_float16(k: Launch, x: Array) -> Result:
    """The index is kept in a lane of the input's type, where it is rounded above 2048."""
    return through(k.right().clip(0, 65504), np.float16)


@fault("gather", lambda n: n.x[1] > 256)
def gather_index_8_bits(k: Launch, values: Array, indices: Array) -> Result:
    """Indices are narrowed to a byte for a table look-up."""
    return k.right(values, indices % 256)


@fault("gather", lambda n: n.x[1] > 2**15)
def gather_index_15_bits(k: Launch, values: Array, indices: Array) -> Result:
    """Indices are narrowed to int16, with saturation."""
    return k.right(values, indices.clip(0, 2**15 - 1))


@fault("scatter", lambda n: n.x[1] > 2**16)
def scatter_index_16_bits(k: Launch, values: Array, indices: Array, updates: Array) -> Result:
    """Indices are narrowed to uint16."""
    return k.right(values, indices % 2**16)


@fault("gather", lambda n: n.y[1] > 65535, report="ggml-org/ggml/issues/877")
def gather_grid_limit(k: Launch, *_: Array) -> None:
    """The rows to fetch lie on a grid axis that ends at 65535, so the launch fails."""


@fault("conv2d", lambda n: n.out[2] > 65535, report="ggml-org/llama.cpp/pull/22944")
def conv_width_grid_limit(k: Launch, *_: Array) -> None:
    """The output's width lies on a grid axis that ends at 65535, so the launch fails."""


@fault("matmul", lambda n: n.out[0] > 65535)
def batch_grid_limit(k: Launch, *_: Array) -> None:
    """The grid is cut to 65535 batches, and the kernel does not loop over the rest."""
    k.skip(k.along(0) >= 65535)


@fault("abs negate", lambda n: n.size >= 2**16)
def element_count_16_bits(k: Launch, *_: Array) -> None:
    """The number of elements is a uint16."""
    k.skip(k.flat >= k.size % 2**16)


@fault("select", lambda n: n.row >= 2**15)
def row_length_15_bits(k: Launch, *_: Array) -> None:
    """The length of a row is an int16, and a negative one means no work."""
    k.skip(k.along(-1) >= through(np.array(k.row), np.int16))


@fault("reduce_sum", lambda n: n.terms >= 2**16)
def reduction_length_16_bits(k: Launch, x: Array) -> Result:
    """The length of the axis is a uint16."""
    return k.right(part(x, k.axis, 0, k.terms % 2**16))


@fault("reduce_any", lambda n: n.terms >= 256)
def true_count_8_bits(k: Launch, x: Array) -> Result:
    """True values are summed in a byte, so 256 of them make false."""
    return x.sum(k.axis, keepdims=True) % 256 > 0


@fault("reduce_all", lambda n: n.terms >= 256)
def all_count_8_bits(k: Launch, x: Array) -> Result:
    """True values are summed in a byte, which is compared with the length."""
    return x.sum(k.axis, keepdims=True) % 256 == k.terms


@fault("reduce_max reduce_min", lambda n: n.terms > 2**15)
def extreme_offset_15_bits(k: Launch, x: Array) -> Result:
    """The search ends after 32768 elements."""
    return k.right(part(x, k.axis, 0, 2**15))


@fault("matmul gemmlowp", lambda n: n.terms >= 2**16)
def depth_16_bits(k: Launch, *_: Array) -> Result:
    """The depth is a uint16."""
    return without_terms(k, lambda term: term >= k.terms % 2**16)


@fault("avg_pool2d", lambda n: n.terms >= 256)
def window_count_8_bits(k: Launch, *_: Array) -> Result:
    """The divisor is counted in a byte that saturates."""
    return pool_means(k, pool_sums(k), pool_counts(k).clip(1, 255))


@fault("max_pool2d", lambda n: max(n.stride) >= 256)
def stride_8_bits(k: Launch, x: Array) -> Result:
    """Strides are stored in a byte."""
    rows, columns = (np.arange(k.out[1 + axis]) * (k.stride[axis] % 256) for axis in (0, 1))
    return k.right(stride=[1, 1])[:, rows][:, :, columns]


@fault("conv2d depthwise_conv2d", lambda n: max(n.pad[::2]) >= 128)
def pad_7_bits(k: Launch, *_: Array) -> Result:
    """Pads are stored in a signed byte."""
    return k.right(pad=through(np.array(k.pad), np.int8).tolist())


@fault("conv2d conv3d", lambda n: max(n.dilation) >= 256)
def dilation_8_bits(k: Launch, *_: Array) -> Result:
    """Dilations are stored in a byte."""
    return k.right(dilation=[each % 256 for each in k.dilation])


@fault("conv2d", lambda n: n.row > 256)
def output_channel_8_bits(k: Launch, x: Array, weight: Array, *_: Array) -> Result:
    """The filter of an output channel is found by an 8-bit index."""
    return k.right(x, weight[np.arange(k.row) % 256])


@fault("rescale", lambda n: n.per_channel and n.row > 256)
def channel_index_8_bits(k: Launch, x: Array, multiplier: Array, *_: Array) -> Result:
    """A channel's multiplier is found by an 8-bit index."""
    return k.right(x, multiplier[np.arange(k.row) % 256])


@fault("transpose", lambda n: n.size > 2**16)
def transpose_offset_16_bits(k: Launch, x: Array) -> Result:
    """The offset into the input is a uint16."""
    return k.right(packed(x.ravel()[: 2**16], k.x))


@fault("slice", lambda n: max(n.constant(1), default=2**15) >= 2**15)
def slice_start_15_bits(k: Launch, x: Array, start: Array, size: Array) -> Result:
    """Starts keep their low 15 bits."""
    return k.right(x, start % 2**15)


@fault("tile", lambda n: any(new >= 256 * old for new, old in zip(n.out, n.x, strict=True)))
def tile_multiple_8_bits(k: Launch, x: Array, multiples: Array) -> None:
    """Multiples are stored in a byte."""
    ends = multiples % 256 * np.array(k.x)
    k.skip(np.any([at >= end for at, end in zip(np.indices(k.out), ends, strict=True)], axis=0))


@fault("pad", lambda n: max(n.constant(1)[::2], default=256) >= 256)
def leading_pad_8_bits(k: Launch, x: Array, padding: Array, value: Array) -> Result:
    """The input is placed by leading pads that were stored in a byte."""
    lost = padding[::2] - padding[::2] % 256
    return k.right(x, padding + np.stack([-lost, lost], axis=1).ravel())


@fault("concat", lambda n: n.out[n.axis] - n.shape(-1)[n.axis] >= 2**16)
def concat_offset_16_bits(k: Launch, *inputs: Array) -> None:
    """An input's offset along the axis is a uint16."""
    offset = 0
    for each in inputs:
        length = each.shape[k.axis]
        part(k.outputs[0], k.axis, offset % 2**16, offset % 2**16 + length)[...] = each
        offset += length


@fault(
    "resize",
    lambda n: any(
        size * unit >= 2**15 for size, unit in zip(n.x[1:3], n.constant(1)[::2], strict=False)
    ),
)
def resize_position_15_bits(k: Launch, *_: Array) -> Result:
    """The scaled position is an int16."""
    return resized(k, lambda position, unit: np.divmod(through(position, np.int16), unit))


@fault("add_shape mul_shape exp2_shape const_shape")
def shape_value_16_bits(k: Launch, *_: Array) -> Result:
    """Sizes are held as uint16."""
    return k.right() % 2**16


@fault("dim", lambda n: n.terms >= 2**15)
def dim_15_bits(k: Launch, x: Array) -> Result:
    """The size comes back as an int16."""
    return through(k.right(), np.int16)
