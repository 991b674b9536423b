"""How much harm a cause does, so that the worst is reported first."""

import math
import re
from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np

from tvcheck.results.outcome import Outcome, Result
from tvcore.model.case import Case
from tvcore.model.types import TYPES, Array, ElementType, widen
from tvcore.suite.selection import Entry


class Harm(IntEnum):
    """The worst comes first. A fault that makes no noise is worse than one that does."""

    MEMORY = 0
    GARBAGE = 1
    NO_RESULT = 2
    VALIDATION = 3
    SPECIAL_VALUES = 4
    LAST_BITS = 5

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Harm.MEMORY: "memory damage",
    Harm.GARBAGE: "garbage on ordinary data",
    Harm.NO_RESULT: "no result",
    Harm.VALIDATION: "wrong validation",
    Harm.SPECIAL_VALUES: "special or extreme values",
    Harm.LAST_BITS: "last bits",
}
_BAD_ADDRESS = re.compile(r"\bSIG(SEGV|BUS)\b")
# A gross error is above this share of the largest right value. Integer sums often sit on a large
# bias, so for them it is little more than a detour through float32 would lose.
_FLOAT_SHARE, _INTEGER_SHARE = 2.0**-5, 2.0**-20
# It is also above this many ulp, and above a size that no network would notice.
_GROSS_ULPS, _LEAST_GROSS = 1.5, 2.0**-14
# The largest element of an ordinary float tensor lies between these, unless it is zero.
_ORDINARY = 2.0**-7, 2.0**6
# At most this share of an ordinary integer tensor is at the ends of its type.
_MOST_AT_ENDS = 1 / 16
# Most of a case's data sets, and at least so many, cannot all be put down to unusual values.
_SEVERAL = 3
# A cause is judged on about so many failures, and does the worst harm that this share shows.
_SAMPLE, _TELLING = 40, 0.1

Reader = Callable[[Entry], Case]


def failure_kind(outcome: Outcome) -> str:
    """Return how a call ended. Failures of different kinds never share a cause."""
    return "declined" if outcome.declined else outcome.status


def cause_harm(results: Sequence[Result], read: Reader | None = None) -> Harm:
    """Judge a cause by its failures. Without a way to read their cases, all data is ordinary."""
    if any(_damages_memory(result.outcome) for result in results):
        return Harm.MEMORY
    # One result may be gross by chance, as where a sum cancels.
    harms = sorted(harm_of(each, read) for each in results[:: math.ceil(len(results) / _SAMPLE)])
    return harms[int(_TELLING * len(harms))]


def harm_of(result: Result, read: Reader | None = None) -> Harm:
    """Return the worst that any of a result's data sets shows."""
    outcome = result.outcome
    if _damages_memory(outcome):
        return Harm.MEMORY
    if result.mode == "validate":
        return Harm.VALIDATION
    if failure_kind(outcome) != "fail":
        return Harm.NO_RESULT
    failures = [failure for failure in outcome.failures if failure.is_unexpected]
    returned = [failure for failure in failures if failure_kind(failure) == "fail"]
    # Only the first failure keeps an element, whose text shows what sort of type it has.
    text = outcome.mismatch.first.actual if outcome.mismatch else ""
    share = _INTEGER_SHARE if text.lstrip("-").isdigit() else _FLOAT_SHARE
    gross = [each for each in returned if text in ("true", "false") or _is_gross(each, share)]
    of_numbers = {failure.data for failure in gross if not _is_of_specials(failure)}
    if of_numbers and (not read or _include_ordinary(of_numbers, read(result.entry))):
        return Harm.GARBAGE
    if len(returned) < len(failures):
        return Harm.NO_RESULT
    is_special = gross or any(map(_is_of_specials, returned))
    return Harm.SPECIAL_VALUES if is_special else Harm.LAST_BITS


def _damages_memory(outcome: Outcome) -> bool:
    return any(
        {"overrun", "sanitizer"}.intersection(failure.symptoms)
        or (failure.status == "crash" and _BAD_ADDRESS.search(failure.message))
        for failure in outcome.failures
        if failure.is_unexpected
    )


def _is_gross(failure: Outcome, share: float) -> bool:
    if {"unwritten", "shape"}.intersection(failure.symptoms):
        return True
    if not (extent := failure.extent):
        return False
    numbers = (abs(end) for span in extent.expected if not span.special for end in span if end)
    limit = max(share * max(numbers, default=0), _LEAST_GROSS)
    return extent.distance > limit and extent.ulps > _GROSS_ULPS


def _is_of_specials(failure: Outcome) -> bool:
    """Whether all that is wrong is a NaN, an infinity or the sign of a zero."""
    if "unwritten" in failure.symptoms or not (extent := failure.extent) or not extent.expected:
        return False
    right = {span.special for span in extent.expected}
    return right <= {"nan", "inf"} or (right == {"0"} and not extent.distance)


def _include_ordinary(names: set[str], case: Case) -> bool:
    """Whether some of the named data sets hold ordinary values."""
    named = [data for data in case.data if data.name in names]
    if not named or len(named) >= max(_SEVERAL, (len(case.data) + 1) / 2):
        return True
    return any(
        all(
            operand.value is not None or _is_ordinary(array, TYPES[operand.type])
            for operand, array in zip(case.subject.inputs, data.inputs, strict=True)
        )
        for data in named
    )


def _is_ordinary(array: Array, traits: ElementType) -> bool:
    if traits.kind == "bool" or not array.size:
        return True
    with np.errstate(invalid="ignore"):
        values = widen(array)
    if not traits.is_float:
        return bool(np.isin(values, (traits.lowest, traits.highest)).mean() <= _MOST_AT_ENDS)
    largest = float(np.abs(values).max())
    return not largest or _ORDINARY[0] <= largest <= _ORDINARY[1]
