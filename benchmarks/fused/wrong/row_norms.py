"""Wrong layer_norm and rms_norm kernels."""

from typing import Any

import numpy as np

from .arrays import (
    case,
    github,
    narrow_total,
    noise,
    power_of_two,
    put,
    ramp,
    round_up,
    through,
    tiles,
    total,
)
from .family import BF16, F16, F32, GRID_LIMIT, Array, Attrs, Case, Family, Rows


class Norm(Rows):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.scale: Array = inputs[1].astype(F32)
        self.epsilon = float(attrs["epsilon"])


class LayerNorm(Norm):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.bias: Array = inputs[2].astype(F32)

    def mean(self) -> Array:
        return total(self.x) / self.n

    def squares(self) -> Array:
        return np.square(self.x - self.mean())

    def right(self, variance: Array = None, mean: Array = None) -> Array:
        centred = self.x - (self.mean() if mean is None else mean)
        if variance is None:
            variance = total(centred * centred) / self.n
        return centred / np.sqrt(variance + self.epsilon) * self.scale + self.bias


class RmsNorm(Norm):
    def right(self, squares: Array = None) -> Array:
        if squares is None:
            squares = total(self.x * self.x)
        return self.x / np.sqrt(squares / self.n + self.epsilon) * self.scale


def rms(x: Array, dtype: np.dtype[Any] = F32, epsilon: float = 1e-5) -> Case:
    return case(dtype, x, 1 + noise(x.shape[-1], seed=1) / 4, epsilon=epsilon)


def layer(x: Array, dtype: np.dtype[Any] = F32, epsilon: float = 1e-5) -> Case:
    inputs, attrs = rms(x, dtype, epsilon)
    return case(dtype, *inputs, noise(x.shape[-1], seed=2) / 2, **attrs)


LAYER_NORM = Family("layer_norm", LayerNorm)
RMS_NORM = Family("rms_norm", RmsNorm)


@LAYER_NORM.fault(github("linkedin/Liger-Kernel/pull/519"), lambda: layer(noise(2, 96) + 3))
def idle_lanes_join_variance(c: LayerNorm) -> Array | None:
    """Lanes that fill the row out to a power of two each add the squared mean to the variance."""
    idle = power_of_two(c.n) - c.n
    return c.right((total(c.squares()) + idle * c.mean() ** 2) / c.n) if idle else None


@LAYER_NORM.fault("class: the sample variance for the population's", lambda: layer(noise(2, 1280)))
def long_rows_use_sample_variance(c: LayerNorm) -> Array | None:
    """The path for rows over 1024 divides the variance by C - 1."""
    return c.right(total(c.squares()) / (c.n - 1)) if c.n > 1024 else None


@LAYER_NORM.fault(github("xlite-dev/LeetCUDA/pull/335"), lambda: layer(noise(2, 64) * 300, F16))
def packed_squares_overflow(c: LayerNorm) -> Array | None:
    """The packed float16 path, for widths that divide by 8, squares in float16."""
    if c.dtype == F16 and c.n % 8 == 0:
        return c.right(total(through(c.squares(), F16)) / c.n)
    return None


@LAYER_NORM.fault(
    github("deepspeedai/DeepSpeed/issues/581"), lambda: layer(np.zeros((1, 8)), F16, 1e-12)
)
def epsilon_lost_in_float16(c: LayerNorm) -> Array | None:
    """Epsilon is passed as float16, where a tiny one is zero and a flat row becomes NaN."""
    if c.dtype == F16:
        c.epsilon = float(through(c.epsilon, F16))
        return c.right()
    return None


@LAYER_NORM.fault("class: epsilon in the wrong place", lambda: layer(noise(2, 16) / 300))
def epsilon_outside_root(c: LayerNorm) -> Array | None:
    """The path for rows of up to 32 adds epsilon to the deviation."""
    if c.n <= 32:
        deviation = np.sqrt(total(c.squares()) / c.n) + c.epsilon
        return (c.x - c.mean()) / deviation * c.scale + c.bias
    return None


@LAYER_NORM.fault(
    github("PaddlePaddle/Paddle/issues/16654"),
    lambda: layer(np.repeat(ramp(64, 50, 90).T, 24, axis=1)),
)
def variance_goes_negative(c: LayerNorm) -> Array | None:
    """One-pass variance does not stop at zero, so a flat row away from zero may be NaN."""
    return c.right(total(c.x * c.x) / c.n - c.mean() ** 2)


@LAYER_NORM.fault("class: partial statistics merged wrongly", lambda: layer(ramp(8192, -1, 1)))
def merge_omits_spread_of_means(c: LayerNorm) -> Array | None:
    """Variances of chunks of 4096 are merged without the spread between their means."""
    if c.n > 4096:
        chunks = np.split(c.x, range(4096, c.n, 4096), axis=1)
        within = sum(each.var(1, keepdims=True) * each.shape[1] for each in chunks)
        return c.right(within / c.n)
    return None


@LAYER_NORM.fault("class: partial statistics merged wrongly", lambda: layer(ramp(2432, -1, 1)))
def short_chunk_weighs_in_full(c: LayerNorm) -> Array | None:
    """The mean averages the means of chunks of 1024, though the last chunk is shorter."""
    if c.n > 1024 and c.n % 1024:
        counts = np.minimum(c.n - np.arange(0, c.n, 1024), 1024).astype(F32)
        return c.right(mean=(tiles(c.x, 1024).sum(-1) / counts).mean(1, keepdims=True))
    return None


@LAYER_NORM.fault("class: a tail that differs from the body", lambda: layer(noise(2, 71), F16))
def odd_last_element_lacks_bias(c: LayerNorm) -> Array | None:
    """For 16-bit types, the element left after the pairs gets no bias."""
    if c.half and c.n % 2 and c.n > 1:
        c.bias[-1] = 0
        return c.right()
    return None


@LAYER_NORM.fault(github("tensorflow/tensorflow/pull/43486"), lambda: layer(noise(1, 12288), BF16))
def parameter_cache_wraps(c: LayerNorm) -> Array | None:
    """Scales and biases are cached 8192 at a time, and the cache is never refilled."""
    if c.n > 8192:
        c.scale, c.bias = np.resize(c.scale[:8192], c.n), np.resize(c.bias[:8192], c.n)
        return c.right()
    return None


@LAYER_NORM.fault("class: a partial tile of rows", lambda: layer(noise(67, 8)))
def leftover_rows_reuse_statistics(c: LayerNorm) -> Array | None:
    """Over 64 narrow rows go four at a time, and those left over use an earlier row's mean."""
    left = c.rows % 4
    if c.rows > 64 and c.n <= 128 and left:
        mean = c.mean()
        return c.right(mean=put(mean, np.s_[-left:], mean[-left - 1]))
    return None


@LAYER_NORM.fault(github("pytorch/pytorch/issues/91597"), lambda: layer(noise(1, 4096) + 20, F16))
def sum_overflows_before_division(c: LayerNorm) -> Array | None:
    """The row's sum passes through float16 before it is divided."""
    return c.right(mean=through(total(c.x), F16) / c.n) if c.dtype == F16 else None


@LAYER_NORM.fault(github("tenstorrent/tt-metal/issues/30537"), lambda: layer(noise(1, 5120)))
def long_rows_lose_precision(c: LayerNorm) -> Array | None:
    """Float32 rows over 4096 are kept as bfloat16 between the passes."""
    if c.dtype == F32 and c.n > 4096:
        c.x = through(c.x, BF16)
        return c.right()
    return None


@LAYER_NORM.fault("class: a shortcut for a degenerate case", lambda: layer(np.ones((2, 8))))
def flat_row_skips_bias(c: LayerNorm) -> Array | None:
    """A row without variance is written as zeros, where the bias is due."""
    return np.where(total(c.squares()) == 0, 0, c.right())


@RMS_NORM.fault(github("microsoft/onnxruntime/pull/29045"), lambda: rms(noise(2, 1024) * 10, F16))
def block_sum_overflows(c: RmsNorm) -> Array | None:
    """The sum of squares passes through float16."""
    return c.right(through(total(c.x * c.x), F16)) if c.dtype == F16 else None


@RMS_NORM.fault(
    github("nntrainer/nntrainer/issues/3935"),
    lambda: rms(put(noise(1, 67), (0, 66), 300), F16),
)
def tail_squares_overflow(c: RmsNorm) -> Array | None:
    """The scalar loop after the vectors of 8 squares in float16."""
    if c.dtype == F16 and c.n % 8:
        squares, tail = c.x * c.x, np.s_[:, c.n // 8 * 8 :]
        return c.right(total(put(squares, tail, through(squares[tail], F16))))
    return None


@RMS_NORM.fault(github("nntrainer/nntrainer/pull/4318"), lambda: rms(noise(2, 64) / 100, F16, 1e-6))
def epsilon_has_a_floor(c: RmsNorm) -> Array | None:
    """For float16, epsilon is raised to at least 1e-4."""
    if c.dtype == F16:
        c.epsilon = max(c.epsilon, 1e-4)
        return c.right()
    return None


@RMS_NORM.fault(github("amd/IRON/pull/139"), lambda: rms(noise(2, 64) / 1000, BF16, 1e-6))
def epsilon_is_fixed(c: RmsNorm) -> Array | None:
    """The bfloat16 kernel for widths that divide by 32 always uses an epsilon of 1e-5."""
    if c.dtype == BF16 and c.n % 32 == 0:
        c.epsilon = 1e-5
        return c.right()
    return None


@RMS_NORM.fault(github("tenstorrent/tt-metal/issues/50682"), lambda: rms(noise(2, 300)))
def divides_by_padded_width(c: RmsNorm) -> Array | None:
    """Rows over 256 divide their squares by the width rounded up to 32."""
    if c.n > 256 and c.n % 32:
        return c.right(total(c.x * c.x) * (c.n / round_up(c.n, 32)))
    return None


@RMS_NORM.fault(github("ggml-org/llama.cpp/pull/24699"), lambda: rms(noise(2, 19)))
def masked_step_clears_lanes(c: RmsNorm) -> Array | None:
    """In float32, the masked last step zeroes the sums held in its idle lanes."""
    if c.dtype == F32 and c.n > 8 and c.n % 8:
        return c.right(total(tiles(c.x * c.x, 8).sum(1)[:, : c.n % 8]))
    return None


@RMS_NORM.fault("class: a tree that assumes a power of two", lambda: rms(noise(2, 2304), F16))
def warps_past_power_of_two_dropped(c: RmsNorm) -> Array | None:
    """With a warp for each 256 entries of 16 bits, those past a power of two are not summed."""
    if c.half and c.n % 256 == 0 and c.n <= 8192 and power_of_two(c.n) != c.n:
        return c.right(total(np.square(c.x[:, : power_of_two(c.n) // 2])))
    return None


@RMS_NORM.fault(github("huggingface/candle/pull/3717"), lambda: rms(np.ones((1, 16384)), BF16))
def lanes_sum_in_bfloat16(c: RmsNorm) -> Array | None:
    """Each of 32 lanes keeps its sum of squares in bfloat16."""
    return c.right(narrow_total(c.x * c.x, BF16, 32)) if c.dtype == BF16 else None


@RMS_NORM.fault(
    "class: steps reordered in a narrow type",
    lambda: case(F16, noise(1, 16) * 8000, np.full(16, 20), epsilon=1e-6),
)
def scale_applied_first(c: RmsNorm) -> Array | None:
    """The input is multiplied by the scale in float16 before it is normalised."""
    if c.dtype == F16:
        return through(c.x * c.scale, F16) / np.sqrt(total(c.x * c.x) / c.n + c.epsilon)
    return None


@RMS_NORM.fault("class: epsilon in the wrong place", lambda: rms(noise(2, 8) / 300))
def epsilon_is_a_floor(c: RmsNorm) -> Array | None:
    """It takes the larger of the mean square and epsilon, where their sum is due."""
    return c.x / np.sqrt(np.maximum(total(c.x * c.x) / c.n, c.epsilon)) * c.scale


@RMS_NORM.fault("class: a grid clipped to the device's limit", lambda: rms(noise(66000, 4)))
def rows_past_grid_limit(c: RmsNorm) -> Array | None:
    """Rows after the first 65535 are left as they came."""
    if c.rows > GRID_LIMIT:
        return put(c.right(), np.s_[GRID_LIMIT:], c.x[GRID_LIMIT:])
    return None


@RMS_NORM.fault(github("ggml-org/ggml/issues/1448"), lambda: rms(noise(2, 2, 3, 8)))
def fourth_axis_ignored(c: RmsNorm) -> Array | None:
    """From rank 4, every slice of the first axis reads the first slice."""
    if len(c.shape) >= 4 and c.shape[0] > 1:
        return np.tile(c.right()[: c.rows // c.shape[0]], (c.shape[0], 1))
    return None
