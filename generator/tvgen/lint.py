"""Checks specs without writing a suite."""

from functools import partial
from pathlib import Path

from tvcore.errors import UserError
from tvcore.progress import progress
from tvgen.cases import LARGE, draft, finish
from tvgen.job import Job, workers
from tvgen.plan.planner import plan
from tvgen.spec.loader import load_spec
from tvgen.spec.model import ROW


def lint(job: Job) -> list[str]:
    """The first problem in each spec, or in each file that cannot be read."""
    problems = [problem for path in job.catalog.paths if (problem := _read(path))]
    if not problems:
        paths = [spec.place.path for spec in job.specs]
        with workers(job) as each, progress("checking", len(paths)) as advance:
            for problem in each(partial(_try, job), paths):
                problems += [problem] if problem else []
                advance(1)
    return list(dict.fromkeys(problems))


def _read(path: Path) -> str | None:
    try:
        load_spec(path)
    except UserError as error:
        return str(error)
    return None


def _try(job: Job, path: Path) -> str | None:
    """Make every node, and the data sets of one case for each row of types."""
    spec = load_spec(path)
    try:
        samples = {}
        for planned in plan(spec, job.settings):
            drafted = draft(spec, planned, job.settings, job.catalog)
            if (
                drafted
                and not planned.invalid
                and (planned.elements <= LARGE or planned.row[ROW] not in samples)
            ):
                samples[planned.row[ROW]] = drafted
        for drafted in samples.values():
            finish(drafted, job.settings)
    except UserError as error:
        return str(error)
    return None
