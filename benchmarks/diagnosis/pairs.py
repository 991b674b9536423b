"""Diagnoses two faults of one operator at once."""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from benchmarks.diagnosis.conditions import CLOSE
from benchmarks.diagnosis.faults import Planted
from benchmarks.diagnosis.runs import Ran
from tvcheck.diagnosis.groups import Group, diagnose
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Address

_Cases = dict[Address, Ran]


class Pair(NamedTuple):
    """Two faults, and what came of each on the cases of an operator that both samples have."""

    faults: tuple[Planted, Planted]
    runs: tuple[_Cases, _Cases]

    @property
    def failing(self) -> list[set[Address]]:
        return [{at for at, ran in run.items() if ran.failures} for run in self.runs]

    def diagnose(self, suite: Suite) -> Sequence[Group]:
        """The faults fail no case in common, so a backend with both would give these results."""
        results = (result for run in self.runs for ran in run.values() for result in ran.results)
        failures_last = sorted(results, key=lambda result: result.outcome.failed)
        merged = {(each.entry.address, MODES.index(each.mode)): each for each in failures_last}
        return diagnose(suite, [merged[key] for key in sorted(merged)])

    def is_told_apart(self, groups: Sequence[Group]) -> bool:
        found = [{result.entry.address for result in group.results} for group in groups]
        return len(found) == 2 and all(
            any(len(own & cases) >= CLOSE * len(own | cases) for cases in found)
            for own in self.failing
        )


def pairs_of(samples: Mapping[Planted, Sequence[Ran]]) -> Iterator[Pair]:
    """Yield, in a seeded order, the pairs in which each fault fails and no case fails by both."""
    offered = [
        (op, first, second)
        for first, second in combinations(samples, 2)
        for op in first.ops
        if op in second.ops and first.precision == second.precision
    ]
    random.Random(0).shuffle(offered)
    for op, first, second in offered:
        a, b = (
            {ran.entry.address: ran for ran in samples[fault] if ran.entry.op == op}
            for fault in (first, second)
        )
        shared = a.keys() & b.keys()
        pair = Pair((first, second), ({at: a[at] for at in shared}, {at: b[at] for at in shared}))
        own, other = pair.failing
        if own and other and own.isdisjoint(other):
            yield pair
