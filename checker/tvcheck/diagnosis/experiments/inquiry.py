"""Tests one cause's condition. In each round, the experiments' results join the search for it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from tvcheck.diagnosis.data_sets import data_names
from tvcheck.diagnosis.experiments import thresholds
from tvcheck.diagnosis.experiments.choice import (
    breaking_alone,
    expected_failures,
    expected_passes,
    farthest,
)
from tvcheck.diagnosis.experiments.evidence import Evidence
from tvcheck.diagnosis.experiments.generator import Candidate, Untestable
from tvcheck.diagnosis.experiments.lab import Finding, Lab
from tvcheck.diagnosis.experiments.revision import revised
from tvcheck.diagnosis.experiments.verdict import conclude
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.patterns import find_pattern
from tvcheck.diagnosis.search import Sample
from tvcheck.diagnosis.terms import ALWAYS, Clause, Condition, Term, all_terms
from tvcheck.results.outcome import Result
from tvcore.suite.selection import LARGE_CASE

NOT_AGAIN = "the failure did not come back in a fresh process"

_MOST_OPERATORS, _MOST_ROUNDS, _MOST_STARTS = 3, 8, 7
# The cases in a round that should fail, and the draws on which the first case must.
_A_ROUND, _ATTEMPTS = 16, 3
# A case of up to this many elements is cheap, and seldom too small to show a fault.
_MODEST = 4096
_BORROWED = 2
# So many failing experiments are kept with their data, for a cause of few failures.
_EXAMPLES = 10


class Inquiry:
    """`others` are the run's other causes, whose failures must not be taken for this one's."""

    def __init__(self, lab: Lab, group: Group, others: Sequence[Group]) -> None:
        self._lab, self._group, self._others = lab, group, others
        self._condition = group.condition
        self._evidence: dict[str, Evidence] = {}
        # Whether the failure always shows, so that a pass means something.
        self._is_steady = lab.mode != "concurrent"

    def run(self) -> Group:
        ops = dict.fromkeys(result.entry.op for result in self._group.results)
        is_settled = False
        for op in [op for op in ops if self._failures(op)][:_MOST_OPERATORS]:
            if self._evidence and (not is_settled or self._lab.left < 2 * _A_ROUND):
                break
            try:
                is_settled = self._settle(op, least_rounds=1 if self._evidence else 2)
            except Untestable:
                if not self._evidence:
                    raise
        for evidence in self._evidence.values() if self._is_steady else ():
            lower = {
                t: thresholds.relaxed(self._lab, evidence, t) for t in all_terms(self._condition)
            }
            self._condition = tuple(tuple(map(lower.__getitem__, c)) for c in self._condition)
        group = conclude(self._group, self._condition, self._evidence, self._is_steady, is_settled)
        return self._with_failures(group)

    def _with_failures(self, group: Group) -> Group:
        """What is said of a few failures may be chance, so the experiments must bear it out."""
        lab, evidence = self._lab, next(iter(self._evidence.values()))
        failed = [outcome for _, outcome in lab.failures.values()]
        # A case that was reached in two ways has two numbers, and ran under only one.
        failing = [c for c in evidence.select(evidence.failing) if c.number in lab.failures]
        smallest = evidence.mask_of(sorted(failing, key=lambda c: c.elements)[:1])
        count = _EXAMPLES if group.failing < _EXAMPLES else 0
        examples = tuple(map(lab.example, farthest(evidence, failing, smallest, count)))
        return replace(
            group,
            pattern=find_pattern(group.outcomes, failed).text,
            experiments=replace(group.experiments, examples=examples),
        )

    def _failures(self, op: str) -> list[Result]:
        """The operator's smallest failure, and one of middling size."""
        own = [r for r in self._group.results if (r.entry.op, r.mode) == (op, self._lab.mode)]
        own = [r for r in own if r.entry.valid and op in self._group.samples]
        modest = [result for result in own[1:] if result.entry.elements <= _MODEST]
        return [*own[:1], *modest[2 * len(modest) // 3 :][:1]]

    def _settle(self, op: str, least_rounds: int) -> bool:
        """Go on until so many rounds change nothing. False if the last did, or was cut short."""
        lab = self._lab
        waiting = [lab.generator.find(r.entry.address, r.outcome.data) for r in self._failures(op)]
        evidence = Evidence(self._run_sample(op), self._barred(op, waiting[0]))
        starts = [self._first_start(evidence, waiting)]
        self._evidence[op] = evidence
        evidence.add(filter(lab.may_take, lab.generator.around(starts[0])))
        quiet = 0
        for turn in range(_MOST_ROUNDS if self._is_steady else 2):
            before, unexplained = self._condition, self._unexplained(evidence)
            self._borrow(op, evidence)
            if turn and len(starts) < _MOST_STARTS:
                for start in self._next_start(evidence, starts, waiting):
                    starts.append(start)
                    evidence.add(filter(lab.may_take, lab.generator.around(start)))
            if not self._round(evidence, is_first=not turn):
                return False
            if self._condition == before and self._is_steady:
                self._find_limits(evidence)
            is_puzzling = self._unexplained(evidence) > unexplained and turn < least_rounds + 1
            quiet = quiet + 1 if self._condition == before else 0
            if quiet >= least_rounds and not is_puzzling:
                break
        return bool(quiet)

    def _run_sample(self, op: str) -> Sample:
        """The harder modes make few calls on a large case, so its pass says little."""
        sample, entries = self._group.samples[op], enumerate(self._group.entries[op])
        large = sum(1 << row for row, entry in entries if entry.elements >= LARGE_CASE)
        is_sparing = self._lab.mode not in ("plain", "validate")
        return sample._replace(passing=sample.passing & ~(large * is_sparing))

    def _borrow(self, op: str, evidence: Evidence) -> None:
        """Where no candidate can test a clause or a term, offer the run's smallest that can."""
        table, failing, passing = evidence.sample
        condition, entries = self._condition, self._group.entries[op]
        wanted = [passing & breaking_alone(evidence, condition, *pair) for pair in self._terms()]
        known = [breaking_alone(evidence, condition, *pair) for pair in self._terms()]
        wanted += [failing & table.where((clause,)) for clause in condition]
        known += [table.where((clause,)) for clause in condition]
        for cases, region in zip(wanted, known, strict=True):
            if not region & (evidence.untried | evidence.passing | evidence.failing):
                own = [e for row, e in enumerate(entries) if cases >> row & 1 and e.valid]
                for entry in sorted(own, key=lambda entry: entry.elements)[:_BORROWED]:
                    with suppress(Untestable):
                        evidence.add([self._lab.generator.find(entry.address, "")])

    def _barred(self, op: str, start: Candidate) -> list[Condition]:
        """The conditions of other causes that the same mode and data would show."""
        lab, found = self._lab, []
        for other in self._others:
            names = {name for result in other.results for name in data_names(result.outcome)}
            modes = {result.mode for result in other.results}
            if op in other.ops and lab.mode in modes and (not names or names & {*lab.data}):
                met = (all(term.holds(start.facts) for term in c) for c in other.condition)
                found += [other.condition] * (not any(met))
        return found

    def _first_start(self, evidence: Evidence, offered: list[Candidate]) -> Candidate:
        """Take from the offered failures the first that fails on every draw, or else on some."""
        fickle, attempts = None, _ATTEMPTS if self._lab.failure_price == 1 else 1
        for start in offered:
            found = [self._lab.run([start], True, n).get(start.number) for n in range(attempts)]
            has_failed = Finding.FAILS in found
            finding = Finding.FAILS if has_failed else Finding.NOTHING
            evidence.record([start], {start.number: finding})
            if has_failed and Finding.PASSES not in found:
                offered.remove(start)
                return start
            fickle = fickle or (start if has_failed else None)
        if not fickle:
            raise Untestable(NOT_AGAIN if self._lab.left > 0 else "too few experiments are allowed")
        if self._evidence:
            raise Untestable("the failure comes and goes")
        self._is_steady = False
        return fickle

    def _next_start(
        self, evidence: Evidence, starts: Sequence[Candidate], waiting: list[Candidate]
    ) -> Iterator[Candidate]:
        """Yield a failure whose neighbours may show what the earlier ones could not, if any."""
        if waiting:
            yield waiting.pop()
            return
        table, condition = evidence.table, self._condition
        unused = evidence.failing & ~evidence.mask_of(starts)
        if len(starts) == 1:
            # Sizes of 1 hide much, so take the case with the fewest.
            modest = [c for c in evidence.select(unused) if c.elements <= _MODEST]
            if modest:
                yield max(modest, key=lambda c: sum(n > 1 for n in c.sizes.values()))
                return
        for clause in condition:
            met, ways = table.where((clause,)), evidence.passing | evidence.untried
            is_stuck = any(
                not breaking_alone(evidence, condition, clause, t) & ways for t in clause
            )
            if is_stuck or not met & evidence.mask_of(starts) or not met & evidence.untried:
                yield from sorted(evidence.select(unused & met), key=lambda c: c.elements)[:1]
                return
        # The neighbours of one case share nearly all its values, so any of those may seem needed.
        yield from farthest(evidence, evidence.select(unused), evidence.mask_of(starts), 1)

    def _round(self, evidence: Evidence, is_first: bool) -> bool:
        """Try what the condition predicts, and revise it. False if the count cut that short."""
        lab, condition = self._lab, self._condition
        outside = expected_passes(evidence, condition)
        is_whole = self._try(evidence, outside, expects_failure=False)
        count = min(_A_ROUND, max(lab.left // lab.failure_price // 3, 1))
        # With no term to go by, there is more to ask.
        count *= 2 if is_first and condition == ALWAYS else 1
        inside = expected_failures(evidence, condition, count, one_change=is_first)
        is_whole &= self._try(evidence, inside, expects_failure=True)
        self._revise()
        return is_whole

    def _try(self, evidence: Evidence, cases: Sequence[Candidate], expects_failure: bool) -> bool:
        found: dict[int, Finding] = self._lab.run(cases, expects_failure)
        if not self._is_steady:
            found = {n: Finding.NOTHING if each.is_pass else each for n, each in found.items()}
        evidence.record(cases, found)
        return len(found) == len(cases)

    def _find_limits(self, evidence: Evidence) -> None:
        tried = evidence.tried
        for clause, term in self._terms():
            if gap := thresholds.open_gap(evidence, self._condition, clause, term):
                thresholds.narrow(self._lab, evidence, clause, gap)
        if evidence.tried != tried:
            self._revise()

    def _terms(self) -> list[tuple[Clause, Term]]:
        return [(clause, term) for clause in self._condition for term in clause]

    def _unexplained(self, evidence: Evidence) -> int:
        return (evidence.passing & evidence.table.where(self._condition)).bit_count()

    def _revise(self) -> None:
        self._condition = revised(self._condition, self._group.samples, self._evidence)
