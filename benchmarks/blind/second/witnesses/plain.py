"""Witnesses for the faults that show in a single call on contiguous tensors."""

from typing import Any

import numpy as np

from .build import Tensor, Witness, case, constant, convolution, given, matmul, random

_HALF = "float16"
_NEAREST = "NEAREST_NEIGHBOR"


def _argmax(x: Tensor, axis: int) -> Witness:
    return case("argmax", x, out="int32", axis=axis, nan_mode="PROPAGATE")


def _resize(width: int, unit: int, step: int, offset: int, border: int, mode: str) -> Witness:
    """Resize one row of pixels that alternate in sign."""
    row = given((-1.0) ** np.arange(width).reshape(1, 1, -1, 1))
    settings = [1, 1, unit, step], [0, offset], [0, border]
    return case("resize", row, *map(constant, settings), mode=mode)


def _attention(heads: int, queries: int, keys: int, type: str = "float32", **more: Any) -> Witness:
    attrs: dict[str, Any] = {"scale": 0.25, "softcap": 0.0, "causal": True}
    attrs |= {"offset": 0, "window": 0} | more
    shapes = (1, heads, queries, 8), (1, 1, keys, 8), (1, 1, keys, 8)
    return case("attention", *(random(*shape, type=type) for shape in shapes), **attrs)


def _group_norm(x: Tensor, groups: int) -> Witness:
    ones = np.ones(x.values.shape[-1])
    affine = given(ones, x.type), given(0 * ones, x.type)
    return case("group_norm", x, *affine, groups=groups, epsilon=1e-5)


WITNESSES: dict[str, Witness] = {
    "k_slice_loaded_with_own_row_pitch": matmul(random(1, 32, 256), random(1, 256, 32)),
    "split_k_merge_lacks_activation": case(
        "linear", random(4, 512), random(8, 512), random(8), activation="RELU"
    ),
    "surplus_k_split_merged_from_scratch": matmul(
        random(2, 4, 192, type=_HALF), random(2, 192, 8, type=_HALF)
    ),
    "u8_s8_neighbour_products_clip_at_16_bits": case(
        "gemmlowp",
        given(np.full((1, 2, 5), 255), "uint8"),
        given(np.full((1, 5, 3), 113), "int8"),
        given([0, 0, 0], "int32"),
        constant([0], "uint8"),
        constant([0], "int8"),
        out="int32",
    ),
    "winograd_remainder_of_five_to_seven_tiles": convolution("conv2d", (1, 22, 6, 8), (8, 3, 3, 8)),
    "volume_border_found_from_leading_pad": convolution(
        "conv3d", (2, 8, 8, 8, 3), (2, 3, 3, 3, 3), stride=[2, 2, 2], pad=[0, 1] * 3
    ),
    "single_strided_column_spreads_its_taps": convolution(
        "conv3d", (1, 6, 6, 3, 5), (4, 3, 3, 3, 5), "bfloat16", stride=[3, 3, 3]
    ),
    "thin_groups_all_read_first_channels": case(
        "grouped_conv2d",
        random(1, 2, 2, 4),
        random(16, 1, 1, 2),
        random(16),
        groups=2,
        pad=[0] * 4,
        stride=[1, 1],
        dilation=[1, 1],
    ),
    "one_by_n_path_taken_for_tall_kernel": convolution(
        "conv2d", (1, 1, 8, 4), (2, 3, 3, 4), "int8", pad=[1] * 4
    ),
    "vector_im2col_walks_channels_for_width": convolution("conv2d", (1, 5, 8, 3), (2, 3, 3, 3)),
    "lone_channel_multiplier_shares_filter": convolution(
        "depthwise_conv2d", (1, 5, 5, 1), (3, 3, 1, 2)
    ),
    "unpadded_deconvolution_has_no_batch_loop": convolution(
        "transpose_conv2d", (2, 3, 3, 2), (2, 2, 2, 2), stride=[2, 2]
    ),
    "strided_deconvolution_crops_only_far_edge": convolution(
        "transpose_conv2d", (1, 4, 4, 3), (2, 3, 3, 3), stride=[3, 3], out_pad=[-1] * 4
    ),
    "overhanging_pool_window_sees_zeros": case(
        "max_pool2d",
        given(-1 - np.arange(36).reshape(1, 6, 6, 1)),
        kernel=[3, 3],
        stride=[2, 2],
        pad=[0, 1, 0, 1],
        nan_mode="PROPAGATE",
    ),
    "byte_pool_sums_wrap_as_uint16": case(
        "avg_pool2d",
        given(np.full((1, 33, 33, 2), 50), "int8"),
        constant([0], "int8"),
        constant([0], "int8"),
        kernel=[33, 33],
        stride=[1, 1],
        pad=[0] * 4,
        acc_type="int32",
    ),
    "unit_axis_argmax_returns_thread_offset": _argmax(random(40, 900, 1), 2),
    "argmax_strict_compare_passes_over_nan": _argmax(given([3, np.nan, 1, 5]), 0),
    "cores_merge_signed_zeros_by_bits": _argmax(given([-0.0] + [-1.0] * 126 + [0.0]), 0),
    "backward_exclusive_scan_steps_off_unit_axis": case(
        "cumsum", random(3, 1, 4), axis=1, exclusive=True, reverse=True
    ),
    "row_mean_stalls_in_storage_type": case("reduce_mean", given(np.ones(4096), _HALF), axis=0),
    "vector_row_of_only_nan_gives_identity": case(
        "reduce_max", given(np.full((2, 32), np.nan)), axis=1, nan_mode="IGNORE"
    ),
    "radix_select_large_k_mispairs_indices": case("top_k", random(1, 4096), k=2048),
    "middle_broadcast_row_taken_modulo": case("add", random(2, 3, 8), random(2, 1, 8)),
    "rank_five_mutual_broadcast_misses_last_axis": case(
        "mul", random(1, 3, 2, 2, 1), random(1, 1, 2, 2, 5), constant([0], "int8")
    ),
    "tanh_ratio_of_infinite_exponentials": case("tanh", given([1, 50])),
    "magic_rounding_leaves_huge_angle_unreduced": case("sin", given([1, 1e10])),
    "power_logarithm_cancels_near_unit_base": case("pow", given([1 + 2.0**-23]), given([1e7])),
    "int32_quotient_taken_in_single_precision": case(
        "intdiv", given([2**30 + 63], "int32"), given([1], "int32")
    ),
    "rank_three_texel_concat_advances_by_height": case(
        "concat", random(4, 3, 5), random(8, 3, 5), axis=0
    ),
    "padded_depth_of_large_frames_loses_data": case(
        "pad",
        random(1, 1, 2, 256, 256),
        constant([0, 0, 0, 0, 2, 0, 0, 0, 0, 0]),
        constant([0], "float32"),
    ),
    "gather_batch_found_from_table_length": case(
        "gather", random(2, 5, 3), given([[0, 4], [1, 2]], "int32")
    ),
    "wide_index_row_split_at_wrong_offsets": case(
        "gather", random(1, 2048, 1), given([np.arange(2048)], "int32")
    ),
    "two_byte_scatter_halves_row_offset": case(
        "scatter", random(1, 4, 16, type=_HALF), given([[3]], "int32"), random(1, 1, 16, type=_HALF)
    ),
    "half_rounding_carry_ored_into_exponent": case("cast", given([-1.9999911]), out=_HALF),
    "e4m3_below_least_subnormal_misshifted": case(
        "cast", given([0.0006, 0.0015]), out="float8_e4m3"
    ),
    "top_short_multiplier_rounds_to_negative": case(
        "rescale",
        given([10000], "int48"),
        constant([32767], "int16"),
        constant([25], "int8"),
        constant([0], "int48"),
        constant([0], "int16"),
        out="int16",
        scale32=False,
        rounding_mode="SINGLE_ROUND",
        per_channel=False,
        input_unsigned=False,
        output_unsigned=False,
    ),
    "fine_output_scale_left_shift_wraps": case(
        "quantized_add",
        given([20000], "int16"),
        given([20000], "int16"),
        input1_scale=1.0,
        input1_zp=0,
        input2_scale=1.0,
        input2_zp=0,
        output_scale=2.0**-15,
        output_zp=0,
    ),
    "doubling_shortcut_chosen_by_sizes_alone": _resize(4, 7, 3, -3, -3, _NEAREST),
    "half_pixel_step_rederived_from_sizes": _resize(7, 6, 4, -1, -1, "BILINEAR"),
    "nearest_pixel_minus_one_not_clamped": _resize(4, 4, 2, -3, -1, _NEAREST),
    "nearest_tie_lost_to_float32_coordinate": _resize(14, 22, 13, 0, 0, _NEAREST),
    "unpacked_query_rows_divided_by_head_ratio": _attention(4, 8, 8, _HALF),
    "decode_merges_splits_that_window_left_empty": _attention(1, 1, 4096, offset=4095, window=10),
    "softcap_exponentials_overflow_to_nan": _attention(1, 8, 8, scale=100.0, softcap=1.0),
    "plain_causal_flag_anchors_at_last_key": _attention(4, 1, 16),
    "odd_half_row_stores_into_next_rows_start": case(
        "rms_norm", given(np.ones((4, 769)), _HALF), given(np.ones(769), _HALF), epsilon=1e-5
    ),
    "group_statistics_span_rounded_up_block": _group_norm(random(1, 2, 2, 12), 4),
    "group_epsilon_underflows_in_half": _group_norm(given(np.ones((1, 2, 2, 4)), _HALF), 2),
    "wholly_masked_logit_block_poisons_row": case(
        "softmax", given([[-np.inf] * 8000 + [1, 2]]), axis=1
    ),
    "single_token_rope_grid_omits_batch": case(
        "rope", random(2, 1, 4, 8), random(2, 1, 4), random(2, 1, 4), interleaved=False
    ),
}
