"""A build: keep what has not changed, plan and make the rest, and publish it all as a suite."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tvcore.cluster import connect
from tvcore.errors import UserError
from tvcore.progress import progress
from tvcore.writing import publish, staging, write_part
from tvgen.batches import Batch, plan_batches
from tvgen.job import Family, Job, Map, workers
from tvgen.origins import Made, facts, kept, key_of


@dataclass(frozen=True)
class Summary:
    operators: int
    cases: int
    data_sets: int
    left_out: int
    size: int
    # The cases that the earlier suite held already.
    unchanged: int


def build(job: Job, folder: Path, cluster: str | None = None) -> Summary:
    keys = {family: key_of(job, family) for family in job.families}
    with staging(folder) as stage, _farm(cluster, stage) if cluster else workers(job) as each:
        earlier = kept(folder, keys.values())
        made = {family: earlier[key] for family, key in keys.items() if key in earlier}
        made |= _make(job, [family for family in keys if family not in made], stage, each)
        total = sum((made[family] for family in keys), Made())
        if not total.parts:
            raise UserError("no case is left to build; choose other specs, --op or --profile")
        origins = [(key, made[family]) for family, key in keys.items()]
        publish(stage, total.parts, facts(job.settings, job.specs, origins))
    return Summary(
        operators=len({part.op for part in total.parts}),
        cases=sum(part.cases for part in total.parts),
        data_sets=total.data_sets,
        left_out=total.left_out,
        size=sum((folder / name).stat().st_size for part in total.parts for name in part.files),
        unchanged=sum(part.cases for each in earlier.values() for part in each.parts),
    )


def _make(job: Job, families: Sequence[Family], stage: Path, each: Map) -> dict[Family, Made]:
    planned = dict(zip(families, plan_batches(families, job.settings, each), strict=True))
    todo = [batch for batches in planned.values() for batch in batches]
    made = dict.fromkeys(families, Made())
    with progress("building", sum(batch.size for batch in todo)) as advance:
        written = each(partial(_write, job, stage), todo)
        for family, batches in planned.items():
            for batch in batches:
                made[family] += next(written)
                advance(batch.size)
    return made


def _write(job: Job, stage: Path, batch: Batch) -> Made:
    spec, planned = batch.open()
    made = list(job.cases(spec, planned))
    cases = [case for case in made if case]
    parts = (write_part(stage, spec.op, cases),) if cases else ()
    return Made(parts, sum(len(case.data) for case in cases), len(made) - len(cases))


@contextmanager
def _farm(address: str, stage: Path) -> Iterator[Map]:
    with connect(address, stage) as cluster:
        yield cluster.map
