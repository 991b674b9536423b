"""What excuses a failure: tolerances, stated differences and known failures, under `--require`.

An outcome records every failure of its case. So these rules need nothing else, and give the same
answer for a live result, a resumed one and a shard's.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tvcheck.compare.judge import Judge
from tvcheck.compare.known_failures import KnownFailure, KnownFailures
from tvcheck.compare.tolerances import Tolerances
from tvcheck.results.outcome import PASS, Difference, Outcome, Result
from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.profiles import selects
from tvcore.suite.selection import Entry

_UNFINISHED = "it is known, but what came after it did not run; give --expect to the shards too"


@dataclass(frozen=True)
class Excuses:
    tolerances: Tolerances | None = None
    known: KnownFailures | None = None
    # The profiles whose cases must run and meet the specs, but for known failures.
    require: tuple[str, ...] = ()

    def is_required(self, case: Entry | Case) -> bool:
        return bool(self.require) and selects(self.require, case.profile)

    def judge(self, case: Case, expected: Expected) -> Judge:
        """The judge of one output, with the tolerance that applies to it."""
        own = self.tolerances.find(case.op, expected.type) if self.tolerances else None
        return Judge(expected, own, strict=own is not None and self.is_required(case))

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
        if (known, difference) == (failure.known, failure.difference):
            return failure
        return replace(failure, known=known, difference=difference)

    def combine(self, case: Entry | Case, mode: str, outcomes: Sequence[Outcome]) -> Outcome:
        """One outcome for a case in a mode, from those of its parts. The worst is put first."""
        tolerated = any(outcome.tolerated for outcome in outcomes)
        parts = [
            self.mark(case, mode, part) if part.failed else part
            for outcome in outcomes
            for part in (replace(outcome, others=()), *outcome.others)
            if part.status != "pass"
        ]
        if not parts:
            return replace(PASS, tolerated=True) if tolerated else PASS
        first = min(parts, key=_rank)
        others = tuple(_brief(part) for part in parts if part is not first)
        unfinished = any(outcome.unfinished for outcome in outcomes)
        if unfinished and first.excuse:
            message = f"{first.message.removesuffix(_UNFINISHED).rstrip()}\n{_UNFINISHED}"
            first = replace(first, message=message, known="", difference=None)
        return replace(first, others=others, unfinished=unfinished, tolerated=tolerated)

    def review(self, modes: Collection[str], result: Result) -> Result:
        """The result as the reports show it. `modes` are those of the run."""
        entry, mode, outcome = result
        if outcome.failed or outcome.others:
            shown = {"shape_values": outcome.shape_values, "partners": outcome.partners}
            outcome = replace(self.combine(entry, mode, [outcome]), **shown)  # type: ignore[arg-type]
        if outcome is PASS or outcome.is_unexpected or not self.is_required(entry):
            return Result(entry, mode, outcome)
        profiles = ",".join(self.require)
        # Only the simplest mode counts, since a profile does not ask for strides or threads.
        if outcome.status == "unsupported" and mode == next(m for m in entry.modes if m in modes):
            message = f"unsupported, but required by {profiles}\n{outcome.message}".strip()
            outcome = replace(outcome, status="fail", message=message, symptoms=("unsupported",))
        elif outcome.tolerated:  # The shards were judged without --require.
            message = f"it passes only under tolerances, which do not count for {profiles}"
            outcome = Outcome("fail", message, others=tuple(map(_brief, outcome.failures)))
        return Result(entry, mode, outcome)


def _rank(part: Outcome) -> int:
    """An excuse must not hide that the rest was declined. A known fault says more than a claim."""
    return 0 if part.is_unexpected else 1 if not part.failed else 2 if part.known else 3


def _brief(part: Outcome) -> Outcome:
    """What the rules need of a failure that is not the one described."""
    return replace(part, mismatch=None, evidence=None, shape_values=(), partners=(), others=())
