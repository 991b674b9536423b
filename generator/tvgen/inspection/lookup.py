"""Finds a case by its id."""

from dataclasses import replace
from functools import lru_cache

from tvcore.errors import UserError, unknown
from tvcore.suite.selection import TIERS
from tvgen.build.job import Job
from tvgen.cases.drafts import Draft, draft
from tvgen.plan.planner import plan

# Whoever looks a case up may want its neighbours next.
latest_plan = lru_cache(maxsize=1)(plan)


def find_case(job: Job, id: str) -> tuple[Job, Draft]:
    """The case, and the job in whose tier it is: that asked for, or else any other."""
    op, ids = id.partition("/")[0], []
    if op not in (ops := {spec.op for spec in job.specs}):
        raise UserError(unknown("operator", op, ops))
    for tier in dict.fromkeys((job.settings.tier, *TIERS)):
        settings = replace(job.settings, tier=tier)
        for spec in job.catalog.select([op]):
            cases = {planned.id: planned for planned in latest_plan(spec, settings)}
            ids += list(cases) if tier == job.settings.tier else []
            if id in cases and (found := draft(spec, cases[id], settings, job.catalog)):
                return replace(job, settings=settings), found
    raise UserError(f"{unknown('case', id, ids)} (tvgen list --op {op} prints them all)")
