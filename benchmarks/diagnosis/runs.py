"""Runs a fault on a seeded sample of its operators' cases, and parts the sample in two."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from benchmarks.diagnosis.faults import Planted
from tvcheck.compare.excuses import Excuses
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.facts import case_facts, read_cases
from tvcheck.diagnosis.terms import Condition
from tvcheck.harness.adapter import Backend
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.partners import Partners
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import PASS, Result
from tvcore.model.case import Case
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry, entries

# A case of more elements is left out.
LARGEST = 40_000
# A fault's sample ends when it has triggered on so many cases, or has so many of one operator.
TRIGGERED, _MOST_CASES = 128, 1200
# A case counts as one more for each so many elements.
_A_UNIT = 8192


class Operator(NamedTuple):
    """An operator's cases in a seeded order, and what is known of them without their data."""

    entries: list[Entry]
    table: FactTable
    cases: dict[Entry, Case]
    # The names of each case's data sets.
    data: dict[Entry, list[str]]

    def meeting(self, condition: Condition) -> list[Entry]:
        rows = self.table.where(condition)
        return [entry for row, entry in enumerate(self.entries) if rows >> row & 1]


class Ran(NamedTuple):
    """What came of one case, in each of the fault's modes."""

    entry: Entry
    is_triggered: bool
    results: list[Result]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.outcome.failed]


class Cases:
    """Reads a suite, and keeps what one fault after another will need of it."""

    def __init__(self, suite: Suite, largest: float = LARGEST) -> None:
        self.suite, self._largest = suite, largest
        self._part = lru_cache(maxsize=128)(lambda number: suite.read(suite.parts[number]))
        self.operator = lru_cache(maxsize=None)(self._read_operator)
        self.case = lru_cache(maxsize=_MOST_CASES)(self._read_case)
        self.passes = lru_cache(maxsize=None)(self._passes)

    def harness(self, target: object, precision: tuple[str, ...]) -> Harness:
        backend, heartbeat = Backend(target), Heartbeat()
        partners = Partners(self.suite, backend, heartbeat)
        return Harness(backend, heartbeat, partners, Excuses(precision=precision), diagnose=True)

    def _read_case(self, entry: Entry) -> Case:
        return self._part(entry.address[0]).case(entry.address[1])

    def _read_operator(self, op: str) -> Operator:
        parts = (number for number, part in enumerate(self.suite.parts) if part.op == op)
        own = [e for n in parts for e in entries(self.suite, n) if e.elements <= self._largest]
        read = dict(zip(own, read_cases(self.suite, [e.address for e in own]), strict=True))
        cases = {entry: case for entry, (case, _) in read.items()}
        random.Random(op).shuffle(own)
        table = FactTable([case_facts(cases[entry]) for entry in own], ())
        return Operator(own, table, cases, {entry: names for entry, (_, names) in read.items()})

    def _passes(self, target: object, precision: tuple[str, ...], entry: Entry) -> bool:
        harness = replace(self.harness(target, precision), diagnose=False)
        return Trial(harness, self.case(entry)).run("plain").status == "pass"


class FaultRun:
    """One faulty backend, which runs each case when it is first asked for."""

    def __init__(self, cases: Cases, fault: Planted) -> None:
        self.cases, self.fault = cases, fault
        self.harness = cases.harness(fault.backend(), fault.precision)
        self._ran: dict[Entry, Ran | None] = {}

    def on(self, wanted: Iterable[Entry]) -> Iterator[Ran]:
        """Leave out a case that is declined, or whose failure is not the fault's doing."""
        for entry in wanted:
            if entry not in self._ran:
                self._ran[entry] = self._run(entry)
            if ran := self._ran[entry]:
                yield ran

    def sample(self, triggered: float = TRIGGERED) -> list[Ran]:
        """Take each operator's cases in their order. So the rarer a fault, the more it gets."""
        found = []
        for op in self.fault.ops:
            room = triggered / math.sqrt(len(self.fault.ops))
            for ran in self.on(self.cases.operator(op).entries[:_MOST_CASES]):
                found.append(ran)
                if (room := room - ran.is_triggered * (1 + ran.entry.elements // _A_UNIT)) <= 0:
                    break
        return found

    def _run(self, entry: Entry) -> Ran | None:
        fault, partners = self.fault, self.harness.partners
        modes = [mode for mode in entry.modes if mode in fault.modes]
        if not modes or not entry.is_built_for(fault.precision):
            return None
        bare = self.cases.operator(entry.op).cases[entry]
        if not fault.triggers(bare if fault.is_in_cpu else self.cases.case(entry)):
            return Ran(entry, False, [Result(entry, mode, PASS) for mode in modes])
        assert partners
        partners.part = entry.address[0]
        ran, trial = Ran(entry, True, []), Trial(self.harness, self.cases.case(entry))
        for mode in modes:
            partners.met.clear()
            if (outcome := trial.run(mode)).failed:
                outcome = replace(outcome, partners=tuple(dict.fromkeys(partners.met)))
            if any(each.status not in ("pass", "fail") for each in (outcome, *outcome.others)):
                return None
            ran.results.append(Result(entry, mode, outcome))
        is_suspect = ran.failures and not fault.is_in_cpu
        if is_suspect and not self.cases.passes(fault.unfaulted, fault.precision, entry):
            return None
        return ran


def halves(sample: Sequence[Ran]) -> tuple[list[Ran], list[Ran]]:
    """Deal out the failing cases in turn, and then the others."""
    dealt = sorted(sample, key=lambda ran: not ran.failures)
    return dealt[::2], dealt[1::2]


def results_of(sample: Iterable[Ran]) -> list[Result]:
    """Return the results in the suite's order, as a run has them."""
    return [each for ran in sorted(sample, key=lambda r: r.entry.address) for each in ran.results]
