"""Float32 arithmetic that takes a chosen set of freedoms."""

import math
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, Literal

import numpy as np

from benchmarks.fused.right.sums import Array, Order, forward

LOG2E = math.log2(math.e)
PRODUCTS_AT_ONCE = 1 << 19


class Step(Flag):
    """The values that the contract lets a kernel round to T."""

    NONE = 0
    SCALED = auto()  # A scaled query or key.
    SCORES = auto()
    DIFFERENCE = auto()  # x - max and x - mean.
    EXPONENTIALS = auto()
    PROBABILITIES = auto()
    DEVIATION = auto()
    INVERSE = auto()  # The deviation's reciprocal.
    NORMALISED = auto()
    LOG = auto()  # Its argument and its value.
    PRODUCT = auto()  # In rope, or before a bias or an activation.
    ACTIVATION = auto()  # Each of its steps.
    GATE = auto()


@dataclass(frozen=True)
class Factors:
    """A format with float32's exponent, to which the factors of products are rounded or cut."""

    fraction_bits: int
    cut: bool

    def __call__(self, x: Array) -> Array:
        lost = 23 - self.fraction_bits
        bits, kept = x.view(np.uint32), np.uint32(2**32 - 2**lost)
        narrow: Array = (bits & kept).view(np.float32)
        if not self.cut:
            nearest = ((bits + (2 ** (lost - 1) - 1) + ((bits >> lost) & 1)) & kept).view(x.dtype)
            narrow = np.where(np.isfinite(nearest), nearest, narrow)
        return np.where(np.isfinite(x), narrow, x)


@dataclass(frozen=True)
class Drop:
    """A bug: one term is left out of the long sum, if that has at least `least` terms."""

    place: Literal["first", "middle", "last"]
    least: int

    def __call__(self, terms: Array) -> Array:
        count = terms.shape[-1]
        if count < self.least:
            return terms
        terms = terms.copy()
        terms[..., {"first": 0, "middle": count // 2, "last": -1}[self.place]] = 0
        return terms


@dataclass(frozen=True)
class Arithmetic:
    """Steps on float32 arrays. The defaults take no freedom beyond a sequential sum."""

    order: Order = forward
    rounds: Step = Step.NONE
    flushes: bool = False
    errs: Literal["up", "down", "both"] | None = None  # By all the ULP that OpenCL allows.
    by_exp2: bool = False
    by_reciprocal: bool = False
    factors: Factors | None = None
    half: bool = False
    finite: bool = False
    drop: Drop | None = None
    dtype: np.dtype[Any] | type[np.float32] = np.float32  # T, which each call sets.

    def load(self, x: Array) -> Array:
        """Widen an operand to float32, unless it holds integers or booleans."""
        return self._in_memory(np.array(x, ndmin=1), x.dtype)

    def store(self, x: Array, dtype: np.dtype[Any]) -> Array:
        """Round a result to its type."""
        return self._in_memory(x.astype(dtype), dtype).astype(dtype)

    def _in_memory(self, x: Array, dtype: np.dtype[Any]) -> Array:
        """Widen an operand, as flushing or the assumption of finite values sees it."""
        if dtype.kind in "bi":
            return x
        x = x.astype(np.float32)
        if self.finite:
            x = np.nan_to_num(x, nan=0, posinf=60000, neginf=-60000)
        return self.flush(x, 2.0**-14) if dtype == np.float16 else self.flush(x)

    def flush(self, x: Array, normal: float = 2.0**-126) -> Array:
        if not self.flushes or x.dtype.kind != "f":
            return x
        return np.where(np.abs(x) < normal, x * 0, x)

    def round(self, x: Array, step: Step) -> Array:
        """Round to T if this is one of the chosen steps, unless that would overflow."""
        if step in self.rounds:
            rounded = x.astype(self.dtype).astype(np.float32)
            x = np.where(np.isinf(rounded), x, rounded)
        return self.flush(x)

    def total(self, terms: Array, start: Array | None = None) -> Array:
        """Sum the last axis away, after `start`. A float16 sum that overflows is redone wider."""
        terms = self.flush(self.drop(terms) if self.drop else terms)
        if start is not None:
            first = np.broadcast_to(start, terms.shape[:-1])[..., None]
            terms = np.concatenate([first, terms], axis=-1)
        if not self.half:
            return self.flush(self.order(terms))
        narrow = self.order(terms.astype(np.float16)).astype(np.float32)
        fits = np.isfinite(narrow)
        return narrow if fits.all() else np.where(fits, narrow, self.order(terms))

    def mean(self, terms: Array) -> Array:
        """Average the last axis, which stays."""
        return self.divide(self.total(terms)[..., None], terms.shape[-1])

    def dot(
        self, a: Array, b: Array, start: Array | None = None, live: Array | None = None
    ) -> Array:
        """Multiply a[..., M, K] by b[..., N, K], skipping the terms where live[M, K] is false."""
        if self.factors:
            a, b = self.factors(a), self.factors(b)
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        step = max(1, PRODUCTS_AT_ONCE // math.prod((*batch, *b.shape[-2:])))
        parts = []
        for row in range(0, a.shape[-2], step):
            terms = a[..., row : row + step, None, :] * b[..., None, :, :]
            if live is not None:
                terms = np.where(live[row : row + step, None], terms, np.float32(0))
            parts.append(self.total(terms, start))
        return np.concatenate(parts, axis=-2)

    def _inexact(self, exact: Array, ulps: float, fixed: Array | bool = False) -> Array:
        """Give the farthest float32 within `ulps` of a float64. Special values stay exact."""
        nearest = exact.astype(np.float32)
        if self.errs is None:
            return self.flush(nearest)
        up = nearest.view(np.uint32) & 1 if self.errs == "both" else self.errs == "up"
        size = np.abs(exact)
        # At a power of two, this is the smaller of the two gaps.
        ulp = np.ldexp(1.0, np.maximum(np.frexp(np.nextafter(size, 0))[1] - 24, -149))
        far = np.maximum(size + np.where(up, ulps, -ulps) * ulp, 0).astype(np.float32)
        far = np.where(np.abs(far - size) > ulps * ulp, np.nextafter(far, np.abs(nearest)), far)
        special = fixed | (nearest == 0) | ~np.isfinite(nearest)
        return self.flush(np.where(special, nearest, np.copysign(far, nearest)))

    def exp2(self, x: Array) -> Array:
        return self._inexact(np.exp2(x.astype(np.float64)), 3, x == 0)

    def exp(self, x: Array) -> Array:
        if self.by_exp2:
            return self.exp2(x * LOG2E)
        return self._inexact(np.exp(x.astype(np.float64)), 3, x == 0)

    # The contract lends OpenCL's limits to neither log nor division, so both round correctly.
    def log(self, x: Array) -> Array:
        return self.flush(np.log(x.astype(np.float64)).astype(np.float32))

    def tanh(self, x: Array) -> Array:
        return self._inexact(np.tanh(x.astype(np.float64)), 5, np.isinf(x))

    def erf(self, x: Array) -> Array:
        exact = np.fromiter(map(math.erf, x.ravel().tolist()), np.float64, x.size)
        return self._inexact(exact.reshape(x.shape), 16, np.isinf(x))

    def rsqrt(self, x: Array) -> Array:
        return self._inexact(1 / np.sqrt(x.astype(np.float64)), 2)

    def reciprocal(self, x: Array | float) -> Array:
        return self.flush(1 / np.array(x, np.float32, ndmin=1))

    def divide(self, a: Array, b: Array | float) -> Array:
        if self.by_reciprocal:
            return self.flush(a * self.reciprocal(b))
        return self.flush(a / np.asarray(b, np.float32))
