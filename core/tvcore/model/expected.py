"""The results that a right backend may give for one tensor."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from tvcore.model import acceptance
from tvcore.model.slabs import SLAB, Slab, cut, read_in_slabs
from tvcore.model.types import TYPES, Array, binade, widen

# The quick test keeps one array, so it can take more at a time.
_QUICK_SLAB = 4 * SLAB


class Range(NamedTuple):
    """For each element: the ends of the accepted values, and whether NaN or zero pass too."""

    low: Array
    high: Array
    nan: Array
    zero: Array


@dataclass(frozen=True, eq=False)
class Expected:
    """A reference value, and how far from it each element may lie.

    Without a `unit`, `value` is the one right result, in the tensor's own type. With one, it is
    the unrounded result, and an element may be `limit[0]` units nearer to zero or `limit[1]`
    further away. Where the unit is not finite, anything passes.
    """

    name: str
    type: str
    value: Array
    unit: Array | Literal["ulp"] | None = None
    limit: tuple[float, float] = (1.0, 1.0)
    # Where the unit is absent or zero, a zero must have the sign of the reference.
    signed_zero: bool = False
    # Limits the mean squared error, in units; with `unbiased`, the sum of the errors too.
    variance: float | None = None
    unbiased: bool = False
    # The other right answer: that for inputs whose subnormals were flushed to zero.
    flushed: "Expected | None" = None
    # Whether zero is wrong for a subnormal result, even in a type that may be flushed.
    keeps_subnormals: bool = False
    # For indices into a last axis: a label for each place there. An index may be exchanged for
    # another of the same label, so long as no row has one twice.
    ties: Array | None = None
    # What takes its place under `--precision`, by key. Where one that the case was built for is
    # absent, nothing changes.
    declared: "dict[str, Expected]" = field(default_factory=dict)

    @cached_property
    def reference(self) -> Array:
        return self.value.astype(np.float64, copy=False)

    @cached_property
    def units(self) -> Array:
        """The unit of error of each element."""
        if isinstance(self.unit, str):
            return TYPES[self.type].ulp(self.reference)
        return np.broadcast_to(0.0 if self.unit is None else widen(self.unit), self.value.shape)

    @cached_property
    def range(self) -> Range:
        traits, reference, units = TYPES[self.type], self.reference, self.units
        with np.errstate(all="ignore"):
            nan = np.isnan(reference)
            # What a NaN becomes in a float type that has none is left open.
            free = np.where(nan, traits.is_float and not traits.has_nan, ~np.isfinite(units))
            near = np.where(free, -np.inf, np.abs(reference) - units * self.limit[0])
            far = np.where(free, np.inf, np.abs(reference) + units * self.limit[1])
            zero = (near < traits.smallest_normal) & (
                traits.may_flush and not self.keeps_subnormals
            )
            if traits.has_nan:
                near, far = (
                    np.where(np.abs(end) > traits.highest, end * np.inf, end) for end in (near, far)
                )
                nan = nan | free | (np.isinf(far) & (not traits.has_infinity))
            negative = reference < 0
            low, high = np.where(negative, -far, near), np.where(negative, -near, far)
        if not traits.is_float:
            low, high = np.ceil(low), np.floor(high)
        if not traits.has_nan:
            low, high = (np.clip(end, traits.lowest, traits.highest) for end in (low, high))
        elif not traits.is_signed:  # A result below the least value becomes that value, or NaN.
            nan, high = nan | (low < traits.lowest), np.maximum(high, traits.lowest)
        return Range(low, high, nan, zero)

    def criteria(self) -> dict[str, Any]:
        """Return the arguments of `acceptance.accepts` for this answer, less the flushed one."""
        traits = TYPES[self.type]
        if self.unit is None and not traits.is_float:
            ties = {} if self.ties is None else {"ties": self.ties}
            return {"bits": traits.bits, "value": self.value, **ties}
        signed = {"signed": self.units == 0} if self.signed_zero else {}
        return {"bits": traits.bits, "value": self.reference, **self.range._asdict(), **signed}

    def part(self, slab: Slab) -> "Expected":
        """Return the accepted results for one slab of the tensor."""
        if slab is ...:
            return self
        unit = cut(self.unit, slab) if isinstance(self.unit, np.ndarray) else self.unit
        flushed = self.flushed and self.flushed.part(slab)
        ties = None if self.ties is None else self.ties[slab[:-1]]
        return replace(
            self, value=self.value[slab], unit=unit, flushed=flushed, ties=ties, declared={}
        )

    def parts(self) -> Iterator[tuple[Slab, "Expected"]]:
        return ((slab, self.part(slab)) for slab in self._slabs(SLAB))

    def _slabs(self, most: int) -> Iterator[Slab]:
        most = most if self.ties is None else max(most, self.value.shape[-1])
        return read_in_slabs(self.value, most)

    def accepts_all(self, actual: Array) -> bool:
        """Say whether every element is right, much sooner than `accepts` if they are."""
        with np.errstate(all="ignore"):
            return all(
                self._is_plainly_right(actual[slab], slab)
                or self.part(slab).accepts(actual[slab]).all()
                for slab in self._slabs(_QUICK_SLAB)
            )

    def _is_plainly_right(self, actual: Array, slab: Slab) -> bool:
        """Say that all of a slab passes, or return False if only the full rule can tell."""
        traits, value, limit = TYPES[self.type], self.value[slab], min(self.limit)
        if self.unit is None:
            return actual.dtype == value.dtype and actual.tobytes() == value.tobytes()
        if traits.is_narrow or traits.kind == "bool" or not actual.ndim:
            return False
        in_ulp = isinstance(self.unit, str) and not self.signed_zero
        admits_nearest = in_ulp and traits.dtype == np.float32 and limit >= 0.5
        if admits_nearest and (value.astype(np.float32) == actual).all():
            return True
        error = actual.astype(np.float64)
        np.abs(np.subtract(error, value, out=error), out=error)
        if isinstance(self.unit, str):
            room = binade(value.astype(np.float64, copy=False))
            room *= 2.0**-traits.fraction_bits * limit
        elif limit == 1 and not self.signed_zero:
            return bool((error <= cut(self.unit, slab)).all())
        else:
            room = widen(cut(self.unit, slab)) * limit
        excess = np.subtract(error, room, out=error).max(initial=-1)
        return bool(excess < 0 if self.signed_zero else excess <= 0)

    def accepts(self, actual: Array) -> Array:
        """Mark the elements of `actual` that are right results."""
        if self.value.size > SLAB and self.ties is None:
            whole = np.empty(self.value.shape, np.bool_)
            for slab, part in self.parts():
                whole[slab] = part.accepts(cut(actual, slab))
            return whole
        right = acceptance.accepts(actual, **self.criteria())
        return np.asarray(right if self.flushed is None else right | self.flushed.accepts(actual))

    def spread(self, actual: Array) -> str | None:
        """Describe the limit on the errors as a whole that `actual` breaks, if there is one."""
        if self.variance is None or (self.flushed and self.flushed.spread(actual) is None):
            return None
        return acceptance.spread(actual, self.reference, self.units, self.variance, self.unbiased)
