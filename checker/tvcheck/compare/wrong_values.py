"""How the wrong elements differ from the right ones. Each sign is true of all of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from tvcheck.compare.ties import has_right_label
from tvcore.model.acceptance import has_spare_bits
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, ElementType

UNWRITTEN = "never written"
UNSTEADY = "not repeatable: the same call gives other results"
LEAKY = (
    "the result depends on what memory held before: "
    "the output, that around the inputs, or scratch or local memory"
)
STALE = "another data set's answer"
OFF_BY_ONE = "off by one"
IMPRECISE = "lost precision"

# The most telling comes first, and a group is described by the first that its failures share.
ORDER = (
    UNWRITTEN,
    STALE,
    UNSTEADY,
    LEAKY,
    _REPEATED := "an index is given twice",
    _SPARE_BITS := "bits above the element's own are set",
    _LOST_NAN := "a NaN is lost",
    _ZERO_SIGN := "a zero has the wrong sign",
    _NEW_NAN := "NaN where a number is right",
    _LOST_INFINITY := "an infinity is lost",
    _NEW_INFINITY := "infinite where the result is finite",
    _WRAPPED := "wrapped where it should saturate",
    _AT_TIES := f"{OFF_BY_ONE} at ties",
    _LOW := f"{OFF_BY_ONE}, always too low",
    _HIGH := f"{OFF_BY_ONE}, always too high",
    _INWARDS := f"{OFF_BY_ONE}, always towards zero",
    _OUTWARDS := f"{OFF_BY_ONE}, always away from zero",
    OFF_BY_ONE,
    _SATURATING := "only results that should saturate are wrong",
    _ZEROS := "zero in place of the result",
    _NEGATED := "the sign is flipped",
    _MOVED := "the right values in the wrong places",
    IMPRECISE,
)

# Past this many elements, one failure adds no more weight.
_ENOUGH = 4
_LEAST_BITS = 5


def weight(wrong: Array) -> float:
    return 2.0 * min(int(wrong.sum()), _ENOUGH)


def values(
    expected: Expected, actual: Array, wrong: Array, others: Sequence[Expected]
) -> dict[str, float]:
    """`others` are the same tensor's results in the case's other data sets."""
    traits, full = TYPES[expected.type], weight(wrong)
    signs: dict[str, float] = {}
    if traits.kind == "bool":  # Each wrong element is as some other data set has it.
        if any(other.accepts(actual).all() for other in others):
            signs[STALE] = min(actual.size / 4, full)
        return signs
    if any(other.accepts(actual)[wrong].all() for other in others):
        # One value over and over, such as zero, may well be a coincidence.
        signs[STALE] = full if np.unique(actual[wrong].astype(np.float64)).size > 1 else 0.0
    if expected.ties is not None and has_right_label(expected, actual).all():
        return signs | {_REPEATED: 2.0 * _ENOUGH}  # One such element leaves no doubt.
    if has_spare_bits(actual[wrong], traits.bits).any():  # They have no value to compare.
        return signs | {_SPARE_BITS: 2.0 * _ENOUGH}
    right, found = expected.reference[wrong], actual[wrong].astype(np.float64)
    with np.errstate(all="ignore"):
        tests = _floats(right, found) if traits.is_float else _integers(traits, right, found)
        signs |= {words: full for words, holds in tests if holds.all()}
    if _SATURATING in signs:
        signs[_WRAPPED] = full if np.mean((found < 0) != (right < 0)) > 1 / 3 else 0.0
    if not found.any() and _ZERO_SIGN not in signs:
        signs[_ZEROS] = full
    if found.all() and (found == -right).all():
        signs[_NEGATED] = full
    if expected.unit is None and np.array_equal(np.sort(right), np.sort(found), equal_nan=True):
        signs[_MOVED] = full
    if bits_right(expected, actual, wrong) >= _LEAST_BITS - 2 * (traits.dtype.itemsize == 1):
        signs[IMPRECISE] = full
    return signs


def bits_right(expected: Expected, actual: Array, wrong: Array) -> int:
    """The leading bits that a typical wrong float shares with the reference."""
    if not TYPES[expected.type].is_float:
        return 0
    with np.errstate(all="ignore"):
        error = np.abs(actual[wrong].astype(np.float64) / expected.reference[wrong] - 1)
    typical = float(np.median(np.where(np.isfinite(error), error, 1)))
    return int(-np.log2(typical)) if 0 < typical < 1 else 0


def _floats(right: Array, found: Array) -> Iterator[tuple[str, Array]]:
    yield _LOST_NAN, np.isnan(right)
    yield _ZERO_SIGN, (right == 0) & (found == 0)
    yield _NEW_NAN, np.isnan(found)
    yield _LOST_INFINITY, np.isinf(right) & np.isfinite(found)
    yield _NEW_INFINITY, np.isinf(found) & np.isfinite(right)


def _integers(traits: ElementType, right: Array, found: Array) -> Iterator[tuple[str, Array]]:
    step = found - right
    near = np.abs(step) < 1.5
    yield OFF_BY_ONE, near
    yield _AT_TIES, near & (right % 1 == 0.5)
    yield _LOW, near & (step < 0)
    yield _HIGH, near & (step > 0)
    yield _INWARDS, near & (np.abs(found) < np.abs(right))
    yield _OUTWARDS, near & (np.abs(found) > np.abs(right))
    yield _SATURATING, (right <= traits.lowest) | (right >= traits.highest)
