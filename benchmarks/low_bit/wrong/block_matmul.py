"""Wrong block_matmul kernels."""

import numpy as np

from benchmarks.fused.wrong.family import BF16, F16, F32, Array, Family
from benchmarks.low_bit.weights import MIDDLES, in_blocks

from .product import Product, misstrided
from .witnesses import blocked, edited, github, only

BLOCK = Family("block_matmul", Product)
fault = BLOCK.fault


@fault(github("microsoft/onnxruntime/issues/28551"), lambda: blocked("uint4", 1, 512, 4, block=512))
def large_block_gives_zeros(c: Product) -> Array | None:
    """No branch handles uint4 blocks of over 256, so the result is zero."""
    return np.zeros((c.m, c.n)) if c.format == "uint4" and c.w.block > 256 else None


@fault(github("microsoft/onnxruntime/pull/22253"), lambda: blocked("uint4", 2, 96, 4, zeros=True))
def packed_zero_points_lose_row_padding(c: Product) -> Array | None:
    """With 3, 5, 7... blocks, the spare nibble after a row of uint4 zero points is not skipped."""
    if c.format == "uint4" and c.has_zeros and c.blocks > 1 and c.blocks % 2:
        return c.right(zeros=misstrided(np.pad(c.w.zeros, ((0, 0), (0, 1))), c.blocks))
    return None


@fault(github("ROCm/hip-ep/pull/967"), lambda: blocked("uint4", 2, 48, 8, "float16", zeros=True))
def short_block_ignores_zero_point(c: Product) -> Array | None:
    """For several float16 rows, a short last block of uint4 takes the default zero point."""
    if c.format == "uint4" and c.dtype == F16 and c.m > 1 and c.k % c.w.block:
        c.w.zeros[:, -1] = 8
        return c.right()
    return None


@fault(github("ROCm/hip-ep/pull/720"), lambda: blocked("uint8", 16, 80, 4))
def tiled_stride_ignores_block_padding(c: Product) -> Array | None:
    """From 16 rows, if 16 divides K, integer rows stored in whole blocks are read K apart."""
    if c.format in MIDDLES and c.m >= 16 and c.k % 16 == 0 and c.k % c.w.block:
        stored = in_blocks(c.w.codes, c.w.block).reshape(c.n, -1)
        return c.right(codes=misstrided(stored, c.k)[:, : c.k])
    return None


@fault(github("vllm-project/vllm/pull/49596"), lambda: blocked("fp8", 2, 448, 4))
def block_inferred_from_shapes(c: Product) -> Array | None:
    """For block-scaled fp8, the block is taken as K over the count of scales, if that divides."""
    if c.format == "float8_e4m3" and c.scale_type == "float32" and c.k % c.blocks == 0:
        return c.right(block=c.k // c.blocks)
    return None


@fault(github("ml-explore/mlx/pull/3912"), lambda: blocked("nvfp4", 33, 48, 4))
def half_tile_reads_next_rows(c: Product) -> Array | None:
    """For over 32 rows of NVFP4, a last half tile of 16 runs on into the next rows."""
    if c.scale_type == "float8_e4m3" and c.m > 32 and c.k % 32 == 16:
        result = c.right()
        result[:-1, :-1] += c.x[1:, :16] @ c.w.decoded()[1:, :16].T
        return result
    return None


@fault(
    github("1bit-MONSTER/1bit-MONSTER/issues/300"),
    lambda: edited(blocked("nvfp4", 2, 16, 4), (2, ..., 2.0**-9)),
)
def subnormal_scale_gains_leading_one(c: Product) -> Array | None:
    """A subnormal NVFP4 scale is decoded as if it had a leading one."""
    if c.scale_type == "float8_e4m3":
        size = np.abs(c.w.scales)
        wrong = np.sign(c.w.scales) * (2.0**-7 + size / 2)
        return c.right(scales=np.where(size < 2.0**-6, wrong, c.w.scales))
    return None


@fault(
    github("sgl-project/sglang/pull/25733"),
    lambda: only(blocked("fp8", 1, 128, 16, "bfloat16"), [0]),
)
def one_row_keeps_only_scale_exponents(c: Product) -> Array | None:
    """For one bfloat16 row, float32 scales lose their fractions."""
    if c.scale_type == "float32" and c.dtype == BF16 and c.m == 1:
        return c.right(scales=(c.w.scales.view(np.uint32) & np.uint32(0xFF800000)).view(F32))
    return None


@fault(github("vllm-project/vllm/issues/48898"), lambda: blocked("mxfp4", 2, 160, 130))
def second_scale_tile_ignores_padding(c: Product) -> Array | None:
    """MX scales lie in tiles of 128 by 4; past 128 columns, a partial tile is read from tile 0."""
    if c.scale_type == "float8_e8m0" and c.n > 128 and c.blocks > 4 and c.blocks % 4:
        whole = c.blocks // 4 * 4
        c.w.scales[128:, whole:] = c.w.scales[np.arange(128, c.n) % 128, whole:]
        return c.right()
    return None


@fault("modelled: a 4-bit constant in 8-bit code", lambda: blocked("uint8", 1, 32, 9))
def leftover_columns_default_to_eight(c: Product) -> Array | None:
    """For one row of uint8 without zero points, columns after whole tiles of 8 subtract 8."""
    if c.format == "uint8" and not c.has_zeros and c.m == 1 and c.n > 8:
        c.w.zeros[c.n // 8 * 8 :] = 8
        return c.right()
    return None


@fault(
    "modelled: a difference kept in a byte", lambda: blocked("uint8", 2, 64, 4, "float32", 64, True)
)
def centred_weight_wraps(c: Product) -> Array | None:
    """For blocks from 64, a uint8 weight less its zero point wraps to int8."""
    if c.format == "uint8" and c.w.block >= 64:
        zeros = c.w.spread(c.w.zeros)
        return c.right(codes=(c.w.codes - zeros + 128) % 256 - 128 + zeros)
    return None


@fault(
    "modelled: GPTQ stores zero points less one",
    lambda: edited(blocked("uint4", 2, 32, 8, "float16", zeros=True), (3, ..., 0)),
)
def zero_point_of_zero_becomes_sixteen(c: Product) -> Array | None:
    """For 16-bit inputs, if 8 divides N, a uint4 zero point of 0 comes back as 16."""
    if c.format == "uint4" and c.half and c.n % 8 == 0:
        return c.right(zeros=np.where(c.w.zeros == 0, 16, c.w.zeros))
    return None


@fault(
    "modelled: e4m3fn bytes read as e4m3fnuz",
    lambda: edited(blocked("fp8", 2, 128, 4), (1, (0, 0), -0.0)),
)
def negative_zero_weight_is_nan(c: Product) -> Array | None:
    """For block-scaled fp8, a weight of -0 is read as NaN."""
    if c.format == "float8_e4m3" and c.scale_type == "float32":
        return c.right(codes=np.where(c.inputs[1].view(np.uint8) == 128, np.nan, c.w.codes))
    return None


@fault(
    github("vllm-project/vllm/pull/47315"),
    lambda: edited(
        blocked("mxfp8", 1, 32, 4, "float16"), (0, ..., 1000), (1, ..., 448), (2, ..., 2.0**-25)
    ),
)
def exponent_scale_widened_to_half(c: Product) -> Array | None:
    """For float16 inputs, an MXFP8 scale is converted to float16 before it meets the weight."""
    if c.format == "float8_e4m3" and c.scale_type == "float8_e8m0" and c.dtype == F16:
        return c.right(scales=c.w.scales.astype(F16))
    return None


@fault(
    "modelled: conversion by a magic constant",
    lambda: edited(blocked("uint8", 17, 32, 4, "bfloat16"), (1, ..., 129)),
)
def magic_conversion_drops_low_bit(c: Product) -> Array | None:
    """For over 16 bfloat16 rows, uint8 is converted by way of 256 + q, which loses its last bit."""
    if c.format == "uint8" and c.dtype == BF16 and c.m > 16:
        return c.right(codes=c.w.codes // 2 * 2)
    return None


@fault("modelled: a split inside a block", lambda: blocked("uint4", 1, 2176, 4, block=128))
def split_restarts_block_count(c: Product) -> Array | None:
    """For up to 4 rows and K from 2048, the second half counts integer blocks from its start."""
    middle = c.k // 64 * 32
    if c.format in MIDDLES and c.m <= 4 and c.k >= 2048 and middle % c.w.block:
        places = np.arange(c.k)
        places[middle:] -= middle % c.w.block
        scales, zeros = (each[:, places // c.w.block] for each in (c.w.scales, c.w.zeros))
        return c.right(scales=scales, zeros=zeros, minima=np.zeros_like(scales), block=1)
    return None


@fault(
    "modelled: a step wider than a block", lambda: blocked("uint4", 8, 32, 4, "float32", 16, True)
)
def wide_step_shares_zero_point(c: Product) -> Array | None:
    """From 8 rows, two blocks of 16 in one step of 32 share the first's zero point."""
    if c.has_zeros and c.w.block == 16 and c.m >= 8:
        return c.right(zeros=c.w.zeros[:, np.arange(c.blocks) // 2 * 2])
    return None


@fault(
    "modelled: partial sums kept in the output",
    lambda: edited(
        blocked("uint4", 1, 1024, 2, "float16"),
        (0, ..., 100),
        (0, np.s_[:, 512:], -100),
        (1, ..., 15),
        (2, ..., 1),
    ),
)
def split_partials_overflow_half(c: Product) -> Array | None:
    """For up to 16 float16 rows and K from 1024, each half of the sum is stored as float16."""
    if c.dtype == F16 and c.m <= 16 and c.k >= 1024:
        return c.part(0, c.k // 2).astype(F16) + c.part(c.k // 2, c.k).astype(F16)
    return None


@fault(github("ml-explore/mlx/pull/3096"), lambda: only(blocked("uint4", 2, 33, 4), [32]))
def odd_last_nibble_dropped(c: Product) -> Array | None:
    """For under 8 columns of uint4 and an odd K past one block, the last weight is dropped."""
    if c.format == "uint4" and c.n < 8 and c.k % 2 and c.blocks > 1:
        return c.part(0, c.k - 1)
    return None
