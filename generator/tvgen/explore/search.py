"""Plays rounds until the time is up, and keeps the failures that are new."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tvcore.errors import UserError
from tvgen.build.job import Job, Map, workers
from tvgen.explore.draws import Draws, Kind
from tvgen.explore.finds import Find, save, shrunk
from tvgen.explore.rounds import Round, Tally, play
from tvgen.shrink.oracle import Oracle
from tvgen.spec.model import ROW

# A reference's copies and bounds, in bytes for each element of a case.
_BYTES_AN_ELEMENT = 64
# Long enough for the checker's start to count for little.
_ROUND_SECONDS = 15.0
# Once a backend has declined so many cases of a kind and taken none, it is asked no more.
_ENOUGH_DECLINED = 6
# For each operator and way of failing, so many cases are saved. They differ in type if they can.
_MOST_SAVED = 4
_SHRINK_SECONDS, _SHRINK_SHARE = 20.0, 0.25
_ENDLESS = 1 << 62
_PROBES = 64


@dataclass(frozen=True)
class Limits:
    """`cases` counts the draws of all shards together."""

    seconds: float
    cases: int | None
    memory: int
    shard: tuple[int, int]


@dataclass
class Search:
    """`tell` hears of each find as it is saved. `tally` and `saved` are whole after each round."""

    job: Job
    oracle: Oracle
    limits: Limits
    folder: Path
    tell: Callable[[Find, Path], None]
    tally: Tally = field(default_factory=Tally)
    saved: dict[Path, Find] = field(default_factory=dict)
    _shrinking: float = 0.0

    def run(self) -> None:
        deadline = time.monotonic() + self.limits.seconds
        self._adopt_declarations()
        (shard, shards), jobs = self.limits.shard, self.job.jobs
        end = self.limits.cases or _ENDLESS
        lanes = [range(shard - 1 + shards * lane, end, shards * jobs) for lane in range(jobs)]
        # The part of a round that goes in drawing, as the last one showed.
        share = 0.3
        with workers(self.job) as parallel_map:
            while any(lanes) and (left := deadline - (start := time.monotonic())) > 0:
                lanes, seconds = [lane for lane in lanes if lane], min(_ROUND_SECONDS, left * share)
                rounds = [self._round(lane, seconds) for lane in lanes]
                tallies = list(parallel_map(play, rounds))
                share = min(max(seconds / (time.monotonic() - start), 0.1), 0.9)
                lanes = [lane[tally.drawn :] for lane, tally in zip(lanes, tallies, strict=True)]
                for tally in tallies:
                    self.tally.add(tally)
                self._keep([f for tally in tallies for f in tally.finds], parallel_map, deadline)

    def unmet(self) -> Iterator[str]:
        """Yield a sentence for each `--op` under which nothing ran. A shard may miss one."""
        ran, declined = ({name for name, _ in k} for k in (self.tally.ran, self.tally.unsupported))
        for op in self.job.ops:
            names = {spec.name for spec in self.job.catalog.select([op])}
            if names & ran:
                continue
            if names & declined:
                yield f"--op {op}: nothing ran, since the backend takes none of its cases"
            elif self.limits.shard == (1, 1):
                yield f"--op {op}: nothing ran, since no case of it was drawn; search for longer"

    @property
    def _most_elements(self) -> int:
        return max(self.limits.memory // _BYTES_AN_ELEMENT, 1)

    def _round(self, numbers: range, seconds: float) -> Round:
        declined: frozenset[Kind] = frozenset(
            kind
            for kind, number in self.tally.unsupported.items()
            if number >= _ENOUGH_DECLINED and not self.tally.ran[kind]
        )
        return Round(self.job, self.oracle, self._most_elements, numbers, seconds, declined)

    def _adopt_declarations(self) -> None:
        """Build for the precisions that the backend declares. This also shows that it loads."""
        if all(spec.only_cases for spec in self.job.specs):
            raise UserError("these specs only state cases; give specs that have variables to draw")
        draws = Draws(self.job, 1 << 12)
        drawn = filter(None, map(draws.case, range(_PROBES)))
        made = (case for spec, plan in drawn for _, case in self.job.cases(spec, [plan]) if case)
        if not (case := next(made, None)):
            raise UserError("no case is left to draw; choose other specs, --op or --profile")
        declared = self.oracle.declarations(case)
        settings = replace(self.job.settings, precisions=declared, hints=False)
        self.job = replace(self.job, settings=settings)
        self.oracle = replace(self.oracle, settings=settings)

    def _keep(self, finds: list[Find], parallel_map: Map, deadline: float) -> None:
        start, new = time.monotonic(), list(self._new(finds))
        allowed = min(self.limits.seconds * _SHRINK_SHARE - self._shrinking, deadline - start)
        seconds = min(_SHRINK_SECONDS, allowed * self.job.jobs / max(len(new), self.job.jobs))
        for find in parallel_map(partial(_shrunk, self.job, self.oracle, seconds), new):
            if (path := save(find, self.folder, self.job.settings.seed)) not in self.saved:
                self.saved[path] = find
                self.tell(find, path)
        self._shrinking += time.monotonic() - start

    def _new(self, finds: list[Find]) -> Iterator[Find]:
        """The smallest of each type first, while their operator has room for more."""

        def way(find: Find) -> tuple[object, ...]:
            return find.spec, find.failure.status, find.failure.mode == "plain"

        ways = Counter(map(way, self.saved.values()))
        types = {(way(find), find.planned.row[ROW]) for find in self.saved.values()}
        for find in sorted(finds, key=lambda find: find.planned.elements):
            is_other_type = (way(find), find.planned.row[ROW]) not in types
            if ways[way(find)] < (_MOST_SAVED if is_other_type else _MOST_SAVED // 2):
                ways[way(find)] += 1
                types.add((way(find), find.planned.row[ROW]))
                yield find


def _shrunk(job: Job, oracle: Oracle, seconds: float, find: Find) -> Find:
    return shrunk(job, oracle, find, time.monotonic() + seconds)
