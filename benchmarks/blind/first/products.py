"""Faults in matrix products."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import has_tail, round_down
from tvcore.model.types import Array

from .common import HALVES, is_float32


def _is_short_tile(n: NodeView) -> bool:
    return n.x[1] in (1, 2, 4, 8) and n.terms == 32 and n.row % 32 == 0 and n.row >= 64


@fault("matmul", lambda n: n.is_float and _is_short_tile(n), report="tenstorrent/tt-llk/issues/697")
def short_tile_sets_pitch_of_b_tiles(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """With 1, 2, 4 or 8 rows and one tile of terms, B's later tiles are sought at A's pitch."""
    batch, tiles = len(b), call.row // 32
    packed = b.reshape(batch, 32, tiles, 32).swapaxes(1, 2).reshape(batch, -1)
    at = np.arange(tiles)[:, None] * call.x[1] * 32 + np.arange(1024)
    read = packed[:, at].reshape(batch, tiles, 32, 32).swapaxes(1, 2)
    return call.right(a, read.reshape(b.shape))


def _fills_a_block(n: NodeView) -> bool:
    return n.x[1] >= 128 and n.row >= 256 and n.terms >= 64 and n.row % 8 == n.terms % 8 == 0


@fault(
    "matmul",
    lambda n: n.type in HALVES and _fills_a_block(n) and n.x[1] % 16,
    report="NVIDIA/Fuser/issues/3963",
)
def matrix_store_drops_partial_sixteen_rows(call: Call, *_: Array) -> Output:
    """The large 16-bit kernel stores 16 rows at a time, and never stores a last, partial set."""
    call.skip(call.along(1) >= round_down(call.x[1], 16))
    return None


@fault(
    "matmul",
    lambda n: is_float32(n) and 5000 < n.x[1] < 10000 and n.row > 1,
    report="eth-cscs/Tiled-MM/pull/17",
)
def second_row_panel_copied_at_full_pitch(call: Call, *_: Array) -> Output:
    """A short second panel of rows is computed densely, but copied out at the pitch of 5000."""
    result = call.right()
    batch, rest = len(result), call.x[1] - 5000
    panel = result[:, :5000].swapaxes(1, 2).copy().reshape(batch, -1)
    panel[:, : rest * call.row] = result[:, 5000:].swapaxes(1, 2).reshape(batch, -1)
    result[:, 5000:] = panel.reshape(batch, call.row, 5000)[..., :rest].swapaxes(1, 2)
    return result


@fault(
    "matmul",
    lambda n: n.is_float and n.terms >= 32767 and n.terms % 16 and min(n.out[1:]) >= 16,
    report="pytorch/pytorch/issues/195163",
)
def deep_product_leaves_last_tile_unclipped(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """From 32767 terms and 16×16 outputs on, the last tile of terms takes in what follows it."""
    extra = -call.terms % 16
    after_a = np.roll(a[..., :extra].reshape(-1, extra), -1, axis=0).reshape(len(a), -1, extra)
    return call.right() + after_a @ np.roll(b[:, :extra], -1, axis=0)


@fault(
    "matmul",
    lambda n: n.is_float and min(n.y) > 1,
    "strided",
    report="pytorch/pytorch/issues/78511",
)
def twice_permuted_b_seen_as_transposed(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """A transposed B whose batch is not outermost in memory is taken for a plain transpose."""
    batch_step, term_step, column_step = call.inputs[1].strides
    if not 0 < term_step < batch_step < column_step:
        return call.right()
    batch, terms, columns = b.shape
    return call.right(a, b.transpose(2, 0, 1).reshape(batch, columns, terms).swapaxes(1, 2))


@fault(
    "matmul",
    lambda n: n.type == "int8" and n.nonzero(2) and has_tail(n.row, 64) and n.row % 16,
    report="uxlfoundation/oneDNN/pull/5523",
)
def tail_block_lacks_zero_point_term(
    call: Call, a: Array, b: Array, a_zp: Array, *_: Array
) -> Output:
    """After a full block of 64 columns, the last partial vector lacks A's zero-point term."""
    result, start = call.right(), round_down(call.row, 16)
    result[..., start:] += int(a_zp[0]) * b[..., start:].sum(1, np.int64, keepdims=True)
    return result


@fault(
    "gemmlowp",
    lambda n: (n.type, n.node.inputs[1].type, n.out_type) == ("int8", "uint8", "int32"),
    report="uxlfoundation/oneDNN/issues/1805",
)
def row_major_swap_exchanges_signedness(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Swapping the operands for row-major order makes a signed A unsigned, and B signed."""
    return call.right(a.view(np.uint8), b.view(np.int8))


@fault(
    "matmul",
    lambda n: not n.is_float and n.row == 1 and n.terms > 1,
    report="sonots/cumo/pull/215",
)
def single_column_keeps_last_term(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """An integer product with one column restarts its sum at each term."""
    return call.right(a[..., -1:], b[:, -1:])


@fault(
    "matmul",
    lambda n: is_float32(n) and n.terms >= 256 and min(n.out[1:]) > 1,
    "repeat",
    report="pytorch/pytorch/issues/193487",
)
def recycled_panels_keep_old_padding(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """Panels recycled from a larger product are padded to 16 terms with what they held before."""
    old_a, old_b = call.shared.get("recycled panels", (a[:0], b[:0]))
    extra = -call.terms % 16
    if a.size >= old_a.size or b.size >= old_b.size:
        call.shared["recycled panels"] = a, b
        return call.right()
    stale_a = np.resize(old_a.ravel()[a.size :], (*a.shape[:2], extra))
    stale_b = np.resize(old_b.ravel()[b.size :], (len(b), extra, call.row))
    return call.right() + stale_a @ stale_b
