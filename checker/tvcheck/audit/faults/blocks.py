"""Faults at the seams of cache blocks, passes and threads' shares."""

import math

import numpy as np

from tvcheck.audit.fault import Result, fault
from tvcheck.audit.launch import Launch
from tvcheck.audit.parts import (
    has_tail,
    part,
    pool_counts,
    pool_means,
    pool_sums,
    whole,
    without_terms,
)
from tvcore.model.types import Array


@fault("matmul", lambda n: n.type == "float32" and n.terms > 256)
def depth_block_overwrites(k: Launch, *_: Array) -> Result:
    """Each block of 256 terms overwrites the output, where it should add to it."""
    return without_terms(k, lambda term: term < whole(k.terms - 1, 256))


@fault("matmul", lambda n: n.type == "float16" and n.terms > 1024)
def term_lost_at_block_seam(k: Launch, *_: Array) -> Result:
    """Each block of 1024 terms after the first starts one term late."""
    return without_terms(k, lambda term: (term > 0) & (term % 1024 == 0))


@fault("gemmlowp", lambda n: n.terms > 512)
def bias_added_for_each_block(k: Launch, a: Array, b: Array, bias: Array, *_: Array) -> Result:
    """The bias is added once for each block of 512 terms."""
    return k.right(a, b, bias.astype(np.int64) * math.ceil(k.terms / 512))


@fault("gemmlowp", lambda n: n.row > 256 and n.count > 5 and n.shape(5) != (1,))
def column_block_restarts_scales(k: Launch, *arguments: Array) -> Result:
    """Each block of 256 columns reads the scales of the first block."""
    column = np.arange(k.row) % 256
    return k.right(multiplier=arguments[5][column], shift=arguments[6][column])


@fault("matmul", lambda n: n.out[1] > 128)
def row_block_not_repacked(k: Launch, a: Array, *_: Array) -> Result:
    """Blocks of 128 rows after the first use the first block's packed rows."""
    return k.right(a[:, np.arange(k.out[1]) % 128])


@fault("matmul", lambda n: n.terms > 128 and n.row > 64)
def second_panel_of_second_block(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """After the first 128 terms, each panel of 64 columns is read at the first one's place."""
    b[:, 128:] = b[:, 128:, np.arange(k.row) % 64]
    return k.right(a, b)


@fault("conv2d", lambda n: n.x[3] > 64 and math.prod(n.taps) > 1)
def channel_block_keeps_tap(k: Launch, x: Array, weight: Array, *_: Array) -> Result:
    """After the first 64 input channels, every tap uses the weights of the first tap."""
    weight[..., 64:] = weight[:, :1, :1, 64:]
    return k.right(x, weight)


@fault("conv2d", lambda n: n.out[1] > 32 and n.taps[0] > 1 and n.pad[0] > 0)
def strip_pads_its_top(
    k: Launch, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Result:
    """Each strip of 32 output rows takes the row above it for padding."""
    right = k.right()
    weight[:, 0] = weight_zp[0]
    return np.where(k.along(1) % 32 == 0, k.right(x, weight), right)


@fault("depthwise_conv2d", lambda n: n.terms > 25)
def second_pass_drops_taps(
    k: Launch, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Result:
    """The kernel for up to 25 taps is also chosen for larger windows."""
    weight.reshape(k.terms, -1)[25:] = weight_zp[0]
    return k.right(x, weight)


@fault("avg_pool2d", lambda n: n.terms > 9 and n.nonzero(1))
def zero_point_in_first_pass_only(k: Launch, x: Array, x_zp: Array, *_: Array) -> Result:
    """The zero point is subtracted for the first pass of 9 taps alone."""
    counts = pool_counts(k)
    return pool_means(k, pool_sums(k) + np.maximum(counts - 9, 0) * int(x_zp[0]), counts)


@fault("reduce_sum", lambda n: n.is_float and has_tail(n.terms, 1024))
def last_partial_sum_dropped(k: Launch, x: Array) -> Result:
    """The second stage adds the sums of full blocks of 1024 only."""
    return k.right(part(x, k.axis, 0, whole(k.terms, 1024)))


@fault("argmax", lambda n: n.terms > 256)
def later_block_wins_ties(k: Launch, x: Array) -> Result:
    """Within a block of 256 the first maximum wins, but between blocks the last."""
    last = k.terms - 1 - k.right(np.flip(x, k.axis))
    position = np.indices(k.x, sparse=True)[k.axis]
    is_top = x == np.take_along_axis(x, np.expand_dims(last, k.axis), k.axis)
    return (is_top & (position >= np.expand_dims(last - last % 256, k.axis))).argmax(k.axis)


@fault("sigmoid tanh", lambda n: n.size > 4096 and n.size % 3)
def thread_shares_round_down(k: Launch, x: Array) -> None:
    """A large tensor is split among 3 threads, and the remainder goes to none."""
    k.skip(k.flat >= whole(k.size, 3))


@fault("transpose", lambda n: n.perms[-1] != len(n.x) - 1 and min(n.x[-1], n.row) > 64)
def blocks_not_exchanged(k: Launch, x: Array) -> Result:
    """The block beyond 64 on both axes is read from the first block's columns."""
    inner = np.moveaxis(x, k.perms[-1], -2)
    inner[..., 64:, 64:] = inner[..., 64:, : k.x[-1] - 64].copy()
    return k.right(x)


@fault("concat stack", lambda n: n.count > 32)
def inputs_past_first_launch(k: Launch, *inputs: Array) -> None:
    """A launch takes 32 inputs, and no second one follows."""
    written = np.concatenate(inputs[:32], k.axis).shape[k.axis] if k.op == "concat" else 32
    k.skip(k.along(k.axis) >= written)


@fault("fft2d rfft2d", lambda n: n.x[2] > 1024)
def twiddle_table_too_short(k: Launch, *_: Array) -> Result:
    """The table of twiddle factors has 1024 entries, so odd frequencies repeat even ones."""
    return tuple(each[..., np.arange(k.row) & ~1] for each in k.right())
