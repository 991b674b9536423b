"""A vendor's own bounds, which take the place of the specs'."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tvcore.document import Item, Place, read_document
from tvcore.expected import Expected
from tvcore.types import TYPES

_MEASURES = ("ulp", "absolute", "scale")


@dataclass(frozen=True)
class Tolerance:
    op: str
    # The type of the outputs that it is for; None for all.
    type: str | None
    measure: str
    amount: float
    place: Place

    def __str__(self) -> str:
        subject = f"{self.op} {self.type}" if self.type else self.op
        return f"{subject}: {self.measure} {self.amount:g}"

    def apply(self, expected: Expected) -> Expected:
        flushed = expected.flushed and self.apply(expected.flushed)
        if self.measure == "scale":
            near, far = (end * self.amount for end in expected.limit)
            variance = expected.variance and expected.variance * self.amount * self.amount
            return replace(expected, limit=(near, far), variance=variance, flushed=flushed)
        kind = TYPES[expected.type]
        step = kind.ulp(expected.reference) if self.measure == "ulp" and kind.is_float else 1.0
        # Where the spec lets any value pass, so does the vendor.
        unit = np.where(np.isfinite(expected.units), step, np.inf)
        limit = self.amount, self.amount
        return replace(expected, unit=unit, limit=limit, variance=None, flushed=flushed)


@dataclass(frozen=True)
class Tolerances:
    path: Path
    rules: dict[tuple[str, str | None], Tolerance]

    def __str__(self) -> str:
        return f"{self.path} ({'; '.join(map(str, self.rules.values()))})"

    def find(self, op: str, type: str) -> Tolerance | None:
        if type in ("bool", "shape"):
            return None
        return self.rules.get((op, type)) or self.rules.get((op, None))


def read_tolerances(path: Path) -> Tolerances:
    numeric = [name for name in TYPES if name not in ("bool", "shape")]
    rules = []
    for op, item in read_document(path).mapping().items():
        entries = item.mapping([*_MEASURES, *numeric])
        general = {name: each for name, each in entries.items() if name in _MEASURES}
        if general or not entries:
            rules.append(_rule(op, None, general, item.key))
        for type, each in entries.items():
            if type not in general:
                rules.append(_rule(op, type, each.mapping(_MEASURES), item.key))
    if not rules:
        Place(path).fail('no tolerance is set; write a line such as "exp: {ulp: 4}"')
    return Tolerances(path, {(rule.op, rule.type): rule for rule in rules})


def _rule(op: str, type: str | None, entries: dict[str, Item], place: Place) -> Tolerance:
    if len(entries) != 1:
        where = list(entries.values())[-1].key if entries else place
        where.fail(f"give {type or op} exactly one of {', '.join(_MEASURES)}")
    [(measure, item)] = entries.items()
    try:
        amount = float(item.text())
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        item.place.fail(f'expected a number of 0 or more, as in 2 or 1e-3; found "{item.text()}"')
    return Tolerance(op, type, measure, amount, place)
