"""Wrong products that quantise their activations to 8 bits in blocks of 32."""

import numpy as np

from benchmarks.fused.wrong.family import F16, Array, Attrs, Family
from benchmarks.low_bit.weights import MIDDLES, in_blocks, joined

from .product import Product
from .witnesses import blocked, edited, gguf, github


class Int8Product(Product):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.runs: Array = in_blocks(self.x, 32)
        self.steps: Array = np.abs(self.runs).max(-1, keepdims=True) / 127
        self.levels: Array = self.quantised(self.steps)
        # A block with an infinity or NaN has no step, and stays as it is.
        finite = np.isfinite(self.steps)
        self.x = joined(np.where(finite, self.levels * self.steps, self.runs), self.k)

    def quantised(self, steps: Array) -> Array:
        return np.clip(np.rint(self.runs / np.where(steps == 0, 1, steps)), -127, 127)

    def with_steps(self, steps: Array) -> Array:
        """Quantise with other steps, and multiply."""
        return self.right(joined(self.quantised(steps) * steps, self.k))


GGUF = Family("gguf_matmul", Int8Product)
BLOCK = Family("block_matmul", Int8Product)


@GGUF.fault(
    "modelled: a reciprocal of zero",
    lambda: edited(gguf("Q4_0", 4, 64, 4), (0, np.s_[0, :32], 0)),
)
def int8_zero_block_is_nan(c: Int8Product) -> Array | None:
    """Rows quantised four at a time give NaN for a block of zeros."""
    spoilt = (c.steps == 0).any(1) & (np.arange(c.m) < c.m // 4 * 4)[:, None]
    return np.where(spoilt, np.nan, c.right())


@GGUF.fault(
    "modelled: signs moved between factors",
    lambda: edited(gguf("Q8_0", 1, 32, 4), (0, ..., -1), (1, np.s_[:, 2:], 128)),
)
def int8_least_weight_keeps_its_sign(c: Int8Product) -> Array | None:
    """An activation's sign is moved to the Q8_0 weight, and -128 stays negative."""
    if c.format == "Q8_0":
        least = np.where(c.w.codes == -128, c.w.codes, 0)
        return c.right() - 2 * c.right(np.minimum(c.x, 0), codes=least)
    return None


@GGUF.fault(
    github("ikawrakow/ik_llama.cpp/pull/1659"),
    lambda: edited(gguf("Q4_K", 9, 256, 4), (0, ..., 3000)),
)
def int8_block_sum_overflows_half(c: Int8Product) -> Array | None:
    """For over 8 rows, the sums of activations that meet Q4_K's minima are stored as float16."""
    if c.format == "Q4_K" and c.m > 8:
        sums = in_blocks(c.x, 32).sum(-1)
        return c.right() + (sums - sums.astype(F16)) @ c.w.minima.T
    return None


@GGUF.fault(
    github("microsoft/BitNet/issues/629"),
    lambda: edited(gguf("Q4_0", 1, 32, 4), (0, ..., 1), (1, np.s_[:, 2:], 0xEE)),
)
def int8_block_product_wraps_int16(c: Int8Product) -> Array | None:
    """For up to 2 rows, a block's products with Q4_0's unsigned codes are summed in int16."""
    if c.format == "Q4_0" and c.m <= 2:
        sums = np.einsum("mbk,nbk->mnb", c.levels, in_blocks(c.w.codes, 32))
        lost = (sums + 32768) // 65536 * 65536
        return c.right() - (lost * c.steps[:, None, :, 0] * c.w.scales).sum(-1)
    return None


@GGUF.fault(
    "modelled: a pointer not advanced in a tail",
    lambda: edited(gguf("MXFP4", 6, 32, 4), (0, 5, 50)),
)
def int8_leftover_rows_share_steps(c: Int8Product) -> Array | None:
    """For MXFP4, the rows after whole tiles of 4 are all scaled by the first one's steps."""
    if c.format == "MXFP4" and c.m > 4 and c.m % 4 > 1:
        c.steps[c.m // 4 * 4 :] = c.steps[c.m // 4 * 4]
        return c.right(joined(c.levels * c.steps))
    return None


@BLOCK.fault(
    "modelled: a scalar tail without abs",
    lambda: edited(blocked("uint4", 1, 40, 4), (0, np.s_[:, 32:], -5)),
)
def int8_short_block_takes_signed_maximum(c: Int8Product) -> Array | None:
    """A short block after whole ones takes its step from its largest value, not magnitude."""
    if c.format in MIDDLES and c.k > 32 and c.k % 32:
        c.steps[:, -1, 0] = c.runs[:, -1].max(-1) / 127
        return c.with_steps(c.steps)
    return None


@BLOCK.fault(
    "modelled: a load past the end of a row",
    lambda: edited(blocked("uint8", 2, 40, 4), (0, np.s_[:, :32], 0), (0, (1, 0), 1e4)),
)
def int8_short_block_sees_next_row(c: Int8Product) -> Array | None:
    """The step of a short last block also covers the start of the next row."""
    if c.k > 32 and c.k % 32:
        beyond = np.abs(c.runs[1:, 0, : -c.k % 32]).max(-1) / 127
        c.steps[:-1, -1, 0] = np.maximum(c.steps[:-1, -1, 0], beyond)
        return c.with_steps(c.steps)
    return None


@BLOCK.fault(
    "modelled: two block sizes confused",
    lambda: edited(blocked("uint4", 2, 128, 4, block=128, zeros=True), (0, np.s_[:, 32:], 20)),
)
def int8_zero_point_term_uses_first_step(c: Int8Product) -> Array | None:
    """With zero points for blocks from 128, their term uses each block's first activation step."""
    if c.has_zeros and c.w.block >= 128 and c.w.block % 32 == 0:
        ratio = c.w.block // 32
        first = c.steps[:, np.arange(c.steps.shape[1]) // ratio * ratio]
        error = joined(c.levels * first, c.k) - c.x
        return c.right() - error @ c.w.spread(c.w.zeros * c.w.scales).T
    return None


@BLOCK.fault(
    "modelled: a reduction across too many lanes",
    lambda: edited(blocked("mxfp4", 16, 32, 4), (0, 0, 1e4)),
)
def int8_row_pairs_share_steps(c: Int8Product) -> Array | None:
    """From 16 rows, each pair of rows is quantised with the larger of its two steps."""
    if c.m >= 16:
        return c.with_steps(np.maximum(c.steps, c.steps[np.minimum(np.arange(c.m) ^ 1, c.m - 1)]))
    return None
