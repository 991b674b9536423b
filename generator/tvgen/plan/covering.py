"""Builds few rows that between them cover every value, every pair, and a spec's crosses."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

from tvcore.userfiles.document import Place
from tvgen.plan.choices import Choices, Row, Term
from tvgen.spec.model import Factor

# A row with more elements than this keeps small whatever it is not there to cover.
MODEST = 4096
_MOST_COMBINATIONS = 20_000
_LOOK_AHEAD = 12

Cross = Sequence[tuple[Term, Place]]


def agree(row: Row, more: Row) -> bool:
    for name, level in more.items():  # noqa: SIM110, since this is the planner's hottest loop.
        if row.get(name, level) != level:
            return False
    return True


def least(factor: Factor, levels: tuple[Any, ...]) -> tuple[Any, ...]:
    """For a size, its smallest level alone."""
    return (min(levels, key=abs),) if factor.admits else levels


def least_row(choices: Choices, start: Row) -> Row:
    """Extend `start` with the least level of each size, and the first level of all else."""
    return choices.complete(start, lambda factor, levels, _: least(factor, levels)[0])


def modest_row(choices: Choices, rng: Random, start: Row) -> Row:
    """Any row that extends `start`, a modest one if that can be had."""
    for _ in range(_LOOK_AHEAD):
        row = choices.complete(start, lambda _, levels, __: rng.choice(levels))
        if choices.elements(row) <= MODEST:
            return row
    return choices.complete(start, lambda factor, levels, _: rng.choice(least(factor, levels)))


class _Goal:
    """The combinations of some terms' values that no row has shown yet."""

    def __init__(self, terms: Sequence[Term], tables: Sequence[dict[Any, list[Row]]], rng: Random):
        self.terms, self._tables, self._rng = terms, tables, rng
        combinations = list(itertools.product(*tables))
        rng.shuffle(combinations)
        self.open = dict.fromkeys(combinations)

    def witness(self, combination: tuple[Any, ...], row: Row, done: int = 0) -> Row | None:
        """`row` with further choices that lead to `combination`, if there are any."""
        if done == len(combination):
            return row
        rows = self._tables[done][combination[done]]
        start = self._rng.randrange(len(rows))
        for more in itertools.chain(rows[start:], rows[:start]):
            if agree(row, more):
                found = self.witness(combination, row | more, done + 1)
                if found is not None:
                    return found
        return None


class Covering:
    """Greedy: each row starts from a combination that is missing, then gains all that it can."""

    def __init__(self, choices: Choices, rng: Random, strength: int, crosses: Sequence[Cross] = ()):
        self._choices, self._rng, self._strength = choices, rng, strength
        self._tables = choices.tables
        groups: list[tuple[str, ...]] = [(name,) for name in self._tables]
        if strength == 2:
            groups = [*itertools.combinations(self._tables, 2), *groups]
        self._plain = {
            names: _Goal([], [self._tables[name] for name in names], rng) for names in groups
        }
        for factor in choices.factors if choices.settings.tier == "smoke" else ():
            if factor.outer and factor.name in self._tables:  # These take what they get.
                self._plain[factor.name,].open.clear()
        # The open pairs again: for a factor and another's level, its levels that have not met that.
        self._unmet: dict[str, dict[tuple[str, Any], set[Any]]] = defaultdict(dict)
        for one, other in itertools.permutations(self._tables, 2) if strength == 2 else ():
            for level in self._tables[other]:
                self._unmet[one][other, level] = set(self._tables[one])
        self._crosses = [self._cross(cross) for cross in crosses]

    def _cross(self, cross: Cross) -> _Goal:
        tables = [self._choices.witnesses(term, place) for term, place in cross]
        if math.prod(map(len, tables)) > _MOST_COMBINATIONS:
            cross[0][1].fail(
                f"this has over {_MOST_COMBINATIONS:,} combinations; cross fewer terms"
            )
        return _Goal([term for term, _ in cross], tables, self._rng)

    def rows(self) -> Iterator[Row]:
        largest_first = sorted(self._plain.items(), key=lambda item: -len(item[1].open))
        made = False
        for names, goal in (*(((), cross) for cross in self._crosses), *largest_first):
            while goal.open:
                combination = goal.open.popitem()[0]
                self._meet(names, combination)
                if (start := goal.witness(combination, {})) is not None:
                    row = self._row(start)
                    self.mark(row)
                    made = True
                    yield row
        if not made:
            yield self._row({})

    def _row(self, start: Row) -> Row:
        attempts: tuple[Callable[[], Row], ...] = (
            lambda: self._choices.complete(self._with_crosses(start), self._best),
            lambda: self._choices.complete(start, self._best_and_least),
            lambda: self._choices.complete(start, self._least_and_best),
        )
        for attempt in attempts:
            if self._choices.elements(row := attempt()) <= MODEST:
                break
        return row

    def _with_crosses(self, row: Row) -> Row:
        for goal in self._crosses:
            for combination in itertools.islice(goal.open, _LOOK_AHEAD):
                if (found := goal.witness(combination, row)) is not None:
                    row = found
                    break
        return row

    def _gainful(self, factor: Factor, levels: tuple[Any, ...], row: Row) -> tuple[Any, ...]:
        """The levels that complete the most open combinations."""
        if len(levels) == 1:
            return levels
        alone = self._plain[factor.name,].open
        gains = {level: int((level,) in alone) for level in levels}
        for unmet in filter(None, map(self._unmet[factor.name].get, row.items())):
            for level in unmet:
                if level in gains:
                    gains[level] += 1
        best = max(gains.values())
        return tuple([level for level in levels if gains[level] == best])

    def _best(self, factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
        return self._rng.choice(self._gainful(factor, levels, row))

    def _best_and_least(self, factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
        gainful = self._gainful(factor, levels, row)
        return self._rng.choice(least(factor, gainful) if self._rng.random() < 0.6 else gainful)

    def _least_and_best(self, factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
        return self._best(factor, least(factor, levels), row)

    def mark(self, row: Row) -> None:
        """Count all that `row` shows as covered."""
        for names, goal in self._plain.items():
            if goal.open and (combination := tuple(map(row.__getitem__, names))) in goal.open:
                del goal.open[combination]
                self._meet(names, combination)
        scope = self._choices.scope(row)
        for goal in self._crosses:
            goal.open.pop(tuple(term(scope) for term in goal.terms), None)

    def _meet(self, names: tuple[str, ...], combination: tuple[Any, ...]) -> None:
        """Note that a combination is no longer open."""
        if len(names) == 2:
            one, other = zip(names, combination, strict=True)
            self._unmet[one[0]][other].discard(one[1])
            self._unmet[other[0]][one].discard(other[1])
