"""A build: keep what has not changed, plan and make the rest, and publish it all as a suite."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tvcore.cli.progress import progress
from tvcore.errors import UserError
from tvcore.parallel.cluster import connect
from tvcore.suite.reader import Suite
from tvcore.suite.writer import publish, staging, write_part
from tvcore.userfiles.spec_sources import (
    FOUND,
    record_reads,
    record_sources,
    specs_in,
    stored_specs,
    write_sources,
)
from tvgen.build.batches import Batch, plan_batches
from tvgen.build.job import Family, Job, Map, workers
from tvgen.build.origins import Made, any_has_ref, facts, kept, key_of, specs_used
from tvgen.cases.assembly import CANNOT_FAIL
from tvgen.spec.own_code import files_read


@dataclass(frozen=True)
class Summary:
    operators: int
    cases: int
    data_sets: int
    left_out: int
    size: int
    # The cases that the earlier suite held already.
    unchanged: int
    # For each stated case that the suite lacks: its id, and why.
    dropped: tuple[str, ...]
    # The operators and the user's specs that the earlier suite had, and this one has not.
    removed: tuple[str, ...]
    turned_away: Counter[str]


def build(job: Job, folder: Path, cluster: str | None = None) -> Summary:
    lost = _lost_specs(job, folder)
    _refuse_losing_specs(job, folder, lost)
    keys = {family: key_of(job, family) for family in job.families}
    with staging(folder) as stage, ExitStack() as stack:
        enter = stack.enter_context
        parallel_map = enter(connect(cluster, stage)).map if cluster else enter(workers(job))
        # Noted first, so that an edit during the build counts as a change.
        files = {path for spec in specs_used(job, job.specs) for path in spec.sources}
        sources = record_sources(folder, files, job.catalog.folders)
        earlier_operators = _operators(folder)
        earlier = kept(folder, keys.values())
        made = {family: earlier[key] for family, key in keys.items() if key in earlier}
        fresh, reads = _make(job, [each for each in keys if each not in made], stage, parallel_map)
        made |= fresh
        record_reads(sources, folder, reads)
        total = sum((made[family] for family in keys), Made())
        if not total.parts:
            problem = "no case is left to build; choose other specs, --op or --profile"
            raise UserError("\n".join([problem, *(f"dropped: {case}" for case in total.dropped)]))
        origins = [(key, made[family]) for family, key in keys.items()]
        publish(stage, total.parts, facts(job.settings, job.specs, origins))
        write_sources(Suite.open(folder), sources, stage)
    operators = {part.op for part in total.parts}
    return Summary(
        operators=len(operators),
        cases=sum(part.cases for part in total.parts),
        data_sets=total.data_sets,
        left_out=total.left_out,
        size=sum((folder / name).stat().st_size for part in total.parts for name in part.files),
        unchanged=sum(part.cases for each in earlier.values() for part in each.parts),
        dropped=total.dropped,
        turned_away=total.turned_away,
        removed=(*sorted(earlier_operators - operators), *lost),
    )


def _lost_specs(job: Job, folder: Path) -> list[str]:
    """The user's files and folders of specs that the suite in `folder` has, and the job has not."""
    used = {path.resolve() for path in (*job.catalog.paths, *job.catalog.folders)}
    lost = []
    for path in (path for path in stored_specs(folder) if path.resolve() not in used):
        files = specs_in(path)
        gone = [file for file in files if file.resolve() not in used]
        lost += ([path] if gone == files else gone) * (path.name != FOUND.name and path.exists())
    return list(map(str, lost))


def _refuse_losing_specs(job: Job, folder: Path, lost: Sequence[str]) -> None:
    """A build that names no specs must not replace a suite of the user's own."""
    if lost and FOUND in job.catalog.folders:
        raise UserError(
            f"{folder}: this suite has the cases of {' '.join(lost)}, and would lose "
            "them; name those specs again, give -o another folder, or remove the suite"
        )


def _operators(folder: Path) -> set[str]:
    """The operators of the suite in `folder`; none if it is missing or damaged."""
    try:
        return {part.op for part in Suite.open(folder).parts}
    except UserError:
        return set()


def _make(
    job: Job, families: Sequence[Family], stage: Path, parallel_map: Map
) -> tuple[dict[Family, Made], dict[Path, str]]:
    """Make the families' parts. Also give the files that their references read."""
    reads: dict[Path, str] = {}
    planned = dict(zip(families, plan_batches(families, job.settings, parallel_map), strict=True))
    todo = [batch for batches in planned.values() for batch in batches]
    made = dict.fromkeys(families, Made())
    with progress("building", sum(batch.size for batch in todo)) as advance:
        written = parallel_map(partial(_write, job, stage), todo)
        for family, batches in planned.items():
            for batch in batches:
                more, read = next(written)
                made[family] += more
                reads = read | reads
                advance(batch.size)
    return made, reads


def _write(job: Job, stage: Path, batch: Batch) -> tuple[Made, dict[Path, str]]:
    spec, plans = batch.open()
    made = job.cases(spec, plans)
    cases = [case for _, case in made if case]
    parts = (write_part(stage, spec.op, cases),) if cases else ()
    dropped = [f"{plan.id} ({CANNOT_FAIL})" for plan, case in made if plan.stated and not case]
    data_sets = sum(len(case.data) for case in cases)
    notes = (*batch.dropped, *dropped), batch.turned_away
    # A module that several references import is read for only one of them.
    own = job.catalog.own_specs() if any_has_ref(specs_used(job, [spec])) else ()
    reads = files_read(path for each in own for path in each.sources)
    return Made(parts, data_sets, len(made) - len(cases), *notes), reads
