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
TIE = "of equal maxima, another than the first is chosen"
OFF_BY_ONE = "off by one"
# A narrow type is one cause of these. A small term that is lost or misplaced is another.
IMPRECISE = "small errors"
LEANING = "every wrong element is too"
# The values are not the kernel's work on the inputs, so they say nothing of its arithmetic.
NOT_COMPUTED = UNWRITTEN, UNSTEADY, LEAKY

# The most telling comes first, and a group is described by the first that its failures share.
ORDER = (
    UNWRITTEN,
    STALE,
    UNSTEADY,
    LEAKY,
    TIE,
    _REPEATED := "an index is given twice",
    _SPARE_BITS := "bits above the element's own are set",
    _LOST_NAN := "a NaN is lost",
    _ZERO_SIGN := "a zero has the wrong sign",
    _NEW_NAN := "NaN where a number is right",
    _LOST_INFINITY := "an infinity is lost",
    _NEW_INFINITY := "infinite where the result is finite",
    _NOT_FINITE := "NaN or infinite where the result is finite",
    _SPECIALS := "only results that should be NaN or infinite are wrong",
    _FLUSHED := "a subnormal result is flushed to zero",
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
    *(_WRAPS := {bits: f"off by a multiple of 2**{bits}" for bits in (32, 16, 8)}).values(),
    _MOVED := "the right values in the wrong places",
    _SCALED := "off by a factor that is a power of 2",
    _CONSTANT := "every wrong element has the same magnitude",
    IMPRECISE,
)

# Each follows from a narrower sign as a rule, and then is no further evidence.
BROAD = _NOT_FINITE, _SPECIALS, _CONSTANT, *_WRAPS.values()

# Past this many elements, one failure adds no more weight.
_ENOUGH = 4
_LEAST_BITS, _INTEGER_BITS = 5, 20
_NEARLY_ALL = 0.9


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
    right, found = expected.reference[wrong], actual[wrong].astype(np.float64)
    first = wrong.argmax()
    alike = (other for other in others if _is_near(other.value.flat[first], found[0]))
    if any(other.accepts(actual)[wrong].all() for other in alike):
        # One value over and over, such as zero or NaN, may well be a coincidence.
        signs[STALE] = full if np.unique(found).size > 1 else 0.0
    if expected.ties is not None and has_right_label(expected, actual).all():
        return signs | {_REPEATED: 2.0 * _ENOUGH}  # One such element leaves no doubt.
    if has_spare_bits(actual[wrong], traits.bits).any():  # They have no value to compare.
        return signs | {_SPARE_BITS: 2.0 * _ENOUGH}
    with np.errstate(all="ignore"):
        tests = (_floats if traits.is_float else _integers)(traits, right, found)
        signs |= {words: full for words, holds in tests if holds.all()}
    if _SATURATING in signs:
        signs[_WRAPPED] = full if np.mean((found < 0) != (right < 0)) > 1 / 3 else 0.0
    if not found.any() and _ZERO_SIGN not in signs:
        signs[_ZEROS] = full
    if found.all() and (found == -right).all():
        signs[_NEGATED] = full
    if found[0] and np.isfinite(found[0]) and (np.abs(found) == abs(found[0])).all():
        signs[_CONSTANT] = full if np.ptp(np.abs(right)) > abs(found[0]) / 16 else 0.0
    if expected.unit is None and np.array_equal(np.sort(right), np.sort(found), equal_nan=True):
        signs[_MOVED] = full
    if OFF_BY_ONE not in signs and bits_right(expected, actual, wrong):
        signs[IMPRECISE] = full
    return signs


def directions(expected: Expected, actual: Array, wrong: Array) -> dict[str, float]:
    """The ways in which all the errors lean. Each element is worth one toss of a coin."""
    right, found = expected.reference[wrong], actual[wrong].astype(np.float64)
    step, growth = found - right, np.abs(found) - np.abs(right)
    ways = {"low": step < 0, "high": step > 0, "near zero": growth < 0, "far from zero": growth > 0}
    bits = min(found.size, 2.0 * _ENOUGH) - 1
    return {f"{LEANING} {way}": bits for way, holds in ways.items() if holds.all()}


def bits_right(expected: Expected, actual: Array, wrong: Array) -> int:
    """The leading bits that a typical wrong element shares with the reference.

    It is 0 unless nearly all errors are small, beside their own element or beside a typical one.
    """
    traits, right = TYPES[expected.type], expected.reference[wrong]
    least = _LEAST_BITS - 2 * (traits.dtype.itemsize == 1) if traits.is_float else _INTEGER_BITS
    with np.errstate(all="ignore"):
        errors, sizes = np.abs(actual[wrong].astype(np.float64) - right), np.abs(right)
        # A sum that cancels keeps the error of its terms.
        usual = np.fmax(sizes, _quantile(np.abs(expected.reference).ravel(), 0.5))
        if not _quantile(errors / usual, _NEARLY_ALL) <= 2.0 ** (2 - least):
            return 0
        typical = _quantile(errors / sizes, 0.5)
    return int(-np.log2(typical)) if 0 < typical <= 2.0**-least else 0


def _quantile(values: Array, share: float) -> float:
    """NaN counts as the largest."""
    at = int(share * values.size)
    return float(np.partition(values, at)[at])


def _is_near(other: float, found: float) -> bool:
    """A quick test, which also keeps a very wide bound from passing for a stale answer."""
    other, found = float(other), float(found)
    return other == found or other != other or abs(other - found) <= max(abs(other) / 4, 1)


def _floats(traits: ElementType, right: Array, found: Array) -> Iterator[tuple[str, Array]]:
    yield _LOST_NAN, np.isnan(right)
    yield _ZERO_SIGN, (right == 0) & (found == 0)
    yield _NEW_NAN, np.isnan(found)
    yield _LOST_INFINITY, np.isinf(right) & np.isfinite(found)
    yield _NEW_INFINITY, np.isinf(found) & np.isfinite(right)
    yield _NOT_FINITE, ~np.isfinite(found) & np.isfinite(right)
    octaves = np.log2(found / right)
    yield _SCALED, (np.abs(octaves - np.rint(octaves)) < 2.0**-6) & (np.abs(octaves) > 0.5)
    yield _SPECIALS, ~np.isfinite(right)
    yield _FLUSHED, (found == 0) & (right != 0) & (np.abs(right) < traits.smallest_normal)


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
    for bits, words in _WRAPS.items():
        if bits < traits.bits:
            # Round numbers, such as two limits of a type, differ by round numbers.
            yield words, (step % 2**bits == 0) & (right % 2**bits).any()
