"""Runs a plan on a cluster. There too, a backend runs only in worker processes of our own."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

from tvcheck.child import Hello, Task
from tvcheck.children import Children
from tvcheck.plan import Plan
from tvcheck.results import Outcome
from tvcore.cluster import Cluster

# Results come back a share at a time, and a lost worker's share is run again.
_MOST_TASKS = 2000


class Farm:
    def __init__(self, plan: Plan, cluster: Cluster) -> None:
        self._plan, self._cluster = plan, cluster

    def greet(self) -> Hello:
        hello: Hello = next(self._cluster.map(_greet, [self._plan]))
        return hello

    def run(self, batches: Iterable[list[Task]]) -> Iterator[tuple[Task, Outcome]]:
        listed = list(batches)
        size = min(_MOST_TASKS, sum(map(len, listed)) // self._cluster.shares + 1)
        shares: list[list[Task]] = []
        for batch in listed:
            if not shares or len(shares[-1]) >= size:
                shares.append([])
            shares[-1] += batch
        calls = [partial(_run, self._plan, share) for share in shares]
        for _, outcomes in self._cluster.as_completed(calls):
            yield from outcomes


def _greet(plan: Plan) -> Hello:
    with closing(Children(plan, 1)) as children:
        return children.greet()


def _run(plan: Plan, tasks: list[Task]) -> list[tuple[Task, Outcome]]:
    with closing(Children(plan, 1)) as children:
        return list(children.run([tasks]))
