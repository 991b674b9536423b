"""Plans the cases of a spec, for one tier."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from random import Random
from typing import Any

from tvcore.errors import UserError
from tvcore.suite.compact import LONG_PERIODS, SHORT_PERIODS
from tvcore.userfiles.scope import Scope
from tvgen.language.functions import put
from tvgen.plan.axes import Axes
from tvgen.plan.choices import Choices, Row, Settings, Term
from tvgen.plan.covering import MODEST, Covering, Cross, least_row, modest_row
from tvgen.plan.ids import case_id, parameters
from tvgen.plan.invalid import Invalid, invalid_nodes
from tvgen.plan.layers import Layers
from tvgen.plan.stated import check_stated, check_varied
from tvgen.plan.sweeps import LONGEST, Sweeps
from tvgen.plan.vast import Vast
from tvgen.spec.blame import blaming_user
from tvgen.spec.broadcast import FULL, pattern_factor
from tvgen.spec.files import is_built_in
from tvgen.spec.model import MOST_CASES, MOST_TENSOR_BYTES, ROW, OperatorSpec, Pin, Spec, check_size
from tvgen.spec.space import MOST_RANK

MOST_ELEMENTS = 1 << 32
# A case with more elements than this gets the spec's first two data sets alone.
LARGE = 20_000

_WIDEST, _AXIS = 8, "axis"
# Every broadcast pattern is covered at the ranks that have at most this many.
_MOST_PATTERNS = {"standard": 100, "full": 2500}


@dataclass(frozen=True)
class Planned:
    """All that is needed to build a case. `stated` is its entry under `cases`, if it has one."""

    id: str
    params: dict[str, Any]
    row: Row
    given: dict[str, Any]
    elements: int
    stated: Pin | None = None
    # A near neighbour of a fast path is left out if it breaks a rule.
    tentative: bool = False
    invalid: Invalid | None = None
    # A case that is there for its shape gets values that repeat, and so take little room.
    repeating: bool = False
    # As in `Case`.
    on_request: tuple[str, ...] = ()

    @property
    def is_beyond_spec(self) -> bool:
        """Whether it has sizes that the spec's author may not have thought of."""
        return self.tentative and self.repeating

    @property
    def number(self) -> int:
        """Tells one case from the next, whatever the seed."""
        return zlib.crc32(self.id.encode())

    def scope(self, spec: Spec, settings: Settings) -> Scope:
        seed = settings.seed if spec.seed is None else spec.seed
        scope = Choices(spec, settings, self.given).scope(self.row, f"{seed}/{self.id}")
        is_elementwise = isinstance(spec, OperatorSpec) and spec.reference.elementwise
        scope.periods = (LONG_PERIODS if is_elementwise else SHORT_PERIODS) * self.repeating
        return scope


def plan(spec: Spec, settings: Settings) -> list[Planned]:
    """The same cases whatever the seed, and whatever other specs there are."""
    planner = _Planner(spec, settings)
    cases: dict[str, Planned] = {}
    with blaming_user(spec.sources):
        for planned in planner.cases():
            cases.setdefault(planned.id, planned)
            _check_size(spec, settings, planned)
            if len(cases) > MOST_CASES:
                spec.place.fail(f"this gives more than {MOST_CASES:,} cases; vary or cover less")
    return in_order(cases.values())


def in_order(cases: Iterable[Planned]) -> list[Planned]:
    return sorted(cases, key=lambda planned: (planned.row[ROW], planned.elements))


def _check_size(spec: Spec, settings: Settings, planned: Planned) -> None:
    place = (planned.stated or spec).place
    if planned.elements > MOST_TENSOR_BYTES // _WIDEST:
        for type, size in Choices(spec, settings, planned.given).tensors(planned.row):
            check_size(place, type, size)
    if planned.elements > MOST_ELEMENTS:
        place.fail(
            f"the case {planned.id} has {planned.elements:,} elements, "
            f"and the limit is {MOST_ELEMENTS:,}; make its sizes smaller"
        )


class _Planner:
    def __init__(self, spec: Spec, settings: Settings) -> None:
        self._spec, self._settings = spec, settings
        self._free = Choices(spec, settings)

    def _is_mapping(self) -> bool:
        """Whether a long case can show the result for every value of a 16-bit input."""
        spec = self._spec
        is_single = sum(each.value is None for each in spec.inputs) == 1
        return is_single and isinstance(spec, OperatorSpec) and spec.reference.elementwise

    def _rng(self, purpose: object) -> Random:
        return Random(f"{self._spec.name}/{purpose}")

    def _planned(self, choices: Choices, row: Row, pin: Pin | None = None, **how: Any) -> Planned:
        scope = choices.scope(row)
        check_varied(self._spec, scope)
        if pin and not how.get("tentative") and not is_built_in(pin.place.path):
            check_stated(self._spec, pin, choices.scope(row, seed=self._spec.name))
        params = parameters(self._spec, scope, pin.values if pin else {})
        id = case_id(self._spec, scope, params)
        return Planned(id, params, row, choices.given, choices.elements(row), **how)

    def cases(self) -> Iterator[Planned]:
        spec, smoke = self._spec, self._settings.tier == "smoke"
        rng = self._rng("stated")
        is_derived = isinstance(spec, OperatorSpec) and spec.is_derived
        for pin in spec.cases:
            # The smoke tier takes a case in one type, unless it was stated for just a few.
            if smoke and not spec.only_cases and len(pin.rows) == len(spec.rows):
                pin = replace(pin, rows=(rng.choice(pin.rows),))
            # Derived bounds are slow to work out, so the built-in large ones wait for other tiers.
            is_brief = smoke and is_derived and is_built_in(pin.place.path)
            yield from (p for p in self._stated(pin) if not is_brief or p.elements <= MODEST // 2)
        if spec.only_cases:
            return
        sweeps, is_mapping = Sweeps(self._free, self._rng("sweeps")), self._is_mapping()
        rows = [*sweeps.awkward(), *sweeps.rows()]
        mapped = set()
        for row in (*rows, *self._covered(rows)):
            planned = self._planned(self._free, row)
            # One case that is long enough for every value of a type will do.
            shows_values = is_mapping and row[ROW] not in mapped
            if planned.elements >= 2 * LONGEST:
                mapped.add(row[ROW])
            yield replace(planned, repeating=planned.elements > 2 * MODEST and not shows_values)
        for row in (*sweeps.counters(), *self._layers()):
            # Sizes that no spec lists may break a rule.
            yield self._planned(self._free, row, repeating=True, tentative=True)
        for pin in spec.fast_paths:
            yield from self._fast_path(pin)
        if isinstance(spec, OperatorSpec):
            yield from self._invalid(spec)

    def _layers(self) -> Iterator[Row]:
        if self._settings.tier != "smoke" and (axes := Axes(self._free)).risk:
            yield from Layers(axes, self._rng("layers")).rows()
            yield from Vast(axes, self._rng("vast")).rows()

    def _invalid(self, spec: OperatorSpec) -> Iterator[Planned]:
        for row, invalid in invalid_nodes(spec, self._free, self._rng("invalid")):
            scope = self._free.scope(row)
            params = {"breaks": invalid.rule, **invalid.change, **parameters(spec, scope, {})}
            params |= invalid.change
            yield Planned(case_id(spec, scope, params), params, row, {}, 0, invalid=invalid)

    def _covered(self, others: list[Row]) -> Iterator[Row]:
        tier, rng = self._settings.tier, self._rng("covering")
        if tier == "smoke":
            covering = Covering(self._free, rng, 1)
            for row in others:
                covering.mark(row)
            yield from covering.rows()
            return
        crosses: list[Cross] = [[(t, t.place) for t in terms] for terms in self._spec.cover]
        yield from Covering(self._free, rng, 2, [*self._broadcasts(), *crosses]).rows()
        for index in range(len(self._spec.rows)) if tier == "full" else ():
            typed = Choices(self._spec, self._settings, {ROW: index})
            yield from (row | {ROW: index} for row in Covering(typed, rng, 2).rows())

    def _broadcasts(self) -> Iterator[Cross]:
        space, place = self._spec.space, self._spec.place
        count = space.broadcast_patterns
        for rank in range(1, MOST_RANK + 1) if count else ():
            if count**rank <= _MOST_PATTERNS[self._settings.tier]:
                terms: list[Term] = [partial(self._has_rank, rank)]
                terms += [itemgetter(pattern_factor(back)) for back in range(rank)]
                yield [(term, place) for term in terms]

    def _has_rank(self, rank: int, scope: Scope) -> bool | None:
        return self._spec.space.shapes[FULL](scope) == rank or None

    def _pinned(self, pin: Pin) -> Choices:
        return Choices(self._spec, self._settings, pin.values | pin.implied)

    def _stated(self, pin: Pin) -> Iterator[Planned]:
        """One case for each type row meant. What is left open takes its first value."""
        choices = self._pinned(pin)
        for index in pin.rows:
            with blaming_user(self._spec.sources, pin):
                row = least_row(choices, {ROW: index})
                planned = self._planned(choices, row, pin, stated=pin)
            yield planned
            if self._spec.only_cases and _AXIS in row and _AXIS not in choices.given:
                yield from self._on_last_axis(pin, choices, row)

    def _on_last_axis(self, pin: Pin, first: Choices, row: Row) -> Iterator[Planned]:
        """Whoever states a shape and no axis most often means its rows."""
        with suppress(UserError):  # The other values may fit the first axis alone.
            last = self._spec.space.offered[_AXIS](first.scope(row))[-1]
            choices = Choices(self._spec, self._settings, first.given | {_AXIS: last})
            row = least_row(choices, {ROW: row[ROW]})
            yield self._planned(choices, row, pin, stated=pin, tentative=True)

    def _fast_path(self, pin: Pin) -> Iterator[Planned]:
        """The path with every value of all else, then its neighbours one step away."""
        choices, rng = self._pinned(pin), self._rng(pin.values)
        smoke = self._settings.tier == "smoke"
        rows = list(Sweeps(choices, rng).awkward(rounds=1))
        rows = rng.sample(rows, len(rows)) + list(Covering(choices, rng, 1).rows())
        for row in [row for row in rows if row[ROW] in pin.rows][: 1 if smoke else None]:
            yield self._planned(choices, row, pin)
        for values in _neighbours(pin.values, last_only=smoke):
            with suppress(UserError):  # A neighbour may have no valid shape.
                near = Choices(self._spec, self._settings, values | pin.implied)
                row = modest_row(near, rng, {ROW: rng.choice(pin.rows)})
                yield self._planned(near, row, pin, tentative=True)


def _neighbours(values: dict[str, Any], last_only: bool) -> Iterator[dict[str, Any]]:
    for name, value in values.items():
        if isinstance(value, tuple):
            for index, each in list(enumerate(value))[-last_only:]:
                if type(each) is int:
                    yield values | {name: put(value, index, each + 1)}
        elif type(value) is int:
            yield values | {name: value + 1}
