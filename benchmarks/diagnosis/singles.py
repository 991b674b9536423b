"""Diagnoses one fault on half of its sample, as the command would, and scores that on the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.diagnosis import instead, patterns
from benchmarks.diagnosis.conditions import CLOSE, Verdict, judge_condition
from benchmarks.diagnosis.runs import FaultRun, Ran, halves, results_of
from tvcheck.diagnosis.experiments.causes import tested_groups
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.experiments.runners import InProcess
from tvcheck.diagnosis.groups import Group, diagnose
from tvcheck.diagnosis.instead.explain import explained
from tvcheck.diagnosis.instead.impulses import WrongTerms
from tvcheck.diagnosis.instead.joining import joined
from tvcheck.diagnosis.instead.search import Finding
from tvcheck.diagnosis.patterns import NO_PATTERN
from tvcore.suite.selection import MODES

# A statement is held against at most so many failures.
_FAILURES = 30


class Statement(NamedTuple):
    """A pattern or a "computed", and on how many failures it held and was tried."""

    kind: str
    text: str
    held: int
    tried: int

    @property
    def is_true(self) -> bool:
        return self.held >= CLOSE * self.tried > 0

    @property
    def is_false(self) -> bool:
        return self.held < CLOSE * self.tried

    @property
    def is_weak(self) -> bool:
        """Whether it says only that errors lean one way, or that wrong values are of one size."""
        return self.kind == "pattern" and self.text.startswith("every wrong element")


class Score(NamedTuple):
    groups: Sequence[Group]
    condition: Verdict
    statements: list[Statement]


def score(run: FaultRun, sample: Sequence[Ran], generator: Generator | None) -> Score:
    """The sample has at least two failing cases. Without a generator, no experiment is made."""
    (seen, held_out), suite = halves(sample), run.cases.suite
    groups: Sequence[Group] = diagnose(suite, results_of(seen))
    if generator:
        groups = list(tested_groups(groups, generator, InProcess(run.harness)))
    groups = joined(explained(suite, groups, lambda function: function(run.harness)))
    condition = Verdict("several causes")
    if len(groups) == 1:
        diagnosed = {ran.entry for ran in seen}
        condition = judge_condition(groups[0], run, diagnosed, held_out, generator)
    statements = []
    for group in groups:
        failing = [ran for ran in held_out if ran.failures]
        # Each of several causes answers only for the failures that it would claim.
        own = failing if len(groups) == 1 else _claimed(group, run, failing)
        statements += _statements(group, run, own)
    return Score(groups, condition, statements)


def _claimed(group: Group, run: FaultRun, failing: Sequence[Ran]) -> list[Ran]:
    met = {entry for op in group.ops for entry in run.cases.operator(op).meeting(group.condition)}
    modes = group.only_modes or MODES
    return [ran for ran in failing if ran.entry in met and ran.failures[0].mode in modes]


def _statements(group: Group, run: FaultRun, failing: Sequence[Ran]) -> list[Statement]:
    chosen = failing[:: len(failing) // (_FAILURES + 1) + 1]
    failures = [
        patterns.Failure(run.harness, run.cases.case(ran.entry), ran.failures[0]) for ran in chosen
    ]

    def tally(test: Callable[[patterns.Failure], bool | None]) -> tuple[int, int]:
        found = [test(failure) for failure in failures]
        return found.count(True), len(found) - found.count(None)

    found = []
    if group.pattern != NO_PATTERN:
        try:
            counts = tally(partial(patterns.holds, group.pattern))
        except patterns.Unchecked:
            counts = 0, 0
        found.append(Statement("pattern", group.pattern, *counts))
    if isinstance(group.claim, Finding):
        counts = tally(partial(instead.predicts, group.claim))
        found.append(Statement("computed", group.instead, *counts))
    elif isinstance(group.claim, WrongTerms):
        holds = instead.has_those_terms(group.claim, run)
        found.append(Statement("impulses", group.instead, int(holds), 1))
    elif group.claim:
        found.append(Statement("computed", group.instead, 0, 0))
    return found
