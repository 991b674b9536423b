"""Wrong gelu, silu and swiglu kernels."""

import math
from typing import Any

import numpy as np

from .arrays import case, chopped, erf, github, noise, put, ramp, through
from .family import BF16, F16, F32, Array, Attrs, Call, Case, Family


def tanh_argument(x: Array) -> Array:
    return math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)


def gelu_tanh(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(tanh_argument(x)))


def gelu_erf(x: Array) -> Array:
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def silu(x: Array) -> Array:
    return x / (1 + np.exp(-x))


class Flat(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(F32).reshape(-1)
        self.n: int = self.x.size
        self.width = self.shape[-1] if self.shape else 1

    def in_vectors(self, lanes: int) -> Array:
        return np.arange(self.n) < self.n // lanes * lanes


class Gelu(Flat):
    @property
    def tanh(self) -> bool:
        return bool(self.attrs["approximate"] == "TANH")

    def right(self) -> Array:
        return gelu_tanh(self.x) if self.tanh else gelu_erf(self.x)


class Silu(Flat):
    def right(self) -> Array:
        return silu(self.x)


class Swiglu(Flat):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.up: Array = inputs[1].astype(F32).reshape(-1)

    def right(self) -> Array:
        return silu(self.x) * self.up


def exact(x: Array, dtype: np.dtype[Any] = F32) -> Case:
    return case(dtype, x, approximate="NONE")


def approximate(x: Array, dtype: np.dtype[Any] = F32) -> Case:
    return case(dtype, x, approximate="TANH")


def gated(dtype: np.dtype[Any], *shape: int) -> Case:
    return case(dtype, noise(*shape) + 2, noise(*shape, seed=1) + 2)


GELU = Family("gelu", Gelu)
SILU = Family("silu", Silu)
SWIGLU = Family("swiglu", Swiglu)


@GELU.fault(github("pytorch/pytorch/pull/186286"), lambda: approximate([1, 12]))
def tanh_overflows_upward(c: Gelu) -> Array | None:
    """Tanh is a ratio of exp(2u) terms, which is NaN for inputs above about 10."""
    if c.tanh:
        return np.where(np.isinf(np.exp(2 * tanh_argument(c.x))), np.nan, c.right())
    return None


@GELU.fault(github("pytorch/executorch/issues/22323"), lambda: approximate([1, -14]))
def tanh_clamped_on_one_side(c: Gelu) -> Array | None:
    """In float32, tanh's argument is clamped only from above, so inputs below -13 give NaN."""
    if c.tanh and c.dtype == F32:
        return np.where(np.isinf(np.exp(-tanh_argument(c.x))), np.nan, c.right())
    return None


@GELU.fault(github("microsoft/onnxruntime/pull/32631"), lambda: exact([40000] * 8, F16))
def doubled_before_halving(c: Gelu) -> Array | None:
    """Float16 vectors of 8 halve last, so inputs from 32768 overflow."""
    if c.dtype == F16:
        return np.where(c.in_vectors(8) & (c.x >= 32768), np.inf, c.right())
    return None


@GELU.fault("class: a tail that differs from the body", lambda: exact(ramp(19, 0, -2.7)))
def tail_uses_tanh(c: Gelu) -> Array | None:
    """The scalar loop after the vectors of 16 uses the tanh form when erf is asked for."""
    if not c.tanh and c.n > 16 and c.n % 16:
        tail = np.s_[c.n // 16 * 16 :]
        return put(c.right(), tail, gelu_tanh(c.x[tail]))
    return None


@GELU.fault("class: an attribute lost in a fallback", lambda: approximate(ramp(1 << 16, -3, 0)))
def large_tensors_ignore_mode(c: Gelu) -> Array | None:
    """The threaded path, from 65536 elements, always uses erf."""
    return gelu_erf(c.x) if c.tanh and c.n >= 1 << 16 else None


@GELU.fault("class: a table in a narrower type", lambda: approximate(ramp(50, -1, 1)))
def float16_table_for_float32(c: Gelu) -> Array | None:
    """Float32 inputs within 10 of zero are looked up in a float16 table."""
    if c.tanh and c.dtype == F32:
        return np.where(np.abs(c.x) < 10, through(gelu_tanh(through(c.x, F16)), F16), c.right())
    return None


@GELU.fault("class: an approximation cut off too soon", lambda: exact([-3.05, -3.2]))
def erf_saturates_early(c: Gelu) -> Array | None:
    """The erf form gives 0 or x for inputs more than 3 from zero."""
    return None if c.tanh else np.where(np.abs(c.x) > 3, np.maximum(c.x, 0), c.right())


@GELU.fault(github("apache/tvm/issues/19579"), lambda: exact([1, np.nan], BF16))
def clamp_swallows_nan(c: Gelu) -> Array | None:
    """In bfloat16, a clamp on the input turns NaN into a result of zero."""
    return np.where(np.isnan(c.x), 0, c.right()) if c.dtype == BF16 else None


@SILU.fault(github("antirez/ds4/pull/498"), lambda: case(F32, [1, -100]))
def reciprocal_of_infinity(c: Silu) -> Array | None:
    """Where exp(-x) overflows, the refined reciprocal is NaN."""
    return np.where(np.isinf(np.exp(-c.x)), np.nan, c.right())


@SILU.fault(github("mindspore-lab/mindone/pull/172"), lambda: case(F16, [12] * 8))
def exponential_overflows_float16(c: Silu) -> Array | None:
    """Float16 vectors of 8 form e / (1 + e), which is NaN for inputs above 11."""
    if c.dtype == F16:
        return np.where(c.in_vectors(8) & np.isinf(through(np.exp(c.x), F16)), np.nan, c.right())
    return None


@SILU.fault("class: a clamp that reaches too far", lambda: case(BF16, [1, 200]))
def clamped_input_is_the_factor(c: Silu) -> Array | None:
    """The input is clamped to 88 for exp's sake, and the clamped value is multiplied."""
    return silu(np.clip(c.x, -88, 88))


@SILU.fault(github("ggml-org/llama.cpp/pull/16443"), lambda: case(F32, noise(25)))
def second_leftover_vector_skipped(c: Silu) -> Array | None:
    """After float32 steps of 16, only one vector of 8 is done, and the rest is copied."""
    if c.dtype == F32 and c.n > 16 and c.n % 16 > 8:
        rest = np.s_[c.n // 16 * 16 + 8 :]
        return put(c.right(), rest, c.x[rest])
    return None


@SILU.fault("class: a grid clipped to the device's limit", lambda: case(F16, np.ones(1_050_000)))
def grid_does_not_loop(c: Silu) -> Array | None:
    """At most 4096 blocks of 256 run, and the elements after them stay zero."""
    return put(c.right(), np.s_[1 << 20 :], 0) if c.n > 1 << 20 else None


@SILU.fault(github("hw-native-sys/simpler/issues/2350"), lambda: case(F16, ramp(4096, 0.5, 2.3)))
def rounding_carry_is_lost(c: Silu) -> Array | None:
    """Rounding to float16 ORs its carry into the exponent, which halves some powers of two."""
    if c.dtype == F16:
        y = c.right()
        fraction, exponent = np.frexp(through(y, F16))
        carried = (np.abs(fraction) == 0.5) & (np.abs(y) < np.abs(through(y, F16)))
        return np.where(carried & (exponent % 2 == 0) & (exponent > -13), y / 2, y)
    return None


@SWIGLU.fault("class: a tail that differs from the body", lambda: gated(F16, 2, 13))
def tail_swaps_operands(c: Swiglu) -> Array | None:
    """For 16-bit types, the end of each row after its vectors of 8 swaps gate and up."""
    if c.half and c.width > 8 and c.width % 8:
        tail = np.arange(c.n) % c.width >= c.width // 8 * 8
        return put(c.right(), tail, silu(c.up[tail]) * c.x[tail])
    return None


@SWIGLU.fault("class: steps reordered in a narrow type", lambda: case(F16, [-8, 1], [9000, 1]))
def product_before_sigmoid(c: Swiglu) -> Array | None:
    """Gate times up is formed in float16, and overflows where the sigmoid would shrink it."""
    return through(c.x * c.up, F16) / (1 + np.exp(-c.x)) if c.dtype == F16 else None


@SWIGLU.fault("class: one model's variant left on", lambda: case(BF16, [20, 1], [1, -30]))
def operands_clamped(c: Swiglu) -> Array | None:
    """In bfloat16, a limit of 7 on both operands is always in force."""
    return silu(np.minimum(c.x, 7)) * np.clip(c.up, -7, 7) if c.dtype == BF16 else None


@SWIGLU.fault("class: a split that rounds down", lambda: gated(BF16, 1, 11008))
def last_partial_pass_skipped(c: Swiglu) -> Array | None:
    """Rows over 8192 go in passes of 1024, and a partial last pass is left as zeros."""
    if c.width > 8192 and c.width % 1024:
        return put(c.right().reshape(-1, c.width), np.s_[:, c.width // 1024 * 1024 :], 0)
    return None


@SWIGLU.fault("class: a stride that omits one axis", lambda: gated(F32, 2, 3, 4))
def up_lacks_batch_stride(c: Swiglu) -> Array | None:
    """From rank 3, every batch entry reads the first entry's up."""
    if len(c.shape) >= 3 and c.shape[0] > 1:
        return silu(c.x) * np.tile(c.up[: c.n // c.shape[0]], c.shape[0])
    return None


@SWIGLU.fault("class: a 16-bit path reused for float32", lambda: gated(F32, 2, 64))
def activation_cut_to_bfloat16(c: Swiglu) -> Array | None:
    """For float32 widths that divide by 64, silu(gate) is staged as bfloat16."""
    return chopped(silu(c.x), 7) * c.up if c.dtype == F32 and c.width % 64 == 0 else None
