"""Wrong quantized_conv2d kernels."""

import numpy as np

from benchmarks.fused.wrong.family import F32, Array, Family

from .conv_call import Conv
from .witnesses import conv, edited, github

CONV = Family("quantized_conv2d", Conv)
fault = CONV.fault


@fault(
    github("Tencent/ncnn/issues/315"),
    lambda: conv((1, 6, 6, 4), (4, 3, 3), groups=4, dilation=[2, 2], pad=[2, 2, 2, 2]),
)
def dilated_depthwise_pads_with_zero(c: Conv) -> Array | None:
    """A dilated depthwise convolution pads with 0, not with the zero point."""
    if c.depthwise and max(c.dh, c.dw) > 1:
        c.fill = 0
        return c.right()
    return None


@fault(github("alibaba/MNN/pull/154"), lambda: conv((1, 6, 6, 8), (4, 2, 2), dilation=[1, 2]))
def width_takes_height_dilation(c: Conv) -> Array | None:
    """With one group and a depth that 4 divides, the height's dilation serves both axes."""
    if c.groups == 1 and c.depth % 4 == 0:
        c.dw = c.dh
        return c.right()
    return None


@fault("modelled: vpmaddubsw saturates", lambda: conv((1, 4, 4, 16), (8, 1, 1), "uint8"))
def product_pairs_saturate(c: Conv) -> Array | None:
    """For uint8 and a depth that 16 divides, each pair of products saturates to int16."""
    if c.dtype != np.uint8 or c.depth % 16:
        return None
    products = sum(
        np.clip(seen[..., i : i + 2] @ weight[:, i : i + 2], -32768, 32767)
        for seen, weight in c.taps()
        for i in range(0, c.depth, 2)
    )
    return c.right(c.by_pixel(products) + c.bias - c.input_zp * c.weight.sum((1, 2, 3)))


@fault(
    github("google/gemmlowp/pull/66"),
    lambda: conv((1, 16, 16, 1), (8, 1, 1), shift=36, rounding_mode="DOUBLE_ROUND"),
)
def second_rounding_ties_upwards(c: Conv) -> Array | None:
    """In whole tiles of 8 channels, DOUBLE_ROUND's second step takes negative ties upwards."""
    sums = c.sums()
    upwards = (((sums * c.multiplier + (1 << 30)) >> (c.shift - 1)) + 1) >> 1
    chosen = c.double & (c.shift > 31) & (np.arange(c.oc) < c.oc // 8 * 8)
    return c.clamped(np.where(chosen, upwards, c.scaled(sums)))


@fault(
    github("tensorflow/tensorflow/issues/25087"),
    lambda: edited(conv((1, 32, 32, 9), (9, 1, 1), shift=37, groups=9), (4, ..., 1518500249)),
)
def leftover_channels_round_twice(c: Conv) -> Array | None:
    """Depthwise channels after whole tiles of 8 round twice under SINGLE_ROUND."""
    if c.depthwise and c.oc > 8:
        c.double[c.oc // 8 * 8 :] = True
        return c.right()
    return None


@fault(
    github("tenstorrent/tt-metal/issues/56525"), lambda: conv((1, 16, 16, 1), (8, 1, 1), shift=36)
)
def pointwise_ties_to_even(c: Conv) -> Array | None:
    """A 1×1 kernel under SINGLE_ROUND scales in floating point, so ties go to even."""
    if c.kh == c.kw == 1 and not c.double.any():
        return c.clamped(np.rint(np.ldexp(c.sums() * c.multiplier, -c.shift)))
    return None


@fault(
    "modelled: a multiplier assumed to be below one",
    lambda: edited(conv((1, 4, 4, 1), (2, 1, 1)), (1, ..., 1), (2, ..., 0), (5, 1, 30)),
)
def per_channel_left_shift_dropped(c: Conv) -> Array | None:
    """With a shift for each channel, those under 31 are taken as 31."""
    if len(c.inputs[5]) > 1:
        c.shift = np.maximum(c.shift, 31)
        return c.right()
    return None


@fault("modelled: a pointer not advanced in a tail", lambda: conv((1, 3, 3, 4), (35, 1, 1)))
def partial_tile_reuses_multipliers(c: Conv) -> Array | None:
    """A partial tile after 32 or more channels uses the multipliers of the tile before."""
    if c.oc > 32 and c.oc % 16:
        channels = np.arange(c.oc // 16 * 16, c.oc)
        c.multiplier[channels] = c.multiplier[channels - 16]
        return c.right()
    return None


@fault("modelled: a missing group offset", lambda: conv((1, 3, 3, 4), (4, 1, 1), groups=2))
def groups_share_first_shifts(c: Conv) -> Array | None:
    """Groups that are not depthwise all use the first group's shifts."""
    if c.groups > 1 and not c.depthwise:
        c.shift = np.resize(c.shift[: c.oc // c.groups], c.oc)
        return c.right()
    return None


@fault(
    github("tensorflow/tensorflow/issues/61815"),
    lambda: conv((1, 8, 8, 2), (2, 3, 1), groups=2, stride=[2, 2], pad=[1, 1, 0, 0]),
)
def strided_depthwise_takes_top_padding_as_left(c: Conv) -> Array | None:
    """A depthwise convolution with both strides 2 pads the left by the top's amount."""
    if c.depthwise and c.sh == c.sw == 2:
        c.left = c.top
        return c.right()
    return None


@fault("modelled: a tail with its own epilogue", lambda: conv((1, 3, 3, 4), (16, 1, 1), min_val=0))
def odd_last_pixel_skips_lower_clamp(c: Conv) -> Array | None:
    """Past 8 pixels, an odd last one is held to the type's least value, not to min_val."""
    result = c.scaled(c.sums())
    if len(result) > 8 and len(result) % 2:
        last = np.clip(result[-1] + c.output_zp, np.iinfo(c.dtype).min, c.attrs["max_val"])
        return np.vstack([c.clamped(result[:-1]), last])
    return None


@fault("modelled: narrowing without saturation", lambda: conv((1, 4, 4, 32), (8, 1, 1), shift=30))
def scaled_sum_wraps_int16(c: Conv) -> Array | None:
    """From 8 channels, the scaled sum wraps to int16 before it is clamped."""
    return c.clamped(c.scaled(c.sums()).astype(np.int16).astype(np.int64)) if c.oc >= 8 else None


@fault(
    "modelled: a narrow sum of weights",
    lambda: edited(conv((1, 3, 3, 32), (2, 3, 3), shift=45), (1, ..., 127)),
)
def weight_sum_wraps_int16(c: Conv) -> Array | None:
    """The sum of a filter, by which the zero point is folded into the bias, wraps to int16."""
    totals = c.weight.sum((1, 2, 3))
    return c.right(c.sums() + c.input_zp * (totals - totals.astype(np.int16)))


@fault(
    "modelled: an offset negated in int8",
    lambda: edited(conv((1, 4, 4, 4), (8, 3, 3), groups=4), (3, 0, -128)),
)
def least_zero_point_keeps_its_sign(c: Conv) -> Array | None:
    """Depthwise with a channel multiplier adds the negated zero point, and -128 stays negative."""
    if c.depthwise and c.oc > c.groups and c.input_zp == -128:
        c.input_zp = 128
        return c.right()
    return None


@fault(
    "modelled: a shortcut that checks one axis",
    lambda: conv((1, 3, 6, 4), (4, 1, 1), stride=[1, 2]),
)
def pointwise_ignores_width_stride(c: Conv) -> Array | None:
    """An unpadded 1×1 kernel whose height's stride is 1 ignores the width's stride."""
    if c.kh == c.kw == c.sh == 1 and not any(c.attrs["pad"]):
        c.sw = 1
        return c.right()
    return None


@fault(
    "modelled: signs moved between factors",
    lambda: edited(conv((1, 2, 2, 32), (4, 1, 1)), (1, np.s_[..., :8], -128)),
)
def least_weight_saturates(c: Conv) -> Array | None:
    """For int8 and a depth from 32, weights are repacked to be negated, and -128 becomes -127."""
    if c.dtype == np.int8 and c.depth >= 32:
        c.weight = np.maximum(c.weight, -127)
        return c.right()
    return None


@fault(
    "modelled: a batch seen as one tall image",
    lambda: conv((2, 4, 4, 4), (4, 3, 3), pad=[1, 1, 1, 1]),
)
def top_padding_reads_previous_image(c: Conv) -> Array | None:
    """For 3×3 kernels of stride 1, a later image's one row of top padding is the row before it."""
    if c.shape[0] > 1 and c.kh == c.kw == 3 and c.top == c.sh == c.sw == 1:
        above = np.roll(c.x[:, -1:], 1, 0)
        above[0] = c.fill
        c.x, c.top = np.concatenate([above, c.x], 1), 0
        return c.right()
    return None


@fault(
    "modelled: a float32 accumulator",
    lambda: edited(conv((1, 1, 1, 1), (1, 1, 1), shift=50), (1, ..., 0), (2, 0, 2**25 + 2**19 - 1)),
)
def sum_passes_through_float32(c: Conv) -> Array | None:
    """The biased sum passes through float32, which is inexact past 2^24."""
    return c.right(c.sums().astype(F32).astype(np.int64))
