"""Wrong top_k kernels."""

from typing import Any

import numpy as np

from .arrays import case, github, noise, put, ramp, through, tiles, untiled
from .family import BF16, F16, F32, I32, Array, Attrs, Case, Family, Rows


def best(keys: Array, k: int) -> Array:
    """The indices of the `k` largest keys, in falling order."""
    # Among equal keys, the choice of `argpartition` would depend on the CPU's vector width.
    return np.argsort(-keys, axis=-1, kind="stable")[..., :k]


class TopK(Rows):
    """Its results are pairs of values and indices."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.k: int = attrs["k"]

    def at(self, indices: Array) -> tuple[Array, Array]:
        return np.take_along_axis(self.x, indices, -1), indices

    def right(self, keys: Array = None) -> tuple[Array, Array]:
        return self.at(best(self.x if keys is None else keys, self.k))

    def outputs(self, result: Array) -> list[Array]:
        values, indices = result
        shape = (*self.shape[:-1], self.k)
        return [values.reshape(shape).astype(self.dtype), indices.reshape(shape).astype(I32)]


def pick(x: Array, k: int, dtype: np.dtype[Any] = F32) -> Case:
    return case(dtype, x, k=k)


TOP_K = Family("top_k", TopK)
fault = TOP_K.fault


@fault(github("intel/torch-xpu-ops/issues/4839"), lambda: pick([[1, -np.inf, -np.inf]], 2))
def placeholder_index_survives(c: TopK) -> Array | None:
    """For k up to 8, a real -inf never displaces an empty slot, whose index is -1."""
    if c.k <= 8:
        values, indices = c.right()
        return values, np.where(np.isneginf(values), -1, indices)
    return None


@fault(github("sgl-project/sglang/issues/36807"), lambda: pick(ramp(8192, 1, 1.1), 64))
def threshold_bucket_overflows(c: TopK) -> Array | None:
    """Only the first 4096 entries in the coarse bucket of the k-th value are looked at."""
    if c.n > 4096 and c.k >= 32:
        bucket = c.x.astype(F16).view(np.uint16) >> 8
        inside = bucket == np.take_along_axis(bucket, c.right()[1][:, -1:], -1)
        return c.right(np.where(inside & (np.cumsum(inside, axis=1) > 4096), -np.inf, c.x))
    return None


@fault(github("sgl-project/sglang/pull/30645"), lambda: pick(np.zeros((1, 3000)), 2048, BF16))
def too_many_ties(c: TopK) -> Array | None:
    """At most 1024 entries equal to the k-th value are kept, and further indices are -1."""
    if c.k > 1024:
        values, indices = c.right()
        return values, np.where(np.cumsum(values == values[:, -1:], axis=1) > 1024, -1, indices)
    return None


@fault(github("tenstorrent/tt-metal/pull/54168"), lambda: pick(ramp(70000, 0, 1) ** 64, 2, F16))
def indices_have_16_bits(c: TopK) -> Array | None:
    """A 16-bit value shares a word with its index, which wraps at 65536."""
    if c.half and c.n > 65536:
        values, indices = c.right()
        return values, indices % 65536
    return None


@fault("class: floats ordered by their bits", lambda: pick(-ramp(300, 1, 9), 3, F16))
def negatives_ordered_backward(c: TopK) -> Array | None:
    """The radix path, for 16-bit rows over 256, ranks negative values by their magnitude."""
    if c.half and c.n > 256:
        return c.right(c.x.view(np.int32).astype(np.int64))
    return None


@fault(github("uxlfoundation/oneDNN/pull/1677"), lambda: pick(-ramp(40, 1, 9), 2))
def padding_beats_negatives(c: TopK) -> Array | None:
    """A sorting network fills rows of 33 to 1024 out to whole warps with zeros."""
    if 32 < c.n <= 1024 and c.n % 32:
        c.x = tiles(c.x, 32).reshape(c.rows, -1)
        return c.right()
    return None


@fault("class: too few candidates from each block", lambda: pick(ramp(5000, 0, 1), 50))
def block_offers_32_candidates(c: TopK) -> Array | None:
    """Each block of 1024 in a long row passes on only its best 32, whatever k is."""
    if c.n > 4096 and 32 < c.k <= c.n // 1024 * 32:
        blocks = tiles(c.x, 1024, -np.inf)
        offered = np.zeros(blocks.shape, bool)
        np.put_along_axis(offered, best(blocks, 32), True, -1)
        return c.right(np.where(untiled(offered, c.n), c.x, -np.inf))
    return None


@fault("class: an index found by its value", lambda: pick([[3, 1, 3, 2]], 2, BF16))
def ties_repeat_an_index(c: TopK) -> Array | None:
    """In rows of up to 256, indices are looked up by value, so equal values share one."""
    if c.n <= 256 and c.k > 1:
        values, indices = c.right()
        fresh = put(values != np.roll(values, 1, axis=1), np.s_[:, 0], True)
        first = np.maximum.accumulate(np.where(fresh, np.arange(c.k), 0), axis=1)
        return values, np.take_along_axis(indices, first, -1)
    return None


@fault("class: a selection that is not sorted", lambda: pick(noise(1, 400), 200))
def large_k_is_unsorted(c: TopK) -> Array | None:
    """For k over 128 and short of the row, the right entries come in the input's order."""
    return c.at(np.sort(c.right()[1], axis=1)) if 128 < c.k < c.n else None


@fault("class: keys in a narrower type", lambda: pick(ramp(2048, 1, 1.0004), 4))
def compared_in_float16(c: TopK) -> Array | None:
    """Float32 rows over 1024 are ranked by their values in float16."""
    return c.right(through(c.x, F16)) if c.dtype == F32 and c.n > 1024 else None


@fault(github("sony/nnabla-ext-cuda/pull/485"), lambda: pick(noise(2, 40), 40))
def whole_row_loses_last(c: TopK) -> Array | None:
    """When k is the whole of a row over 32, the test against the k-th value drops that entry."""
    if c.k == c.n > 32:
        values, indices = c.right()
        return put(values, np.s_[:, -1], 0), put(indices, np.s_[:, -1], 0)
    return None


@fault("class: subnormals flushed in a comparison", lambda: pick([[0, 1e-40, 3e-40]], 1))
def subnormals_compare_as_zero(c: TopK) -> Array | None:
    """Comparisons take float32 and bfloat16 subnormals for zero."""
    if c.dtype != F16:
        return c.right(np.where(np.abs(c.x) < np.finfo(np.float32).tiny, 0, c.x))
    return None
