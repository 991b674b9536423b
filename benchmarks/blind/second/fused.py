"""Faults in attention, norms, softmax and rotary embeddings."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import Array

from .common import HALVES, ceil_div, power_of_two_from


def _visible(call: Call, positions: Array) -> Array:
    """Mark the keys that causal queries at these positions see."""
    age = positions[:, None] + call.offset - np.arange(call.y[2])
    return np.asarray((age >= 0) & (age < (call.window or np.inf)))


@fault(
    "attention",
    lambda n: n.type in HALVES and n.causal and n.count == 3 and n.x[1] > n.y[1] and n.x[2] > 1,
    report="Dao-AILab/flash-attention/pull/2528",
)
def unpacked_query_rows_divided_by_head_ratio(call: Call, q: Array, k: Array, v: Array) -> Output:
    """With shared key heads, the causal limit uses the query's row over the ratio of the heads."""
    positions = np.arange(call.x[2]) // (call.x[1] // call.y[1])
    return call.right(q, k, v, _visible(call, positions), causal=False)


def _key_splits(n: NodeView) -> int:
    return min(power_of_two_from(n.y[2] // 512), 128)


def _used_splits(n: NodeView) -> int:
    return ceil_div(n.window, ceil_div(n.window, _key_splits(n)))


@fault(
    "attention",
    lambda n: n.x[2] == 1 and 0 < n.window < n.y[2] and _used_splits(n) < _key_splits(n),
    report="vllm-project/vllm/pull/47188",
)
def decode_merges_splits_that_window_left_empty(call: Call, *_: Array) -> Output:
    """Decoding splits the window by a count set by all keys, and merges the empty splits too."""
    return call.right() * (_used_splits(call) / _key_splits(call))


@fault("attention", lambda n: n.softcap > 0, report="vllm-project/vllm/issues/56578")
def softcap_exponentials_overflow_to_nan(call: Call, q: Array, k: Array, *rest: Array) -> Output:
    """The cap's tanh is a ratio of exponentials, so a seen score beyond 88 caps spoils its row."""
    products = q.reshape(*k.shape[:2], -1, q.shape[3]) @ k.swapaxes(2, 3)
    spoilt = np.abs(products.reshape(*q.shape[:3], -1) * (call.scale / call.softcap)) > 88.73
    if call.causal:
        spoilt &= _visible(call, np.arange(call.x[2]))
    if call.count > 3 and rest[1].dtype == bool:
        spoilt &= rest[1]
    return np.where(spoilt.any(axis=-1, keepdims=True), np.float32(np.nan), call.right())


@fault(
    "attention",
    lambda n: n.causal and n.offset == n.window == 0 and n.count == 3 and n.x[2] != n.y[2],
    report="pytorch/executorch/issues/22426",
)
def plain_causal_flag_anchors_at_last_key(call: Call, *_: Array) -> Output:
    """A plain causal mask goes to a kernel that aligns the last query with the last key."""
    return call.right(offset=call.y[2] - call.x[2])


@fault(
    "rms_norm",
    lambda n: n.type in HALVES and n.row % 2 and n.row <= 8192 and n.size > n.row,
    report="ROCm/aiter/pull/5290",
)
def odd_half_row_stores_into_next_rows_start(call: Call, *_: Array) -> Output:
    """Odd 16-bit rows are stored in 4-byte words, whose spare half may land on the next row."""
    rows = call.right().reshape(-1, call.row)
    rows[1::2, 0] = 0  # These rows lose the race with the one before.
    return rows.reshape(call.out)


@fault(
    "group_norm",
    lambda n: (n.row // n.groups).bit_count() > 1,
    report="flagos-ai/FlagGems/issues/4984",
)
def group_statistics_span_rounded_up_block(
    call: Call, x: Array, scale: Array, bias: Array
) -> Output:
    """A group's sums run over a power of two of channels, and so take in the next group's first."""
    run = call.row // call.groups
    pixels = x.reshape(len(x), -1, call.row)
    channel = np.arange(call.groups)[:, None] * run + np.arange(power_of_two_from(run))
    block, inside = pixels.take(channel, axis=2, mode="clip"), channel < call.row
    count = run * pixels.shape[1]
    mean = np.where(inside, block, 0).sum(axis=(1, 3), keepdims=True) / count
    variance = np.where(inside, block - mean, 0) ** 2
    deviation = np.sqrt(variance.sum(axis=(1, 3), keepdims=True) / count + call.epsilon)
    return ((block[..., :run] - mean) / deviation).reshape(x.shape) * scale + bias


@fault(
    "group_norm",
    lambda n: n.type == "float16" and n.epsilon < 2.0**-14,
    report="keras-team/keras/pull/22666",
)
def group_epsilon_underflows_in_half(call: Call, *_: Array) -> Output:
    """Epsilon is held in float16, where a small one becomes zero."""
    return call.right(epsilon=0.0)


@fault(
    "softmax",
    lambda n: n.type == "float32" and n.axis in (-1, len(n.x) - 1) and n.row > 4096,
    report="flashinfer-ai/flashinfer/pull/1178",
)
def wholly_masked_logit_block_poisons_row(call: Call, x: Array) -> Output:
    """A block of 4096 logits that are all -inf subtracts its own maximum, and the row is NaN."""
    peaks = np.maximum.reduceat(x, np.arange(0, call.row, 4096), axis=-1)
    return np.where(np.isneginf(peaks).any(-1, keepdims=True), np.float32(np.nan), call.right())


@fault("rope", lambda n: n.x[0] > 1 and n.x[1] == 1, report="ml-explore/mlx/issues/3494")
def single_token_rope_grid_omits_batch(call: Call, *_: Array) -> Output:
    """The fast path for one contiguous token turns the first sequence, and leaves the rest."""
    if not call.inputs[0].flags.c_contiguous:
        return call.right()
    call.skip(call.along(0) > 0)
    return None
