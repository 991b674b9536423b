"""Whether one operator's failures, in one mode, have one cause or several."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.alternatives import Part, covers, length, single
from tvcheck.diagnosis.choices import with_choice
from tvcheck.diagnosis.conditions import stated
from tvcheck.diagnosis.looks import Contrast, contrast, look
from tvcheck.diagnosis.prices import is_count, is_fringe, is_guard
from tvcheck.diagnosis.search import EXACT, FEW, Sample, density, passes
from tvcheck.diagnosis.terms import Clause, Condition, Term
from tvcheck.results.outcome import Outcome

# The failures, by their rows.
Outcomes = Mapping[int, Outcome]

_HINTS = 4
_TRIES = 3
# A clause explains nothing if less than this share of its cases fail.
_SPARSE = 0.05
# The bits that a split must save if it leaves some failures unexplained.
_MARGIN = 20
# The bits of contrast at which two parts no longer pass for kin, and the most that it counts.
_UNLIKE, _MOST_CONTRAST = 2, 25


class Share(NamedTuple):
    """The failures that one cause accounts for."""

    condition: Condition
    failing: int


def separate(sample: Sample, outcomes: Outcomes) -> list[Share]:
    kinship = _Kinship(sample, outcomes)
    whole, *others = covers(sample, kinship.hints())
    saved = [(length(whole, sample) - length(parts, sample), parts) for parts in others]
    saved.sort(key=lambda each: -each[0] - kinship.bonus(each[1]))
    for bits, parts in saved[:_TRIES]:
        kinds = kinship.kinds(parts) if kinship.is_worthwhile(parts, bits) else []
        if len(kinds) > 1 and not kinship.fill(whole[0], kinds):
            return [_share(sample._replace(failing=_failing(kind)), [kind]) for kind in kinds]
    return [_share(sample, others)]


def one_condition(sample: Sample, outcomes: Outcomes) -> Condition:
    """For failures that are known to have one cause."""
    return _share(sample, covers(sample, _Kinship(sample, outcomes).hints())).condition


def _share(sample: Sample, offered: Sequence[Sequence[Part]]) -> Share:
    conditions = [tuple(part.clause for part in parts) for parts in offered]
    return Share(stated([sample], [*conditions, *with_choice(sample)]), sample.failing)


def _failing(parts: Sequence[Part]) -> int:
    return sum(part.failing for part in parts)


class _Kinship:
    """Tells the parts of a cover that are one cause from those that are not."""

    def __init__(self, sample: Sample, outcomes: Outcomes) -> None:
        self._sample, self._outcomes = sample, outcomes
        self._looks = {row: look(outcome) for row, outcome in outcomes.items()}

    def hints(self) -> list[int]:
        """The largest sets of failures that share a trait which others lack."""
        bearers: dict[object, int] = {}
        for row, outcome in self._outcomes.items():
            for trait in (*patterns.traits(outcome), self._looks[row].specials):
                bearers[trait] = bearers.get(trait, 0) | 1 << row
        some = {rows for rows in bearers.values() if FEW <= rows.bit_count() < len(self._looks)}
        return sorted(some, key=lambda rows: (-rows.bit_count(), rows))[:_HINTS]

    def bonus(self, parts: Sequence[Part]) -> float:
        """What it is worth that the parts' values are wrong in different ways."""
        if not all(part.clause for part in parts):
            return 0
        return min(_MOST_CONTRAST, *(self._contrast(*two).in_values for two in pairwise(parts)))

    def is_worthwhile(self, parts: Sequence[Part], saved: float) -> bool:
        least = min(map(self._density, parts))
        is_told = least >= _SPARSE and all(self._are_unlike(*two) for two in pairwise(parts))
        margin = 0 if least >= EXACT else _MARGIN / 4 if is_told else _MARGIN
        return saved + self.bonus(parts) > margin

    def kinds(self, parts: Sequence[Part]) -> list[list[Part]]:
        kinds: list[list[Part]] = []
        for part in parts:
            kin = [kind for kind in kinds if any(self._akin(other, part) for other in kind)]
            kin = kin or [kind for kind in kinds if self._absorbs(kind, part)][:1]
            kinds = [kind for kind in kinds if kind not in kin]
            kinds.append([*(each for kind in kin for each in kind), part])
        return kinds

    def fill(self, whole: Part, kinds: Sequence[Sequence[Part]]) -> bool:
        """Whether they look alike, and each is far larger than what one clause for all lets by."""
        sets = [Part((), _failing(kind)) for kind in kinds]
        least = min(each.failing.bit_count() for each in sets)
        is_full = 0 < passes((whole.clause,), [self._sample]) <= least / 4
        return is_full and not any(self._are_unlike(*two) for two in pairwise(sets))

    def _akin(self, first: Part, later: Part) -> bool:
        seen = self._seen(first.failing), self._seen(later.failing)
        if patterns.clash(*seen):
            return False
        if self._density(later) < _SPARSE:
            # Strays are kin only if a fringe is all that keeps them out.
            core = tuple(
                term for term in first.clause if not is_fringe(term) and not is_count(term)
            )
            outside = later.failing & ~self._sample.table.where((core,))
            return core != first.clause and any(map(_is_specific, core)) and not outside
        if later.clause and self._contrast(first, later).in_values >= _UNLIKE:
            return False
        # A core in which all fail, within a clause in which many do, is where a fault shows best.
        inside = first.failing & self._sample.table.where((later.clause,))
        if 2 * inside.bit_count() > first.failing.bit_count():
            return True
        if self._are_unlike(first, later):
            return False
        return bool(_stems(first.clause) & _stems(later.clause)) or patterns.match(*seen)

    def _absorbs(self, kind: Sequence[Part], part: Part) -> bool:
        """Whether one clause for both does about as well as one for each."""
        sample, own = self._sample, _failing(kind)
        if patterns.clash(self._seen(own), self._seen(part.failing)):
            return False
        first, both = (single(sample._replace(failing=each)) for each in (own, own | part.failing))
        if not part.clause and self._density(both) >= EXACT:
            return True
        if part.clause:
            margin = -self.bonus([first, part])
        else:
            margin = 0 if self._are_unlike(first, part) else _MARGIN / 2
        return length([both], sample) <= length([first, part], sample) + margin

    def _are_unlike(self, first: Part, second: Part) -> bool:
        return self._contrast(first, second).in_all >= _UNLIKE

    def _contrast(self, first: Part, second: Part) -> Contrast:
        """One fault looks different in different corners of its condition, so those give none."""
        if any(map(_is_specific, {*first.clause} & {*second.clause})):
            return Contrast(0, 0)
        looks = self._looks.items()
        a, b = ([v for row, v in looks if part.failing >> row & 1] for part in (first, second))
        return contrast(a, b)

    def _seen(self, failing: int) -> list[Outcome]:
        return [outcome for row, outcome in self._outcomes.items() if failing >> row & 1]

    def _density(self, part: Part) -> float:
        return density((part.clause,), [self._sample._replace(failing=part.failing)])


def _is_specific(term: Term) -> bool:
    """Unrelated faults often share a type, or need a tensor that is not tiny."""
    is_small = is_count(term) or (is_guard(term) and "." in term.fact)
    return not is_small and not term.fact.endswith(("type", "kind", "bits"))


def _stems(clause: Clause) -> set[str]:
    """What a clause is about, whichever the axis, the operand, the width or the end of a range."""
    return {
        re.sub(r"-?\d+|min|max", "", str(term) if isinstance(term.value, str) else term.fact)
        for term in clause
        if term.fact != "kind" and not is_count(term) and not is_guard(term)
    }
