"""Chooses the cases on which a default run uses the costly modes.

Stale state and races belong to a path through a kernel, and the hundredth case on one path shows
no more than the first. So the share is chosen to meet every option and class of size.
"""

import zlib
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from tvgen.plan.choices import Settings
from tvgen.plan.planner import LARGE, Planned
from tvgen.spec.model import ROW

COSTLY_MODES = ("repeat", "concurrent")
# The least size of each class: kernels treat 1 apart, then those under a vector, a tile, a block.
_SIZES = (0, 1, 2, 16, 256, 4096, 65536)


def with_shares(cases: list[Planned], settings: Settings) -> list[Planned]:
    """Leave the costly modes on request for each case that adds no trait to those before it.

    The seed decides the order, so other seeds give other shares.
    """
    if settings.tier == "full":
        return cases

    def turn(planned: Planned) -> tuple[bool, int]:
        return planned.elements > LARGE, zlib.crc32(f"{planned.id}/{settings.seed}".encode())

    met: set[Hashable] = set()
    spared = set()
    for planned in sorted((planned for planned in cases if not planned.invalid), key=turn):
        traits = set(_traits(planned, settings.tier))
        if traits <= met and not planned.stated:
            spared.add(planned.id)
        met |= traits
    return [replace(p, on_request=COSTLY_MODES) if p.id in spared else p for p in cases]


def _traits(planned: Planned, tier: str) -> Iterator[Hashable]:
    """Each set of types has kernels of its own, but the smoke tier has too few cases for that."""
    types = planned.row[ROW]
    yield types
    for name, value in (*planned.params.items(), ("", planned.elements)):
        yield None if tier == "smoke" else types, name, _class_of(value)


def _class_of(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return len(value), max(map(_class_of, value), default=None, key=str)
    if type(value) is int:
        return sum(value >= least for least in _SIZES)
    return str(value)
