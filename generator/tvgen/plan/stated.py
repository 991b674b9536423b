"""Checks the values that a user gives to a spec's variables against what the spec says of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any

import numpy as np

from tvcore.errors import UserError
from tvcore.userfiles.document import Place
from tvcore.userfiles.scope import Scope
from tvgen.plan.choices import Choices, Row
from tvgen.spec.model import INDEX, ROW, Pin, Spec

_FLAG, _NUMBER, _WORD = "true or false", "a number", "an enum"
# What a value is, and inside how many lists it stands.
_Kind = tuple[str, int]


def check_stated(spec: Spec, pin: Pin, scope: Scope) -> None:
    """Each value must be of a kind that its variable has anyway, and a list of its length."""
    space = spec.space
    for name, value in pin.values.items():
        place = pin.places[name]
        if name in space.lengths:
            if len(value) != (length := space.lengths[name](scope)):
                place.fail(f'"{name}" has {len(value)} values, and this case needs {length}')
            for index, element in enumerate(value):
                offered = space.offered[name](scope.within(**{INDEX: index}))
                _check_kind(f"{name}[{index}]", element, offered, place)
        elif name in space.offered:
            _check_kind(name, value, space.offered[name](scope), place)
        elif name in space.derived:
            _check_derived(name, value, _derived(spec, name, scope), place)


def check_varied(spec: Spec, scope: Scope) -> None:
    """A built-in variable that the user varies anew keeps its kinds, but may get new enums."""
    for name, offered in spec.space.inherited.items():
        if not isinstance(value := scope[name], str):
            _check_kind(name, value, offered(scope), spec.space.variables[name].place)


def _kinds(value: Any, depth: int = 0) -> Iterator[_Kind]:
    if isinstance(value, tuple):
        yield "a list", depth
        for element in value:
            yield from _kinds(element, depth + 1)
    elif isinstance(value, np.ndarray):
        yield from ((_NUMBER, depth), (_FLAG, depth))
    elif isinstance(value, bool | np.bool_):
        yield _FLAG, depth
    else:
        yield _WORD if isinstance(value, str) else _NUMBER, depth


def _check_kind(name: str, value: Any, offered: tuple[Any, ...], place: Place) -> None:
    known = {kind for usual in offered for kind in _kinds(usual)}
    if value in (0, 1) and (_FLAG, 0) in known:
        return
    # An empty list does not show what its elements would be.
    depths = {depth for _, depth in known}
    if any(kind not in known and kind[1] in depths for kind in _kinds(value)):
        some = ", ".join(map(_text, offered[:5]))
        place.fail(f'"{name}" cannot be {_text(value)}; give it a value like its own: {some}')


def _check_derived(name: str, value: Any, usual: Any, place: Place) -> None:
    """A number may stand for a tensor, so the depth of lists does not count here."""
    known, stated = ({kind for kind, _ in _kinds(each)} - {"a list"} for each in (usual, value))
    if usual is not None and known and stated - known and not (value in (0, 1) and _FLAG in known):
        place.fail(f'"{name}" cannot be {_text(value)}; give it {" or ".join(sorted(known))}')


def _derived(spec: Spec, name: str, scope: Scope) -> Any:
    """The value that the spec would derive; None if it cannot."""
    with suppress(UserError), np.errstate(all="ignore"):
        return spec.space.variables[name].compute(scope)
    return None


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"[:60]
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Watched(Scope):
    """Notes the names that are read."""

    def __init__(self, choices: Choices, row: Row) -> None:
        super().__init__(row | choices.fixed, choices.spec.space.variables)
        self.seed, self.read = choices.spec.name, set[str]()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def element(self, name: str, index: int) -> Any:
        self.read.add(name)
        return super().element(name, index)


def check_overrides(choices: Choices, pin: Pin, row: Row, make: Callable[[Scope], object]) -> None:
    """Refuse a stated value that counts for nothing, since what follows from it is stated too.

    `make` makes the case's node or graph.
    """
    spec = choices.spec
    if not (overridden := pin.values.keys() & spec.space.derived):
        return
    used = _Watched(choices, row)
    make(used)
    for name in _named_by_data(spec):
        with suppress(UserError), np.errstate(all="ignore"):
            used[name]
    for name in sorted(overridden):
        usual = _derived(spec, name, feeding := _Watched(choices, row))
        if _spells_out_list(spec, name, pin.values[name], usual):
            continue
        ignored = sorted(pin.values.keys() & feeding.read - used.read)
        if ignored and not _can_follow(choices, name, row, pin.places[name]):
            pin.places[ignored[0]].fail(
                f'"{ignored[0]}" would be ignored, since it only serves to derive "{name}", '
                "which this case states otherwise; keep one of them"
            )


def _spells_out_list(spec: Spec, name: str, stated: Any, usual: Any) -> bool:
    """Whether a case gives a list operand's shapes one by one, where the spec has only a pattern.

    Their number and the first of them must still be those derived.
    """
    is_list = any(operand.loop and operand.loop[1] == name for operand in spec.operands)
    comparable = is_list and isinstance(stated, tuple) and isinstance(usual, tuple)
    return comparable and (len(stated), stated[:1]) == (len(usual), usual[:1])


def _named_by_data(spec: Spec) -> set[str]:
    """The variables that the data sets and limits use."""
    parts = [part for recipe in spec.data for part in (recipe.when, *recipe.inputs.values())]
    for limit in (limit for limits in spec.limits.values() for limit in limits):
        parts += [limit.when, limit.then, *(limit.span or ())]
    return {name for part in parts if part for name in part.names} & spec.space.variables.keys()


def _can_follow(choices: Choices, name: str, row: Row, place: Place) -> bool:
    """Whether the other stated values, with any choice of the open ones, give `name` its value."""
    others = {other: value for other, value in choices.given.items() if other != name}
    free = Choices(choices.spec, choices.settings, others | {ROW: row[ROW]})
    with suppress(UserError):
        return choices.given[name] in free.witnesses(itemgetter(name), place)
    return False
