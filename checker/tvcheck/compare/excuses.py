"""What excuses a failure under `--require`: precisions, tolerances, differences, known failures.

An outcome records every failure of its case. So these rules need nothing else, and give the same
answer for a live result, a resumed one and a shard's.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tvcheck.compare.judge import Judge
from tvcheck.compare.known_failures import KnownFailure, KnownFailures
from tvcheck.compare.tolerances import Tolerances
from tvcheck.results.outcome import PASS, Difference, Outcome, Result
from tvcore.model.case import Case, DataSet
from tvcore.model.declared import LEFT_OPEN, expected_under, is_left_open
from tvcore.model.expected import Expected
from tvcore.model.precision import NARROWEST_FIRST, key_of
from tvcore.model.profiles import selects
from tvcore.suite.selection import Entry

_UNFINISHED = "it is known, but what came after it did not run; give --expect to the shards too"


@dataclass(frozen=True)
class Excuses:
    tolerances: Tolerances | None = None
    known: KnownFailures | None = None
    # The profiles whose cases must run and meet the specs, but for known failures.
    require: tuple[str, ...] = ()
    # The declarations of `--precision`, with the backend's own.
    precision: tuple[str, ...] = ()

    def is_required(self, case: Entry | Case) -> bool:
        return bool(self.require) and selects(self.require, case.profile)

    def declarations(self, case: Entry | Case) -> tuple[str, ...]:
        """The declarations that count for a case."""
        return () if self.is_required(case) else self.precision

    def judge(self, case: Case, data: DataSet, expected: Expected) -> Judge:
        """The judge of one output, with the tolerance and the declarations that apply to it."""
        own = self.tolerances.find(case.op, expected.type) if self.tolerances else None
        if self.is_required(case):
            return Judge(expected, own, strict=own is not None)
        declared = expected_under(self.precision, case, data, expected)
        return Judge(expected, own, False, declared, partial(self._wider, case, data, expected))

    def _wider(self, case: Case, data: DataSet, expected: Expected) -> dict[str, Expected]:
        """The output's bound under each further name that changes it, if the suite holds that."""
        found, now = {}, expected_under(self.precision, case, data, expected)
        for name in NARROWEST_FIRST:
            more = *self.precision, name
            if name not in self.precision and key_of(more, case.freedoms) in ("", *case.built_for):
                found[name] = expected_under(more, case, data, expected)
        return {name: bound for name, bound in found.items() if bound is not now}

    def covering(self, case: Entry | Case, mode: str, failure: Outcome) -> list[KnownFailure]:
        """The entries that cover one failure between them: none, unless every symptom has one."""
        entries = self.known.concerning(case, mode, failure) if self.known else []
        if self.is_required(case):
            entries = [entry for entry in entries if not entry.source]
        found = [
            [entry for entry in entries if entry.covers(failure, symptom)]
            for symptom in failure.symptoms or [failure.status]
        ]
        return [e for e in entries if any(e in each for each in found)] if all(found) else []

    def mark(self, case: Entry | Case, mode: str, failure: Outcome) -> Outcome:
        """One failure, with what excuses it, if anything does."""
        known, difference = "", None
        if failure.claim and not self.is_required(case):
            difference = failure.claim
        elif entries := self.covering(case, mode, failure):
            # Only a known failure can have covered a symptom other than wrong values.
            first = next(e for e in entries if not e.source or failure.symptoms == ("values",))
            if first.source:
                difference = Difference(first.reason, first.source)
            else:
                known = first.reason
        if failure.passes_under and (failure.symptoms != ("values",) or self.is_required(case)):
            failure = replace(failure, passes_under=())
        if (known, difference) == (failure.known, failure.difference):
            return failure
        return replace(failure, known=known, difference=difference)

    def combine(self, case: Entry | Case, mode: str, outcomes: Sequence[Outcome]) -> Outcome:
        """One outcome for a case in a mode, from those of its parts. The worst is put first."""
        tolerated = any(outcome.tolerated for outcome in outcomes)
        widened = any(outcome.widened for outcome in outcomes)
        parts = [
            self.mark(case, mode, part) if part.failed else part
            for outcome in outcomes
            for part in (replace(outcome, others=()), *outcome.others)
            if part.status != "pass"
        ]
        if not parts:
            return (
                Outcome("pass", tolerated=tolerated, widened=widened)
                if tolerated or widened
                else PASS
            )
        first = min(parts, key=_rank)
        others = tuple(_brief(part) for part in parts if part is not first)
        unfinished = any(outcome.unfinished for outcome in outcomes)
        if unfinished and first.excuse:
            message = f"{first.message.removesuffix(_UNFINISHED).rstrip()}\n{_UNFINISHED}"
            first = replace(first, message=message, known="", difference=None)
        return replace(
            first, others=others, unfinished=unfinished, tolerated=tolerated, widened=widened
        )

    def conclude(self, case: Case, mode: str, outcomes: Sequence[Outcome]) -> Outcome:
        """As `combine`, but a case in which any values would have passed is no pass."""
        outcome, declarations = self.combine(case, mode, outcomes), self.declarations(case)
        has_passed = outcome.status == "pass" and mode != "validate"
        if has_passed and all(is_left_open(declarations, case, data) for data in case.data):
            return replace(outcome, status="unsupported", message=LEFT_OPEN, unjudged=True)
        return outcome

    def review(self, modes: Collection[str], result: Result) -> Result:
        """The result as the reports show it. `modes` are those of the run."""
        entry, mode, outcome = result
        if outcome.failed or outcome.others:
            kept = {name: getattr(outcome, name) for name in ("shape_values", "partners", "lines")}
            outcome = replace(self.combine(entry, mode, [outcome]), **kept)
        if outcome is PASS or outcome.is_unexpected or not self.is_required(entry):
            return Result(entry, mode, outcome)
        profiles = ",".join(self.require)
        if outcome.unjudged:  # The shards noted whether it met the spec's own bounds.
            outcome = replace(outcome, status="pass", message="", unjudged=False)
        # Only the simplest mode counts, since a profile does not ask for strides or threads.
        if outcome.status == "unsupported" and mode == next(m for m in entry.modes if m in modes):
            message = f"unsupported, but required by {profiles}\n{outcome.message}".strip()
            outcome = replace(outcome, status="fail", message=message, symptoms=("unsupported",))
        elif outcome.tolerated or outcome.widened:  # The shards were judged without --require.
            excuse = "tolerances" if outcome.tolerated else "declarations of precision"
            message = f"it passes only under {excuse}, which do not count for {profiles}"
            others = tuple(map(_brief, outcome.failures))
            outcome = Outcome("fail", message, others=others, lines=outcome.lines)
        return Result(entry, mode, outcome)


def _rank(part: Outcome) -> int:
    """An excuse must not hide that the rest was declined. A known fault says more than a claim."""
    return 0 if part.is_unexpected else 1 if not part.failed else 2 if part.known else 3


def _brief(part: Outcome) -> Outcome:
    """What the rules need of a failure that is not the one described."""
    return replace(part, mismatch=None, evidence=None, shape_values=(), partners=(), others=())
