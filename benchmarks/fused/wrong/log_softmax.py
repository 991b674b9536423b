"""Wrong log_softmax kernels."""

import numpy as np

from .arrays import along, github, noise, put, round_up, through, top, total
from .family import BF16, F16, Array, Family, Rows


def shifted_by_log_sum(x: Array, peak: Array) -> Array:
    shifted = x - peak
    return shifted - np.log(total(np.exp(shifted)))


class LogSoftmax(Rows):
    def right(self) -> Array:
        return shifted_by_log_sum(self.x, top(self.x))


LOG_SOFTMAX = Family("log_softmax", LogSoftmax)
fault = LOG_SOFTMAX.fault


@fault("class: a fused operator split into steps", lambda: along([[0, 0], [-120, -1]], axis=0))
def log_of_probabilities(c: LogSoftmax) -> Array | None:
    """On an inner axis it takes the log of softmax, which is -inf where that underflows."""
    if c.inner > 1:
        y = c.right()
        return np.where(np.exp(y) == 0, -np.inf, y)
    return None


@fault(github("PaddlePaddle/Paddle/pull/53656"), lambda: along(noise(1, 100001)))
def log_taken_twice(c: LogSoftmax) -> Array | None:
    """The path for rows over 100000 takes the sum's log twice."""
    if c.n > 100000 and c.inner == 1:
        shifted = c.x - top(c.x)
        return shifted - np.log(np.log(total(np.exp(shifted))))
    return None


@fault(github("flagos-ai/FlagGems/issues/4995"), lambda: along(noise(8, 5), axis=0))
def short_axis_taken_as_dense(c: LogSoftmax) -> Array | None:
    """An inner axis of up to 32 entries is read as if it were the last."""
    if c.inner > 1 and c.n <= 32:
        x = c.inputs[0].astype(np.float32).reshape(-1, c.n)
        y = shifted_by_log_sum(x, top(x)).reshape(c.outer, c.n, c.inner)
        return y.swapaxes(1, 2).reshape(-1, c.n)
    return None


@fault(
    github("pytorch/pytorch/pull/156379"),
    lambda: along(put(noise(4, 16), (1, 12), 100), BF16, axis=0),
)
def upper_lanes_use_lower_maxima(c: LogSoftmax) -> Array | None:
    """For 16-bit types on an inner axis, the upper 8 of 16 columns use the lower 8's maxima."""
    if c.half and c.inner >= 16:
        column = np.arange(c.inner)
        column -= 8 * ((column % 16 >= 8) & (column < c.inner // 16 * 16))
        peaks = top(c.x).reshape(c.outer, c.inner)[:, column]
        return shifted_by_log_sum(c.x, peaks.reshape(-1, 1))
    return None


@fault("class: a statistic stored in the input's type", lambda: along([[2048.0] * 8], BF16))
def log_sum_exp_is_rounded(c: LogSoftmax) -> Array | None:
    """The maximum plus the sum's log is stored in 16 bits, so a large offset swallows the log."""
    if c.half:
        peak = top(c.x)
        return c.x - through(peak + np.log(total(np.exp(c.x - peak))), c.dtype)
    return None


@fault("class: a saturating conversion", lambda: along([[0, -np.inf, 1]], F16))
def minus_infinity_saturates(c: LogSoftmax) -> Array | None:
    """A float16 result of -inf is stored as -65504."""
    return np.maximum(c.right(), -65504) if c.dtype == F16 else None


@fault(github("linkedin/Liger-Kernel/pull/519"), lambda: along(noise(2, 1001) - 6))
def padding_joins_sum(c: LogSoftmax) -> Array | None:
    """Rows over 256 are filled out to a multiple of 4 with zeros, which count as entries."""
    if c.n > 256 and c.n % 4:
        x = np.pad(c.x, ((0, 0), (0, round_up(c.n, 4) - c.n)))
        return shifted_by_log_sum(x, top(x))[:, : c.n]
    return None


@fault(
    github("gabrieldemarmiesse/torch-mojo-backend/pull/319"),
    lambda: along(put(noise(1, 2048), (0, 5), -np.inf)),
)
def lane_starts_with_minus_infinity(c: LogSoftmax) -> Array | None:
    """In rows over 1024, a -inf that is the first entry of one of 256 lanes makes the row NaN."""
    if c.n > 1024:
        return np.where(np.isneginf(c.x[:, :256]).any(1, keepdims=True), np.nan, c.right())
    return None


@fault(github("tracel-ai/burn/issues/4770"), lambda: along(np.zeros((1, 70000)), F16))
def sum_overflows_before_log(c: LogSoftmax) -> Array | None:
    """The sum passes through float16, where a long flat row makes it infinite."""
    if c.dtype == F16 and c.n > 65504:
        shifted = c.x - top(c.x)
        return shifted - np.log(through(total(np.exp(shifted)), F16))
    return None
