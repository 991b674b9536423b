"""One backend on one case: the steps that every mode is made of."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tvcheck.adapter import Backend, Kernel, explain
from tvcheck.beacon import Beacon
from tvcheck.buffers import GUARD
from tvcheck.calls import Call
from tvcheck.diagnosis.evidence import gather
from tvcheck.differences import covering
from tvcheck.dumps import Dump
from tvcheck.judge import Judge
from tvcheck.known import KnownFailures
from tvcheck.partners import Partners
from tvcheck.poison import KINDS
from tvcheck.results import PASS, Difference, Evidence, Outcome, OutcomeError
from tvcheck.sanitizer import Findings
from tvcheck.tolerances import Tolerances
from tvcore import Graph, Node
from tvcore.case import Case, DataSet
from tvcore.errors import UserError
from tvcore.profiles import selects

T = TypeVar("T")

# Looking for a pattern takes many times a tensor's memory.
_MOST_DIAGNOSED = 1 << 24


@dataclass(frozen=True)
class Bench:
    """A backend, and all around it that lasts from case to case."""

    backend: Backend
    beacon: Beacon = field(default_factory=Beacon)
    partners: Partners | None = None
    tolerances: Tolerances | None = None
    dump: Path | None = None
    findings: Findings | None = None
    # Whether to gather evidence from wrong tensors, and with it a picture of each.
    diagnose: bool = False
    pictures: bool = False
    known: KnownFailures | None = None
    # The profiles that must be met as TOSA has them, whatever the backend states.
    require: tuple[str, ...] = ()


def schedule(case: Case) -> list[tuple[DataSet, int]]:
    """Each data set with a kind of poison, and some again until the case has met each kind."""
    data = case.data
    return [(data[run % len(data)], run % KINDS) for run in range(max(len(data), KINDS))]


class Trial:
    """It knows which data set, phase and node it is at, and adds them to a failure."""

    def __init__(self, bench: Bench, case: Case) -> None:
        self.bench, self.case = bench, case
        self._mode = self.data = self.phase = self.node = ""
        self._excused: list[Outcome] = []
        self.dump: Dump | None = None
        self._tolerated = False
        self._evidence: Evidence | None = None
        self._judges: dict[DataSet, list[Judge]] = {}

    def conduct(self, mode: str, steps: Callable[["Trial"], None]) -> Outcome:
        self.data = self.phase = self.node = ""
        self._mode, self._tolerated, self._evidence, self._excused = mode, False, None, []
        self.dump = Dump(self.bench.dump, self.case, mode) if self.bench.dump else None
        try:
            steps(self)
            outcome = self._ending()
        except OutcomeError as verdict:
            outcome = self._located(verdict.outcome)
        return replace(outcome, shape_values=self.dump.shape_values) if self.dump else outcome

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Outlive a failure that is expected, so that it hides none on a later data set."""
        try:
            yield
        except OutcomeError as verdict:
            outcome, known = self._located(verdict.outcome), self.bench.known
            marked = known.mark(self.case, self._mode, outcome) if known else outcome
            if outcome.status != "fail" or marked.is_news:
                raise
            self._excused.append(outcome)
            self._evidence = None

    def _located(self, outcome: Outcome) -> Outcome:
        if not outcome.failed:
            return outcome
        data, phase, node = self.data, self.phase, self.node
        return replace(outcome, data=data, phase=phase, node=node, evidence=self._evidence)

    def _ending(self) -> Outcome:
        if not self._excused:
            return replace(PASS, tolerated=True) if self._tolerated else PASS
        # A known fault says more of the backend than a stated difference does.
        first, *rest = [e for e in self._excused if not e.difference] or self._excused[:1]
        later = dict.fromkeys(each.data for each in rest if each.data != first.data)
        return replace(first, later_data=tuple(later))

    def attempt(self, phase: str, function: Callable[..., T], *arguments: Any) -> T:
        """Enter the backend's code. Whatever it raises is a crash."""
        self.phase = phase
        beacon, findings = self.bench.beacon, self.bench.findings
        if findings:
            findings.take()  # These are a partner's.
        beacon.show(phase, self.data, self.node)
        try:
            result = function(*arguments)
        except (OutcomeError, UserError):
            raise
        except (Exception, SystemExit) as error:
            raise OutcomeError("crash", explain(error)) from None
        finally:
            beacon.show("", self.data, self.node)
        if findings and (finding := findings.take()):
            raise OutcomeError("fail", finding)
        return result

    def schedule(self) -> list[tuple[DataSet, int]]:
        return schedule(self.case)

    def prepare(self, node: Node) -> Kernel:
        return self.attempt("prepare", self.bench.backend.prepare, node)

    def call(self, subject: Node | Graph, strided: bool = False, shared: int | None = None) -> Call:
        # A sanitizer sees only what leaves the allocation, so guards would hide faults from it.
        return Call(subject, 0 if self.bench.findings else GUARD, strided, shared)

    def judges(self, data: DataSet) -> list[Judge]:
        if data not in self._judges:
            own = self.bench.tolerances
            self._judges[data] = [
                Judge(each, own.find(self.case.op, each.type) if own else None)
                for each in data.outputs
            ]
        return self._judges[data]

    def run(self, kernel: Kernel, call: Call, data: DataSet, kind: int, phase: str = "run") -> None:
        """Run one data set of a node, and judge it."""
        self.data, judges = data.name, self.judges(data)
        call.load(data.inputs, judges, kind)
        with self.going_on():
            self.attempt(phase, call.invoke, kernel)
            self.examine(call, data, judges, kernel)

    def examine(
        self, call: Call, data: DataSet, judges: Sequence[Judge], kernel: Kernel | None = None
    ) -> None:
        """Given the `kernel`, a call with wrong values is made again, to learn more."""
        self.data = data.name
        outcome = call.examine()
        if self.dump:
            for judge, contents in zip(judges, call.contents, strict=True):
                self.dump.write(data, judge.expected.name, judge.array(contents))
        if outcome.failed and (difference := self._stated(call, judges)):
            raise OutcomeError(outcome.status, outcome.message, outcome.mismatch, difference)
        is_wanted = self.bench.diagnose and not self._evidence
        if is_wanted and outcome.mismatch and outcome.mismatch.total <= _MOST_DIAGNOSED:
            # A kernel that writes astray may bring the worker down if it runs again.
            again = None if call.damaged else kernel
            self._evidence = self._gather(call, data, judges, outcome.mismatch.tensor, again)
        if outcome.failed:
            raise OutcomeError(outcome.status, outcome.message, outcome.mismatch)
        self._tolerated |= outcome.tolerated

    def _stated(self, call: Call, judges: Sequence[Judge]) -> Difference | None:
        backend, node, require = self.bench.backend, call.subject, self.bench.require
        if not backend.states_differences or call.damaged or not isinstance(node, Node):
            return None
        if require and selects(require, self.case.profile):
            return None
        wrong = {
            index: (judge.expected, judge.array(contents))
            for index, (judge, contents) in enumerate(zip(judges, call.contents, strict=True))
            if judge.decide(contents).failed
        }
        phase, claims = self.phase, backend.differences(node, call.inputs)
        found = self.attempt("differences", covering, claims, wrong)
        self.phase = phase
        return found

    def _gather(
        self, call: Call, data: DataSet, judges: Sequence[Judge], name: str, kernel: Kernel | None
    ) -> Evidence:
        index, kind = [judge.expected.name for judge in judges].index(name), call.kind

        def again(kernel: Kernel, afresh: bool) -> bytes | None:
            call.load(data.inputs, judges, (kind + afresh) % KINDS)
            if afresh:
                call.clear_outputs()
            try:
                self.attempt(self.phase, call.invoke, kernel)
            except OutcomeError:
                return None
            return bytes(call.read()[index])

        others = [
            each
            for other in self.case.data
            for each in other.outputs
            if other is not data and each.name == name
        ]
        probe = partial(again, kernel) if kernel else None
        contents = bytes(call.contents[index])
        return gather(judges[index], contents, kind, others, probe, self.bench.pictures)
