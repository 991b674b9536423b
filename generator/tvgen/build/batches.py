"""Plans the specs, and splits their cases into the batches from which parts are made."""

import gc
import pickle
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tvcore.cli.progress import progress
from tvgen.build.job import Family, Map
from tvgen.plan.choices import Settings
from tvgen.plan.fitting import fit
from tvgen.plan.planner import LARGE, Planned, plan
from tvgen.plan.shares import with_shares
from tvgen.spec.loader import load_spec
from tvgen.spec.model import Spec

# A part ends at this many cases or elements, so that its files stay at some tens of megabytes.
_PART_CASES = 400
_PART_ELEMENTS = 1_000_000


@dataclass(frozen=True)
class Batch:
    """Some planned cases of one spec. They wait packed, at a hundredth of their size."""

    path: Path
    size: int
    packed: bytes
    # For each stated case that gives way to another spec's: its id, and why.
    dropped: tuple[str, ...] = ()
    turned_away: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def of(spec: Spec, cases: list[Planned]) -> "Batch":
        return Batch(spec.place.path, len(cases), zlib.compress(pickle.dumps(cases), 1))

    def open(self) -> tuple[Spec, list[Planned]]:
        return load_spec(self.path), pickle.loads(zlib.decompress(self.packed))


def plan_batches(
    families: Sequence[Family], settings: Settings, parallel_map: Map
) -> list[list[Batch]]:
    """Those of each family."""
    paths, found = [[spec.place.path for spec in family] for family in families], []
    with progress("planning", len(families)) as advance:
        for batches in parallel_map(partial(_plan_family, settings), paths):
            found.append(batches)
            advance(1)
    return found


def _plan_family(settings: Settings, paths: list[Path]) -> list[Batch]:
    """A case that a user states is built once, though the operator's own spec gives it too."""
    gc.collect(0)  # What the last planner kept refers to itself.
    specs = list(map(load_spec, paths))
    owners: dict[str, Spec] = {}
    batches = {}
    for spec in sorted(specs, key=lambda spec: not spec.only_cases):
        cases, fitted = [], fit(spec, settings, plan(spec, settings))
        dropped = list(fitted.dropped)
        for planned in fitted.cases:
            first = owners.setdefault(planned.id, spec)
            if first is spec:
                cases.append(planned)
            elif not first.only_cases:
                spec.place.fail(
                    f"{first.place.path} gives the case {planned.id} too; build only one of them"
                )
            elif spec.only_cases and _recipes(spec) != _recipes(first):
                dropped.append(f"{planned.id} ({first.place.path.name} states it with other data)")
        batches[spec] = list(_split(spec, with_shares(cases, settings)))
        if dropped or fitted.turned_away:
            notes = replace(Batch.of(spec, []), dropped=tuple(dropped))
            batches[spec].append(replace(notes, turned_away=fitted.turned_away))
    return [batch for spec in specs for batch in batches[spec]]


def _recipes(spec: Spec) -> list[object]:
    """A spec's data sets in a form that can be compared."""
    return [
        (recipe.name, {name: value.text for name, value in recipe.inputs.items()})
        for recipe in spec.data
    ]


def _split(spec: Spec, cases: list[Planned]) -> Iterator[Batch]:
    """By the plan alone, so that the number of workers changes no file."""
    batch: list[Planned] = []
    elements = 0
    for planned in cases:
        if batch and (len(batch) == _PART_CASES or elements + planned.elements > _PART_ELEMENTS):
            yield Batch.of(spec, batch)
            batch, elements = [], 0
        batch.append(planned)
        elements += planned.elements * (1 if planned.elements > LARGE else 2)
    if batch:
        yield Batch.of(spec, batch)
