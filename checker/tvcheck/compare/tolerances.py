"""A vendor's own bounds, which take the place of the specs'."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tvcore.errors import unknown
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, type_name
from tvcore.userfiles.document import Item, Place, read_document

_MEASURES = ("ulp", "absolute", "scale")
_NUMERIC = tuple(name for name in TYPES if name not in ("bool", "shape"))
# With less room than this, one integer alone is right.
_EXACT = 0.5
_ROUNDED_UP = 1 + 2.0**-50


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
        """The bound under this tolerance. However tight, it admits the correctly rounded result."""
        is_scaled = self.measure == "scale"
        # An index near a right one is not nearly right.
        if expected.ties is not None or (is_scaled and expected.unit is None):
            return expected
        expected = replace(expected, flushed=expected.flushed and self.apply(expected.flushed))
        if is_scaled and self.amount:
            return self._scaled(expected)
        traits = TYPES[expected.type]
        step = traits.ulp(expected.reference) if self.measure == "ulp" and traits.is_float else 1.0
        # Where the spec lets any value pass, so does the vendor.
        unit = np.where(np.isfinite(expected.units), step * self.amount, np.inf)
        if not traits.is_float and self.type is None:
            # A bound that was meant for floats must not loosen exact integers.
            if expected.unit is None:
                return expected
            unit = np.where(expected.units * max(expected.limit) < _EXACT, 0.0, unit)
        unit = np.fmax(unit, _rounding(expected)[1])
        return replace(expected, unit=unit, limit=(1.0, 1.0), variance=None)

    def _scaled(self, expected: Expected) -> Expected:
        near, far = (end * self.amount for end in expected.limit)
        variance = expected.variance and expected.variance * self.amount * self.amount
        scaled = replace(expected, limit=(near, far), variance=variance)
        if self.amount >= 1 or not min(near, far):
            return scaled
        nearest, error = _rounding(expected)
        needed = error / min(near, far) * _ROUNDED_UP
        scaled = replace(scaled, unit=np.where(expected.units < needed, needed, expected.units))
        return replace(scaled, variance=expected.variance) if scaled.spread(nearest) else scaled


def _rounding(expected: Expected) -> tuple[Array, Array]:
    """The correctly rounded result, and its error."""
    traits, exact = TYPES[expected.type], expected.reference
    with np.errstate(invalid="ignore"):
        nearest = np.asarray(traits.nearest(exact) if traits.is_float else np.rint(exact))
        return nearest, np.abs(nearest - exact)


@dataclass(frozen=True)
class Tolerances:
    path: Path
    rules: dict[tuple[str, str | None], Tolerance]

    def __str__(self) -> str:
        return f"{self.path} ({'; '.join(map(str, self.rules.values()))})"

    def find(self, op: str, type: str) -> Tolerance | None:
        if type not in _NUMERIC:
            return None
        return self.rules.get((op, type)) or self.rules.get((op, None))

    def encode(self) -> dict[str, Any]:
        rules = [{"op": r.op, "type": r.type, r.measure: r.amount} for r in self.rules.values()]
        return {"path": str(self.path), "rules": rules}

    @staticmethod
    def decode(record: dict[str, Any]) -> "Tolerances":
        path, rules = Path(record["path"]), {}
        for rule in map(dict, record["rules"]):
            op, type = rule.pop("op"), rule.pop("type")
            [(measure, amount)] = rule.items()
            rules[op, type] = Tolerance(op, type, measure, float(amount), Place(path))
        return Tolerances(path, rules)


def read_tolerances(path: Path) -> Tolerances:
    rules: dict[tuple[str, str | None], Tolerance] = {}
    entries = read_document(path).mapping()
    for word in (word for word in entries if word in _MEASURES or type_name(word) in TYPES):
        entries[word].key.fail(f"{word} is no operator; indent it under the one that it is for")
    for op, item in entries.items():
        for rule in _rules(op.lower(), item):
            if rules.setdefault((rule.op, rule.type), rule) is not rule:
                item.key.fail(f"{rule.type or rule.op} is given twice, in two spellings; keep one")
    if not rules:
        Place(path).fail('no tolerance is set; write a line such as "exp: {ulp: 4}"')
    return Tolerances(path, rules)


def _rules(op: str, item: Item) -> Iterator[Tolerance]:
    entries = item.mapping()
    general = {name: each for name, each in entries.items() if name in _MEASURES}
    if general or not entries:
        yield _rule(op, None, general, item.key)
    for word, each in entries.items():
        if (type := type_name(word)) in _NUMERIC:
            yield _rule(op, type, each.mapping(_MEASURES), item.key)
        elif word not in general:
            each.key.fail(unknown("key", word, (*_MEASURES, *_NUMERIC)))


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
