"""The witnesses, by their faults' names. Each is built when it is called."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tvcore.model.types import TYPES, Array, Shape

from .witness import (
    Witness,
    after_a_larger_product,
    after_another_buffer,
    in_place,
    in_threads,
    witness,
)

F16, BF16, F32, I8, I32 = "float16", "bfloat16", "float32", "int8", "int32"
NEAREST = "NEAREST_NEIGHBOR"


def data(*shape: int, of: str = F32) -> Array:
    """Return normal floats, or integers that fit in a byte."""
    generator, row = np.random.default_rng(shape), TYPES[of]
    if row.is_float:
        return generator.standard_normal(shape).astype(row.dtype)
    return generator.integers(-128, 128, shape).astype(row.dtype)


def values(*items: Any, of: str = F32) -> Array:
    return np.array(items).astype(TYPES[of].dtype)


def sizes(*items: int) -> Array:
    return values(*items, of="shape")


def matmul(a: Shape, columns: int, of: str = F32, a_zp: int = 0, **more: Any) -> Witness:
    factors = data(*a, of=of), data(a[0], a[2], columns, of=of)
    zero_points = values(a_zp, of=of), values(0, of=of)
    return witness("matmul", *factors, *zero_points, out=I32 if of == I8 else F32, **more)


def conv(op: str, image: Shape, weight: Shape, of: str = F32, **changes: Any) -> Witness:
    attrs: dict[str, Any] = {"stride": [1, 1], "local_bound": False}
    attrs["acc_type"], out = (I32, I32) if of == I8 else (F32, of)
    if op == "transpose_conv2d":
        attrs["out_pad"] = [0] * 4
    else:
        attrs |= {"pad": [0] * 4, "dilation": [1, 1]}
    zero = values(0, of=of)
    inputs = data(*image, of=of), data(*weight, of=of), data(1, of=out), zero, zero
    return witness(op, *inputs, out=out, **attrs | changes)


def pool(op: str, *inputs: Array, **attrs: Any) -> Witness:
    return witness(op, *inputs, kernel=[2, 2], stride=[2, 2], pad=[1] * 4, **attrs)


def cumsum(x: Array, exclusive: bool = False, reverse: bool = False) -> Witness:
    return witness("cumsum", x, axis=0, exclusive=exclusive, reverse=reverse)


def resize(side: int, unit: int, step: int, mode: str, offset: int = 0, border: int = 0) -> Witness:
    settings = sizes(unit, step, unit, step), sizes(offset, offset), sizes(border, border)
    return witness("resize", data(1, side, side, 2), *settings, mode=mode)


def attention(queries: int, keys: int, *mask: Array, **changes: Any) -> Witness:
    attrs: dict[str, Any] = {"scale": 0.125, "softcap": 0.0, "causal": False}
    attrs |= {"offset": 0, "window": 0} | changes
    shapes = (1, 2, queries, 64), (1, 1, keys, 64), (1, 1, keys, 32)
    return witness("attention", *(data(*shape, of=F16) for shape in shapes), *mask, **attrs)


WITNESSES: dict[str, Callable[[], Witness]] = {
    # Products.
    "short_tile_sets_pitch_of_b_tiles": lambda: matmul((1, 8, 32), 64),
    "matrix_store_drops_partial_sixteen_rows": lambda: matmul((1, 136, 64), 256, BF16),
    "second_row_panel_copied_at_full_pitch": lambda: matmul((1, 5427, 3), 4),
    "deep_product_leaves_last_tile_unclipped": lambda: matmul((1, 16, 32769), 16),
    "twice_permuted_b_seen_as_transposed": lambda: witness(
        "matmul", data(3, 4, 8), data(5, 3, 8).transpose(1, 2, 0), values(0), values(0)
    ),
    "tail_block_lacks_zero_point_term": lambda: matmul((1, 4, 8), 67, I8, a_zp=5),
    "row_major_swap_exchanges_signedness": lambda: witness(
        "gemmlowp", data(1, 4, 8, of=I8), data(1, 8, 4, of="uint8"), data(4, of=I32),
        values(0, of=I8), values(0, of="uint8"), out=I32,
    ),
    "single_column_keeps_last_term": lambda: matmul((1, 2, 3), 1, I8),
    "recycled_panels_keep_old_padding": lambda: matmul(
        (1, 25, 300), 25, scenario=after_a_larger_product
    ),
    # Convolutions and pools.
    "long_grouped_filter_loses_group_offset": lambda: witness(
        "grouped_conv2d", data(1, 1, 130, 4), data(4, 1, 128, 2), data(4),
        groups=2, pad=[0] * 4, stride=[1, 1], dilation=[1, 1],
    ),
    "dilated_3x3_depthwise_returns_early": lambda: conv(
        "depthwise_conv2d", (1, 5, 5, 4), (3, 3, 4, 1), dilation=[2, 2], pad=[2] * 4
    ),
    "one_row_image_implies_one_row_filter": lambda: conv(
        "conv2d", (1, 1, 8, 2), (3, 3, 3, 2), I8, pad=[1] * 4
    ),
    "rolling_rows_miss_partial_flush": lambda: conv(
        "transpose_conv2d", (1, 4, 4, 8), (4, 4, 4, 8), I8, stride=[2, 2], out_pad=[-1] * 4
    ),
    "transposed_input_bounded_by_filter": lambda: conv(
        "transpose_conv2d", (1, 4, 4, 2), (2, 3, 3, 2)
    ),
    "whole_image_filter_uses_first_tap": lambda: conv("conv2d", (2, 2, 2, 1), (3, 2, 2, 1), BF16),
    "indirection_table_keeps_first_address": lambda: conv(
        "conv2d", (1, 5, 5, 2), (2, 3, 3, 2), scenario=after_another_buffer
    ),
    "workspace_freed_before_work_ends": lambda: conv(
        "conv2d", (1, 5, 5, 2), (2, 3, 3, 2), scenario=in_threads
    ),
    "signed_byte_pool_pads_like_unsigned": lambda: pool(
        "max_pool2d", data(1, 4, 4, 4, of=I8), nan_mode="PROPAGATE"
    ),
    "pooled_pixels_written_at_tile_pitch": lambda: pool(
        "max_pool2d", data(1, 4, 4, 48, of=BF16), nan_mode="PROPAGATE"
    ),
    "border_regions_miss_top_right_corner": lambda: pool(
        "avg_pool2d", data(1, 4, 4, 2), values(0), values(0), acc_type=F32
    ),
    # Reductions and scans.
    "leading_axis_swaps_stride_with_middle": lambda: witness("reduce_sum", data(4, 3, 5), axis=0),
    "large_row_sums_stop_after_32_items": lambda: witness(
        "reduce_sum", data(33, 50, 40, 3), axis=3
    ),
    "last_axis_sum_ignores_row_pitch": lambda: witness(
        "reduce_sum", data(2, 2, 8)[..., :5], axis=2
    ),
    "tie_break_by_equality_misses_nan": lambda: witness(
        "argmax", values(1, np.nan, 2, 3, 4, 5, np.nan), out=I32, axis=0, nan_mode="PROPAGATE"
    ),
    "half_warp_reverse_scan_keeps_last_input": lambda: cumsum(data(16), True, True),
    "exclusive_scan_turns_inclusive_after_block": lambda: cumsum(data(1024, of=I32), True),
    "look_back_reads_unfinished_block": lambda: cumsum(np.ones(2**21, np.int32)),
    "reverse_scan_subtracts_from_total": lambda: cumsum(
        values(*[1e8] * 32, *[1] * 32), reverse=True
    ),
    # Elementwise operators.
    "plane_broadcast_repeats_first_scalar": lambda: witness(
        "add", data(1, 5, 4, 4, of=BF16), data(1, 5, 1, 1, of=BF16)
    ),
    "two_sided_sigmoid_picks_overflowed_side": lambda: witness("sigmoid", values(*range(85, 95))),
    "tanh_as_ratio_of_doubled_exp": lambda: witness("tanh", values(1, 50)),
    "scalar_power_of_two_divisor_shifts": lambda: witness(
        "intdiv", values(-1, -7, 9, of=I32), values(4, of=I32)
    ),
    "racing_first_call_gets_fast_math": lambda: witness("exp", data(100), scenario=in_threads),
    "inward_shifted_tail_rereads_results": lambda: witness(
        "add", data(2, 11), data(1, 11), scenario=in_place
    ),
    # Layout and indexing.
    "transpose_folded_to_copy_moves_one_row": lambda: witness(
        "transpose", data(2, 2, 1, 1), perms=[0, 2, 3, 1]
    ),
    "unit_axes_struck_from_perms_by_position": lambda: witness(
        "transpose", data(1, 3, 4), perms=[1, 2, 0]
    ),
    "first_index_row_read_as_one_line": lambda: witness(
        "gather", data(2, 64, 3, of=F16), values(range(64), range(64), of=I32)
    ),
    "concat_never_checks_first_input": lambda: witness(
        "concat", data(3, 6)[:, :4], data(2, 4), axis=0
    ),
    "channel_slice_runs_over_pack_of_four": lambda: witness(
        "slice", data(1, 6, 6, 8), sizes(0, 0, 0, 1), sizes(1, 6, 6, 4)
    ),
    # Casts and quantisation.
    "e5m2_zero_exponent_has_hidden_bit": lambda: witness(
        "cast", values(0, 2.0**-16, 1, of="float8_e5m2"), out=F32
    ),
    "widened_subnormal_keeps_leading_bit": lambda: witness(
        "cast", values(2.0**-15, 2.0**-16, of=F16), out=F32
    ),
    "float_to_byte_cast_without_clip": lambda: witness("cast", values(300, -200), out=I8),
    "zero_point_subtracted_before_widening": lambda: witness(
        "quantized_add", values(100, 5, of=I8), values(1, 2, of=I8), input1_scale=0.5,
        input1_zp=-100, input2_scale=0.5, input2_zp=0, output_scale=1.0, output_zp=0,
    ),
    "unsigned_input_zero_point_sign_extended": lambda: witness(
        "rescale", data(8, of=I8), values(2**30, of=I32), values(30, of=I8), values(-128, of=I8),
        values(0, of=I8), scale32=True, rounding_mode="SINGLE_ROUND", per_channel=False,
        input_unsigned=True, output_unsigned=False,
    ),
    # Resizing.
    "shrinking_clamps_index_but_not_weight": lambda: resize(7, 2, 3, "BILINEAR"),
    "fractional_zoom_takes_whole_factor": lambda: resize(9, 5, 2, NEAREST),
    "nearest_adds_half_an_output_pixel": lambda: resize(5, 3, 2, NEAREST),
    "negative_offset_converted_as_unsigned": lambda: resize(4, 4, 2, "BILINEAR", -1, 1),
    # Fused operators.
    "small_batch_kernel_zeroes_first_query": lambda: attention(4, 16),
    "hidden_quarter_of_keys_poisons_merge": lambda: attention(2, 256, causal=True, offset=100),
    "unmasked_tiles_ignore_window_start": lambda: attention(96, 96, causal=True, window=24),
    "softcap_squashes_the_mask_too": lambda: attention(2, 8, data(1, 1, 2, 8) > 0, softcap=2.0),
    "padding_lanes_enter_the_variance": lambda: witness(
        "layer_norm", data(2, 20) + 3, data(20), data(20), epsilon=1e-5
    ),
    "second_norm_pass_assumes_unit_stride": lambda: witness(
        "rms_norm", data(8, 4).T, data(8), epsilon=1e-5
    ),
    "mean_square_overflows_half_accumulator": lambda: witness(
        "rms_norm", values(300, -300, 280, 290, of=F16), data(4, of=F16), epsilon=1e-5
    ),
    "idle_lane_rescales_by_nan": lambda: witness("log_softmax", data(2, 100), axis=1),
    "finite_filler_outweighs_hidden_row": lambda: witness(
        "softmax", values(*[-np.inf] * 127), axis=0
    ),
    "threshold_bucket_overflows_its_buffer": lambda: witness(
        "top_k", np.linspace(1, 1.24, 20000, dtype=np.float32), out="float32 int32", k=2048
    ),
    "single_token_grid_omits_the_batch": lambda: witness(
        "rope", data(2, 1, 2, 8), np.cos(data(2, 1, 4)), np.sin(data(2, 1, 4)), interleaved=False
    ),
    "streamed_tiles_merge_without_bias": lambda: witness(
        "linear", data(128, 1024), data(130, 1024), data(130), activation="NONE"
    ),
}  # fmt: skip
