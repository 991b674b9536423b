"""One round of the search, in one process: draw cases for a while, then check them."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tvcore.errors import UserError
from tvcore.model.case import Case
from tvgen.build.job import Job
from tvgen.explore.draws import Draws, Kind
from tvgen.explore.finds import Find
from tvgen.plan.planner import Planned
from tvgen.shrink.oracle import Oracle, failure_in
from tvgen.spec.model import ROW, Spec


@dataclass(frozen=True)
class Round:
    """Draws `numbers` until they run out, or for so many `seconds`."""

    job: Job
    oracle: Oracle
    most_elements: int
    numbers: range
    seconds: float
    declined: frozenset[Kind]


@dataclass
class Tally:
    """What came of the cases: `ran`, by kind; `sizes`, by the power of two of their elements."""

    drawn: int = 0
    ran: Counter[Kind] = field(default_factory=Counter)
    unsupported: Counter[Kind] = field(default_factory=Counter)
    sizes: Counter[int] = field(default_factory=Counter)
    excused: int = 0
    finds: list[Find] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.drawn += other.drawn
        self.excused += other.excused
        self.ran += other.ran
        self.unsupported += other.unsupported
        self.sizes += other.sizes
        self.finds += other.finds


def play(round: Round) -> Tally:
    tally = Tally()
    made = list(_cases(round, tally))
    results = round.oracle.results([case for _, _, case in made])
    for (spec, planned, _), records in zip(made, results, strict=True):
        kind = spec.name, spec.rows[planned.row[ROW]].label
        failure = next(filter(None, map(failure_in, records)), None)
        statuses = {record["status"] for record in records if record["mode"] != "validate"}
        if statuses <= {"unsupported"} and not failure:
            tally.unsupported[kind] += 1
            continue
        tally.ran[kind] += 1
        tally.sizes[planned.elements.bit_length() - 1] += 1
        if failure:
            tally.finds.append(Find(spec.place.path, planned, failure))
        else:
            tally.excused += not statuses <= {"pass", "unsupported"}
    return tally


def _cases(round: Round, tally: Tally) -> Iterator[tuple[Spec, Planned, Case]]:
    """Stop when the cases that wait for the checker are as large as one may be."""
    job, deadline, elements = round.job, time.monotonic() + round.seconds, 0
    draws = Draws(job, round.most_elements)
    for number in round.numbers:
        tally.drawn += 1
        try:
            if drawn := draws.case(number, round.declined):
                spec, planned = drawn
                yield from ((spec, planned, case) for _, case in job.cases(spec, [planned]) if case)
                elements += planned.elements
        except UserError:  # A spec need not have valid data for sizes that it does not list.
            continue
        if time.monotonic() > deadline or elements > round.most_elements:
            return
