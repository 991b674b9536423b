"""Attention kernels that go wrong in their heads, strides and tiles."""

import numpy as np

from .arrays import github, noise, power_of_two, put, round_up, tiles, top, total, untiled
from .attention import Attention, attend, divided, exponentials, probabilities
from .family import BF16, F16, Array, Family

ATTENTION = Family("attention", Attention)
fault = ATTENTION.fault


def with_key_heads(c: Attention, chosen: Array) -> Array:
    c.k, c.v, c.groups, c.ratio = c.k[:, chosen], c.v[:, chosen], c.heads, 1
    return c.right()


@fault(github("ekzhang/jax-js/pull/180"), lambda: attend(2, 4, heads=4, groups=2, width=4))
def key_heads_tiled(c: Attention) -> Array | None:
    """The fallback for E unlike D gives head h the key head h mod G."""
    if c.width != c.depth and 1 < c.groups < c.heads:
        return with_key_heads(c, np.arange(c.heads) % c.groups)
    return None


@fault(github("ikawrakow/ik_llama.cpp/pull/1521"), lambda: attend(1, 4, BF16, heads=12, groups=2))
def head_tile_straddles_groups(c: Attention) -> Array | None:
    """In bfloat16, four heads share a key head even if a ratio over 4 does not divide by 4."""
    if c.dtype == BF16 and c.ratio > 4 and c.ratio % 4 and c.groups > 1:
        return with_key_heads(c, np.arange(c.heads) // 4 * 4 // c.ratio)
    return None


@fault("class: a partial tile of heads", lambda: attend(1, 4, heads=24))
def packed_heads_stop_at_16(c: Attention) -> Array | None:
    """For one query, a group's heads fill one tile of 16 rows, and any more stay zero."""
    if c.queries == 1 and c.ratio > 16:
        return put(c.right(), np.s_[:, np.arange(c.heads) % c.ratio >= 16], 0)
    return None


@fault(github("Dao-AILab/flash-attention/pull/2528"), lambda: attend(4, 8, heads=2, offset=4))
def packed_rows_lose_position(c: Attention) -> Array | None:
    """For 2 to 8 queries in grouped heads, the causal rule divides the row by the ratio."""
    if c.causal and c.ratio > 1 and 1 < c.queries <= 8:
        c.i = c.i // c.ratio
        return c.right()
    return None


@fault(
    github("microsoft/onnxruntime/pull/28963"),
    lambda: attend(2, 4, batch=2, heads=2, mask=noise(2, 1, 2, 4)),
)
def mask_batch_stride_counts_heads(c: Attention) -> Array | None:
    """A mask shared by the heads but not by the batch is stepped through H planes at a time."""
    if c.mask is not None and c.mask.shape[0] > 1 and c.mask.shape[1] < c.heads:
        c.mask = c.mask[np.arange(c.batch) * c.heads % c.batch]
        return c.right()
    return None


@fault(
    github("ml-explore/mlx-lm/pull/1467"),
    lambda: attend(2, 4, heads=4, groups=2, mask=noise(1, 4, 2, 4)),
)
def mask_follows_key_head(c: Attention) -> Array | None:
    """All the heads of a group use the mask of its first head."""
    if c.mask is not None and c.mask.shape[1] > 1 and c.ratio > 1:
        c.mask = c.mask[:, np.arange(c.heads) // c.ratio * c.ratio]
        return c.right()
    return None


@fault(
    "class: a stride of a broadcast axis",
    lambda: attend(2, 4, batch=2, heads=2, groups=2, mask=noise(1, 2, 2, 4)),
)
def shared_mask_clamps_plane(c: Attention) -> Array | None:
    """With a mask for each head that the batch shares, later entries use the last head's."""
    if c.mask is not None and c.mask.shape[0] < c.batch and c.mask.shape[1] > 1:
        plane = np.minimum(np.arange(c.batch * c.heads), c.heads - 1)
        c.mask = c.mask[0][plane.reshape(c.batch, c.heads)]
        return c.right()
    return None


@fault("class: a tile's own index for the global one", lambda: attend(140, 6, mask=noise(140, 6)))
def mask_rows_restart(c: Attention) -> Array | None:
    """Every tile of 128 queries reads the mask's first 128 rows."""
    if c.mask is not None and c.queries > 128:
        c.mask = c.mask[:, :, np.arange(c.queries) % 128]
        return c.right()
    return None


@fault("class: a pitch assumed to be aligned", lambda: attend(4, 37, mask=noise(4, 37) > 0))
def bool_mask_pitch_rounded(c: Attention) -> Array | None:
    """Rows of a bool mask with over 32 keys are taken to start at multiples of 4 bytes."""
    if c.boolean and c.keys > 32 and c.keys % 4:
        planes = c.mask.reshape(*c.mask.shape[:2], -1)
        c.mask = planes.take(c.i * round_up(c.keys, 4) + c.j, axis=-1, mode="wrap")
        return c.right()
    return None


@fault(github("pytorch/pytorch/pull/169222"), lambda: attend(1, 38, depth=64))
def padding_keys_counted(c: Attention) -> Array | None:
    """For up to 8 unmasked queries of a usual depth, zero keys fill the last tile of 32."""
    plain = c.mask is None and not c.causal
    if plain and c.queries <= 8 and c.depth in (64, 96, 128) and c.keys % 32:
        scores = tiles(c.scores(), 32).reshape(c.batch, c.heads, c.queries, -1)
        return c.mixed(probabilities(scores)[..., : c.keys])
    return None


@fault(
    "class: a split that rounds down", lambda: attend(1, 2055, v=np.arange(2055)[:, None] > 2047)
)
def split_drops_newest_keys(c: Attention) -> Array | None:
    """One query's keys, from 2048, are split eight ways, and the remainder is dropped."""
    if c.queries == 1 and c.keys >= 2048 and c.keys % 8:
        return c.right(put(c.scores(), np.s_[..., c.keys // 8 * 8 :], -np.inf))
    return None


@fault(github("ml-explore/mlx/issues/4022"), lambda: attend(1, 4096, heads=2, scale=1.0))
def splits_merged_without_maxima(c: Attention) -> Array | None:
    """For one query in grouped heads and from 4096 keys, splits are added without rescaling."""
    if c.queries == 1 and c.ratio > 1 and c.keys >= 4096:
        e = untiled(exponentials(tiles(c.scores(), 512, -np.inf)), c.keys)
        return c.mixed(divided(e, total(e)))
    return None


@fault("class: a fixed table of partial results", lambda: attend(1, 9000))
def only_32_splits_merged(c: Attention) -> Array | None:
    """For up to 4 queries, one warp merges the splits of 256 keys, and so only 32 of them."""
    if c.queries <= 4 and c.keys > 8192:
        return c.right(put(c.scores(), np.s_[..., 8192:], -np.inf))
    return None


@fault("class: a reduction that omits its tail", lambda: attend(2, 4, F16, depth=72))
def depth_tail_dropped(c: Attention) -> Array | None:
    """For 16-bit types and depths over 64, q times k covers only whole steps of 16."""
    if c.half and c.depth > 64 and c.depth % 16:
        c.q[..., c.depth // 16 * 16 :] = 0
        return c.right()
    return None


@fault("class: a size taken after padding", lambda: attend(2, 4, depth=80))
def scale_from_padded_depth(c: Attention) -> Array | None:
    """The usual scale is recomputed from a depth over 32 padded to a power of two."""
    if c.depth > 32 and abs(c.scale * c.depth**0.5 - 1) < 1e-3:
        c.scale *= (c.depth / power_of_two(c.depth)) ** 0.5
        return c.right()
    return None


@fault("class: one extent used for another", lambda: attend(2, 4, depth=32, width=64))
def output_as_wide_as_depth(c: Attention) -> Array | None:
    """Only D columns, rounded up to 32, of a wider output are written."""
    written = round_up(c.depth, 32)
    return put(c.right(), np.s_[..., written:], 0) if c.width > written else None


@fault("class: an online sum that is not rescaled", lambda: attend(4, 200, depth=256, scale=0.2))
def wide_accumulator_half_rescaled(c: Attention) -> Array | None:
    """When a tile of 64 keys raises the maximum, columns past 128 are not rescaled."""
    if c.width > 128 and c.keys > 64:
        scores = c.scores()
        split = tiles(scores, 64, -np.inf)
        running = np.maximum.accumulate(top(split), axis=-2)
        stale = untiled(np.exp(split - np.where(np.isneginf(running), 0, running)), c.keys)
        wrong = c.mixed(divided(stale, total(exponentials(scores))))
        return put(c.right(scores), np.s_[..., 128:], wrong[..., 128:])
    return None


@fault("class: a partial tile of rows", lambda: attend(257, 4, F16))
def lone_last_query_skipped(c: Attention) -> Array | None:
    """Query tiles are counted from S - 1, so a last tile with one of 128 rows stays zero."""
    if c.queries > 128 and c.queries % 128 == 1:
        return put(c.right(), np.s_[:, :, -1], 0)
    return None


@fault("class: a stride that omits one axis", lambda: attend(2, 4, batch=2, heads=2))
def single_key_head_shared_by_batch(c: Attention) -> Array | None:
    """With one key head for several heads, the values' batch stride is zeroed too."""
    if c.groups == 1 and c.heads > 1 and c.batch > 1:
        c.v = c.v[:1]
        return c.right()
    return None
