"""Faults at the seams of cache blocks, passes and threads' shares."""

import math

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import (
    has_tail,
    pool_counts,
    pool_means,
    pool_sums,
    round_down,
    slice_axis,
    without_terms,
)
from tvcore.model.types import Array


@fault("matmul", lambda n: n.type == "float32" and n.terms > 256)
def depth_block_overwrites(call: Call, *_: Array) -> Output:
    """Each block of 256 terms overwrites the output, where it should add to it."""
    return without_terms(call, lambda term: term < round_down(call.terms - 1, 256))


@fault("matmul", lambda n: n.type == "float16" and n.terms > 1024)
def term_lost_at_block_seam(call: Call, *_: Array) -> Output:
    """Each block of 1024 terms after the first starts one term late."""
    return without_terms(call, lambda term: (term > 0) & (term % 1024 == 0))


@fault("gemmlowp", lambda n: n.terms > 512)
def bias_added_for_each_block(call: Call, a: Array, b: Array, bias: Array, *_: Array) -> Output:
    """The bias is added once for each block of 512 terms."""
    return call.right(a, b, bias.astype(np.int64) * math.ceil(call.terms / 512))


@fault("gemmlowp", lambda n: n.row > 256 and n.count > 5 and n.shape(5) != (1,))
def column_block_restarts_scales(call: Call, *arguments: Array) -> Output:
    """Each block of 256 columns reads the scales of the first block."""
    column = np.arange(call.row) % 256
    return call.right(multiplier=arguments[5][column], shift=arguments[6][column])


@fault("matmul", lambda n: n.out[1] > 128)
def row_block_not_repacked(call: Call, a: Array, *_: Array) -> Output:
    """Blocks of 128 rows after the first use the first block's packed rows."""
    return call.right(a[:, np.arange(call.out[1]) % 128])


@fault("matmul", lambda n: n.terms > 128 and n.row > 64)
def second_panel_of_second_block(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """After the first 128 terms, each panel of 64 columns is read at the first one's place."""
    b[:, 128:] = b[:, 128:, np.arange(call.row) % 64]
    return call.right(a, b)


@fault("conv2d", lambda n: n.x[3] > 64 and math.prod(n.taps) > 1)
def channel_block_keeps_tap(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """After the first 64 input channels, every tap uses the weights of the first tap."""
    weight[..., 64:] = weight[:, :1, :1, 64:]
    return call.right(x, weight)


@fault("conv2d", lambda n: n.out[1] > 32 and n.taps[0] > 1 and n.pad[0] > 0)
def strip_pads_its_top(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """Each strip of 32 output rows takes the row above it for padding."""
    right = call.right()
    weight[:, 0] = weight_zp[0]
    return np.where(call.along(1) % 32 == 0, call.right(x, weight), right)


@fault("depthwise_conv2d", lambda n: n.terms > 25)
def second_pass_drops_taps(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """The kernel for up to 25 taps is also chosen for larger windows."""
    weight.reshape(call.terms, -1)[25:] = weight_zp[0]
    return call.right(x, weight)


@fault("avg_pool2d", lambda n: n.terms > 9 and n.nonzero(1))
def zero_point_in_first_pass_only(call: Call, x: Array, x_zp: Array, *_: Array) -> Output:
    """The zero point is subtracted for the first pass of 9 taps alone."""
    counts = pool_counts(call)
    return pool_means(call, pool_sums(call) + np.maximum(counts - 9, 0) * int(x_zp[0]), counts)


@fault("reduce_sum", lambda n: n.is_float and has_tail(n.terms, 1024))
def last_partial_sum_dropped(call: Call, x: Array) -> Output:
    """The second stage adds the sums of full blocks of 1024 only."""
    return call.right(slice_axis(x, call.axis, 0, round_down(call.terms, 1024)))


@fault("argmax", lambda n: n.terms > 256)
def later_block_wins_ties(call: Call, x: Array) -> Output:
    """Within a block of 256 the first maximum wins, but between blocks the last."""
    last = call.terms - 1 - call.right(np.flip(x, call.axis))
    position = np.indices(call.x, sparse=True)[call.axis]
    is_top = x == np.take_along_axis(x, np.expand_dims(last, call.axis), call.axis)
    return (is_top & (position >= np.expand_dims(last - last % 256, call.axis))).argmax(call.axis)


@fault("sigmoid tanh", lambda n: n.size > 4096 and n.size % 3)
def thread_shares_round_down(call: Call, x: Array) -> None:
    """A large tensor is split among 3 threads, and the remainder goes to none."""
    call.skip(call.flat >= round_down(call.size, 3))


@fault("transpose", lambda n: n.perms[-1] != len(n.x) - 1 and min(n.x[-1], n.row) > 64)
def blocks_not_exchanged(call: Call, x: Array) -> Output:
    """The block beyond 64 on both axes is read from the first block's columns."""
    inner = np.moveaxis(x, call.perms[-1], -2)
    inner[..., 64:, 64:] = inner[..., 64:, : call.x[-1] - 64].copy()
    return call.right(x)


@fault("concat stack", lambda n: n.count > 32)
def inputs_past_first_launch(call: Call, *inputs: Array) -> None:
    """A launch takes 32 inputs, and no second one follows."""
    written = np.concatenate(inputs[:32], call.axis).shape[call.axis] if call.op == "concat" else 32
    call.skip(call.along(call.axis) >= written)


@fault("fft2d rfft2d", lambda n: n.x[2] > 1024)
def twiddle_table_too_short(call: Call, *_: Array) -> Output:
    """The table of twiddle factors has 1024 entries, so odd frequencies repeat even ones."""
    return tuple(output[..., np.arange(call.row) & ~1] for output in call.right())
