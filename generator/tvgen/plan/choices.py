"""Levels for a spec's factors: which there can be, and how to complete a partial choice."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from operator import itemgetter
from typing import Any

from tvcore.model.types import TYPES
from tvcore.userfiles.document import Place
from tvcore.userfiles.scope import Scope
from tvcore.userfiles.takes import Takes
from tvgen.plan.remembered import Remembered
from tvgen.spec.model import GIVEN, MOST_CASES, SMALL, TAILS, Factor, Spec
from tvgen.spec.space import Unchosen

# A level for each of some factors; None where the factor does not apply.
Row = dict[str, Any]
Term = Callable[[Scope], Any]
Tensors = tuple[tuple[str, int], ...]
Chooser = Callable[[Factor, tuple[Any, ...], Row], Any]

DEFAULT_TILES = (4, 8, 16)
SMALL_SIZES = (1, 2, 3)

_MOST_WITNESSES = 50_000
_MOST_PAIRS = 1_000_000
# The tensors of so many recent rows are kept, since a row is measured several times.
_MEASURED_ROWS = 2048


@dataclass(frozen=True)
class Settings:
    tier: str = "standard"
    tiles: tuple[int, ...] = DEFAULT_TILES
    seed: int = 0
    profiles: tuple[str, ...] = ()
    precisions: tuple[str, ...] = ()
    # Whether small cases also hold the bounds of the precisions that were not asked for.
    hints: bool = True
    # The kernels to plan for, if not for any; and the profiles that are built whole all the same.
    takes: tuple[Takes, ...] = ()
    required: tuple[str, ...] = ()

    @property
    def tails(self) -> tuple[int, ...]:
        """Sizes below, at and above each tile, and a tail behind several whole tiles."""
        return _tails(self.tier, tuple(self.tiles))


@cache
def _tails(tier: str, tiles: tuple[int, ...]) -> tuple[int, ...]:
    if tier == "smoke":
        widest = max(tiles)
        return tuple(sorted({1, min(tiles) - 1, widest, widest + 1} - {0}))
    steps = [(1, -1), (1, 0), (1, 1), (2, 1)]
    if tier == "full":
        steps += [(2, -1), (2, 0), (3, -1)]
    sizes = {tile * times + more for tile in tiles for times, more in steps}
    return tuple(sorted((sizes | {1, 2}) - {0}))


@dataclass(frozen=True)
class Choices:
    """A spec's factors, with some variables `given`."""

    spec: Spec
    settings: Settings
    given: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def fixed(self) -> dict[str, Any]:
        return {TAILS: self.settings.tails, SMALL: SMALL_SIZES, GIVEN: self.given, **self.given}

    @cached_property
    def factors(self) -> list[Factor]:
        """Those that are left to choose."""
        every = self.spec.space.factors.values()
        return [
            factor for factor in every if not self.given.keys() & {factor.variable, factor.name}
        ]

    @cached_property
    def tables(self) -> dict[str, dict[Any, list[Row]]]:
        """For each factor that can apply, the witnesses of its levels."""
        found: dict[str, dict[Any, list[Row]]] = {}
        pairs = 0
        for factor in self.factors:
            if table := self.witnesses(itemgetter(factor.name), factor.place):
                each = [len(table) * len(other) for other in found.values()]
                if max(each, default=0) > MOST_CASES or (pairs := pairs + sum(each)) > _MOST_PAIRS:
                    factor.place.fail(
                        f"the pairs of values would take more than {MOST_CASES:,} cases, "
                        f"or number over {_MOST_PAIRS:,}; give fewer values"
                    )
                found[factor.name] = table
        return found

    def scope(self, row: Row, seed: str | None = None) -> Scope:
        scope = Scope(row | self.fixed, self.spec.space.variables)
        scope.seed = seed
        return scope

    def witnesses(self, term: Term, place: Place) -> dict[Any, list[Row]]:
        """Each value that `term` can take, with the least choices that lead to it."""
        found: dict[Any, list[Row]] = {}
        for count, (value, row) in enumerate(self._explore(term, {})):
            if count > _MOST_WITNESSES:
                place.fail("this depends on too many choices to cover; use the variables directly")
            try:
                found.setdefault(value, []).append(row)
            except TypeError:
                place.fail("only numbers, words and lists can be covered; leave tensors out")
        found.pop(None, None)
        return found

    def _explore(
        self, term: Term, row: Row, asking: tuple[str, ...] = ()
    ) -> Iterator[tuple[Any, Row]]:
        try:
            value = term(self.scope(row))
        except Unchosen as unchosen:
            factor = self._asked(unchosen.factor, asking)
        else:
            yield value, row
            return
        for levels, known in self._explore(factor.levels, row, (*asking, factor.name)):
            for level in levels or (None,):
                yield from self._explore(term, known | {factor.name: level}, asking)

    def _asked(self, name: str, asking: tuple[str, ...]) -> Factor:
        factor = self.spec.space.factors[name]
        if name in asking:
            factor.place.fail(f'the values of "{factor.variable}" depend on it; break the circle')
        return factor

    def complete(self, start: Row, choose: Chooser) -> Row:
        """Add a level for each other factor, after those that its own levels depend on."""
        row = dict(start)
        for factor in self.factors:
            self._settle(factor, row, choose, ())
        return row

    def _settle(self, factor: Factor, row: Row, choose: Chooser, asking: tuple[str, ...]) -> None:
        while (name := factor.name) not in row:
            try:
                levels = self._levels[name](row)
            except Unchosen as unchosen:
                inner = (*asking, name)
                self._settle(self._asked(unchosen.factor, inner), row, choose, inner)
            else:
                row[name] = choose(factor, levels, row) if levels else None

    @cached_property
    def _levels(self) -> dict[str, Remembered]:
        space = self.spec.space
        return {
            name: Remembered(factor.levels, self.fixed, space.variables)
            for name, factor in space.factors.items()
        }

    def tensors(self, row: Row) -> Tensors:
        """The type and the size of each input and output."""
        return self._measured(tuple(row), tuple(row.values()))

    @cached_property
    def _measured(self) -> Callable[[tuple[str, ...], tuple[Any, ...]], Tensors]:
        spec, fixed = self.spec, self.fixed

        @lru_cache(_MEASURED_ROWS)
        def measured(names: tuple[str, ...], levels: tuple[Any, ...]) -> Tensors:
            scope = Scope(dict(zip(names, levels, strict=True)) | fixed, spec.space.variables)
            return tuple(
                (each.type_name(scope), math.prod(shape))
                for each in spec.operands
                for shape in each.shapes(scope)
            )

        return measured

    def elements(self, row: Row) -> int:
        return sum(size for _, size in self.tensors(row))

    def work(self, row: Row) -> int:
        """The steps that a data set takes: as the spec says, or else as many as its tiles span."""
        if self.spec.work:
            return max(self.spec.work.whole(self.scope(row)), self.elements(row))
        spanned = math.prod(row[factor.name] or 1 for factor in self.factors if factor.tiled)
        return max(spanned, self.elements(row))

    def bytes(self, row: Row) -> int:
        return sum(size * TYPES[type].dtype.itemsize for type, size in self.tensors(row))
