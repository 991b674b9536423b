"""Shrinks a failure that the search met, and saves it as a spec."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tvcore.errors import printable, writing_to
from tvcore.model.case import Case
from tvgen.build.job import Job
from tvgen.cases.assembly import finish
from tvgen.cases.drafts import Draft, draft
from tvgen.plan.planner import Planned
from tvgen.shrink.oracle import Failure, Oracle
from tvgen.shrink.search import Found, smaller_node
from tvgen.spec.files import is_built_in
from tvgen.spec.loader import load_spec
from tvgen.spec.model import ROW
from tvgen.spec.pins import pin_text

_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Find:
    """A failing case, in a form that passes between processes."""

    spec: Path
    planned: Planned
    failure: Failure

    @property
    def op(self) -> str:
        return self.planned.id.partition("/")[0]


def shrunk(job: Job, oracle: Oracle, find: Find, deadline: float) -> Find:
    """Keep to the data that a spec would give each smaller case, so that it can be stated."""
    spec = load_spec(find.spec)
    failing = [recipe for recipe in spec.data if find.failure.data.startswith(recipe.name)]
    spec = replace(spec, data=(*failing, *(r for r in spec.data if r not in failing)))
    start = draft(replace(spec, data_per_case=2), find.planned, job.settings, job.catalog)
    assert start

    def own_data(drafted: Draft) -> Iterator[Case]:
        return filter(None, [finish(drafted, job.settings)])

    oracle = replace(oracle, mode=find.failure.mode, status=find.failure.status)
    found = Found(start, start.case, find.failure)
    while smaller := smaller_node(job, found, oracle, own_data, deadline):
        found = smaller
    return Find(find.spec, found.draft.planned, found.failure)


def save(find: Find, folder: Path, seed: int) -> Path:
    """Write a spec that gives this case, with the same values whatever the build's seed."""
    spec, (mode, status, data, message) = load_spec(find.spec), find.failure
    parent = find.spec.stem if is_built_in(find.spec) else os.path.relpath(find.spec, folder)
    entry = pin_text((spec.rows[find.planned.row[ROW]].values | find.planned.params).items())
    seed = seed if spec.seed is None else spec.seed
    stated = f"extends: {json.dumps(parent)}\nseed: {seed}\ncases:\n  - {entry}\n"
    how = f'{status} in mode {mode}, data set "{data}": {message[:_LONGEST_MESSAGE]}'
    path = folder / f"{spec.name}_{hashlib.sha256(stated.encode()).hexdigest()[:8]}.yaml"
    with writing_to(path):
        folder.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            comment = " ".join(printable(how).split())
            path.write_text(f"# Found by tvgen explore: {comment}\n{stated}", encoding="utf-8")
    return path
