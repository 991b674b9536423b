"""Makes the experiments on one cause: builds and runs them, reads each result, and keeps count."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from tvcheck.diagnosis.data_sets import data_names
from tvcheck.diagnosis.experiments.generator import Built, Candidate, Generator, Order
from tvcheck.diagnosis.experiments.runners import Runner, may_take
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.harm import failure_kind
from tvcheck.results.outcome import Outcome
from tvcore.model.case import Case

# What an experiment takes from the count: more if it is large, kills the worker or hangs.
_ELEMENTS_A_UNIT, _DEATH, _HANG = 50_000, 6, 20
# A small case may miss the values that a fault needs. So it passes only after it has met enough
# draws for so many results, up to a limit.
_RESULTS, _LEAST_SETS, _MOST_SETS = 128, 3, 12
# A fault that has needed those draws gets so many times as many.
_PERSISTENCE = 3
_DRAWS_APART, _READY_DRAWS = 100, 4


class Finding(Enum):
    # As the cause's cases do.
    FAILS = auto()
    PASSES = auto()
    # It passes, but its spec has none of the failing data sets for it.
    LACKS_DATA = auto()
    # It was declined, or failed in another way.
    NOTHING = auto()

    @property
    def is_pass(self) -> bool:
        return self in (Finding.PASSES, Finding.LACKS_DATA)


class Lab:
    def __init__(self, generator: Generator, runner: Runner, group: Group, count: int) -> None:
        self.generator, self._runner, self.left = generator, runner, count
        self.mode = group.smallest.mode
        first = [result.outcome for result in group.results if result.mode == self.mode]
        self._kind = group.kind
        names = Counter(name for outcome in first for name in data_names(outcome))
        surest = *data_names(first[0])[:1], *group.telling_data
        self.data = [*dict.fromkeys([*surest, *dict(names.most_common())])]
        # By its number, each candidate that has failed: as it was built, and how it failed.
        self.failures: dict[int, tuple[Built, Outcome]] = {}
        self.failure_price = _price_of(first[0])
        self._has_needed_draws = False

    def may_take(self, candidate: Candidate) -> bool:
        return may_take(self._runner, candidate.case.subject)

    def run(
        self, candidates: Sequence[Candidate], expects_failure: bool, attempt: int = 0
    ) -> dict[int, Finding]:
        """By number, the findings on as many as the count allows. Each attempt draws anew."""
        affordable, room = [], self.left
        for candidate in candidates:
            if (room := room - price(candidate)) >= 0:
                affordable.append(candidate)
        first = attempt * _DRAWS_APART
        brief = expects_failure or self.mode == "validate"
        orders = [Order(c.number, first, 1 if brief else self._sets(c)) for c in affordable]
        found = self._findings(orders, {c.number: price(c) for c in affordable})
        is_due = expects_failure and self.mode != "validate"
        while is_due:
            first += _MOST_SETS
            passed = [c for c in affordable if found.get(c.number) is Finding.PASSES]
            again = self._findings([Order(c.number, first, self._sets(c)) for c in passed], {})
            found |= {c.number: again.get(c.number, Finding.NOTHING) for c in passed}
            is_due = Finding.FAILS in again.values() and not self._has_needed_draws
            self._has_needed_draws |= is_due
        return found

    def fails_readily(self, candidate: Candidate) -> bool:
        """Whether a case passes none of a few single draws."""
        for attempt in range(1, _READY_DRAWS + 1):
            order = Order(candidate.number, attempt * _DRAWS_APART - 1, 1)
            found = self._findings([order], {candidate.number: price(candidate)})
            if Finding.PASSES in found.values():
                return False
        return True

    def example(self, candidate: Candidate) -> tuple[Case, Outcome]:
        """A candidate that has failed, with its data."""
        ((part, index), _), outcome = self.failures[candidate.number]
        suite = self.generator.built
        return suite.read(suite.parts[part]).case(index), outcome

    def _sets(self, candidate: Candidate) -> int:
        results = sum(math.prod(output.shape) for output in candidate.case.subject.outputs)
        sets = min(max(_RESULTS // max(results, 1), _LEAST_SETS), _MOST_SETS)
        return sets * (_PERSISTENCE if self._has_needed_draws and price(candidate) == 1 else 1)

    def _findings(self, orders: Sequence[Order], prices: dict[int, int]) -> dict[int, Finding]:
        built = self.generator.build(orders, self.data) if orders else {}
        found: dict[int, Finding] = {}
        for number, _, _ in orders:
            if self.left < prices.get(number, 0):
                break
            self.left -= prices.get(number, 0)
            found[number] = self._finding(number, built.get(number))
        return found

    def _finding(self, number: int, built: Built | None) -> Finding:
        if not built:
            return Finding.NOTHING
        outcome = self._runner.run(self.generator.built, (built.address, self.mode))
        self.left -= _price_of(outcome) - 1
        if outcome.status == "pass":
            return Finding.PASSES if built.has_data else Finding.LACKS_DATA
        if not (built.has_data and outcome.is_unexpected and failure_kind(outcome) == self._kind):
            return Finding.NOTHING
        self.failures[number] = built, outcome
        return Finding.FAILS


def price(candidate: Candidate) -> int:
    return 1 + candidate.elements // _ELEMENTS_A_UNIT


def _price_of(outcome: Outcome) -> int:
    has_died = outcome.status == "crash" and outcome.message.startswith("the process ")
    return _HANG if outcome.status == "timeout" else _DEATH if has_died else 1
