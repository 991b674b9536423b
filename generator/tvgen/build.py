"""A build: plan each spec, make its cases in parts, and publish them as a suite."""

import hashlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tvcore.case import Case
from tvcore.cluster import connect
from tvcore.errors import UserError
from tvcore.processes import CORES, end_with_parent
from tvcore.profiles import selects
from tvcore.progress import progress
from tvcore.suite import Part
from tvcore.writing import publish, staging, write_part
from tvgen.cases import LARGE, draft, finish
from tvgen.plan.choices import Settings
from tvgen.plan.planner import Planned, plan
from tvgen.spec.catalog import Catalog
from tvgen.spec.loader import load_spec
from tvgen.spec.model import Spec

# A part ends at this many cases or elements, so that its files stay at some tens of megabytes.
_PART_CASES = 400
_PART_ELEMENTS = 1_000_000

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Job:
    """Which specs to build, and how."""

    catalog: Catalog
    ops: tuple[str, ...]
    settings: Settings
    jobs: int = 1

    @property
    def specs(self) -> list[Spec]:
        return self.catalog.select(self.ops)

    def cases(self, spec: Spec, batch: Iterable[Planned]) -> Iterator[Case | None]:
        """The selected cases; None for one that is left out because it cannot fail."""
        for planned in batch:
            drafted = draft(spec, planned, self.settings, self.catalog)
            if drafted and selects(self.settings.profiles, drafted.case.profile):
                yield finish(drafted, self.settings)


@dataclass(frozen=True)
class Summary:
    operators: int
    cases: int
    data_sets: int
    left_out: int
    size: int


@contextmanager
def workers(job: Job) -> Iterator[Map]:
    """A `map` over processes. They share the cores, so each gets its share of threads."""
    if job.jobs == 1 or len(job.specs) == 1:
        yield map
        return
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(job.jobs, context, _start_worker, (job.jobs,))
    try:
        yield pool.map
    except BrokenExecutor:
        raise UserError(
            "a worker of the build died; it may have run out of memory, so try -j 1"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(jobs: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.setdefault("NUMBA_NUM_THREADS", str(max(CORES // jobs, 1)))
    end_with_parent()


def _plan(settings: Settings, path: Path) -> list[Planned]:
    return plan(load_spec(path), settings)


def plan_all(job: Job, each: Map) -> dict[Spec, list[Planned]]:
    specs, plans = job.specs, {}
    owners: dict[str, Spec] = {}
    with progress("planning", len(specs)) as advance:
        found = each(partial(_plan, job.settings), [spec.place.path for spec in specs])
        for spec, cases in zip(specs, found, strict=True):
            plans[spec] = cases
            advance(1)
    for spec in sorted(specs, key=lambda spec: not spec.only_cases):
        for planned in list(plans[spec]):
            first = owners.setdefault(planned.id, spec)
            if first is not spec and not first.only_cases:
                spec.place.fail(
                    f"{first.place.path} gives the case {planned.id} too; build only one of them"
                )
            if first is not spec:
                plans[spec].remove(planned)
    return plans


def batches(plans: dict[Spec, list[Planned]]) -> Iterator[tuple[Path, list[Planned]]]:
    """Split by the plan alone, so that the number of workers changes no file."""
    for spec, cases in plans.items():
        batch: list[Planned] = []
        elements = 0
        for planned in cases:
            if batch and (
                len(batch) == _PART_CASES or elements + planned.elements > _PART_ELEMENTS
            ):
                yield spec.place.path, batch
                batch, elements = [], 0
            batch.append(planned)
            elements += planned.elements * (1 if planned.elements > LARGE else 2)
        if batch:
            yield spec.place.path, batch


def _write(
    job: Job, stage: Path, batch: tuple[Path, list[Planned]]
) -> tuple[Part | None, int, int]:
    spec = load_spec(batch[0])
    made = list(job.cases(spec, batch[1]))
    cases = [case for case in made if case]
    part = write_part(stage, spec.op, cases) if cases else None
    return part, sum(len(case.data) for case in cases), len(made) - len(cases)


@contextmanager
def _farm(address: str, stage: Path) -> Iterator[Map]:
    with connect(address, stage) as cluster:
        yield cluster.map


def build(job: Job, folder: Path, cluster: str | None = None) -> Summary:
    specs = job.specs
    with staging(folder) as stage, _farm(cluster, stage) if cluster else workers(job) as each:
        todo = list(batches(plan_all(job, each)))
        parts, data_sets, left_out = [], 0, 0
        with progress("building", sum(len(cases) for _, cases in todo)) as advance:
            for (_, cases), made in zip(todo, each(partial(_write, job, stage), todo), strict=True):
                parts += [made[0]] if made[0] else []
                data_sets, left_out = data_sets + made[1], left_out + made[2]
                advance(len(cases))
        if not parts:
            raise UserError("no case is left to build; choose other specs, --op or --profile")
        publish(stage, parts, facts(job.settings, specs))
    size = sum((folder / name).stat().st_size for part in parts for name in part.files)
    count = sum(part.cases for part in parts)
    return Summary(len({part.op for part in parts}), count, data_sets, left_out, size)


def facts(settings: Settings, specs: Sequence[Spec]) -> dict[str, Any]:
    def digest(spec: Spec) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in spec.sources)).hexdigest()

    return {
        "generator": f"tvgen {version('tvgen')}",
        "tier": settings.tier,
        "seed": settings.seed,
        "tiles": settings.tiles,
        "profiles": settings.profiles,
        "specs": [{"name": spec.place.path.name, "sha256": digest(spec)} for spec in specs],
    }
