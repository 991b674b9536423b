"""Attention kernels that hide the wrong keys."""

import numpy as np

from .arrays import github, noise, put, tiles, top, total
from .attention import Attention, attend, exponentials
from .family import BF16, F16, F32, Array, Family

ATTENTION = Family("attention", Attention)
fault = ATTENTION.fault


@fault(github("huggingface/transformers/issues/39408"), lambda: attend(1, 80, offset=79, window=64))
def long_window_one_too_wide(c: Attention) -> Array | None:
    """The tiled path, for windows from 64, lets in one more key."""
    if c.window >= 64:
        c.window += 1
        return c.right()
    return None


@fault(github("pytorch/executorch/issues/22426"), lambda: attend(4, 9, offset=0))
def zero_offset_means_bottom_right(c: Attention) -> Array | None:
    """An offset of zero is taken as unset, and replaced by L - S."""
    if c.causal and c.offset == 0 and c.keys > c.queries:
        c.offset = c.keys - c.queries
        return c.right()
    return None


@fault(github("ml-explore/mlx/issues/2835"), lambda: attend(1, 9, offset=4))
def one_query_sees_the_future(c: Attention) -> Array | None:
    """A single query is assumed to be the newest, and sees the cache's unused end."""
    return c.seeing(c.recent()) if c.causal and c.queries == 1 else None


@fault(github("huggingface/transformers/pull/41228"), lambda: attend(4, 12, offset=8, window=3))
def window_ignores_offset(c: Attention) -> Array | None:
    """With several queries, the window's far edge leaves out the offset."""
    if c.window and c.offset and c.queries > 1:
        return c.seeing(c.past() & (c.j > c.i - c.window))
    return None


@fault(github("Dao-AILab/flash-attention/pull/436"), lambda: attend(64, 80, offset=16))
def diagonal_spans_two_tiles(c: Attention) -> Array | None:
    """Only a query tile's last tile of 64 keys is masked, though an offset makes it two."""
    if c.causal and c.queries >= 64 and c.offset % 64 and not c.window:
        last = np.minimum(c.i // 64 * 64 + 63, c.queries - 1) + c.offset
        return c.seeing(c.past() | (c.j < np.minimum(last, c.keys - 1) // 64 * 64))
    return None


@fault("class: a tile skipped too eagerly", lambda: attend(160, 160, offset=0, window=20))
def window_start_from_last_query(c: Attention) -> Array | None:
    """The first tile of 128 keys is chosen for the last of 64 queries, not for the first."""
    if c.window and c.keys > 128 and c.queries > 1:
        last = np.minimum(c.i // 64 * 64 + 63, c.queries - 1)
        start = (last + c.offset - c.window + 1) // 128 * 128
        return c.seeing(c.past() & c.recent() & (c.j >= start))
    return None


@fault("class: a window kept only by whole tiles", lambda: attend(1, 600, offset=599, window=100))
def decode_window_by_pages(c: Attention) -> Array | None:
    """For one query and over 512 keys, the window's start is rounded down to a page of 16."""
    if c.window and c.queries == 1 and c.keys > 512:
        return c.seeing(c.past() & (c.j >= (c.offset - c.window + 1) // 16 * 16))
    return None


@fault("class: a shortcut with a wrong test", lambda: attend(2, 12, offset=10, window=4))
def window_dropped_for_short_query(c: Attention) -> Array | None:
    """The window is dropped when it is at least S, where the test should be on L."""
    return c.seeing(c.past()) if c.window >= c.queries > 1 else None


@fault(github("Dao-AILab/flash-attention/issues/1778"), lambda: attend(6, 4, offset=-2))
def negative_offset_clamped(c: Attention) -> Array | None:
    """A query before the first key sees that key, where it should give zeros."""
    if c.causal and c.offset < 0:
        return c.seeing((c.j <= np.maximum(c.i + c.offset, 0)) & c.recent())
    return None


@fault(
    "class: two features that exclude each other",
    lambda: attend(4, 4, mask=noise(4, 4), offset=0),
)
def additive_mask_replaces_causal(c: Attention) -> Array | None:
    """With an additive mask and S equal to L, the causal rule is assumed to be in the mask."""
    return c.seeing(True) if c.additive and c.causal and c.queries == c.keys else None


@fault(github("onnx/onnx/issues/7865"), lambda: attend(2, 3, mask=[0, -np.inf, 0], softcap=1.0))
def mask_before_softcap(c: Attention) -> Array | None:
    """An additive mask goes in before the cap, which makes -inf finite."""
    if c.additive and c.softcap:
        return c.right(c.limited(c.capped(c.masked(c.products()))))
    return None


@fault(
    github("Dao-AILab/flash-attention/pull/1025"),
    lambda: attend(6, 6, offset=0, window=2, softcap=1.0),
)
def window_before_softcap(c: Attention) -> Array | None:
    """The window is applied before the cap, so old keys keep a score of minus the cap."""
    if c.window and c.softcap:
        capped = c.capped(np.where(c.recent(), c.products(), -np.inf))
        return c.right(c.limited(c.masked(capped), c.past()))
    return None


@fault(
    "class: a finite stand-in for -inf",
    lambda: attend(1, 2, q=1, k=[[0], [9000]], mask=[True, False]),
)
def hidden_by_subtracting_10000(c: Attention) -> Array | None:
    """A bool mask subtracts 10000, which a large hidden score overcomes."""
    if c.boolean:
        scores = c.capped(c.products())
        blind = np.isneginf(top(c.limited(c.masked(scores))))
        return np.where(blind, 0, c.right(c.limited(np.where(c.mask, scores, scores - 10000))))
    return None


@fault(
    github("flashinfer-ai/flashinfer/pull/4401"),
    lambda: attend(2, 2, mask=[[False, True], [True, True]], offset=0),
)
def jointly_hidden_row_is_nan(c: Attention) -> Array | None:
    """Blind queries are found from the mask alone, so one blinded with the causal rule is NaN."""
    if c.mask is not None and c.causal:
        scores = c.scores()
        by_mask = np.isneginf(top(c.masked(np.float32(0))))
        return np.where(np.isneginf(top(scores)) & ~by_mask, np.nan, c.right(scores))
    return None


@fault("class: a finite stand-in for -inf", lambda: attend(2, 3, F16, mask=[[0], [-np.inf]]))
def blind_query_averages_values(c: Attention) -> Array | None:
    """In float16, a query whose additive mask is all -inf gets the mean of the values."""
    if c.additive and c.dtype == F16:
        scores = c.scores()
        return c.right(np.where(np.isneginf(top(scores)), 0, scores))
    return None


@fault(
    github("vllm-project/semantic-router/pull/3763"),
    lambda: attend(2, 200, mask=np.arange(200) >= 150),
)
def hidden_first_tile_is_nan(c: Attention) -> Array | None:
    """A query that sees keys, but whose mask hides all of the first 128, gets NaN."""
    if c.mask is not None and c.keys > 128:
        scores = c.scores()
        late = np.isneginf(top(c.masked(np.float32(0))[..., :128])) & np.isfinite(top(scores))
        return np.where(late, np.nan, c.right(scores))
    return None


@fault(github("ROCm/rocMLIR/pull/2371"), lambda: attend(1, 1024, offset=1023, window=100, v=1))
def empty_split_counts(c: Attention) -> Array | None:
    """With few queries and from 1024 keys, each hidden split of 256 adds 1 to the denominator."""
    if c.queries <= 4 and c.keys >= 1024:
        scores = c.scores()
        empty = np.isneginf(tiles(scores, 256, -np.inf).max(-1)).astype(F32)
        e = exponentials(scores)
        return c.mixed(e / (total(e) + total(empty)))
    return None


@fault(
    "class: a tile skipped too eagerly",
    lambda: attend(2, 256, mask=put(np.ones((2, 256), bool), np.s_[0, 64:], False)),
)
def tile_skipped_on_first_row(c: Attention) -> Array | None:
    """From 256 keys, a tile of 8 by 64 is skipped if the mask hides it from its first query."""
    if c.mask is not None and c.keys >= 256 and c.queries > 1:
        hidden = np.isneginf(tiles(c.masked(np.float32(0)), 64, -np.inf).max(-1))
        skipped = hidden[:, :, c.i[:, 0] // 8 * 8][..., c.j // 64]
        return c.right(np.where(skipped, -np.inf, c.scores()))
    return None


@fault(
    "class: a tile skipped too eagerly",
    lambda: attend(1, 160, mask=(np.arange(160) < 8) | (np.arange(160) >= 128)),
)
def stops_at_first_hidden_tile(c: Attention) -> Array | None:
    """A masked query stops at the first hidden tile of 32 after one in sight, despite any gap."""
    if c.mask is not None and c.keys > 64:
        seen = np.isfinite(tiles(c.masked(np.float32(0)), 32, -np.inf).max(-1))
        ended = np.logical_or.accumulate(np.logical_or.accumulate(seen, -1) & ~seen, -1)
        return c.right(np.where(ended[..., c.j // 32], -np.inf, c.scores()))
    return None


@fault(
    "class: a bias left out of a change of base", lambda: attend(4, 6, BF16, mask=3 * noise(4, 6))
)
def mask_not_in_base_two(c: Attention) -> Array | None:
    """In bfloat16, scores are scaled for exp2 but the additive mask is not."""
    if c.additive and c.dtype == BF16:
        c.mask = c.mask.astype(F32) * np.float32(np.log(2))
        return c.right()
    return None


@fault("class: a mask held in a narrower type", lambda: attend(2, 6, mask=noise(2, 6) - 300))
def mask_staged_in_float16(c: Attention) -> Array | None:
    """A float32 mask is converted to float16."""
    if c.additive and c.dtype == F32:
        c.mask = c.mask.astype(F16)
        return c.right()
    return None


@fault(
    "class: hidden keys in a statistic",
    lambda: attend(2, 2, q=1, k=[[0], [100]], offset=0),
)
def maximum_before_causal_mask(c: Attention) -> Array | None:
    """The maximum includes future keys in the diagonal tile of 32, and a large one drowns all."""
    if c.causal and c.queries > 1:
        scores = c.masked(c.capped(c.products()))
        peak = top(c.limited(scores, (c.j // 32 <= (c.i + c.offset) // 32) & c.recent()))
        scores = c.limited(scores)
        return c.right(np.where(scores - peak < -87, -np.inf, scores))
    return None
