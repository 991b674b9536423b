"""Finds where between a pass and a failure a limit lies, by bisection along one size."""

from collections.abc import Iterator

from tvcheck.diagnosis.experiments.choice import breaking_alone
from tvcheck.diagnosis.experiments.evidence import Evidence
from tvcheck.diagnosis.experiments.generator import Candidate
from tvcheck.diagnosis.experiments.lab import Finding, Lab
from tvcheck.diagnosis.experiments.record import Gap
from tvcheck.diagnosis.terms import Clause, Condition, Term, without

_MOST_STEPS, _MOST_STEPS_ASIDE = 20, 1024
# The sizes to ask for beside the wanted one, which another term may rule out.
_BESIDE = (0, 1, -1, 2, -2)
_MOST_CHECKED, _SMALL = 64, 8


def open_gap(evidence: Evidence, condition: Condition, clause: Clause, term: Term) -> Gap | None:
    """The nearest values on either side of a limit, if values that matter lie between them."""
    if not term.is_limit or "bits" in term.fact or type(term.value) is not int:
        return None
    table, failing, _ = evidence.sample
    passing = evidence.passing & breaking_alone(evidence, condition, clause, term)
    passes = [candidate.facts.get(term.fact) for candidate in evidence.select(passing)]
    passed = [value for value in passes if type(value) is int]
    failed = dict(table.whole_numbers(failing & table.where((clause,)))).get(term.fact)
    if not passed or failed is None or not failed.size:
        return None
    is_least = term.test.startswith(">")
    ends = (max(passed), int(failed.min())) if is_least else (min(passed), int(failed.max()))
    others = [other for other in without(clause, term) if other.fact == term.fact]
    between = range(min(ends) + 1, max(ends))[:_MOST_CHECKED]
    is_open = any(all(t.holds({term.fact: value}) for t in others) for value in between)
    return Gap(term, *ends) if is_open or len(between) == _MOST_CHECKED else None


def narrow(lab: Lab, evidence: Evidence, clause: Clause, gap: Gap) -> None:
    """Try first with the other sizes at their least, where a product moves in the finest steps."""
    fact, rest = gap.term.fact, without(clause, gap.term)
    failures = evidence.select(evidence.failing & evidence.table.where((clause,)))
    if not failures:
        return
    start = min(failures, key=lambda c: (abs(_value(c, fact) - gap.failing), c.elements))
    lines = sorted(_lines(lab, start, fact), key=lambda line: abs(line[1]))
    for size, slope in lines[:1]:
        least = _least(lab, start, size, rest)
        finer = dict(_lines(lab, least, fact)).get(size, slope)
        if abs(finer) < abs(slope):
            line = _Line(lab, evidence, least, size, finer, fact, rest)
            beyond = gap.failing + (gap.failing - gap.passing) * max(_BESIDE) * abs(finer)
            edge = gap.failing + (1 if gap.failing < gap.passing else -1)
            # The fault may need those other sizes.
            if (found := line.run(gap.failing, edge, beyond)) and found[1]:
                line.bisect(gap)
                return
        _Line(lab, evidence, start, size, slope, fact, rest).bisect(gap)


def relaxed(lab: Lab, evidence: Evidence, term: Term) -> Term:
    """Lower an odd limit at which failures only thin out, as rounding errors do in short sums."""
    fact, test, value = term
    if not term.is_limit or test.startswith("<") or type(value) is not int or value <= _SMALL:
        return term
    edge = [c for c in evidence.select(evidence.failing) if _value(c, fact) <= value + 1]
    is_round = any(number.bit_count() == 1 for number in (value - 1, value, value + 1))
    if is_round or not edge or lab.fails_readily(max(edge, key=lambda c: c.elements)):
        return term
    return Term(fact, ">", 1 << value.bit_length() - 2)


class _Line:
    """The cases that differ from `start` in one size. A step of that adds `slope` to the fact."""

    def __init__(
        self,
        lab: Lab,
        evidence: Evidence,
        start: Candidate,
        size: str,
        slope: int,
        fact: str,
        rest: Clause,
    ) -> None:
        self._lab, self._evidence, self._start = lab, evidence, start
        self._size, self._slope, self._fact, self._rest = size, slope, fact, rest

    def bisect(self, gap: Gap) -> None:
        _, passing, failing = gap
        for _ in range(_MOST_STEPS):
            low, high = sorted((passing, failing))
            if high - low < 2 or not (found := self.run(_likeliest(low, high), low, high)):
                return
            passing, failing = (passing, found[0]) if found[1] else (found[0], failing)

    def run(self, wanted: int, *ends: int) -> tuple[int, bool] | None:
        """Run a case near `wanted` and between the ends. Give its value, and if it failed."""
        lab, start, fact = self._lab, self._start, self._fact
        # Another term, such as a remainder, may allow only a few of the fact's values.
        own = [term for term in self._rest if term.fact == fact]
        near = (wanted + sign * step for step in range(_MOST_STEPS_ASIDE) for sign in (1, -1))
        allowed = (n for n in near if all(term.holds({fact: n}) for term in own))
        wanted = next((n for n in allowed if min(ends) < n < max(ends)), wanted)
        size = start.sizes[self._size] + round((wanted - _value(start, fact)) / self._slope)
        changes = [{self._size: size + step} for step in _BESIDE if size + step >= 0]
        for candidate in [*lab.generator.move(start, *changes), start]:
            is_between = min(ends) < _value(candidate, fact) < max(ends)
            if is_between and _meets(candidate, self._rest) and lab.may_take(candidate):
                if self._evidence.is_barred(candidate):
                    continue
                found = lab.run([candidate], expects_failure=True)
                self._evidence.record([candidate], found)
                if (finding := found.get(candidate.number)) not in (Finding.FAILS, Finding.PASSES):
                    return None
                return _value(candidate, fact), finding is Finding.FAILS
        return None


def _likeliest(low: int, high: int) -> int:
    """A value between two. Limits are mostly round, so look beside a round end first."""
    if high - low > 4:
        for end, step in ((low, 1), (high, -1)):
            if end > 0 and (end.bit_count() == 1 or end % 1000 == 0):
                return end + step
    powers = [1 << n for n in range(high.bit_length()) if low < 1 << n < high]
    return powers[len(powers) // 2] if powers else (low + high) // 2


def _lines(lab: Lab, start: Candidate, fact: str) -> Iterator[tuple[str, int]]:
    """Yield each size that the fact depends on, and what a step of it adds."""
    for size, value in start.sizes.items():
        for moved in lab.generator.move(start, {size: value + 1}, {size: max(value - 1, 1)})[:1]:
            if change := _value(moved, fact) - _value(start, fact):
                yield size, change * (moved.sizes[size] - value)


def _least(lab: Lab, start: Candidate, kept: str, rest: Clause) -> Candidate:
    for size in [size for size, value in start.sizes.items() if size != kept and value > 1]:
        smaller = lab.generator.move(start, {size: 1}, {size: 2}) if size in start.sizes else []
        start = next((c for c in smaller if _meets(c, rest) and lab.may_take(c)), start)
    return start


def _meets(candidate: Candidate, clause: Clause) -> bool:
    return all(term.holds(candidate.facts) for term in clause)


def _value(candidate: Candidate, fact: str) -> int:
    return int(candidate.facts.get(fact, 0))
