"""Whether a result is accepted. Reproducers carry a copy of this file, so it needs only NumPy."""

from typing import Any

import numpy as np


def accepts(
    actual: Any, bits: int, value: Any, low: Any = None, high: Any = None,
    nan: Any = False, zero: Any = False, signed: Any = None, ties: Any = None,
) -> Any:  # fmt: skip
    """Mark the right elements of `actual`, whose type has `bits`. Without `low`, it is exact.

    `nan` and `zero` say where these pass too, and `signed` where a zero needs the sign of `value`.
    With `ties`, each element is an index into its last axis, and equal labels there are as good.
    """
    if bits == 1:
        actual = actual.view(np.uint8) != 0
    if ties is not None:
        return _picks_alike(actual, value, ties)
    if low is None:
        return actual == value
    with np.errstate(invalid="ignore"):
        wide = actual.astype(np.float64)
    right = ((wide >= low) & (wide <= high)) | (nan & np.isnan(wide)) | (zero & (wide == 0))
    if bits < 8:
        right &= ~has_spare_bits(actual, bits)
    if signed is not None:
        right &= ~(signed & (wide == 0) & (np.signbit(wide) != np.signbit(value)))
    return right


def has_spare_bits(actual: Any, bits: int) -> Any:
    """Mark the floats with a bit set above their `bits`, which ml_dtypes would read as the sign."""
    if bits < 8 and actual.dtype.kind == "V":
        return actual.view(np.uint8) >= 1 << bits
    return np.zeros(actual.shape, bool)


def _picks_alike(actual: Any, value: Any, ties: Any) -> Any:
    inside = np.clip(actual, 0, ties.shape[-1] - 1)
    alike = np.take_along_axis(ties, inside, -1) == np.take_along_axis(ties, value, -1)
    order = np.argsort(actual, axis=-1, kind="stable")
    is_first = np.ones(actual.shape, bool)
    rises = np.diff(np.take_along_axis(actual, order, -1)) != 0
    np.put_along_axis(is_first, order[..., 1:], rises, -1)
    return (inside == actual) & alike & is_first


def spread(actual: Any, value: Any, unit: Any, variance: float, unbiased: bool) -> str | None:
    """Describe the limit on the errors as a whole that `actual` breaks, if there is one."""
    with np.errstate(all="ignore"):
        errors = (actual.astype(np.float64) - value) / unit
    errors = np.where(np.isfinite(errors), errors, 0.0)
    if (squares := float(np.mean(errors * errors))) > variance:
        return f"the mean squared error is {squares:.4g} units; at most {variance:.4g}"
    # TOSA allows the squared sum of the errors ten times the limit on the sum of their squares.
    most = np.sqrt(10 * variance / errors.size)
    if unbiased and abs(mean := float(np.mean(errors))) > most:
        return f"the errors are biased: their mean is {mean:.4g} units; at most {most:.4g}"
    return None
