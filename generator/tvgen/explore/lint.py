"""Checks specs without writing a suite."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tvcore.cli.progress import progress
from tvcore.errors import UserError
from tvgen.build.job import Job, workers
from tvgen.cases.assembly import LARGE, Draft, draft, finish
from tvgen.cases.memory_limit import check_memory
from tvgen.plan.planner import plan
from tvgen.spec.files import is_built_in
from tvgen.spec.loader import load_spec
from tvgen.spec.model import ROW


def lint(job: Job) -> list[str]:
    """The first problem in each spec, or in each file that cannot be read."""
    problems = [problem for path in job.catalog.paths if (problem := _problem(load_spec, path))]
    if not problems:
        paths = [spec.place.path for spec in job.specs]
        with workers(job) as parallel_map, progress("checking", len(paths)) as advance:
            for problem in parallel_map(partial(_problem, _try, job), paths):
                problems += [problem] if problem else []
                advance(1)
    return list(dict.fromkeys(problems))


def _problem(check: Callable[..., object], *arguments: object) -> str | None:
    try:
        check(*arguments)
    except UserError as error:
        return str(error)
    return None


def _try(job: Job, path: Path) -> None:
    """Make every node, and the data sets of a case for each row of types and of those stated."""
    spec = load_spec(path)
    samples: dict[object, Draft] = {}
    for planned in plan(spec, job.settings):
        drafted = draft(spec, planned, job.settings, job.catalog)
        if not drafted or planned.invalid:
            continue
        check_memory(spec, planned, drafted.case, drafted.binding)
        is_small = planned.elements <= LARGE
        if is_small or planned.row[ROW] not in samples:
            samples[planned.row[ROW]] = drafted
        if is_small and planned.stated and not is_built_in(planned.stated.place.path):
            samples[planned.id] = drafted
    for drafted in {sample.case.id: sample for sample in samples.values()}.values():
        finish(drafted, job.settings)
