"""What a group's failures have in common, in words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from tvcheck.diagnosis import values
from tvcheck.results import Evidence, Outcome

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

# A sign needs this share of the failures, and this many bits of weight among them.
_SHARE = 0.9
_BITS = 8
# One fault in memory, or in state, shows in several ways.
_KIN = {
    **dict.fromkeys(_STRAY.values(), _ANY_STRAY),
    **dict.fromkeys((values.STALE, values.UNSTEADY), "state"),
    **{words: values.OFF_BY_ONE for words in values.ORDER if words.startswith(values.OFF_BY_ONE)},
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
    order = {words: rank for rank, words in enumerate((*values.ORDER, _ANY_STRAY))}
    how = min(shared, key=lambda words: order.get(words, -1), default="")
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
    return _bears(first, pattern(second)) or _bears(second, pattern(first))


def differ(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    described = any(pattern(each).text != NO_PATTERN for each in (first, second))
    return described and not agree(first, second)


def alike(outcomes: Mapping[int, Outcome]) -> list[list[int]]:
    """The keys of the failures that bear each of the commonest signs."""
    bearers: dict[str, list[int]] = {}
    for key, outcome in outcomes.items():
        for words in _signs(outcome):
            bearers.setdefault(words, []).append(key)
    return sorted(bearers.values(), key=len, reverse=True)[:3]


def _bears(outcomes: Sequence[Outcome], described: Pattern) -> bool:
    kin = _KIN.get(described.how, described.how)
    how = sum(any(_KIN.get(words, words) == kin for words in _signs(each)) for each in outcomes)
    where = sum(described.where in each.evidence.where for each in outcomes if each.evidence)
    return 2 * how > len(outcomes) or where >= _SHARE * len(outcomes) > 0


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
    counts: Counter[str] = Counter()
    weights: dict[str, float] = {}
    for each in signs:
        counts.update(each.keys())
        for words, weight in each.items():
            weights[words] = weights.get(words, 0) + weight
    return {
        words: (count, weights[words])
        for words, count in counts.items()
        if count >= _SHARE * len(signs) and weights[words] >= max(_BITS, count / 4)
    }


def _detailed(how: str, outcomes: Sequence[Outcome], seen: Sequence[Evidence]) -> str:
    if how == values.IMPRECISE:
        return f"{how}: about {median_low(e.bits for e in seen if e.bits)} bits are right"
    if how.startswith(values.OFF_BY_ONE) and all(each.data == "ties" for each in outcomes):
        return how if "ties" in how else how.replace("one", "one at ties", 1)
    return how


def _share(count: int, total: int) -> str:
    return "" if count == total else f" (in {count:,} of {total:,})"
