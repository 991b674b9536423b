"""Wrong softmax kernels."""

import numpy as np

from .arrays import along, github, narrow_total, noise, put, ramp, through, tiles, top, total
from .family import BF16, F16, F32, GRID_LIMIT, Array, Family, Rows


class Softmax(Rows):
    def exponentials(self, peak: Array = None) -> Array:
        return np.exp(self.x - (top(self.x) if peak is None else peak))

    def right(self, peak: Array = None) -> Array:
        e = self.exponentials(peak)
        return e / total(e)


SOFTMAX = Family("softmax", Softmax)
fault = SOFTMAX.fault


@fault(github("ggml-org/llama.cpp/pull/18487"), lambda: along(noise(2, 37) - 200))
def padding_joins_maximum(c: Softmax) -> Array | None:
    """Zeros that fill the last vector of 16 join the maximum, so a very low row underflows."""
    return c.right(np.maximum(top(c.x), 0)) if c.n > 16 and c.n % 16 else None


@fault(github("tenstorrent/tt-metal/issues/52131"), lambda: along(noise(5, 3) + 100, axis=0))
def strided_path_not_shifted(c: Softmax) -> Array | None:
    """The path for an inner axis does not subtract the maximum."""
    return c.right(0) if c.inner > 1 else None


@fault("class: a reduction that omits its tail", lambda: along(put(noise(1, 67), (0, 66), 120)))
def maximum_skips_tail(c: Softmax) -> Array | None:
    """The maximum covers whole vectors of 8 only, so a towering entry after them overflows."""
    return c.right(top(c.x[:, : c.n // 8 * 8])) if c.n > 8 and c.n % 8 else None


@fault(
    github("flagos-ai/FlagGems/pull/330"),
    lambda: along(put(noise(1, 9000), np.s_[:, :3000], -np.inf)),
)
def online_leading_minus_infinity(c: Softmax) -> Array | None:
    """The looped path for rows over 8192 gives NaN if its first tile of 2048 is all -inf."""
    if c.n > 8192:
        return np.where(np.isneginf(top(c.x[:, :2048])), np.nan, c.right())
    return None


@fault(
    github("flashinfer-ai/flashinfer/pull/1178"),
    lambda: along(put(noise(1, 32000), np.s_[:, 50:], -np.inf)),
)
def empty_slice_spoils_row(c: Softmax) -> Array | None:
    """A vocabulary-sized row is cut in slices of 4096, and one of only -inf makes it NaN."""
    if c.n >= 24576:
        empty = np.isneginf(top(tiles(c.x, 4096, -np.inf))).any(1)
        return np.where(empty, np.nan, c.right())
    return None


@fault(github("tenstorrent/tt-metal/issues/56056"), lambda: along(np.full((1, 4), -np.inf), BF16))
def masked_row_is_even(c: Softmax) -> Array | None:
    """In bfloat16, a row of only -inf gets even weights."""
    if c.dtype == BF16:
        return np.where(np.isneginf(top(c.x)), 1 / c.n, c.right())
    return None


@fault(
    github("tenstorrent/tt-metal/issues/56056"), lambda: along(put(noise(1, 40), (0, 3), np.nan))
)
def vector_clamp_drops_nan(c: Softmax) -> Array | None:
    """In whole vectors of 16, the maximum and the clamp before exp take a NaN for -inf."""
    if c.n >= 16:
        lost = np.isnan(c.x) & (np.arange(c.n) < c.n // 16 * 16)
        c.x = np.where(lost, -np.inf, c.x)
        return c.right()
    return None


@fault(github("huggingface/candle/pull/3717"), lambda: along(np.zeros((1, 16384)), BF16))
def lanes_sum_in_bfloat16(c: Softmax) -> Array | None:
    """Each of 32 lanes keeps its share of the denominator in bfloat16."""
    if c.dtype == BF16:
        e = c.exponentials()
        return e / narrow_total(e, BF16, 32)
    return None


@fault(github("pytorch/pytorch/issues/147284"), lambda: along(put(noise(2, 781), (1, 0), 6)))
def unaligned_head_not_summed(c: Softmax) -> Array | None:
    """With an odd width between 512 and 1024, odd rows leave their first entry out of the sum."""
    if c.dtype == F32 and c.inner == 1 and 512 < c.n < 1024 and c.n % 2:
        e = c.exponentials()
        return e / total(put(e, np.s_[1::2, 0], 0))
    return None


@fault(github("intel/torch-xpu-ops/issues/4772"), lambda: along(noise(2, 300)))
def ninth_warp_not_summed(c: Softmax) -> Array | None:
    """For widths from 257 to 384, the tree of partial sums takes in only eight warps."""
    if c.inner == 1 and 256 < c.n <= 384:
        e = c.exponentials()
        return e / total(e[:, :256])
    return None


@fault(
    "class: exp clamped to a narrow type's range",
    lambda: along(put(np.full((1, 4096), -np.inf), (0, 0), 0), F16),
)
def exponent_has_a_floor(c: Softmax) -> Array | None:
    """The float16 exp clamps its argument at -9.7, so masked entries keep some weight."""
    if c.dtype == F16:
        e = np.exp(np.maximum(c.x - top(c.x), -9.7))
        return e / total(e)
    return None


@fault("class: exp built from exponent bits", lambda: along(put(noise(1, 16), (0, 2), -120)))
def exponent_field_wraps(c: Softmax) -> Array | None:
    """The vector exp guards only -inf, so its exponent wraps for entries 88 below the maximum."""
    if c.dtype == F32 and c.n >= 16:
        power = (c.x - top(c.x)) * np.float32(np.log2(np.e))
        wraps = (power < -128) & np.isfinite(power)
        e = np.where(wraps, np.exp2((power + 128) % 256 - 128), c.exponentials())
        return e / total(e)
    return None


@fault("class: a grid clipped to the device's limit", lambda: along(noise(66000, 2)))
def rows_past_grid_limit(c: Softmax) -> Array | None:
    """Rows after the first 65535 stay zero."""
    return put(c.right(), np.s_[GRID_LIMIT:], 0) if c.rows > GRID_LIMIT else None


@fault(
    github("tracel-ai/burn/issues/4770"),
    lambda: along(put(np.zeros((1, 150000)), (0, 0), 0.7), F16),
)
def denominator_overflows(c: Softmax) -> Array | None:
    """A sum past 65504 overflows on its way through float16, and the row becomes zeros."""
    if c.dtype == F16 and c.n > 65504:
        e = c.exponentials()
        return e / through(total(e), F16)
    return None


@fault("class: a stride that omits one axis", lambda: along(noise(2, 5, 3)))
def middle_axis_shares_sums(c: Softmax) -> Array | None:
    """With axes on both sides, every outer slice divides by the first slice's sums."""
    if c.outer > 1 and c.inner > 1:
        e = c.exponentials()
        return e / np.tile(total(e[: c.inner]), (c.outer, 1))
    return None


@fault("class: an online sum that is not rescaled", lambda: along(ramp(1100, 0, 20)))
def remainder_does_not_rescale(c: Softmax) -> Array | None:
    """The remainder after tiles of 1024 raises the maximum without rescaling the sum so far."""
    whole = c.n // 1024 * 1024
    if 0 < whole < c.n:
        e, head = c.exponentials(), c.x[:, :whole]
        before = total(np.exp(head - np.maximum(top(head), np.finfo(np.float32).min)))
        return e / (before + total(e[:, whole:]))
    return None


@fault("class: a fixed table of partial results", lambda: along(noise(1, 150000)))
def only_128_partial_sums(c: Softmax) -> Array | None:
    """The second pass adds at most 128 partial sums, of 1024 entries each."""
    if c.n > 131072:
        e = c.exponentials()
        return e / total(e[:, :131072])
    return None


@fault("class: a reduction over one element taken for a copy", lambda: along(noise(3, 1, 4)))
def unit_inner_axis_is_copied(c: Softmax) -> Array | None:
    """An axis of length 1 that is not the last is dropped, and the input copied."""
    return c.x if c.n == 1 and c.inner > 1 else None


@fault("class: a finite stand-in for -inf", lambda: along(noise(2, 9) - 1e9))
def maximum_starts_at_lowest_half(c: Softmax) -> Array | None:
    """The maximum starts at -65504 in every type, so a row of lower values underflows."""
    return c.right(np.maximum(top(c.x), -65504)) if c.dtype != F16 else None
