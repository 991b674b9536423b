"""A call of quantized_conv2d, in steps that a fault can replace."""

from collections.abc import Iterator

import numpy as np

from benchmarks.fused.wrong.family import Array, Attrs, Call


class Conv(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x, self.weight, self.bias = (each.astype(np.int64) for each in inputs[:3])
        self.oc, self.kh, self.kw, self.depth = self.weight.shape
        self.input_zp, self.output_zp = int(inputs[3][0]), int(inputs[6][0])
        self.multiplier: Array = np.resize(inputs[4].astype(np.int64), self.oc)
        self.shift: Array = np.resize(inputs[5].astype(np.int64), self.oc)
        self.groups: int = attrs["groups"]
        self.depthwise: bool = self.groups > 1 and self.depth == 1
        self.double: Array = np.full(self.oc, attrs["rounding_mode"] == "DOUBLE_ROUND")
        self.top, bottom, self.left, right = attrs["pad"]
        self.sh, self.sw = attrs["stride"]
        self.dh, self.dw = attrs["dilation"]
        self.oh = (self.shape[1] + self.top + bottom - (self.kh - 1) * self.dh - 1) // self.sh + 1
        self.ow = (self.shape[2] + self.left + right - (self.kw - 1) * self.dw - 1) // self.sw + 1
        self.fill = self.input_zp

    def taps(self) -> Iterator[tuple[Array, Array]]:
        """Yield each tap's inputs [G, pixels, depth] and weights [G, depth, OC / G]."""
        batch, height, width, _ = self.x.shape
        # Any place outside the image reads this one extra row or column.
        padded = np.pad(self.x, ((0, 0), (0, 1), (0, 1), (0, 0)), constant_values=self.fill)
        for ky, kx in np.ndindex(self.kh, self.kw):
            rows = np.clip(np.arange(self.oh) * self.sh + ky * self.dh - self.top, -1, height)
            columns = np.clip(np.arange(self.ow) * self.sw + kx * self.dw - self.left, -1, width)
            pixels = batch * self.oh * self.ow
            seen = padded[:, rows[:, None], columns].reshape(pixels, self.groups, self.depth)
            weight = self.weight[:, ky, kx].reshape(self.groups, -1, self.depth)
            yield seen.swapaxes(0, 1).astype(np.float64), weight.swapaxes(1, 2).astype(np.float64)

    def by_pixel(self, grouped: Array) -> Array:
        """Turn [G, pixels, OC / G] into int64 [pixels, OC]."""
        return grouped.swapaxes(0, 1).reshape(-1, self.oc).astype(np.int64)

    def sums(self) -> Array:
        products = sum((seen - self.input_zp) @ weight for seen, weight in self.taps())
        return self.by_pixel(products) + self.bias

    def scaled(self, sums: Array) -> Array:
        nudge = np.where(sums < 0, -(1 << 30), 1 << 30) * (self.double & (self.shift > 31))
        return (((sums * self.multiplier + nudge) >> (self.shift - 1)) + 1) >> 1

    def clamped(self, scaled: Array) -> Array:
        return np.clip(scaled + self.output_zp, self.attrs["min_val"], self.attrs["max_val"])

    def right(self, sums: Array = None) -> Array:
        return self.clamped(self.scaled(self.sums() if sums is None else sums))

    def outputs(self, result: Array) -> list[Array]:
        return [result.reshape(self.shape[0], self.oh, self.ow, self.oc).astype(self.dtype)]
