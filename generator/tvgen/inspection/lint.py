"""Checks specs without writing a suite."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tvcore.cli.progress import progress
from tvcore.errors import UserError
from tvgen.build.job import Job, workers
from tvgen.cases.assembly import CANNOT_FAIL, finish
from tvgen.cases.drafts import Draft, draft
from tvgen.cases.memory_limit import check_memory
from tvgen.inspection.widths import widths
from tvgen.plan.planner import LARGE, plan
from tvgen.spec.files import is_built_in
from tvgen.spec.loader import load_spec
from tvgen.spec.model import ROW


def lint(job: Job) -> list[str]:
    """Return the widths of the specs' bounds, or raise the first problem in each spec."""
    checked = [_checked(load_spec, path) for path in job.catalog.paths]
    if not any(isinstance(outcome, UserError) for outcome in checked):
        checked, paths = [], [spec.place.path for spec in job.specs]
        with workers(job) as parallel_map, progress("checking", len(paths)) as advance:
            for outcome in parallel_map(partial(_checked, _try, job), paths):
                checked.append(outcome)
                advance(1)
    if problems := [str(outcome) for outcome in checked if isinstance(outcome, UserError)]:
        raise UserError("\n".join(dict.fromkeys(problems)))
    return [line for lines in checked for line in lines]


def _checked(check: Callable[..., Any], *arguments: object) -> Any:
    try:
        return check(*arguments)
    except UserError as error:
        return error


def _try(job: Job, path: Path) -> list[str]:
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
    drafts = {sample.case.id: sample for sample in samples.values()}.values()
    cases = [finish(drafted, job.settings) for drafted in drafts]
    lines = [*widths(filter(None, cases))]
    lines += [
        f"left out, since {CANNOT_FAIL}: {d.case.id}"
        for d, c in zip(drafts, cases, strict=True)
        if not c
    ]
    return [f"{spec.name}: {line}" for line in lines]
