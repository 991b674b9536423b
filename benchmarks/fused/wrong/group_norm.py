"""Wrong group_norm kernels."""

from typing import Any

import numpy as np

from .arrays import case, github, noise, power_of_two, put, round_up, through, total
from .family import BF16, F16, F32, Array, Attrs, Call, Case, Family


class GroupNorm(Call):
    """Holds the input as [image, group, pixel, channel of the group]."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.images, height, width, self.channels = self.shape
        self.groups: int = attrs["groups"]
        self.epsilon = float(attrs["epsilon"])
        self.pixels, self.run = height * width, self.channels // self.groups
        self.count = self.pixels * self.run
        split = inputs[0].reshape(self.images, self.pixels, self.groups, self.run)
        self.x: Array = split.swapaxes(1, 2).astype(F32, order="C")
        self.scale: Array = inputs[1].astype(F32).reshape(self.groups, 1, self.run)
        self.bias: Array = inputs[2].astype(F32).reshape(self.groups, 1, self.run)

    def sum(self, x: Array) -> Array:
        return total(x.reshape(self.images, self.groups, 1, x.shape[2] * x.shape[3]))

    def statistics(self, x: Array = None, count: Array = None) -> tuple[Array, Array]:
        x, count = self.x if x is None else x, self.count if count is None else count
        mean = self.sum(x) / count
        return mean, self.sum(np.square(x - mean)) / count

    def normalised(self, mean: Array, variance: Array) -> Array:
        return (self.x - mean) / np.sqrt(variance + self.epsilon) * self.scale + self.bias

    def right(self) -> Array:
        return self.normalised(*self.statistics())

    def outputs(self, result: Array) -> list[Array]:
        return super().outputs(result.swapaxes(1, 2))


def grouped(x: Array, groups: int, dtype: np.dtype[Any] = F32, epsilon: float = 1e-5) -> Case:
    scale, bias = 1 + noise(x.shape[-1], seed=1) / 4, noise(x.shape[-1], seed=2) / 2
    return case(dtype, x, scale, bias, groups=groups, epsilon=epsilon)


GROUP_NORM = Family("group_norm", GroupNorm)
fault = GROUP_NORM.fault


@fault(github("tenstorrent/tt-metal/pull/51159"), lambda: grouped(noise(1, 6, 6, 8) + 2, 2, BF16))
def padded_pixels_counted(c: GroupNorm) -> Array | None:
    """In bfloat16, zeros that fill more than 32 pixels out to whole tiles join the statistics."""
    if c.dtype == BF16 and c.pixels > 32 and c.pixels % 32:
        padded = round_up(c.pixels, 32)
        x = np.pad(c.x, ((0, 0), (0, 0), (0, padded - c.pixels), (0, 0)))
        return c.normalised(*c.statistics(x, padded * c.run))
    return None


@fault(github("flagos-ai/FlagGems/pull/4985"), lambda: grouped(noise(1, 3, 3, 12), 4))
def next_group_leaks_in(c: GroupNorm) -> Array | None:
    """A group is read out to a power of two channels, and so takes in some of the next."""
    extra = power_of_two(c.run) - c.run
    if extra and c.groups > 1:
        leaked = put(np.roll(c.x, -1, axis=1)[..., :extra], np.s_[:, -1], 0)
        return c.normalised(*c.statistics(np.concatenate([c.x, leaked], axis=-1)))
    return None


@fault(github("Oneflow-Inc/oneflow/pull/4848"), lambda: grouped(noise(1, 3, 3, 8), 1))
def one_group_has_one_scale(c: GroupNorm) -> Array | None:
    """With a single group, the first channel's scale and bias serve for all."""
    if c.groups == 1:
        c.scale, c.bias = c.scale[..., :1], c.bias[..., :1]
        return c.right()
    return None


@fault("class: a packed pair across a boundary", lambda: grouped(noise(1, 2, 2, 6), 2, F16))
def pair_straddles_groups(c: GroupNorm) -> Array | None:
    """For 16-bit types and odd groups, a pair of channels shares its first one's statistics."""
    if c.half and c.run % 2 and c.run > 1 and c.channels % 2 == 0:
        owner = (np.arange(c.channels) // 2 * 2 // c.run).reshape(c.groups, c.run)
        mean, variance = (each[:, :, 0, 0][:, owner][:, :, None] for each in c.statistics())
        return c.normalised(mean, variance)
    return None


@fault(github("tensorflow/tensorflow/issues/115732"), lambda: grouped(noise(1, 64, 64, 16), 1, F16))
def count_overflows(c: GroupNorm) -> Array | None:
    """A group's element count is held in float16, where 65520 and up are infinite."""
    if c.dtype == F16 and c.count >= 65520:
        return c.normalised(*c.statistics(count=np.inf))
    return None


@fault(github("ROCm/AMDMIGraphX/issues/1497"), lambda: grouped(noise(1, 4, 4, 8) * 400, 2, F16))
def variance_stored_in_float16(c: GroupNorm) -> Array | None:
    """The variance passes between two kernels as float16, and overflows."""
    if c.dtype == F16:
        mean, variance = c.statistics()
        return c.normalised(mean, through(variance, F16))
    return None


@fault("class: a fixed table of partial results", lambda: grouped(noise(2, 2, 2, 128), 64))
def statistics_stride_is_32(c: GroupNorm) -> Array | None:
    """The table of statistics has 32 slots an image, so further groups read the next image's."""
    if c.groups > 32 and c.images > 1:
        mean, variance = c.statistics()
        for each in (mean, variance):
            each[:-1, 32:] = each[1:, : c.groups - 32].copy()
        return c.normalised(mean, variance)
    return None


@fault("class: a split that rounds down", lambda: grouped(noise(1, 33, 35, 4), 2))
def leftover_pixels_not_summed(c: GroupNorm) -> Array | None:
    """Over 1024 pixels are shared among 16 blocks, and the remainder is left out of the sums."""
    if c.pixels > 1024 and c.pixels % 16:
        return c.normalised(*c.statistics(c.x[:, :, : c.pixels // 16 * 16]))
    return None


@fault(
    "class: partial statistics merged wrongly",
    lambda: grouped(noise(1, 16, 16, 8) + np.arange(8), 2),
)
def channel_variances_averaged(c: GroupNorm) -> Array | None:
    """From 256 pixels, the group's variance is the average of its channels' own variances."""
    if c.pixels >= 256 and c.run > 1:
        by_channel = np.ascontiguousarray(c.x.swapaxes(2, 3)).var(-1, keepdims=True)
        return c.normalised(c.sum(c.x) / c.count, by_channel.mean(2, keepdims=True))
    return None


@fault(
    "class: an attribute lost in a fallback", lambda: grouped(noise(1, 4, 4, 4) / 30, 4, F32, 1e-3)
)
def instance_path_drops_epsilon(c: GroupNorm) -> Array | None:
    """With a channel to a group, it calls an instance norm whose epsilon is 1e-5."""
    if c.run == 1:
        c.epsilon = 1e-5
        return c.right()
    return None


@fault("class: a batch offset left out", lambda: grouped(noise(2, 1, 1, 8), 2))
def single_pixel_pools_the_batch(c: GroupNorm) -> Array | None:
    """Images of one pixel are taken for the pixels of one image."""
    if c.pixels == 1 and c.images > 1:
        return c.normalised(c.x.mean((0, 3), keepdims=True), c.x.var((0, 3), keepdims=True))
    return None
