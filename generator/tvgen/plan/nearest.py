"""Moves a planned case, one variable at a time, until a kernel's conditions hold.

The conditions see only the node, so moves are tried and not worked out. Their numbers say which
sizes to try, and a move that has helped is tried first the next time.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tvcore.errors import UserError
from tvcore.model.node import Node
from tvcore.userfiles.node_names import node_names
from tvcore.userfiles.takes import Takes
from tvgen.bind.attributes import WrongAttribute, with_typed_attributes
from tvgen.bind.nodes import Binding, make_node
from tvgen.language.functions import put
from tvgen.plan.choices import Choices, Settings
from tvgen.plan.clauses import Gap, clauses_of
from tvgen.plan.growing import nearest_row
from tvgen.plan.ids import case_id, parameters
from tvgen.plan.planner import LARGE, Planned
from tvgen.spec.model import ROW, OperatorSpec
from tvgen.spec.space import MOST_RANK

_MOST_STEPS, _PROBES = 12, 3
# A fitted case may be this large, or twice the usual one.
_MOST_ELEMENTS, _MOST_WORK = 200_000, 1 << 25
# Past this, a size is rounded to the kernel's unit and no longer multiplied by it.
_MOST_UNITS = 17
# A clause that has failed so many more cases than it was met for is not tried further.
_PATIENCE = 40

# A factor or a stated variable, and the index of an element if that is a list.
Key = tuple[str, int | None]


def node_of(spec: OperatorSpec, settings: Settings, planned: Planned) -> Node:
    node = make_node(spec, planned.scope(spec, settings))
    try:
        return with_typed_attributes(Binding.of(spec, node)).node
    except WrongAttribute as error:
        spec.place.fail(str(error))


@dataclass(frozen=True)
class _State:
    planned: Planned
    node: Node
    # The first clause that does not hold, and by how much. Past the last, if all hold.
    clause: int
    gap: Gap

    @property
    def progress(self) -> tuple[int, float]:
        return self.clause, -self.gap.distance


class Nearest:
    def __init__(self, spec: OperatorSpec, settings: Settings, kernel: Takes) -> None:
        self._spec, self._settings, self._kernel = spec, settings, kernel
        self._clauses = [clause for condition in kernel.when for clause in clauses_of(condition)]
        self._helped: Counter[tuple[int, Key]] = Counter()
        self._last: dict[tuple[int, Key, Any, bool], Any] = {}
        self._setbacks: Counter[int] = Counter()
        self._found: set[str] = set()
        self._choices: dict[object, Choices] = {}

    def to(self, usual: Planned, most_elements: int = _MOST_ELEMENTS) -> Planned | None:
        """The nearest valid case that the kernel takes, if one is found and is not too large."""
        # Half the small cases keep their tails, counted in the kernel's units; the rest stay near.
        ways = [usual.number % 2 == 0, usual.number % 2 == 1]
        for in_units in ways if usual.elements <= LARGE // 4 else [False]:
            found = self._search(usual, most_elements, in_units)
            if not found or found.stated or found.id not in self._found:
                break
        if found:
            self._found.add(found.id)
        return found

    def _search(self, usual: Planned, most_elements: int, in_units: bool) -> Planned | None:
        most = max(most_elements, 2 * usual.elements)
        state = self._state(usual, usual.row, usual.given, most)
        moved: set[Key] = set()
        for _ in range(_MOST_STEPS):
            if state is None or state.clause == len(self._clauses):
                break
            clause = state.clause
            is_hopeless = self._setbacks[clause] > _PATIENCE and most_elements == _MOST_ELEMENTS
            state = None if is_hopeless else self._step(state, moved, most, in_units)
            self._setbacks[clause] += -1 if state else 1
        if state is None or state.clause < len(self._clauses):
            return None
        found, steps = state.planned, self._work(state.planned)
        if steps > max(_MOST_WORK, 2 * self._work(usual), 8 * most):
            return None
        is_large = found.elements > max(LARGE, usual.elements) and not found.stated
        return replace(found, repeating=found.repeating or is_large)

    def _work(self, planned: Planned) -> int:
        return self._with(planned.given).work(planned.row)

    def _step(self, state: _State, moved: set[Key], most: int, in_units: bool) -> _State | None:
        """Take a move that makes progress. Failing that, one that only an earlier clause minds."""
        clause, sideways = state.clause, None
        keys = list(self._keys(state.planned))
        keys.sort(key=lambda key: (key in moved, -self._helped[clause, key]))
        memos = {key: (clause, key, _value(state.planned, key), in_units) for key in keys}
        known = [key for key in keys if memos[key] in self._last and key not in moved]
        tries: list[tuple[Key, Iterable[Any]]] = [(k, [self._last[memos[k]]]) for k in known]
        tries += [(key, self._values(state, key, in_units)) for key in keys]
        for key, values in tries:
            if sideways and key in moved:  # This could only undo an earlier move.
                break
            for new in self._effects(state, key, values, most):
                is_progress = new.progress > state.progress
                if is_progress or (not sideways and key not in moved and self._closes(state, new)):
                    self._last[memos[key]] = _value(new.planned, key)
                    sideways = key, new
                if is_progress:
                    self._helped[clause, key] += 1
                    moved.add(key)
                    return new
        if sideways:
            moved.add(sideways[0])
        return sideways[1] if sideways else None

    def _closes(self, state: _State, new: _State) -> bool:
        gap = self._clauses[state.clause].gap(node_names(new.node))
        return gap.distance < state.gap.distance

    def _effects(
        self, state: _State, key: Key, values: Iterable[Any], most: int
    ) -> Iterator[_State]:
        """Try the values of one key, unless the first few show that it does not help."""
        old, useless = _value(state.planned, key), 0
        for value in dict.fromkeys(value for value in values if value != old):
            if not (new := self._moved(state.planned, key, value, most)):
                continue
            yield new
            is_worse = new.clause == state.clause and new.gap.distance > state.gap.distance
            is_same = (new.clause, new.gap) == (state.clause, state.gap) and bool(new.gap.sides)
            useless += type(old) is int and (is_worse or is_same)
            if useless == _PROBES and not (is_same and self._helped[state.clause, key]):
                return

    def _keys(self, planned: Planned) -> Iterator[Key]:
        """Sizes come first, since a changed option makes it another kind of case."""
        space = self._spec.space
        for name, value in planned.given.items():
            if name in planned.params and name not in space.derived:
                if isinstance(value, tuple):
                    yield from ((name, index) for index in reversed(range(len(value))))
                if name in space.shapes or not isinstance(value, tuple):
                    yield name, None
        free = [name for name, level in planned.row.items() if level is not None and name != ROW]
        yield from ((name, None) for name in free if space.factors[name].admits)
        # Later options depend on earlier ones, so they change less.
        yield from ((name, None) for name in reversed(free) if not space.factors[name].admits)

    def _values(self, state: _State, key: Key, in_units: bool) -> Iterator[Any]:
        planned, space, old = state.planned, self._spec.space, _value(state.planned, key)
        if key[0] in space.shapes and key[1] is None:
            yield from (_at_rank(old, rank) for rank in range(1, MOST_RANK + 1))
            return
        factor = space.factors.get(key[0] if key[1] is None else f"{key[0]}[{key[1]}]")
        if type(old) is int and (factor is None or factor.admits or key[0] in planned.given):
            yield from _sizes(old, self._clauses[state.clause].numbers, state.gap, in_units)
        if factor:
            levels = factor.levels(self._with(planned.given).scope(planned.row))
            turn = planned.number % (len(levels) or 1)
            yield from (*levels[turn:], *levels[:turn])

    def _moved(self, planned: Planned, key: Key, value: Any, most: int) -> _State | None:
        (name, index), row, given = key, planned.row, planned.given
        if name not in given:
            if type(value) is int and value < 1 and not self._may_be_zero(planned, name):
                return None
            return self._state(planned, row | {name: value}, given, most)
        factor = self._spec.space.factors.get(name)
        if factor and factor.most and value > factor.most:
            return None
        given = given | {name: value if index is None else put(given[name], index, value)}
        stated = {name: given[name] for name in planned.params if name in given}
        try:
            for imply in self._spec.space.implied:
                stated |= imply(stated)
        except ValueError:  # The shapes no longer broadcast.
            return None
        return self._state(planned, row, given | stated, most)

    def _may_be_zero(self, planned: Planned, name: str) -> bool:
        levels = self._spec.space.factors[name].levels(self._with(planned.given).scope(planned.row))
        return any(type(level) is not int or level < 1 for level in levels)

    def _with(self, given: dict[str, Any]) -> Choices:
        if (key := repr(given)) not in self._choices:
            self._choices[key] = Choices(self._spec, self._settings, given)
        return self._choices[key]

    def _state(
        self, usual: Planned, wanted: dict[str, Any], given: dict[str, Any], most: int
    ) -> _State | None:
        """None if these choices give no valid node of the kernel's types, or too large a one."""
        spec, choices = self._spec, self._with(given)
        try:
            row = nearest_row(choices, wanted)
            if (elements := choices.elements(row)) > most:
                return None
            scope = choices.scope(row)
            params = parameters(spec, scope, {n: given[n] for n in usual.params if n in given})
            planned = replace(
                usual,
                id=case_id(spec, scope, params),
                params=params,
                row=row,
                given=given,
                elements=elements,
                tentative=True,
            )
            node = node_of(spec, self._settings, planned)
            if not self._kernel.has_types(node) or any(Binding.of(spec, node).broken_rules()):
                return None
        except UserError:  # A spec need not allow for values that it does not list.
            return None
        names = node_names(node)
        for number, clause in enumerate(self._clauses):
            if (gap := clause.gap(names)).distance:
                return _State(planned, node, number, gap)
        return _State(planned, node, len(self._clauses), Gap(0))


def _value(planned: Planned, key: Key) -> Any:
    value = planned.given[key[0]] if key[0] in planned.given else planned.row[key[0]]
    return value if key[1] is None else value[key[1]]


def _at_rank(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    """Add outer axes of 1, or join the outer axes."""
    joined = max(len(shape) - rank + 1, 0)
    if joined > 1:
        return math.prod(shape[:joined]), *shape[joined:]
    return (1,) * (rank - len(shape)) + shape


def _sizes(old: int, numbers: tuple[int, ...], gap: Gap, in_units: bool) -> Iterator[int]:
    """Yield the sizes that might close a gap: multiples, limits, and what the sides differ by."""
    if in_units and old <= _MOST_UNITS:
        yield from (size for n in numbers if n > 1 for size in (old + n - 1, old * n))
    near = {*numbers, old - 1, old + 1, 1 << (old - 1).bit_length() if old > 0 else 1}
    for number in filter(None, numbers):
        near |= {number - 1, number + 1, old // number * number, -(-old // number) * number}
    for have, want in (pair for a, b in gap.sides for pair in ((a, b), (b, a))):
        near |= {old + want - have + step for step in (-1, 0, 1)}
        near |= {old * want // have, -(-old * want // have)} if have else set()
    yield from sorted((size for size in near if size >= 0), key=lambda n: (abs(n - old), -n))
