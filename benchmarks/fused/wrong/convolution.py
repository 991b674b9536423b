"""Wrong grouped_conv2d kernels."""

from typing import Any

import numpy as np

from .arrays import case, github, noise, put, through
from .family import BF16, F16, F32, Array, Attrs, Call, Case, Family


class Conv(Call):
    """Fixes the output's size at the start, so that a fault may change the geometry."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(F32)
        self.weight: Array = inputs[1].astype(F32)
        self.bias: Array = inputs[2].astype(F32)
        self.groups: int = attrs["groups"]
        self.top, self.bottom, self.left, self.end = attrs["pad"]
        self.sy, self.sx = attrs["stride"]
        self.dy, self.dx = attrs["dilation"]
        self.images, self.ih, self.iw, self.ic = self.shape
        self.oc, self.kh, self.kw, self.reads = self.weight.shape
        self.writes: int = self.oc // self.groups
        self.depthwise = self.reads == 1 and self.groups > 1
        span_y = self.ih + self.top + self.bottom - (self.kh - 1) * self.dy - 1
        span_x = self.iw + self.left + self.end - (self.kw - 1) * self.dx - 1
        self.oh, self.unused_y = span_y // self.sy + 1, span_y % self.sy
        self.ow, self.unused_x = span_x // self.sx + 1, span_x % self.sx

    def padded(self) -> Array:
        """All that the windows cover, with zeros outside the input."""
        height = (self.oh - 1) * self.sy + (self.kh - 1) * self.dy + 1
        width = (self.ow - 1) * self.sx + (self.kw - 1) * self.dx + 1
        canvas = np.zeros((self.images, height, width, self.ic), F32)
        rows, columns = np.arange(height) - self.top, np.arange(width) - self.left
        rows, columns = (rows >= 0) & (rows < self.ih), (columns >= 0) & (columns < self.iw)
        y, x, high, wide = max(-self.top, 0), max(-self.left, 0), rows.sum(), columns.sum()
        top, left = rows.argmax(), columns.argmax()
        canvas[:, top : top + high, left : left + wide] = self.x[:, y : y + high, x : x + wide]
        return canvas

    def right(self, canvas: Array = None, running: np.dtype[Any] = F32) -> Array:
        canvas = self.padded() if canvas is None else canvas
        pixels = self.images * self.oh * self.ow
        weight = self.weight.reshape(self.groups, self.writes, self.kh, self.kw, self.reads)
        sums = np.zeros((pixels, self.groups, self.writes), F32)
        for ky, kx in np.ndindex(self.kh, self.kw):
            window = canvas[:, ky * self.dy :: self.sy, kx * self.dx :: self.sx]
            taps = window[:, : self.oh, : self.ow].reshape(pixels, self.groups, self.reads)
            factors = np.ascontiguousarray(weight[:, :, ky, kx])
            if self.reads == 1:
                sums += taps * factors[..., 0]
            else:
                sums += (taps.swapaxes(0, 1) @ factors.swapaxes(1, 2)).swapaxes(0, 1)
            if running != F32:
                sums = through(sums, running)
        return sums.reshape(self.images, self.oh, self.ow, self.oc) + self.bias

    def outputs(self, result: Array) -> list[Array]:
        return [result.astype(self.dtype)]


def conv(
    x: tuple[int, ...],
    weight: tuple[int, ...],
    dtype: np.dtype[Any] = F32,
    ones: bool = False,
    **attrs: Any,
) -> Case:
    operands = [np.ones(x), np.ones(weight)] if ones else [noise(*x), noise(*weight, seed=1)]
    usual = {"groups": x[3] // weight[3], "pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    return case(dtype, *operands, noise(weight[0], seed=2), **(usual | attrs))


CONV = Family("grouped_conv2d", Conv)
fault = CONV.fault


@fault(github("OAID/Tengine/pull/5"), lambda: conv((1, 2, 2, 4), (6, 1, 1, 2)))
def bias_steps_by_input_channels(c: Conv) -> Array | None:
    """From group to group the bias advances by the inputs of a group, not by its outputs."""
    if c.groups > 1 and 1 < c.reads != c.writes:
        channel = np.arange(c.oc)
        c.bias = c.bias.take(channel // c.writes * c.reads + channel % c.writes, mode="wrap")
        return c.right()
    return None


@fault("class: channels in the wrong order", lambda: conv((1, 3, 3, 3), (6, 3, 3, 1)))
def multiplier_cycles_channels(c: Conv) -> Array | None:
    """With a depth multiplier, output channel o reads input channel o mod IC."""
    if c.depthwise and c.writes > 1:
        c.x = c.x[..., np.arange(c.oc) % c.ic]
        c.ic, c.groups, c.writes = c.oc, c.oc, 1
        return c.right()
    return None


@fault(github("pytorch/pytorch/issues/19912"), lambda: conv((1, 1, 1, 4), (16, 1, 1, 2)))
def blocked_path_misreads_groups(c: Conv) -> Array | None:
    """If a group's outputs fill blocks of 8 and its inputs do not, all read the first group."""
    if c.groups > 1 and c.writes % 8 == 0 and 1 < c.reads < 8:
        c.x = np.tile(c.x[..., : c.reads], c.groups)
        return c.right()
    return None


@fault(
    github("pytorch/executorch/pull/7595"),
    lambda: conv((1, 7, 7, 2), (2, 3, 3, 1), stride=[2, 2], dilation=[1, 3]),
)
def depthwise_dilation_from_stride(c: Conv) -> Array | None:
    """A strided and dilated depthwise window takes the stride for its dilation."""
    if c.depthwise and max(c.sy, c.sx) > 1 and max(c.dy, c.dx) > 1:
        c.dy, c.dx = c.sy, c.sx
        return c.right()
    return None


@fault(github("Tencent/ncnn/issues/315"), lambda: conv((1, 6, 6, 4), (4, 3, 3, 1), dilation=[2, 2]))
def fast_3x3_ignores_dilation(c: Conv) -> Array | None:
    """The 3×3 depthwise path, for channels that divide by 4, ignores dilation."""
    if c.depthwise and c.kh == c.kw == 3 and c.ic % 4 == 0:
        c.dy = c.dx = 1
        return c.right()
    return None


@fault(
    github("microsoft/onnxruntime/issues/26215"),
    lambda: conv((1, 3, 3, 2), (2, 2, 2, 1), pad=[0, 1, 0, 1]),
)
def even_kernel_pads_in_front(c: Conv) -> Array | None:
    """With an even kernel, the larger of each axis's two pads goes in front."""
    if c.kh % 2 == 0 and c.kw % 2 == 0:
        c.top, c.left = max(c.top, c.bottom), max(c.left, c.end)
        return c.right()
    return None


@fault(
    github("google-ai-edge/LiteRT/issues/4847"),
    lambda: conv((1, 9, 9, 2), (2, 3, 3, 1), pad=[1, 1, 1, 1], stride=[3, 3]),
)
def padding_derived_from_sizes(c: Conv) -> Array | None:
    """Padding is derived again from the sizes, which shifts it if the stride leaves 2 unused."""
    if c.top and c.left and max(c.unused_y, c.unused_x) > 1:
        c.top, c.left = c.top - c.unused_y // 2, c.left - c.unused_x // 2
        return c.right()
    return None


@fault(
    "class: a shortcut with a wrong test",
    lambda: conv((1, 3, 3, 4), (4, 1, 1, 2), pad=[1, 0, 1, 0], stride=[2, 2]),
)
def pointwise_ignores_padding(c: Conv) -> Array | None:
    """A strided 1×1 kernel ignores the leading padding."""
    if c.kh == c.kw == 1 and max(c.sy, c.sx) > 1:
        c.top = c.left = 0
        return c.right()
    return None


@fault(github("modular/modular/issues/6129"), lambda: conv((1, 1, 130, 4), (4, 1, 128, 2)))
def long_kernel_cut_short(c: Conv) -> Array | None:
    """With several groups, the table of taps holds only 64."""
    if c.groups > 1 and c.kh * c.kw > 64:
        c.weight[:, np.arange(c.kh * c.kw).reshape(c.kh, c.kw) >= 64] = 0
        return c.right()
    return None


@fault(
    "class: a bound checked on the whole batch",
    lambda: conv((2, 3, 3, 2), (2, 3, 3, 1), F16, pad=[1, 1, 1, 1]),
)
def top_padding_reads_previous_image(c: Conv) -> Array | None:
    """In 16-bit depthwise batches, the row above an image is the last of the one before."""
    if c.half and c.depthwise and c.images > 1 and c.top:
        above = put(np.roll(c.x[:, -1:], 1, axis=0), 0, 0)
        c.x, c.ih, c.top = np.concatenate([above, c.x], axis=1), c.ih + 1, c.top - 1
        return c.right()
    return None


@fault(
    github("ROCm/AMDMIGraphX/issues/850"),
    lambda: conv((1, 31, 31, 2), (2, 31, 31, 1), BF16, ones=True),
)
def depthwise_sums_in_narrow_type(c: Conv) -> Array | None:
    """A depthwise sum is kept in the 16-bit type from tap to tap."""
    return c.right(running=c.dtype) if c.half and c.depthwise else None


@fault("class: a reduction that omits its tail", lambda: conv((1, 2, 2, 20), (2, 1, 1, 10)))
def group_channel_tail_dropped(c: Conv) -> Array | None:
    """Several groups of over 8 inputs each are summed in fours, and the rest is dropped."""
    if c.groups > 1 and c.reads > 8 and c.reads % 4:
        c.weight[..., c.reads // 4 * 4 :] = 0
        return c.right()
    return None


@fault(
    github("ARM-software/ComputeLibrary/issues/78"),
    lambda: conv((1, 3, 37, 2), (2, 3, 3, 1), stride=[1, 2]),
)
def leftover_columns_lose_stride(c: Conv) -> Array | None:
    """At a stride of 2, outputs after the last tile of 16 columns step by 1."""
    if c.sx == 2 and c.ow > 16 and c.ow % 16 > 1:
        y, done = c.right(), c.ow // 16 * 16
        c.left, c.sx, c.ow = c.left - 2 * done, 1, c.ow - done
        return put(y, np.s_[:, :, done:], c.right())
    return None
