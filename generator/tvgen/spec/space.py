"""Reads `vary` and `derive`: the factors that the planner chooses, and what follows from them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple

from tvcore.model.interpreter import enum_of
from tvcore.userfiles.cost import MOST_LIST
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.expression import Expression
from tvcore.userfiles.scope import Scope, Variable
from tvgen.language.reading import definition, expression, optional, span
from tvgen.spec.keys import (
    FLAG,
    VALUE,
    Key,
    either,
    read_keys,
    schema_of,
    suggesting,
)
from tvgen.spec.model import SMALL, TAILS, Factor, Space

MOST_RANK = 6
ACCUMULATOR = "acc_type"
_MOST_LEVELS = 1000
_MOST_FACTORS = 256
_MOST_ELEMENTS = 64
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")

_SIZES = suggesting([TAILS, SMALL])
_DOMAIN_KEYS = {
    "values": Key(_SIZES, "A list, a range such as 1..3, tails or small.", required=True),
    "when": Key(VALUE, "It varies only where this holds; elsewhere it takes its first value."),
    "where": Key(VALUE, "Only the values for which this condition on `value` holds."),
    "up_to": Key(VALUE, "The upper limit of a size or a count."),
}
DOMAIN = either(_SIZES, schema_of(_DOMAIN_KEYS))
_LIST_KEYS = {
    "length": Key(VALUE, "A list's length.", required=True),
    "each": Key(DOMAIN, "Its elements; `i` is the index.", required=True),
}
_SHAPE_KEYS = {
    "rank": Key(VALUE, "A shape's rank."),
    TAILS: Key(VALUE, "Its axes that kernels tile."),
    "rows": Key(FLAG, "Whether the first of those stays above 1 while another axis is made long."),
}
VARIABLE = either(DOMAIN, schema_of(_LIST_KEYS), schema_of(_SHAPE_KEYS))


def checked_name(name: str, place: Place) -> str:
    if not _NAME.fullmatch(name):
        place.fail(f'"{name}" cannot be a name; use a letter, then letters, digits and _')
    return name


def whole(value: Any) -> Any:
    if not isinstance(value, (int, Integral)) or isinstance(value, bool):
        raise ValueError(f"{value!r:.60} is no whole number")
    return value


def list_of(read: Callable[[Any], Any] | None, length: int | None, value: Any) -> tuple[Any, ...]:
    """One value stands for a list of one."""
    values = value if isinstance(value, tuple) else (value,)
    if length not in (None, len(values)):
        raise ValueError(f"a list of {length} is needed")
    return tuple(map(read, values)) if read else values


@dataclass(frozen=True)
class Domain:
    """The values that a variable takes. In a list's domain, `i` is the element's index."""

    place: Place
    pieces: tuple[Callable[[Scope], tuple[Any, ...]], ...]
    words: frozenset[str]
    when: Expression | None
    where: Expression | None
    up_to: int | None
    is_size: bool
    # Takes each value, if not every kind will do.
    read: Callable[[Any], Any] | None

    def admits(self, scope: Scope, value: Any) -> bool:
        if self.up_to is not None and isinstance(value, int) and value > self.up_to:
            return False
        return self.where is None or self.where.holds(scope.within(value=value))

    def offered(self, scope: Scope) -> tuple[Any, ...]:
        try:
            values: dict[Any, None] = {}
            for piece in self.pieces:
                values |= dict.fromkeys(map(self.read, piece(scope)) if self.read else piece(scope))
                if len(values) > MOST_LIST:
                    break
        except ValueError as error:
            self.place.fail(f"{error}; sizes and windows take whole numbers")
        except TypeError:
            self.place.fail("a variable takes numbers, words and lists; move tensors to derive")
        return tuple(values)

    def levels(self, scope: Scope) -> tuple[Any, ...]:
        kept = tuple(value for value in self.offered(scope) if self.admits(scope, value))
        if not 0 < len(kept) <= _MOST_LEVELS:
            self.place.fail(f"this gives {len(kept)} values; give it 1 to {_MOST_LEVELS}")
        return kept if self.when is None or self.when.holds(scope) else kept[:1]

    def factor(self, name: str, variable: str, **more: Any) -> Factor:
        """A factor with this domain; `more` replaces any of its fields."""

        def admits(scope: Scope, value: int) -> bool:
            return (self.when is None or self.when.holds(scope)) and self.admits(scope, value)

        fields = {
            "levels": self.levels,
            "admits": admits if self.is_size else None,
            "most": self.up_to,
            "tiled": TAILS in self.words,
        }
        return Factor(name, variable, self.place, **(fields | more))  # type: ignore[arg-type]


def read_domain(
    item: Item, names: Collection[str], read: Callable[[Any], Any] | None = None
) -> Domain:
    keys = read_keys(item, _DOMAIN_KEYS) if isinstance(item.value, dict) else {}
    values = keys.get("values", item)
    listed = isinstance(values.value, list)
    entries = values.items() if listed else [values]
    words = frozenset(entry.value for entry in entries if isinstance(entry.value, str))
    is_size = "up_to" in keys or bool(words & {TAILS, SMALL})
    return Domain(
        item.place,
        tuple(_piece(entry, names, listed) for entry in entries),
        words,
        optional(keys, "when", names),
        optional(keys, "where", [*names, "value"]),
        expression(keys["up_to"], ()).whole(Scope({})) if "up_to" in keys else None,
        is_size,
        whole if is_size else read,
    )


def _piece(item: Item, names: Collection[str], listed: bool) -> Callable[[Scope], tuple[Any, ...]]:
    if ends := span(item, names):

        def numbers(scope: Scope) -> tuple[int, ...]:
            low, high = ends[0].whole(scope), ends[1].whole(scope)
            if high - low >= _MOST_LEVELS:
                item.place.fail(f"a range may have {_MOST_LEVELS} values; list those that matter")
            return tuple(range(low, high + 1))

        return numbers
    value = definition(item, names)
    if listed and item.value not in (TAILS, SMALL):
        return lambda scope: (value(scope),)
    return lambda scope: found if isinstance(found := value(scope), tuple) else (found,)


def add_variable(space: Space, name: str, variable: Variable) -> None:
    if name in space.variables:
        first = space.variables[name].place
        variable.place.fail(f'"{name}" is defined at {first} already; keep one definition')
    space.variables[name] = variable


def add_choice(space: Space, name: str, item: Item, names: Collection[str]) -> None:
    """Read one entry of `vary`."""
    keys = item.value if isinstance(item.value, dict) else {}
    if "rank" in keys:
        _add_shape(space, name, item, names)
    elif keys.keys() & _LIST_KEYS:
        keys = read_keys(item, _LIST_KEYS)
        given = expression(keys["length"], names)
        length = int(given.text) if given.text.isdecimal() else given
        add_list(space, name, read_domain(keys["each"], [*names, "i"]), length)
    else:
        domain = read_domain(item, names, enum_of if name == ACCUMULATOR else None)
        if domain.read:
            space.readers[name] = domain.read
        add_factor(space, domain.factor(name, name))
        space.shown[name] = domain.when
        space.offered[name] = domain.offered


class Unchosen(Exception):
    """An expression needs a factor that has no level yet."""

    def __init__(self, factor: str) -> None:
        self.factor = factor


def add_factor(space: Space, factor: Factor) -> None:
    """The planner puts a factor's level among a scope's values; until then, it is unchosen."""

    def unchosen(_: Scope) -> None:
        raise Unchosen(factor.name)

    add_variable(space, factor.name, Variable(factor.place, unchosen))
    space.factors[factor.name] = factor
    if len(space.factors) > _MOST_FACTORS:
        factor.place.fail(f"a spec may vary {_MOST_FACTORS} things, each in a list too; split it")


def add_list(
    space: Space,
    name: str,
    domain: Domain,
    length: int | Expression,
    companion: Callable[[int], str] | None = None,
) -> None:
    """A list with a factor for each element. One whose length varies repeats after six."""
    slots = length if isinstance(length, int) else MOST_RANK
    if slots > _MOST_ELEMENTS:
        domain.place.fail(f"a list may have {_MOST_ELEMENTS} elements; shorten it")

    def count(scope: Scope) -> int:
        found = length if isinstance(length, int) else length.whole(scope)
        if not 0 <= found <= _MOST_ELEMENTS:
            domain.place.fail(f"a list may have 0 to {_MOST_ELEMENTS} elements, not {found}")
        return found

    def slot(index: int) -> Factor:
        plain = domain.factor(f"{name}[{index}]", name)
        admits = plain.admits
        return domain.factor(
            plain.name,
            name,
            levels=lambda scope: (
                plain.levels(scope.within(i=index)) if index < count(scope) else ()
            ),
            admits=admits and (lambda scope, value: admits(scope.within(i=index), value)),
            companion=companion and companion(index),
            outer=not isinstance(length, int) and index > 0,
        )

    names = [f"{name}[{index % slots}]" for index in range(_MOST_ELEMENTS if slots else 0)]

    def factors(scope: Scope) -> Sequence[str]:
        return names[: count(scope)]

    for index in range(slots):
        add_factor(space, slot(index))
    add_variable(space, name, _made_of(domain.place, factors))
    space.readers[name] = partial(list_of, domain.read, length if isinstance(length, int) else None)
    space.shown[name] = None
    space.offered[name], space.lengths[name] = domain.offered, count


def _made_of(place: Place, factors: Callable[[Scope], Sequence[str]]) -> Variable:
    """A list of the levels of some factors."""
    return Variable(
        place,
        lambda scope: tuple([scope[name] for name in factors(scope)]),
        lambda scope, index: scope[factors(scope)[index]],
    )


class _Roles(NamedTuple):
    """The factor of each axis of a shape, and how many of the axes are tiled."""

    factors: tuple[str, ...]
    tiled: int


@cache
def _roles(name: str, rank: int, *listed: int) -> _Roles:
    tiled = dict.fromkeys(axis % rank for axis in listed if -rank <= axis < rank)
    order = list(dict.fromkeys([*tiled, *reversed(range(rank))]))
    return _Roles(tuple(f"{name}#{order.index(axis)}" for axis in range(rank)), len(tiled))


def _add_shape(space: Space, name: str, item: Item, names: Collection[str]) -> None:
    """A shape of varying rank. Its factors are roles: the tiled axes, then the rest inside out.

    So pairs of tails are covered once, and not again for every two positions that they can take.
    """
    keys = read_keys(item, _SHAPE_KEYS)
    rank = expression(keys["rank"], names)
    listed = [expression(each, names) for each in keys[TAILS].items()] if TAILS in keys else []

    has_rows = "rows" in keys and keys["rows"].flag()

    def count(scope: Scope) -> int:
        if not 0 <= (found := rank.whole(scope)) <= MOST_RANK:
            rank.place.fail(f"the rank is {found}; TOSA allows 0 to {MOST_RANK}")
        return found

    def roles(scope: Scope) -> _Roles:
        total = count(scope)
        return _roles(name, total, *[axis.whole(scope) for axis in listed if total])

    def role(index: int) -> Factor:
        def levels(scope: Scope) -> tuple[int, ...]:
            if index >= count(scope):
                return ()
            sizes: tuple[int, ...] = scope[
                TAILS if index < len(listed) and index < roles(scope).tiled else SMALL
            ]
            return sizes

        return Factor(
            f"{name}#{index}",
            name,
            item.place,
            levels,
            admits=lambda scope, value: True,
            tiled=index < len(listed),
            outer=index > 2,
            companion=f"{name}#0" if index and has_rows else None,
        )

    for index in range(MOST_RANK):
        add_factor(space, role(index))
    add_variable(space, name, _made_of(item.place, lambda scope: roles(scope).factors))
    space.shown[name] = None
    space.shapes[name] = count
    space.readers[name] = partial(list_of, whole, None)
    if rank.text in space.factors:
        space.shown.pop(rank.text, None)
        space.implied.append(lambda given: {rank.text: len(given[name])} if name in given else {})
