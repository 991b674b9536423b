"""Chooses the cases on which a default run uses the costly modes.

Stale state and races belong to a path through a kernel, and the hundredth case on one path shows
no more than the first. So the share is chosen to meet every option and every class of size.
"""

import zlib
from bisect import bisect
from collections.abc import Hashable, Iterator
from dataclasses import replace

from tvcore.suite.selection import LARGE_CASE
from tvgen.plan.choices import Settings
from tvgen.plan.planner import Planned
from tvgen.spec.model import ROW

COSTLY_MODES = ("repeat", "concurrent")
# Where a class begins. Kernels treat 0 and 1 apart, and then less than a vector, or than a block.
_PARAMETER_CLASSES = (0, 1, 2, 16, 256)
_ELEMENT_CLASSES = (256, 4096, LARGE_CASE)


def with_shares(cases: list[Planned], settings: Settings) -> list[Planned]:
    """Leave the costly modes on request, but for stated cases and a few that have all traits.

    Between equals, a large case comes last. Then the seed decides, so each has its own share.
    """
    if settings.tier == "full":
        return cases

    def turn(planned: Planned) -> tuple[int, int]:
        return planned.elements // LARGE_CASE, zlib.crc32(f"{planned.id}/{settings.seed}".encode())

    # Each set of types has kernels of its own. In the smoke tier they share the classes of size.
    groups: dict[Hashable, list[Planned]] = {}
    for planned in sorted(cases, key=turn):
        if not planned.invalid:
            key = None if settings.tier == "smoke" else planned.row[ROW]
            groups.setdefault(key, []).append(planned)
    spared = {id for group in groups.values() for id in _needless(group)}
    return [replace(p, on_request=COSTLY_MODES) if p.id in spared else p for p in cases]


def _needless(cases: list[Planned]) -> Iterator[str]:
    """Take the case that adds the most traits until none adds any, and yield the others' ids."""
    taken = {planned.id for planned in cases if planned.stated}
    new = {planned.id: set(_traits(planned)) for planned in cases}
    met = set().union(*map(new.__getitem__, taken))
    while new := {id: left for id, traits in new.items() if (left := traits - met)}:
        taken.add(best := max(new, key=lambda id: len(new[id])))
        met = new[best]
    return (planned.id for planned in cases if planned.id not in taken)


def _traits(planned: Planned) -> Iterator[Hashable]:
    types, axis = planned.row[ROW], planned.params.get("axis")
    yield from (("types", types), bisect(_ELEMENT_CLASSES, planned.elements))
    for name, value in planned.params.items():
        if isinstance(value, tuple):
            yield name, "length", len(value)
            # A long axis that is summed or scanned takes another path than a long one beside it.
            if type(axis) is int and type(along := dict(enumerate(value)).get(axis)) is int:
                yield name, "along", bisect(_PARAMETER_CLASSES, along)
            value = max((item for item in value if type(item) is int), default=0)
        if type(value) in (int, float):
            yield name, bisect(_PARAMETER_CLASSES, value)
        else:
            yield name, str(value), types
