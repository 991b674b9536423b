"""What a suite's parts were made from, so that a rebuild keeps those that would come out alike."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tvcore.errors import UserError
from tvcore.suite.reader import MANIFEST, Part, Suite
from tvcore.userfiles.spec_sources import generator_digest, source_content
from tvgen.build.job import Family, Job
from tvgen.plan.choices import Settings
from tvgen.spec.model import GraphSpec, Spec


@dataclass(frozen=True)
class Made:
    """Some parts, and what a build's summary says of them."""

    parts: tuple[Part, ...] = ()
    data_sets: int = 0
    left_out: int = 0
    # For each stated case that the parts lack: its id, and why.
    dropped: tuple[str, ...] = ()
    # How many of the usual cases each obstacle kept from the kernels.
    turned_away: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Made") -> "Made":
        counts = self.data_sets + other.data_sets, self.left_out + other.left_out
        notes = self.dropped + other.dropped, self.turned_away + other.turned_away
        return Made(self.parts + other.parts, *counts, *notes)


def facts(
    settings: Settings, specs: Sequence[Spec] = (), made: Sequence[tuple[str | None, Made]] = ()
) -> dict[str, Any]:
    """What the manifest says of a build. `made` has each family's key and parts, in order."""
    return {
        "generator": f"tvgen {version('tvgen')}",
        "tier": settings.tier,
        "seed": settings.seed,
        "tiles": settings.tiles,
        "profiles": settings.profiles,
        "precisions": settings.precisions,
        "takes": [kernel.encode() for kernel in settings.takes],
        "turned_away": sum((each.turned_away for _, each in made), Counter[str]()),
        "specs": [{"name": spec.place.path.stem, "sha256": spec_digest(spec)} for spec in specs],
        "origins": [{"key": key, **vars(each), "parts": len(each.parts)} for key, each in made],
    }


def specs_used(job: Job, specs: Sequence[Spec]) -> list[Spec]:
    """The specs, and those of the operators in their graphs."""
    ops = [op for spec in specs if isinstance(spec, GraphSpec) for op in spec.step_ops]
    return [*specs, *(used for op in ops for used in job.catalog.definitions(op))]


def any_has_ref(specs: Sequence[Spec]) -> bool:
    return any(path.suffix == ".py" for spec in specs for path in spec.sources)


def key_of(job: Job, family: Family) -> str | None:
    """A digest of all that decides a family's cases. None with a `ref`, which may read anything."""
    used = specs_used(job, family)
    if any_has_ref(used):
        return None
    specs = [(spec.name, spec_digest(spec)) for spec in used]
    ops = {spec.op for spec in used}
    takes = [kernel.encode() for kernel in job.settings.takes if ops.intersection(kernel.ops)]
    settings = vars(job.settings) | {"takes": takes if job.settings.takes else None}
    return _sha256([generator_digest(), settings, specs])


def kept(folder: Path, keys: Iterable[str | None]) -> dict[str, Made]:
    """Of these families, those that the suite in `folder` holds, undamaged."""
    found, wanted, start = {}, set(keys) - {None}, 0
    try:
        suite = Suite.open(folder)
        for origin in json.loads((folder / MANIFEST).read_bytes())["origins"]:
            parts = suite.parts[start : (start := start + origin["parts"])]
            if origin["key"] in wanted and _is_whole(suite, parts):
                counts = origin["data_sets"], origin["left_out"]
                notes = tuple(origin["dropped"]), Counter[str](origin["turned_away"])
                found[origin["key"]] = Made(parts, *counts, *notes)
    except (UserError, OSError, KeyError, TypeError):
        return {}
    return found


def _is_whole(suite: Suite, parts: Sequence[Part]) -> bool:
    try:
        suite.verify(parts)
    except UserError:
        return False
    return True


def spec_digest(spec: Spec) -> str:
    return _sha256(list(map(source_content, spec.sources)))


def _sha256(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
