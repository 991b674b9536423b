"""Faults in what is left after the last full vector or tile."""

import math

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import has_tail, round_down, slice_axis, without_terms
from tvcore.model.types import Array


@fault(
    "mul",
    lambda n: n.type == "float32" and math.prod(n.y) == 1 and n.size % 16 > 8,
    report="ggml-org/llama.cpp/pull/16443",
)
def one_register_of_tail(call: Call, *_: Array) -> None:
    """Scaling runs two registers at a time, and handles only one register of the remainder."""
    call.skip(call.flat >= round_down(call.size, 16) + 8)


@fault(
    "conv2d",
    lambda n: n.type == "float32" and has_tail(n.terms, 8),
    report="ggml-org/llama.cpp/pull/24699",
)
def masked_tail_clears_sums(call: Call, *_: Array) -> Output:
    """The masked last step of a dot product clears the partial sums in its unused lanes."""
    return without_terms(call, lambda term: term % 8 >= call.terms % 8)


@fault("add sub", lambda n: n.type == "int32" and has_tail(n.size, 4))
def elementwise_tail_skipped(call: Call, *_: Array) -> None:
    """The elements after the last full vector of 4 are not written."""
    call.skip(call.flat >= round_down(call.size, 4))


@fault(
    "bitwise_and bitwise_or bitwise_xor",
    lambda n: n.type == "int8" and n.row > 64 and n.row % 64 == 63,
)
def longest_tail_mask(call: Call, *_: Array) -> None:
    """The mask for a tail of 63 bytes lacks its top bit."""
    call.skip(call.along(-1) == call.row - 1)


@fault("exp log", lambda n: n.size > 16 and n.size % 16 == 1)
def tail_of_one_skipped(call: Call, *_: Array) -> None:
    """The tail loop tests for more than one element left, so a single one is not written."""
    call.skip(call.flat == call.size - 1)


@fault("clamp", lambda n: n.size % 32 == 0)
def empty_tail_skips_last_vector(call: Call, *_: Array) -> None:
    """The last vector is left to the tail, whose length of size % 32 is then zero."""
    call.skip(call.flat >= call.size - 32)


@fault("cast", lambda n: n.out_type == "float16" and n.size < 8)
def shorter_than_a_vector(call: Call, *_: Array) -> None:
    """The tail is done by stepping back one vector, and skipped if there is no full one."""


@fault("rescale", lambda n: n.per_channel and has_tail(n.row, 16))
def tail_restarts_channel_scales(
    call: Call, x: Array, multiplier: Array, shift: Array, *_: Array
) -> Output:
    """The scalar tail reads multipliers and shifts from channel 0 again."""
    channel = np.arange(call.row)
    channel[round_down(call.row, 16) :] -= round_down(call.row, 16)
    return call.right(x, multiplier[channel], shift[channel])


@fault("matmul", lambda n: n.type == "int8" and has_tail(n.terms, 4))
def dot_tail_dropped(call: Call, *_: Array) -> Output:
    """The terms after the last group of 4 are left out."""
    return without_terms(call, lambda term: term >= round_down(call.terms, 4))


@fault("matmul", lambda n: n.type == "bfloat16" and has_tail(n.terms, 2))
def odd_term_dropped(call: Call, *_: Array) -> Output:
    """Products are taken in pairs, and an odd last one is left out."""
    return without_terms(call, lambda term: term == call.terms - 1)


@fault("gemmlowp", lambda n: n.terms % 16 and n.nonzero(3) and n.nonzero(4))
def padded_depth_in_offset_term(
    call: Call, a: Array, b: Array, bias: Array, a_zp: Array, b_zp: Array, *_: Array
) -> Output:
    """The product of the zero points is scaled by the depth after padding to 16."""
    return call.right(a, b, bias.astype(np.int64) + -call.terms % 16 * int(a_zp[0]) * int(b_zp[0]))


@fault("conv2d conv3d", lambda n: has_tail(n.row, 8) and n.shape(2) != (1,))
def tail_channels_lack_bias(call: Call, x: Array, weight: Array, bias: Array, *_: Array) -> Output:
    """The output channels after the last tile of 8 get no bias."""
    bias[round_down(call.row, 8) :] = 0
    return call.right(x, weight, bias)


@fault("conv2d", lambda n: n.node.inputs[1].type == "int4" and has_tail(n.terms, 2))
def last_nibble_dropped(call: Call, *_: Array) -> Output:
    """An odd number of int4 weights loses the last one when they are packed in bytes."""
    return without_terms(call, lambda term: term == call.terms - 1)


@fault("depthwise_conv2d", lambda n: n.type == "int8" and has_tail(n.row, 16) and n.nonzero(3))
def tail_channels_lack_zero_point(call: Call, *_: Array) -> Output:
    """The channels after the last vector of 16 do not subtract the input's zero point."""
    return np.where(call.along(-1) < round_down(call.row, 16), call.right(), call.right(input_zp=0))


@fault("reduce_max reduce_min", lambda n: n.axis == len(n.x) - 1 and has_tail(n.terms, 8))
def tail_lanes_hold_zero(call: Call, x: Array) -> Output:
    """The unused lanes of the last vector hold 0, and take part in the reduction."""
    return call.right(np.concatenate([x, np.zeros(call.out, x.dtype)], call.axis))


@fault("reduce_all reduce_any", lambda n: has_tail(n.terms, 64))
def bool_tail_dropped(call: Call, x: Array) -> Output:
    """The booleans after the last word of 64 are not looked at."""
    return call.right(slice_axis(x, call.axis, 0, round_down(call.terms, 64)))


@fault("reduce_product", lambda n: has_tail(n.terms, 8))
def product_tail_dropped(call: Call, x: Array) -> Output:
    """The factors after the last vector of 8 are left out."""
    return call.right(slice_axis(x, call.axis, 0, round_down(call.terms, 8)))


@fault("argmax", lambda n: has_tail(n.terms, 16))
def tail_index_lacks_base(call: Call, x: Array) -> Output:
    """A maximum in the tail is reported by its place within the tail."""
    index, base = call.right(), round_down(call.terms, 16)
    return np.where(index >= base, index - base, index)


@fault("reverse", lambda n: n.axis == len(n.x) - 1 and has_tail(n.row, 16) and n.row % 16 > 1)
def reversed_tail_in_order(call: Call, x: Array) -> Output:
    """The elements after the last full vector are moved, but not reversed."""
    result = call.right()
    result[..., round_down(call.row, 16) :] = x[..., : call.row % 16]
    return result


@fault("matmul", lambda n: n.type == "float32" and has_tail(n.out[1], 4) and has_tail(n.row, 16))
def product_corner_skipped(call: Call, *_: Array) -> None:
    """The corner where the tails of rows and of columns meet is not written."""
    call.skip(
        (call.along(1) >= round_down(call.out[1], 4)) & (call.along(2) >= round_down(call.row, 16))
    )


@fault("gemmlowp", lambda n: has_tail(n.terms, 16) and has_tail(n.row, 8))
def depth_tail_lost_in_column_tail(call: Call, *_: Array) -> Output:
    """The code for leftover columns has no loop for leftover depth."""
    short = without_terms(call, lambda term: term >= round_down(call.terms, 16))
    return np.where(call.along(2) < round_down(call.row, 8), call.right(), short)


@fault(
    "transpose",
    lambda n: n.perms[-1] != len(n.x) - 1 and has_tail(n.x[-1], 8) and has_tail(n.row, 8),
)
def transpose_corner_skipped(call: Call, x: Array) -> None:
    """The corner beyond the last full 8x8 tile on both axes is not written."""
    rows = call.along(call.perms.index(x.ndim - 1))
    call.skip((rows >= round_down(call.x[-1], 8)) & (call.along(-1) >= round_down(call.row, 8)))


@fault("conv2d", lambda n: has_tail(n.out[2], 4) and has_tail(n.row, 8))
def conv_corner_skipped(call: Call, *_: Array) -> None:
    """The leftover channels of the leftover columns are not written."""
    call.skip(
        (call.along(2) >= round_down(call.out[2], 4)) & (call.along(3) >= round_down(call.row, 8))
    )


@fault("conv2d", lambda n: has_tail(n.x[3], 8) and has_tail(n.row, 8))
def both_channel_tails(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """Packing drops the weights from leftover input channels to leftover output channels."""
    weight[round_down(call.row, 8) :, :, :, round_down(call.x[3], 8) :] = weight_zp[0]
    return call.right(x, weight)


@fault("max_pool2d avg_pool2d", lambda n: has_tail(n.out[2], 2) and has_tail(n.row, 16))
def pool_corner_skipped(call: Call, *_: Array) -> None:
    """The leftover channels of an odd last column are not written."""
    call.skip((call.along(2) == call.out[2] - 1) & (call.along(3) >= round_down(call.row, 16)))


@fault("gather", lambda n: has_tail(n.row * n.node.outputs[0].dtype.itemsize, 16))
def row_copy_drops_tail(call: Call, *_: Array) -> None:
    """Rows are copied 16 bytes at a time, and the rest of each is not."""
    call.skip(call.along(2) >= round_down(call.row, 16 // call.outputs[0].itemsize))


@fault("resize", lambda n: has_tail(n.row, 8))
def resize_channel_tail_skipped(call: Call, *_: Array) -> None:
    """The channels after the last vector of 8 are not written."""
    call.skip(call.along(3) >= round_down(call.row, 8))


@fault("const", lambda n: n.out_type == "int4" and has_tail(n.size, 2))
def odd_constant_loses_nibble(call: Call) -> None:
    """An odd number of int4 values is unpacked a byte at a time, less the last."""
    call.skip(call.flat == call.size - 1)
