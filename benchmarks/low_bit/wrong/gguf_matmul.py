"""Wrong gguf_matmul kernels."""

import numpy as np

from benchmarks.fused.wrong.family import F16, F32, Array, Family
from benchmarks.low_bit.weights import half_at, in_blocks, joined, unpack_gguf

from .product import Product, misstrided
from .witnesses import edited, gguf, github, only

GGUF = Family("gguf_matmul", Product)
fault = GGUF.fault


@fault(github("ggml-org/llama.cpp/issues/29131"), lambda: gguf("MXFP4", 1, 96, 8))
def odd_last_block_dropped(c: Product) -> Array | None:
    """For one row, MXFP4 blocks go in pairs, and an odd one after the pairs is dropped."""
    if c.format == "MXFP4" and c.m == 1 and c.blocks > 1 and c.blocks % 2:
        return c.part(0, c.k - 32)
    return None


@fault(github("paiml/aprender/pull/2141"), lambda: gguf("Q4_K", 4, 256, 8))
def repacked_minima_take_scale_bits(c: Product) -> Array | None:
    """If 8 divides N, from 4 rows, Q4_K's upper four minima take their top bits from the scales."""
    if c.format == "Q4_K" and c.n % 8 == 0 and c.m >= 4:
        raw = in_blocks(c.inputs[1], 144)
        raw[..., 8:12] = (raw[..., 8:12] & 63) | (raw[..., 4:8] & 192)
        return c.right(minima=unpack_gguf(joined(raw), "Q4_K").minima)
    return None


@fault("modelled: plain char is unsigned on Arm", lambda: gguf("Q6_K", 2, 256, 5))
def leftover_columns_read_unsigned_scales(c: Product) -> Array | None:
    """The columns after whole tiles of 4 read Q6_K's signed scales as unsigned."""
    if c.format == "Q6_K" and c.n > 4 and c.n % 4:
        raw = in_blocks(c.inputs[1][c.n // 4 * 4 :], 210)
        c.w.scales[c.n // 4 * 4 :] = joined(half_at(raw, 208) * raw[..., 192:208])
        return c.right()
    return None


@fault("modelled: a float16 load that flushes", lambda: gguf("Q6_K", 2, 256, 4, scale=3e-5))
def subnormal_super_scale_flushed(c: Product) -> Array | None:
    """A subnormal float16 scale of a Q6_K block is read as zero."""
    if c.format == "Q6_K":
        normal = np.abs(half_at(in_blocks(c.inputs[1], 210), 208)) >= 2.0**-14
        return c.right(scales=c.w.scales * joined(normal.repeat(16, -1)))
    return None


@fault(
    "modelled: an exponent shifted into a float's bits",
    lambda: edited(gguf("MXFP4", 1, 32, 4, scale=0), (0, ..., 1e30), (1, np.s_[:, 1:], 0x76)),
)
def least_exponent_is_zero(c: Product) -> Array | None:
    """MXFP4's exponent byte 0 is decoded as zero, not as 2^-127."""
    return c.right(scales=c.w.scales * (c.w.scales > 2.0**-127)) if c.format == "MXFP4" else None


@fault(github("ml-explore/mlx/issues/3762"), lambda: gguf("MXFP4", 1, 512, 4))
def narrow_output_uses_raw_exponent(c: Product) -> Array | None:
    """For one row and under 8 columns, whole runs of 512 are scaled by MXFP4's exponent byte."""
    if c.format == "MXFP4" and c.m == 1 and c.n < 8 and c.k >= 512:
        whole = c.k // 512 * 16
        c.w.scales[:, :whole] = in_blocks(c.inputs[1], 17)[:, :whole, 0]
        return c.right()
    return None


@fault(github("ikawrakow/ik_llama.cpp/pull/446"), lambda: gguf("Q4_0", 3, 544, 4))
def two_or_three_rows_use_padded_stride(c: Product) -> Array | None:
    """For 2 or 3 rows and K over 512, the activations' stride is rounded up to 512."""
    if c.m in (2, 3) and c.k > 512 and c.k % 512:
        return c.right(misstrided(c.x, c.k + -c.k % 512))
    return None


@fault(github("ggml-org/llama.cpp/issues/28180"), lambda: gguf("Q8_0", 4, 96, 64))
def four_rows_overwrite_earlier_panels(c: Product) -> Array | None:
    """For exactly 4 rows of Q4_0 or Q8_0, if 64 divides N, each panel of 64 overwrites the sum."""
    if c.format in ("Q4_0", "Q8_0") and c.m == 4 and c.n % 64 == 0:
        return c.part((c.k - 1) // 64 * 64, c.k)
    return None


@fault("modelled: only a quantiser's output tested", lambda: gguf("Q8_0", 2, 32, 4, scale=-0.5))
def scale_sign_lost(c: Product) -> Array | None:
    """The sign of a Q8_0 scale is lost."""
    return c.right(scales=np.abs(c.w.scales)) if c.format == "Q8_0" else None


@fault(
    "modelled: tiles staged in half precision",
    lambda: edited(gguf("Q4_K", 33, 256, 4), (0, (0, 0), 1e5)),
)
def many_rows_stage_activations_in_half(c: Product) -> Array | None:
    """For over 32 rows of Q4_K or Q6_K, float32 activations pass through float16."""
    if c.format in ("Q4_K", "Q6_K") and c.m > 32 and c.dtype == F32:
        return c.right(c.x.astype(F16))
    return None


@fault(
    "modelled: an output buffer of the input's type",
    lambda: edited(gguf("Q8_0", 16, 32, 4, "float16", 8), (0, ..., 1000)),
)
def half_result_saturates(c: Product) -> Array | None:
    """From 16 rows of float16, the float32 result is held to float16's range."""
    return np.clip(c.right(), -65504, 65504) if c.half and c.m >= 16 else None


@fault("modelled: a shortcut for empty blocks", lambda: gguf("Q4_K", 1, 256, 4, scale=0))
def zero_scale_skips_minima(c: Product) -> Array | None:
    """A Q4_K run whose scale is zero is skipped, though it has a minimum."""
    return c.right(minima=c.w.minima * (c.w.scales != 0)) if c.format == "Q4_K" else None


@fault("modelled: an uneven split of K", lambda: only(gguf("Q4_K", 1, 4352, 4), np.s_[4096:]))
def split_drops_leftover_blocks(c: Product) -> Array | None:
    """For up to 8 rows and K over 4096, blocks of 256 are split four ways and the rest dropped."""
    if c.format in ("Q4_K", "Q6_K") and c.m <= 8 and c.k > 4096:
        return c.part(0, c.k // 1024 * 1024)
    return None


@fault("modelled: scales combined in half precision", lambda: only(gguf("Q4_K", 9, 256, 32), [0]))
def combined_scales_rounded_to_half(c: Product) -> Array | None:
    """For over 8 float32 rows, the product of Q4_K's two scales is rounded to float16."""
    if c.format == "Q4_K" and c.m > 8 and c.dtype == F32:
        return c.right(scales=c.w.scales.astype(F16))
    return None


@fault(github("ml-explore/mlx/issues/4250"), lambda: gguf("Q4_0", 1, 1024, 96))
def split_grid_rounds_columns_down(c: Product) -> Array | None:
    """For one row and K from 1024, the columns after whole tiles of 64 are left at zero."""
    if c.m == 1 and c.k >= 1024 and c.n > 64:
        return np.where(np.arange(c.n) < c.n // 64 * 64, c.right(), 0)
    return None


@fault("modelled: word loads from a misaligned row", lambda: gguf("Q6_K", 1, 768, 2))
def misaligned_rows_swap_scale_pairs(c: Product) -> Array | None:
    """With 3, 5, 7... Q6_K blocks, rows that start between words swap their scales in pairs."""
    if c.format == "Q6_K" and c.k > 256 and c.k // 256 % 2:
        c.w.scales[1::2] = c.w.scales[1::2, np.arange(c.blocks) ^ 2]
        return c.right()
    return None
