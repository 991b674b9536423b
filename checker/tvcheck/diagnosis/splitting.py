"""Whether one operator's failures, in one mode, have one cause or several."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.alternatives import Part, covers, length, single
from tvcheck.diagnosis.prices import is_count
from tvcheck.diagnosis.search import FEW, Sample, conjunction, cost
from tvcheck.diagnosis.terms import Clause, Condition
from tvcheck.results import Outcome

# The failures, by their rows.
Outcomes = Mapping[int, Outcome]

_HINTS = 3
_TRIES = 2
# Alternatives must rid a condition of this share of its passes, or they trace noise.
_WORTHWHILE = 0.75
# A clause is as good as exact if this share of its cases fail, and explains nothing below this.
_EXACT, _SPARSE = 0.9, 0.05
# The bits that a split must save if it leaves some failures unexplained.
_MARGIN = 20


class Share(NamedTuple):
    """The failures that one cause accounts for."""

    condition: Condition
    failing: int


def separate(sample: Sample, outcomes: Outcomes) -> list[Share]:
    whole, *others = covers(sample, _hints(outcomes))
    others.sort(key=lambda parts: length(parts, sample))
    kinship = _Kinship(sample, outcomes)
    for parts in others[:_TRIES]:
        saved = length(whole, sample) - length(parts, sample)
        is_exact = all(_density(part, sample) >= _EXACT for part in parts)
        if saved > (0 if is_exact else _MARGIN) and len(kinds := kinship.kinds(parts)) > 1:
            return [_share(sample._replace(failing=_failing(kind)), [kind]) for kind in kinds]
    return [_share(sample, others)]


def one_condition(sample: Sample, outcomes: Outcomes) -> Condition:
    """For failures that are known to have one cause."""
    return _share(sample, covers(sample, _hints(outcomes))).condition


def _hints(outcomes: Outcomes) -> list[int]:
    """The largest sets of failures that share a trait which others lack."""
    bearers: dict[str, int] = {}
    for row, outcome in outcomes.items():
        for trait in patterns.traits(outcome):
            bearers[trait] = bearers.get(trait, 0) | 1 << row
    some = {rows for rows in bearers.values() if FEW <= rows.bit_count() < len(outcomes)}
    return sorted(some, key=lambda rows: (-rows.bit_count(), rows))[:_HINTS]


def _share(sample: Sample, offered: Sequence[Sequence[Part]]) -> Share:
    """One clause, unless the alternatives in a cover do far better."""
    table, failing, passing = sample
    whole: Condition = (conjunction([sample]),)
    most = (1 - _WORTHWHILE) * (passing & table.where(whole)).bit_count()
    conditions = [tuple(part.clause for part in parts) for parts in offered]
    fit = [each for each in conditions if (passing & table.where(each)).bit_count() <= most]
    return Share(min([whole, *fit], key=lambda each: cost(each, [sample])), failing)


def _failing(parts: Sequence[Part]) -> int:
    return sum(part.failing for part in parts)


class _Kinship(NamedTuple):
    """Tells the parts of a cover that are one cause from those that are not."""

    sample: Sample
    outcomes: Outcomes

    def kinds(self, parts: Sequence[Part]) -> list[list[Part]]:
        kinds: list[list[Part]] = []
        for part in parts:
            kin = [kind for kind in kinds if any(self._akin(other, part) for other in kind)]
            kin = kin or [kind for kind in kinds if self._absorbs(kind, part)][:1]
            kinds = [kind for kind in kinds if kind not in kin]
            kinds.append([*(each for kind in kin for each in kind), part])
        return kinds

    def _akin(self, first: Part, later: Part) -> bool:
        looks = self._looks(first.failing), self._looks(later.failing)
        if patterns.clash(*looks) or _density(later, self.sample) < _SPARSE:
            return False
        # A core in which all fail, within a clause in which many do, is where a fault shows best.
        inside = first.failing & self.sample.table.where((later.clause,))
        if 2 * inside.bit_count() > first.failing.bit_count():
            return True
        return bool(_stems(first.clause) & _stems(later.clause)) or patterns.match(*looks)

    def _absorbs(self, kind: Sequence[Part], part: Part) -> bool:
        """Whether one clause for both does about as well as one for each."""
        own = _failing(kind)
        if patterns.clash(self._looks(own), self._looks(part.failing)):
            return False
        both = single(self.sample._replace(failing=own | part.failing))
        if not part.clause and _density(both, self.sample) >= _EXACT:
            return True
        apart = length([single(self.sample._replace(failing=own)), part], self.sample)
        return length([both], self.sample) <= apart + _MARGIN / 2 * (not part.clause)

    def _looks(self, failing: int) -> list[Outcome]:
        return [outcome for row, outcome in self.outcomes.items() if failing >> row & 1]


def _density(part: Part, sample: Sample) -> float:
    """The share of the cases that meet its clause which fail."""
    passing = sample.passing & sample.table.where((part.clause,))
    return part.failing.bit_count() / (part.failing | passing).bit_count()


def _stems(clause: Clause) -> set[str]:
    """What a clause is about, whichever the axis, the operand, the width or the end of a range."""
    return {
        re.sub(r"-?\d+|min|max", "", str(term) if isinstance(term.value, str) else term.fact)
        for term in clause
        if term.fact != "kind" and not is_count(term) and term[1:] != (">", 1)
    }
