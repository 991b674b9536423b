"""Wrong reduce_mean and cumsum kernels."""

from typing import Any

import numpy as np

from .arrays import (
    along,
    case,
    github,
    narrow_total,
    noise,
    put,
    ramp,
    through,
    tiles,
    total,
    untiled,
)
from .family import BF16, F16, F32, I32, Array, Attrs, Case, Family, Rows


class Mean(Rows):
    def right(self) -> Array:
        return total(self.x) / self.n


class Cumsum(Rows):
    """Holds each row in the order in which it is summed."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.exclusive, self.reverse = bool(attrs["exclusive"]), bool(attrs["reverse"])
        if self.reverse:
            self.x = self.x[:, ::-1]

    def right(self, x: Array = None) -> Array:
        x = self.x if x is None else x
        sums = np.cumsum(x, axis=-1, dtype=x.dtype)
        return put(np.roll(sums, 1, axis=-1), np.s_[..., :1], 0) if self.exclusive else sums

    def in_blocks(self, size: int) -> tuple[Array, Array]:
        """Each block's own scan, and its total."""
        blocks = tiles(self.x, size)
        return self.right(blocks), blocks.sum(-1, keepdims=True, dtype=blocks.dtype)

    def outputs(self, result: Array) -> list[Array]:
        return super().outputs(result[:, ::-1] if self.reverse else result)


def previous(totals: Array) -> Array:
    return put(np.roll(totals, 1, axis=1), np.s_[:, 0], 0)


def scan(
    x: Array,
    dtype: np.dtype[Any] = F32,
    axis: int = 1,
    exclusive: bool = False,
    reverse: bool = False,
) -> Case:
    return case(dtype, x, axis=axis, exclusive=exclusive, reverse=reverse)


MEAN = Family("reduce_mean", Mean)
CUMSUM = Family("cumsum", Cumsum)


@MEAN.fault(github("tracel-ai/burn/issues/4770"), lambda: along(np.full((1, 300), 300), F16))
def whole_tensor_sum_overflows(c: Mean) -> Array | None:
    """When the result is one element, the sum passes through float16."""
    return through(total(c.x), F16) / c.n if c.dtype == F16 and c.rows == 1 else None


@MEAN.fault(github("tensorflow/tensorflow/issues/115732"), lambda: along(np.ones((1, 65536)), F16))
def count_overflows(c: Mean) -> Array | None:
    """The count is held in float16, so the mean of 65520 or more is zero."""
    return total(c.x) / np.inf if c.dtype == F16 and c.n >= 65520 else None


@MEAN.fault(github("huggingface/candle/pull/3717"), lambda: along(np.ones((600, 2)), BF16, 0))
def strided_sum_in_narrow_type(c: Mean) -> Array | None:
    """On an inner axis, the running sum is kept in the 16-bit type."""
    return narrow_total(c.x, c.dtype, 1) / c.n if c.half and c.inner > 1 else None


@MEAN.fault("class: partial statistics merged wrongly", lambda: along(ramp(5000, 0, 1)))
def mean_of_uneven_means(c: Mean) -> Array | None:
    """The means of chunks of 4096 are averaged, though the last chunk is shorter."""
    if c.n > 4096 and c.n % 4096:
        counts = np.minimum(c.n - np.arange(0, c.n, 4096), 4096).astype(F32)
        return (tiles(c.x, 4096).sum(-1) / counts).mean(1, keepdims=True)
    return None


@MEAN.fault("class: steps reordered in a narrow type", lambda: along(np.full((1, 8192), 2e-4), F16))
def divided_first_in_float16(c: Mean) -> Array | None:
    """Each term is divided by the count in float16 first, and small ones underflow."""
    return total(through(c.x / c.n, F16)) if c.dtype == F16 and c.n >= 1024 else None


@MEAN.fault("class: a tail that differs from the body", lambda: along(noise(2, 3, 19) + 1))
def leftover_columns_not_divided(c: Mean) -> Array | None:
    """With axes on both sides, columns after the vectors of 16 hold the sum."""
    if c.outer > 1 and c.inner > 16 and c.inner % 16:
        left = np.arange(c.rows) % c.inner >= c.inner // 16 * 16
        return np.where(left[:, None], total(c.x), c.right())
    return None


@MEAN.fault("class: an overlapping last vector", lambda: along(np.ones((1, 131))))
def last_vector_counted_twice(c: Mean) -> Array | None:
    """A dense row over 128 ends with an unmasked vector of 4 that overlaps the one before."""
    if c.inner == 1 and c.n > 128 and c.n % 4:
        return (total(c.x) + total(c.x[:, c.n - 4 : c.n // 4 * 4])) / c.n
    return None


@MEAN.fault("class: a compensated sum of infinities", lambda: along([[1, np.inf, 1, 1]]))
def compensation_makes_nan(c: Mean) -> Array | None:
    """In float32, compensated summation turns an infinity before the last term into NaN."""
    if c.dtype == F32:
        return np.where(np.isinf(c.x[:, :-1]).any(1, keepdims=True), np.nan, c.right())
    return None


@CUMSUM.fault(github("openfheorg/openfhe-numpy/issues/85"), lambda: scan(np.ones((1, 2100))))
def carry_from_one_block_only(c: Cumsum) -> Array | None:
    """A block of 1024 gets the total of the block before it, not of all before it."""
    if c.n > 2048:
        local, totals = c.in_blocks(1024)
        return untiled(local + previous(totals), c.n)
    return None


@CUMSUM.fault(
    "class: a carry taken from the output", lambda: scan(np.ones((1, 300)), exclusive=True)
)
def exclusive_carry_misses_a_term(c: Cumsum) -> Array | None:
    """An exclusive scan carries each block's last output, and so loses every 256th term."""
    if c.exclusive and c.n > 256:
        return c.right(put(c.x, np.s_[:, 255::256], 0))
    return None


@CUMSUM.fault("class: a second level that is not scanned", lambda: scan(np.ones((1, 66000)), I32))
def two_levels_only(c: Cumsum) -> Array | None:
    """Two levels of 256 are scanned, so the sum starts again every 65536 terms."""
    return untiled(c.in_blocks(65536)[0], c.n) if c.n > 65536 else None


@CUMSUM.fault(github("tenstorrent/tt-metal/pull/41371"), lambda: scan(np.ones((600, 2)), BF16, 0))
def strided_scan_in_narrow_type(c: Cumsum) -> Array | None:
    """On an inner axis, each 16-bit output is the previous output plus a term."""
    return c.right(c.x.astype(c.dtype)) if c.half and c.inner > 1 else None


@CUMSUM.fault(github("numpy/numpy/issues/24443"), lambda: scan(np.full((1, 65536), 1 / 32), F16))
def carry_in_narrow_type(c: Cumsum) -> Array | None:
    """The carry between blocks of 16 is kept in the 16-bit type."""
    if c.half and c.n > 16:
        local, totals = c.in_blocks(16)
        carries = np.cumsum(previous(totals).astype(c.dtype), axis=1, dtype=c.dtype)
        return untiled(local + carries.astype(F32), c.n)
    return None


@CUMSUM.fault("class: integers summed as floats", lambda: scan([[1 << 24, 1, 1, 1]], I32))
def integers_summed_in_float32(c: Cumsum) -> Array | None:
    """Integers are summed in float32, which drops low bits past 2^24."""
    return c.right(c.x.astype(F32)) if c.dtype == I32 else None


@CUMSUM.fault(
    "class: an exclusive scan by subtraction", lambda: scan([[1, 1, 1e9]], exclusive=True)
)
def exclusive_by_subtraction(c: Cumsum) -> Array | None:
    """It subtracts each term from the inclusive sum, so a huge term wipes out those before."""
    if c.exclusive and c.dtype != I32:
        return np.cumsum(c.x, axis=1) - c.x
    return None


@CUMSUM.fault("class: a reverse scan by subtraction", lambda: scan([[np.inf, 1, 1]], reverse=True))
def reverse_from_the_total(c: Cumsum) -> Array | None:
    """A reverse scan is the total less a forward one, which cancels or makes NaN."""
    if c.reverse and not c.exclusive and c.dtype != I32:
        c.exclusive = True
        return total(c.x) - c.right(c.x[:, ::-1])[:, ::-1]
    return None


@CUMSUM.fault(
    "class: two attributes that meet in one path",
    lambda: scan(np.ones((3, 2)), axis=0, exclusive=True, reverse=True),
)
def strided_reverse_is_inclusive(c: Cumsum) -> Array | None:
    """On an inner axis, a reverse scan ignores `exclusive`."""
    if c.reverse and c.exclusive and c.inner > 1:
        c.exclusive = False
        return c.right()
    return None


@CUMSUM.fault(
    "class: a partial tile at the other end", lambda: scan(np.ones((1, 520)), reverse=True)
)
def reverse_drops_partial_block_carry(c: Cumsum) -> Array | None:
    """In reverse, the partial block of 512 that comes first passes no carry on."""
    left = c.n % 512
    if c.reverse and c.n > 512 and left:
        return np.concatenate([c.right(c.x[:, :left]), c.right(c.x[:, left:])], axis=1)
    return None
