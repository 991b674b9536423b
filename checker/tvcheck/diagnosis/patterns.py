"""Finds what a group's failures have in common, and words it.

A sign is a phrase that describes one failure, with a weight in bits.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import median_low
from typing import NamedTuple

from tvcheck.compare import wrong_values
from tvcheck.compare.wrong_inputs import ONLY_WHERE
from tvcheck.results.outcome import Evidence, Outcome

NO_PATTERN = "no pattern found"
_STRAY_WRITES = {
    "overrun": "an overrun: it writes past the end of a tensor",
    "underrun": "an underrun: it writes before the start of a tensor",
    "padding overwritten": "it writes to the padding between rows",
    "padding not kept": "it writes to the padding of a layout",
    "padding wrong": "it leaves the wrong value in the padding of a layout",
    "input changed": "it writes to an input",
}
_ANY_STRAY_WRITE = "it writes outside its output"
_MESSAGES = {
    "it accepts a node": "it accepts invalid nodes",
    "it refuses a valid": "it refuses valid nodes",
    "it infers the shapes": "it infers wrong shapes",
    "each element of": "each element is in range, but the errors as a whole are too large",
}
_NUMBERS = re.compile(r"(?<![\w:/.])-?\d+(?:\.\d+)?(?:, ?-?\d+)*,?")
_LONGEST_MESSAGE = 120

_RANKS = {sign: rank for rank, sign in enumerate((*wrong_values.ORDER, _ANY_STRAY_WRITE))}

# A sign needs this share of the failures, and this many bits of weight among them.
_LEAST_SHARE = 0.9
_SURE_BITS = 8
# Several failures must each give it this many bits, and this many of them for each that lacks it.
_SEVERAL, _CLEAR_BITS, _VOTES = 3, 1, 6
# With a smaller share, the next failures are as likely as not to fall short of that. So it may
# sort failures, but does not outlast experiments.
_STATED_SHARE = 0.96
# Most experiments are too small to contradict a place, so nearly all must agree with it.
_NEARLY_ALL = 0.97
# A sign that so many failures, and nearly all, show is no chance, whatever experiments show.
_PROVEN = 24
# Errors are of one size if their right bits differ by at most so many.
_BITS_APART = 3
# One fault in memory, or in state, shows in several ways.
_SIGN_FAMILIES = {
    **dict.fromkeys(_STRAY_WRITES.values(), _ANY_STRAY_WRITE),
    **dict.fromkeys((wrong_values.STALE, wrong_values.UNSTEADY), "state"),
    **{
        sign: wrong_values.OFF_BY_ONE
        for sign in wrong_values.ORDER
        if sign.startswith(wrong_values.OFF_BY_ONE)
    },
}


class Pattern(NamedTuple):
    """How the values are wrong and where, either of which may be empty, and both as one text."""

    how: str
    where: str
    text: str

    @property
    def is_telling(self) -> bool:
        """Whether failures can be sorted by it. The text may hold more, which is only for show."""
        return bool(self.how or self.where)


def find_pattern(outcomes: Sequence[Outcome], experiments: Sequence[Outcome] = ()) -> Pattern:
    """Find the failures' pattern. Pass one outcome a case, since its modes are not independent.

    Failing experiments must show it too, and add to its weight, but not to its counts.
    """
    signs = [_signs(outcome) for outcome in outcomes]
    shared = _shared_signs(signs, [_signs(outcome) for outcome in experiments], _LEAST_SHARE)
    if experiments and not _has_steady_bits(outcomes, experiments):
        shared.pop(wrong_values.IMPRECISE, None)
    how = min(shared, key=_rank, default="")
    seen = [outcome.evidence for outcome in outcomes if outcome.evidence]
    tried = [outcome.evidence.where for outcome in experiments if outcome.evidence]
    is_seen = 2 * len(seen) >= len(outcomes)
    places = _shared_signs([item.where for item in seen], tried, _NEARLY_ALL) if is_seen else {}
    ranked = sorted(places, key=places.__getitem__, reverse=True)
    leanings = [sign for sign in ranked if sign.startswith(wrong_values.LEANING)]
    ranked = [sign for sign in ranked if sign not in leanings]
    where, parts = next(filter(_is_place, ranked), ""), []
    for sign in [where] if where else ranked[:1]:
        parts.append(sign + _tally(places[sign][0], len(outcomes)))
    if not how and (stray := sum(map(_shows_memory, signs))) >= _LEAST_SHARE * len(signs) > 0:
        # An element that is never written holds what was there before, too.
        parts.append(wrong_values.LEAKY + _tally(stray, len(outcomes)))
    if how:
        parts.append(_with_details(how, outcomes, seen) + _tally(shared[how][0], len(outcomes)))
    # Errors lean one way on much data, so that is said last, and only of many failures.
    if not parts and experiments and len(outcomes) >= 2 * _SEVERAL:
        parts = [sign for sign in leanings if places[sign][0] == len(outcomes)][:1]
    return Pattern(how, where, "; ".join(parts) or NO_PATTERN)


def agree(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether most failures of either set fit the pattern of the other."""
    return fits(first, find_pattern(second)) or fits(second, find_pattern(first))


def differ(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    described = any(find_pattern(outcomes).is_telling for outcomes in (first, second))
    return described and not agree(first, second)


def are_same(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether two sets of failures, each on its own evidence, have the same pattern."""
    a, b = find_pattern(first), find_pattern(second)
    if a.how or b.how:
        return _family(a.how) == _family(b.how)
    return a.where == b.where != ""


def conflict(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    """Whether the values of one set are wrong in a way that those of the other hardly ever are."""
    for own, other in ((first, second), (second, first)):
        how = find_pattern(own).how
        if not how or len(own) < _SEVERAL:
            continue
        if not agree(own, other) and _count_sign(other, how) <= (1 - _LEAST_SHARE) * len(other):
            return len(other) >= _SEVERAL
    return False


def traits(outcome: Outcome) -> set[str]:
    """Return the features by which a failure may be grouped, even those too slight to report."""
    found = {_family(sign) for sign in _signs(outcome) if sign not in wrong_values.BROAD}
    found.add(f"data {outcome.data}")
    if outcome.evidence:
        weights = outcome.evidence.where
        found.update(sign for sign in filter(_is_place, weights) if weights[sign] >= 2)
    if (mismatch := outcome.mismatch) and 2 * mismatch.wrong > mismatch.total:
        found.add("most elements")
    return found


def main_sign(outcome: Outcome) -> str:
    """Return one failure's highest-ranked sign, but not a stale answer, which is often chance."""
    signs = _signs(outcome).items()
    telling = (sign for sign, weight in signs if weight and sign != wrong_values.STALE)
    return _family(min(telling, key=_rank, default=""))


def _is_place(sign: str) -> bool:
    """The inputs at the wrong elements and the errors' lean vary with the data, in one cause."""
    return not sign.startswith((ONLY_WHERE, wrong_values.LEANING))


def _shows_memory(signs: dict[str, float]) -> bool:
    return wrong_values.UNWRITTEN in signs or wrong_values.LEAKY in signs


def _family(sign: str) -> str:
    return _SIGN_FAMILIES.get(sign, sign)


def _rank(sign: str) -> int:
    return _RANKS.get(sign, -1)


def fits(outcomes: Sequence[Outcome], pattern: Pattern) -> bool:
    """Whether most of the failures fit a pattern."""
    how = _count_sign(outcomes, pattern.how)
    places = [outcome.evidence.where for outcome in outcomes if outcome.evidence]
    weights = [place[pattern.where] for place in places if pattern.where in place]
    where = len(weights) >= _LEAST_SHARE * len(outcomes) > 0 and median_low(weights) >= _CLEAR_BITS
    return 2 * how > len(outcomes) or where


def _count_sign(outcomes: Sequence[Outcome], how: str) -> int:
    return sum(_family(how) in map(_family, _signs(outcome)) for outcome in outcomes)


def _signs(outcome: Outcome) -> dict[str, float]:
    start = outcome.message.partition(":")[0]
    if outcome.status == "fail" and start in _STRAY_WRITES:
        return {_STRAY_WRITES[start]: _SURE_BITS, _ANY_STRAY_WRITE: _SURE_BITS}
    if outcome.mismatch:
        return outcome.evidence.how if outcome.evidence else {}
    for start, sign in _MESSAGES.items():
        if outcome.status == "fail" and outcome.message.startswith(start):
            suffix = " if output shapes are None" * outcome.phase.endswith("None")
            return {sign + suffix: _SURE_BITS}
    line = _NUMBERS.sub("N", outcome.message.partition("\n")[0])[:_LONGEST_MESSAGE]
    if outcome.status == "timeout":
        return {"it hangs": _SURE_BITS}
    return {f"it crashes: {line}" if outcome.status == "crash" else line: _SURE_BITS}


def _shared_signs(
    signs: Sequence[dict[str, float]], tried: Sequence[dict[str, float]], share: float
) -> dict[str, tuple[int, float]]:
    """Map each common and significant sign to its number of failures and its total weight."""
    found = {}
    for sign, count in Counter(chain.from_iterable(signs)).items():
        if count < (_STATED_SHARE if tried else _LEAST_SHARE) * len(signs):
            continue
        own, more = ([each[sign] for each in side if sign in each] for side in (signs, tried))
        is_borne_out = len(more) >= share * len(tried) or count >= max(
            _PROVEN, _NEARLY_ALL * len(signs)
        )
        is_weighty = _is_significant(own, len(signs)) or (
            bool(tried) and _is_significant(own + more, len(signs) + len(tried))
        )
        if is_borne_out and is_weighty:
            found[sign] = count, sum(own) + sum(more)
    return found


def _is_significant(weights: Sequence[float], failures: int) -> bool:
    """Whether a sign, with these weights in the failures that show it, describes them all."""
    # A small tensor is all tail and all border, so it cannot outvote one that says otherwise.
    clear, against = sum(weight >= _CLEAR_BITS for weight in weights), failures - len(weights)
    needed = max(min(_SEVERAL, failures), _VOTES * against, failures / 8)
    return clear >= needed and sum(weights) >= max(_SURE_BITS, len(weights) / 4)


def _has_steady_bits(outcomes: Sequence[Outcome], experiments: Sequence[Outcome]) -> bool:
    """Whether errors are of one size. That varies with the data, which experiments hold fixed."""
    bits = [each.evidence.bits for each in (*outcomes, *experiments) if each.evidence]
    usual = median_low(bits or [0])
    near = sum(abs(own - usual) <= _BITS_APART for own in bits)
    return len(outcomes) >= 2 * _SEVERAL and near >= _LEAST_SHARE * len(bits)


def _with_details(how: str, outcomes: Sequence[Outcome], seen: Sequence[Evidence]) -> str:
    if how == wrong_values.IMPRECISE:
        return f"{how}: about {median_low(item.bits for item in seen if item.bits)} bits are right"
    if how.startswith(wrong_values.OFF_BY_ONE) and {item.data for item in outcomes} == {"ties"}:
        return how if "ties" in how else how.replace("one", "one at ties", 1)
    return how


def _tally(count: int, total: int) -> str:
    return "" if count == total else f" (in {count:,} of {total:,})"
