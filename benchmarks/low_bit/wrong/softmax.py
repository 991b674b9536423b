"""Wrong quantized_softmax kernels."""

import numpy as np

from benchmarks.fused.wrong.family import Array, Attrs, Call, Family

from .witnesses import github, logits


class Softmax(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(np.float64).reshape(-1, self.shape[-1])
        self.rows, self.n = self.x.shape
        self.peak: Array = self.x.max(-1, keepdims=True)
        self.scale = float(attrs["input_scale"])

    def exps(self, differences: Array = None) -> Array:
        return np.exp(self.scale * (self.x - self.peak if differences is None else differences))

    def right(self, exps: Array = None, total: Array = None) -> Array:
        exps = self.exps() if exps is None else exps
        total = exps.sum(-1, keepdims=True) if total is None else total
        return np.minimum(np.rint(256 * exps / np.maximum(total, 1e-30)), 255) - 128


SOFTMAX = Family("quantized_softmax", Softmax)
fault = SOFTMAX.fault


@fault(github("microsoft/onnxruntime/issues/29727"), lambda: logits([0] * 16 + [120], 0.2))
def certainty_wraps_in_tail(c: Softmax) -> Array | None:
    """After whole vectors of 16, a probability that rounds to one wraps to -128."""
    exps = c.exps()
    certain = 256 * exps >= 255.5 * exps.sum(-1, keepdims=True)
    wraps = certain & (np.arange(c.n) >= c.n // 16 * 16)
    return np.where(wraps, -128, c.right()) if c.n > 16 else None


@fault("modelled: a reduction that omits its tail", lambda: logits([0] * 32 + [50], 0.1))
def maximum_omits_tail(c: Softmax) -> Array | None:
    """The maximum covers only whole vectors of 32, and larger values take the table's end."""
    if c.n > 32:
        peak = c.x[:, : c.n // 32 * 32].max(-1, keepdims=True)
        return c.right(c.exps(np.minimum(c.x - peak, 0)))
    return None


@fault("modelled: a maximum that starts at zero", lambda: logits([-120, -121], 0.25))
def maximum_starts_at_zero(c: Softmax) -> Array | None:
    """The maximum starts at zero, so a very negative row vanishes in 31-bit exponentials."""
    return c.right(np.rint(c.exps(c.x - np.maximum(c.peak, 0)) * 2**31))


@fault("modelled: a difference kept in a byte", lambda: logits([127] + [-128] * 15, 0.02))
def difference_saturates(c: Softmax) -> Array | None:
    """From 16 classes, the difference from the maximum saturates at -128."""
    return c.right(c.exps(np.maximum(c.x - c.peak, -128))) if c.n >= 16 else None


@fault(github("fastmachinelearning/hls4ml/pull/1476"), lambda: logits([5] * 4100, 0.1))
def sum_wraps_twelve_bits(c: Softmax) -> Array | None:
    """The sum of exponentials has 12 integer bits, and wraps."""
    return c.right(total=c.exps().sum(-1, keepdims=True) % 4096)


@fault("modelled: unmasked lanes", lambda: logits([-128] * 9, 0.1))
def spare_lanes_join_sum(c: Softmax) -> Array | None:
    """Past 8 classes, the last vector's spare lanes hold -128 and are summed."""
    if c.n > 8:
        return c.right(total=c.exps().sum(-1, keepdims=True) + -c.n % 8 * c.exps(-128 - c.peak))
    return None


@fault(github("tensorflow/tensorflow/pull/57161"), lambda: logits([120] + [0] * 20000, 0.1))
def table_has_fifteen_bits(c: Softmax) -> Array | None:
    """The table has 15 bits, so many small exponentials add up to nothing."""
    return c.right(np.rint(c.exps() * 32767))


@fault("modelled: a stale register in a tail", lambda: logits([[9, 0]] * 4 + [[0, 0]], 1.0))
def last_row_reuses_sum(c: Softmax) -> Array | None:
    """One row left after tiles of 4 is divided by the sum of the row before."""
    if c.rows > 4 and c.rows % 4 == 1:
        total = c.exps().sum(-1, keepdims=True)
        total[-1] = total[-2]
        return c.right(total=total)
    return None


@fault("modelled: an online sum not rescaled", lambda: logits([0] * 1024 + [100], 0.2))
def first_chunk_not_rescaled(c: Softmax) -> Array | None:
    """The sum of the first 1024 classes is not rescaled when a larger maximum follows."""
    if c.n > 1024:
        head = c.x[:, :1024]
        stale = c.exps(head - head.max(-1, keepdims=True)).sum(-1, keepdims=True)
        return c.right(total=stale + c.exps()[:, 1024:].sum(-1, keepdims=True))
    return None


@fault("modelled: a multiplier assumed to be below one", lambda: logits([1, 0], 3.0))
def scale_saturates_at_one(c: Softmax) -> Array | None:
    """The input's scale is held as a fraction, and saturates at one."""
    c.scale = min(c.scale, 1.0)
    return c.right()
