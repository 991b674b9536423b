"""What a group's failures have in common, in words."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import median_low
from typing import NamedTuple

from tvcheck.compare import wrong_values
from tvcheck.results.outcome import Evidence, Outcome

NO_PATTERN = "no pattern found"
_STRAY = {
    "overrun": "an overrun: it writes past the end of a tensor",
    "underrun": "an underrun: it writes before the start of a tensor",
    "padding overwritten": "it writes to the padding between rows",
    "input changed": "it writes to an input",
}
_ANY_STRAY = "it writes outside its output"
_MESSAGES = {
    "it accepts a node": "it accepts invalid nodes",
    "it refuses a valid": "it refuses valid nodes",
    "it infers the shapes": "it infers wrong shapes",
    "each element of": "each element is in range, but the errors as a whole are too large",
}
_NUMBERS = re.compile(r"(?<![\w:])-?\d+(?:\.\d+)?(?:, ?-?\d+)*,?")
_LONGEST = 120

_RANKS = {words: rank for rank, words in enumerate((*wrong_values.ORDER, _ANY_STRAY))}

# A sign needs this share of the failures, and this many bits of weight among them.
_SHARE = 0.9
_BITS = 8
# Several failures must each give it this many bits, and this many of them for each that lacks it.
_SEVERAL, _TELLING, _VOTES = 3, 1, 6
# One fault in memory, or in state, shows in several ways.
_KIN = {
    **dict.fromkeys(_STRAY.values(), _ANY_STRAY),
    **dict.fromkeys((wrong_values.STALE, wrong_values.UNSTEADY), "state"),
    **{
        words: wrong_values.OFF_BY_ONE
        for words in wrong_values.ORDER
        if words.startswith(wrong_values.OFF_BY_ONE)
    },
}


class Pattern(NamedTuple):
    """Either part may be empty."""

    how: str
    where: str
    text: str


def pattern(outcomes: Sequence[Outcome]) -> Pattern:
    """`outcomes` has one failure for each case, since a case's modes are not independent."""
    signs = [_signs(outcome) for outcome in outcomes]
    shared = _shared(signs)
    how = min(shared, key=_rank, default="")
    seen = [outcome.evidence for outcome in outcomes if outcome.evidence]
    spots = _shared([each.where for each in seen]) if 2 * len(seen) >= len(outcomes) else {}
    where = max(spots, key=spots.__getitem__, default="")
    parts = []
    if where:
        parts.append(where + _share(spots[where][0], len(outcomes)))
    if how:
        parts.append(_detailed(how, outcomes, seen) + _share(shared[how][0], len(outcomes)))
    return Pattern(how, where, "; ".join(parts) or NO_PATTERN)


def agree(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether most failures of one set bear a sign that describes the other."""
    return bears(first, pattern(second)) or bears(second, pattern(first))


def differ(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    described = any(pattern(each).text != NO_PATTERN for each in (first, second))
    return described and not agree(first, second)


def match(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether two sets, each on its own evidence, come to one description."""
    a, b = pattern(first), pattern(second)
    if a.how or b.how:
        return _KIN.get(a.how, a.how) == _KIN.get(b.how, b.how)
    return a.where == b.where != ""


def clash(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether the values of one set are wrong in a way that those of the other hardly ever are."""
    for own, other in ((first, second), (second, first)):
        how = pattern(own).how
        if not how or len(own) < _SEVERAL:
            continue
        if not agree(own, other) and _bearing(other, how) <= (1 - _SHARE) * len(other):
            return len(other) >= _SEVERAL
    return False


def traits(outcome: Outcome) -> set[str]:
    """All that may mark a failure as one of a kind, with what is too slight to report."""
    found = {_KIN.get(words, words) for words in _signs(outcome)} | {f"data {outcome.data}"}
    if outcome.evidence:
        found.update(words for words, weight in outcome.evidence.where.items() if weight >= 2)
    if (mismatch := outcome.mismatch) and 2 * mismatch.wrong > mismatch.total:
        found.add("most elements")
    return found


def foremost(outcome: Outcome) -> str:
    """The most telling sign of one failure, however slight."""
    words = min(_signs(outcome), key=_rank, default="")
    return _KIN.get(words, words)


def _rank(words: str) -> int:
    return _RANKS.get(words, -1)


def bears(outcomes: Sequence[Outcome], described: Pattern) -> bool:
    """Whether most of these failures fit the description."""
    how = _bearing(outcomes, described.how)
    places = [each.evidence.where for each in outcomes if each.evidence]
    weights = [each[described.where] for each in places if described.where in each]
    where = len(weights) >= _SHARE * len(outcomes) > 0 and median_low(weights) >= _TELLING
    return 2 * how > len(outcomes) or where


def _bearing(outcomes: Sequence[Outcome], how: str) -> int:
    kin = _KIN.get(how, how)
    return sum(any(_KIN.get(words, words) == kin for words in _signs(each)) for each in outcomes)


def _signs(outcome: Outcome) -> dict[str, float]:
    start = outcome.message.partition(":")[0]
    if outcome.status == "fail" and start in _STRAY:
        return {_STRAY[start]: _BITS, _ANY_STRAY: _BITS}
    if outcome.mismatch:
        return outcome.evidence.how if outcome.evidence else {}
    for start, words in _MESSAGES.items():
        if outcome.status == "fail" and outcome.message.startswith(start):
            return {words + (" if output shapes are None" * outcome.phase.endswith("None")): _BITS}
    line = _NUMBERS.sub("N", outcome.message.partition("\n")[0])[:_LONGEST]
    if outcome.status == "timeout":
        return {"it hangs": _BITS}
    return {f"it crashes: {line}" if outcome.status == "crash" else line: _BITS}


def _shared(signs: Sequence[dict[str, float]]) -> dict[str, tuple[int, float]]:
    """For each sign that is common and weighty enough: its failures, and its weight."""
    counts = Counter(chain.from_iterable(signs))
    weights = {
        words: [each[words] for each in signs if words in each]
        for words, count in counts.items()
        if count >= _SHARE * len(signs)
    }
    return {
        words: (len(each), sum(each))
        for words, each in weights.items()
        if _is_borne_out(each, len(signs))
    }


def _is_borne_out(weights: Sequence[float], failures: int) -> bool:
    """A small tensor is all tail and all border, so it cannot outvote one that says otherwise."""
    telling, against = sum(weight >= _TELLING for weight in weights), failures - len(weights)
    return telling >= max(min(_SEVERAL, failures), _VOTES * against, failures / 8) and sum(
        weights
    ) >= max(_BITS, len(weights) / 4)


def _detailed(how: str, outcomes: Sequence[Outcome], seen: Sequence[Evidence]) -> str:
    if how == wrong_values.IMPRECISE:
        return f"{how}: about {median_low(e.bits for e in seen if e.bits)} bits are right"
    if how.startswith(wrong_values.OFF_BY_ONE) and all(each.data == "ties" for each in outcomes):
        return how if "ties" in how else how.replace("one", "one at ties", 1)
    return how


def _share(count: int, total: int) -> str:
    return "" if count == total else f" (in {count:,} of {total:,})"
