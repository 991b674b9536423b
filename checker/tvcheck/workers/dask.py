"""Runs cases on a Dask cluster. There too, a backend runs only in worker processes of our own."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import Stamps
from tvcheck.results.outcome import Outcome
from tvcheck.workers.pool import Pool
from tvcheck.workers.protocol import Hello
from tvcore.parallel.cluster import Cluster
from tvcore.suite.selection import Task

# Results come back a share at a time, and a lost worker's share is run again.
_MOST_TASKS = 2000


class _Answer(NamedTuple):
    hello: Hello
    outcomes: list[tuple[Task, Outcome]]
    files: list[Stamps]
    problems: list[str]


class DaskWorkers:
    def __init__(self, config: RunConfig, watches_files: bool, cluster: Cluster) -> None:
        self._cluster = cluster
        self._run = partial(_run, replace(config, jobs=1), watches_files, time.time())
        self._first: Hello | None = None
        self._problems: list[str] = []
        self.files: list[Stamps] = []

    @property
    def jobs(self) -> int:
        return self._cluster.shares

    @property
    def batches(self) -> int:
        return self._cluster.shares

    def greet(self) -> Hello:
        self._first = self._first or next(self._answers([[]])).hello
        return self._first

    def run(
        self, batches: Iterable[list[Task]], fresh: Collection[Task] = ()
    ) -> Iterator[tuple[Task, Outcome]]:
        listed = list(batches)
        size = min(_MOST_TASKS, sum(map(len, listed)) // self._cluster.shares + 1)
        shares: list[list[Task]] = []
        for batch in listed:
            # Each share gets a fresh process, which runs it as one batch.
            is_other_kind = shares and (batch[0] in fresh) != (shares[-1][0] in fresh)
            if not shares or len(shares[-1]) >= size or is_other_kind:
                shares.append([])
            shares[-1] += batch
        for answer in self._answers(shares):
            yield from answer.outcomes

    def finish(self) -> list[str]:
        return list(dict.fromkeys(self._problems))

    def _answers(self, shares: list[list[Task]]) -> Iterator[_Answer]:
        calls = [partial(self._run, self._first, share) for share in shares]
        for _, answer in self._cluster.as_completed(calls):
            self.files += answer.files
            self._problems += answer.problems
            yield answer


def _run(
    config: RunConfig, watches_files: bool, started: float, first: Hello | None, tasks: list[Task]
) -> _Answer:
    with closing(Pool(config, watches_files, first, started)) as pool:
        hello, outcomes = pool.greet(), list(pool.run([tasks] if tasks else []))
        return _Answer(hello, outcomes, pool.files, pool.finish())
