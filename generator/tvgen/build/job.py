"""Which specs a command is about, and the processes that work on them."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from tvcore.errors import UserError, unknown
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.node import Graph
from tvcore.model.precision import op_of
from tvcore.model.profiles import selects
from tvcore.parallel.processes import CORES, Pool
from tvcore.parallel.tuning import tune
from tvgen.cases.assembly import finish_all
from tvgen.cases.drafts import Draft, draft
from tvgen.plan.choices import Settings
from tvgen.plan.planner import Planned
from tvgen.spec.catalog import Catalog
from tvgen.spec.model import GraphSpec, Spec
from tvref.registry import references

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
# The specs of one operator, or of one graph. Only they can give the same case.
Family = tuple[Spec, ...]


@dataclass(frozen=True)
class Job:
    """Which specs to build, and how."""

    catalog: Catalog
    ops: tuple[str, ...]
    settings: Settings
    jobs: int = 1

    @property
    def specs(self) -> list[Spec]:
        if named := [op for op in map(op_of, self.settings.precisions) if op]:
            known = {*references(), *self.catalog.ops()} - {GRAPH}
            for op in named:
                if op not in known:
                    raise UserError(f"--precision: {unknown('operator', op, known)}")
        if not (takes := self.settings.takes):
            return self.catalog.select(self.ops)
        known = self.catalog.ops() | STRUCTURAL
        for kernel in takes:
            for op in (op for op in kernel.ops if op not in known and op not in references()):
                kernel.keys["op"].place.fail(unknown("operator", op, known.union(references())))
        taken = STRUCTURAL.union(*(kernel.ops for kernel in takes))
        return [
            spec
            for spec in self.catalog.select(self.ops, () if self.settings.required else taken)
            if self.settings.required
            or taken.issuperset(spec.step_ops if isinstance(spec, GraphSpec) else [spec.op])
        ]

    @property
    def families(self) -> list[Family]:
        return [tuple(found) for _, found in groupby(self.specs, lambda s: (s.op, s.name))]

    def drafts(self, spec: Spec, batch: Iterable[Planned]) -> Iterator[Draft]:
        """Yield a draft of each planned case that the profiles select."""
        for planned in batch:
            drafted = draft(spec, planned, self.settings, self.catalog)
            is_selected = drafted and selects(self.settings.profiles, drafted.case.profile)
            if drafted and is_selected and self._is_wanted(drafted.case):
                yield drafted

    def _is_wanted(self, case: Case) -> bool:
        """Nodes are planned within what the kernels take, but graphs are only sifted."""
        takes, required = self.settings.takes, self.settings.required
        if not takes or not isinstance(case.subject, Graph):
            return True
        nodes = [node for node in case.subject.nodes() if node.op not in STRUCTURAL]
        with suppress(UserError):  # The checker reports a kernel's mistake.
            if nodes and all(any(kernel.admits(node) for kernel in takes) for node in nodes):
                return True
        return bool(required) and selects(required, case.profile)

    def cases(self, spec: Spec, batch: Iterable[Planned]) -> list[tuple[Planned, Case | None]]:
        """Pair each selected plan with its case, or with None if that cannot fail."""
        gc.collect(0)  # Now is the cheapest time: the last batch's objects are gone.
        drafts = list(self.drafts(spec, batch))
        cases = finish_all(drafts, self.settings)
        return [(made.planned, case) for made, case in zip(drafts, cases, strict=True)]


@contextmanager
def workers(job: Job) -> Iterator[Map]:
    """A `map` over processes, which start when there is enough to share."""
    pool: Pool | None = None
    tune()

    def parallel_map(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        nonlocal pool
        if job.jobs == 1 or len(items) <= 1:
            return map(function, items)
        pool = pool or Pool(job.jobs, partial(_start_worker, job.jobs))
        return (future.result() for future in pool.submit(function, items))

    try:
        yield parallel_map
    except BrokenExecutor:
        raise UserError(
            "a worker of the build died; it may have run out of memory, so try -j 1"
        ) from None
    finally:
        if pool:
            pool.close()


def _start_worker(jobs: int) -> None:
    """The workers share the cores, so each gets its share of threads."""
    os.environ.setdefault("NUMBA_NUM_THREADS", str(max(CORES // jobs, 1)))
    tune()
