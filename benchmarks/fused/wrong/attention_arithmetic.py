"""Attention kernels that lose range, precision or an attribute."""

import numpy as np

from .arrays import chopped, github, narrow_total, put, through, top, total
from .attention import Attention, attend, divided, exponentials, probabilities
from .family import BF16, F16, F32, Array, Family

ATTENTION = Family("attention", Attention)
fault = ATTENTION.fault


@fault(github("vllm-project/vllm/pull/56579"), lambda: attend(1, 2, q=50, k=50, softcap=50.0))
def softcap_overflows(c: Attention) -> Array | None:
    """The cap's tanh is a ratio of exponentials, which is NaN for scores 89 times the cap."""
    if c.softcap:
        products = c.products()
        return c.right(c.scores(np.where(np.abs(products) > 88.72 * c.softcap, np.nan, products)))
    return None


@fault(
    github("sgl-project/sgl-kernel-xpu/pull/491"), lambda: attend(1, 300, softcap=2.0, scale=1.0)
)
def split_path_omits_softcap(c: Attention) -> Array | None:
    """The path for one query and over 256 keys ignores the cap."""
    if c.softcap and c.queries == 1 and c.keys > 256:
        c.softcap = 0
        return c.right()
    return None


@fault(github("ROCm/rocm-libraries/pull/12229"), lambda: attend(4, 8, F16, softcap=2.0, scale=1.0))
def softcap_in_base_two(c: Attention) -> Array | None:
    """For 16-bit types, the cap is applied to scores that are already scaled for exp2."""
    if c.softcap and c.half:
        c.softcap *= float(np.log(2))
        return c.right()
    return None


@fault(github("ggml-org/llama.cpp/issues/7805"), lambda: attend(1, 2, F16, depth=64, q=40, k=40))
def unscaled_product_overflows(c: Attention) -> Array | None:
    """The product of q and k passes through float16 before it is scaled."""
    if c.dtype == F16:
        return c.right(c.scores(through(c.by_group(c.q, c.k.swapaxes(2, 3)), F16) * c.scale))
    return None


@fault(github("ggml-org/llama.cpp/pull/17746"), lambda: attend(1, 1024, F16, q=0, v=100))
def accumulator_overflows(c: Attention) -> Array | None:
    """The weighted sum of values passes through float16 before it is divided."""
    if c.dtype == F16:
        e = exponentials(c.scores())
        return divided(through(c.mixed(e), F16), total(e))
    return None


@fault(github("ggml-org/llama.cpp/pull/24389"), lambda: attend(1, 4096, BF16, q=0, v=1))
def denominator_in_narrow_type(c: Attention) -> Array | None:
    """For up to 16 queries, eight lanes keep the denominator in the 16-bit type."""
    if c.half and c.queries <= 16:
        e = exponentials(c.scores())
        return c.mixed(divided(e, narrow_total(e, c.dtype, 8)))
    return None


@fault(github("flashinfer-ai/flashinfer/pull/4401"), lambda: attend(1, 3, BF16, q=100, k=-100))
def maximum_starts_at_sentinel(c: Attention) -> Array | None:
    """The maximum starts at an unscaled -50000, so a query with only lower scores gives zeros."""
    scores = c.scores()
    return c.right(np.where(scores < -5e4 * abs(c.scale) - 87, -np.inf, scores))


@fault(github("ggml-org/llama.cpp/pull/18487"), lambda: attend(1, 70, q=8, k=-8))
def padding_joins_maximum(c: Attention) -> Array | None:
    """A partial tile after 64 keys adds a zero to the maximum, so very low scores vanish."""
    if c.keys > 64 and c.keys % 64:
        scores = c.scores()
        return c.right(np.where(scores < -87, -np.inf, scores))
    return None


@fault(github("ml-explore/mlx/issues/3897"), lambda: attend(8, 8, depth=64, scale=0.5))
def float32_factors_cut(c: Attention) -> Array | None:
    """For float32 depths that divide by 64 and from 8 queries, q and k are cut to 10 bits."""
    if c.dtype == F32 and c.depth % 64 == 0 and c.queries >= 8:
        c.q, c.k = chopped(c.q, 10), chopped(c.k, 10)
        return c.right()
    return None


@fault("class: bfloat16 run as float16", lambda: attend(1, 3, BF16, v=1e6))
def values_converted_to_float16(c: Attention) -> Array | None:
    """Bfloat16 values are converted to float16, which has less range."""
    if c.dtype == BF16:
        c.v = through(c.v, F16)
        return c.right()
    return None


@fault(
    "class: small weights pruned",
    lambda: attend(
        1, 4000, depth=1, q=1, k=put(np.zeros((4000, 1)), 0, 10), v=put(np.ones((4000, 1)), 0, 0)
    ),
)
def small_weights_skipped(c: Attention) -> Array | None:
    """From 1024 keys, values whose scores lie over 9.7 below the maximum are not read."""
    if c.keys >= 1024:
        scores = c.scores()
        return c.mixed(np.where(scores - top(scores) < -9.7, 0, probabilities(scores)))
    return None


@fault("class: a default that is also a value", lambda: attend(2, 4, scale=1.0))
def unit_scale_means_default(c: Attention) -> Array | None:
    """A scale of exactly 1 is taken as unset, and replaced by the usual one."""
    if c.scale == 1:
        c.scale = c.depth**-0.5
        return c.right()
    return None


@fault("class: a guard against division by zero", lambda: attend(2, 2, mask=[True, False]))
def denominator_has_epsilon(c: Attention) -> Array | None:
    """With a mask, 1e-3 is added to the denominator in case a query sees nothing."""
    if c.mask is not None:
        e = exponentials(c.scores())
        return c.mixed(e / (total(e) + 1e-3))
    return None
