"""Wrong linear kernels."""

from typing import Any

import numpy as np

from .activations import gelu_erf, gelu_tanh
from .arrays import case, chopped, github, noise, put, through
from .family import BF16, F16, F32, Array, Attrs, Call, Case, Family


class Linear(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(F32)
        self.weight: Array = inputs[1].astype(F32)
        self.bias: Array = inputs[2].astype(F32)
        self.activation: str = attrs["activation"]
        self.m, self.k = self.shape
        self.n: int = len(self.bias)

    def product(self, start: int = 0, stop: int | None = None) -> Array:
        return self.x[:, start:stop] @ self.weight[:, start:stop].T

    def activated(self, y: Array) -> Array:
        if self.activation == "GELU":
            return gelu_erf(y)
        return np.maximum(y, 0) if self.activation == "RELU" else y

    def right(self, product: Array = None) -> Array:
        return self.activated((self.product() if product is None else product) + self.bias)

    def outputs(self, result: Array) -> list[Array]:
        return [result.astype(self.dtype)]


def dense(m: int, k: int, n: int, dtype: np.dtype[Any] = F32, activation: str = "NONE") -> Case:
    weight = noise(n, k, seed=1) / k**0.5
    return case(dtype, noise(m, k), weight, noise(n, seed=2), activation=activation)


LINEAR = Family("linear", Linear)
fault = LINEAR.fault


@fault(github("ROCm/tritonBLAS/pull/67"), lambda: dense(2, 4096, 4))
def split_sum_omits_bias(c: Linear) -> Array | None:
    """A depth from 4096 with a small output is split, and the merge leaves out the bias."""
    return c.activated(c.product()) if c.k >= 4096 and c.m * c.n <= 4096 else None


@fault(github("ROCm/composable_kernel/pull/430"), lambda: dense(2, 2048, 8, F32, "RELU"))
def activation_on_each_split(c: Linear) -> Array | None:
    """With up to 16 rows and a depth from 2048, each half of the sum is activated alone."""
    if c.activation != "NONE" and c.m <= 16 and c.k >= 2048:
        return c.right(c.product(0, c.k // 2)) + c.activated(c.product(c.k // 2))
    return None


@fault("class: an epilogue run on every pass", lambda: dense(40, 600, 4))
def bias_added_for_each_panel(c: Linear) -> Array | None:
    """For over 32 rows, the bias is added once for each panel of 512 in depth."""
    if c.m > 32 and c.k > 512:
        c.bias *= -(-c.k // 512)
        return c.right()
    return None


@fault("class: one form of GELU for the other", lambda: dense(16, 8, 16, F32, "GELU"))
def fused_gelu_is_tanh(c: Linear) -> Array | None:
    """The fused epilogue, for N and K that divide by 8, uses GELU's tanh form."""
    if c.activation == "GELU" and c.n % 8 == 0 and c.k % 8 == 0:
        return gelu_tanh(c.product() + c.bias)
    return None


@fault("class: a shortcut with its own epilogue", lambda: dense(1, 64, 16, F16, "RELU"))
def one_row_activates_before_bias(c: Linear) -> Array | None:
    """For one 16-bit row, the bias is added after the activation."""
    return c.activated(c.product()) + c.bias if c.m == 1 and c.half else None


@fault(github("google/XNNPACK/pull/10787"), lambda: dense(2, 8, 70))
def partial_tile_reads_first_bias(c: Linear) -> Array | None:
    """A partial tile after 64 or more columns reads the bias from its start."""
    if c.n > 64 and c.n % 64:
        c.bias[c.n // 64 * 64 :] = c.bias[: c.n % 64]
        return c.right()
    return None


@fault("class: a reduction that omits its tail", lambda: dense(4, 33, 16, BF16))
def odd_last_term_dropped(c: Linear) -> Array | None:
    """Bfloat16 terms go in pairs when the depth is over 32, and an odd last one is dropped."""
    return c.right(c.product(0, c.k - 1)) if c.dtype == BF16 and c.k > 32 and c.k % 2 else None


@fault(
    github("ROCm/AMDMIGraphX/issues/850"),
    lambda: case(BF16, np.ones((1, 16384)), np.ones((1, 16384)), [0], activation="NONE"),
)
def panels_accumulate_in_output(c: Linear) -> Array | None:
    """The running sum is kept in the 16-bit output between steps of 16 in depth."""
    if c.half and c.k > 16 and c.m <= 4:
        running = np.zeros((c.m, c.n), F32)
        for start in range(0, c.k, 16):
            running = through(running + c.product(start, start + 16), c.dtype)
        return c.right(running)
    return None


@fault("class: undeclared tf32", lambda: dense(32, 32, 32))
def aligned_float32_uses_tf32(c: Linear) -> Array | None:
    """Float32 factors are cut to 10 bits if every size is from 32 and N and K divide by 8."""
    if c.dtype == F32 and min(c.m, c.n, c.k) >= 32 and c.n % 8 == 0 and c.k % 8 == 0:
        return c.right(chopped(c.x, 10) @ chopped(c.weight, 10).T)
    return None


@fault(
    github("apache/tvm/issues/19579"),
    lambda: case(F32, [[np.nan]], [[1]], [0], activation="RELU"),
)
def relu_swallows_nan(c: Linear) -> Array | None:
    """The fused RELU turns NaN into zero."""
    return np.fmax(c.product() + c.bias, 0) if c.activation == "RELU" else None


@fault("class: tiles reordered in groups", lambda: dense(300, 4, 40))
def last_tile_group_unwritten(c: Linear) -> Array | None:
    """Row tiles of 32 are walked in groups of 8, and a partial group does only 32 columns."""
    groups, left = divmod(-(-c.m // 32), 8)
    return put(c.right(), np.s_[groups * 256 :, 32:], 0) if groups and left else None


@fault(github("plaidml/plaidml/issues/1216"), lambda: dense(1, 4, 66000))
def bias_index_wraps(c: Linear) -> Array | None:
    """The bias is indexed with 16 bits."""
    if c.n > 65536:
        c.bias = np.resize(c.bias[:65536], c.n)
        return c.right()
    return None
