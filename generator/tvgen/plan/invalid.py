"""Finds invalid nodes: small changes to valid ones, after which exactly one rule is broken."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

from tvcore.errors import UserError
from tvcore.model.node import Node, Operand
from tvcore.model.profiles import Profile
from tvcore.userfiles.expression import with_lists
from tvcore.userfiles.scope import Scope
from tvgen.bind.nodes import Binding, Mismatch, make_node
from tvgen.language.functions import put
from tvgen.plan.choices import Choices, Row
from tvgen.plan.covering import least
from tvgen.spec.model import ROW, Factor, OperatorSpec, shape_rule
from tvgen.spec.space import MOST_RANK

# Every change is tried on the first few valid nodes, and on more while a rule is still unbroken.
_ALWAYS_TRIED = {"smoke": 1, "standard": 3, "full": 12}
_MOST_TRIED = 60
# How far a number is moved in search of a limit.
_FURTHEST = 1 << 15


@dataclass(frozen=True)
class Invalid:
    """A node, the one rule that it breaks, and what was changed to break it."""

    node: Node
    rule: str
    change: dict[str, Any]
    profile: Profile


@dataclass(frozen=True)
class _Site:
    """One thing that can be changed: its name, its valid value, and the node for another."""

    name: str
    value: Any
    nodes: Callable[[Any], Iterator[Node]]
    others: tuple[Any, ...] = ()


def invalid_nodes(
    spec: OperatorSpec, choices: Choices, rng: Random
) -> Iterator[tuple[Row, Invalid]]:
    """One for each rule, thing changed and direction; in smoke, whatever was changed."""
    tier = choices.settings.tier
    seen: set[tuple[object, ...]] = set()
    unbroken = set(spec.rules)
    types = rng.sample(range(len(spec.rows)), len(spec.rows))
    for turn in range(_MOST_TRIED):
        thorough = turn < _ALWAYS_TRIED[tier]
        if not thorough and not unbroken:
            return
        row = _small_row(choices, rng, types[turn % len(types)], rng.random() if turn else None)
        search = _Search(spec, choices, row)
        for site, value, node, rule in search.changes(far=bool(unbroken) or turn == 0):
            upward = isinstance(value, int) and type(site.value) is not str and value > site.value
            few = (rule, upward and site.name in spec.attrs)
            key = few if tier == "smoke" else (rule, site.name, upward)
            if key not in seen and (thorough or rule in unbroken):
                seen.add(key)
                unbroken.discard(rule)
                yield row, Invalid(node, rule, {site.name: value}, search.profile(node))


def _small_row(choices: Choices, rng: Random, types: int, frugality: float | None) -> Row:
    """Sizes of 1 hide a change from other rules; `frugality` is their share.

    Without it no number is 0 or 1, so that a change looks plausible.
    """

    def choose(factor: Factor, levels: tuple[Any, ...], _: Row) -> Any:
        if frugality is None:
            levels = tuple(each for each in levels if each not in (0, 1)) or levels
        if not factor.admits:
            return rng.choice(levels)
        few = sorted(levels, key=abs)[:4]
        return rng.choice(least(factor, levels) if rng.random() < (frugality or 0) else few)

    return choices.complete({ROW: types}, choose)


class _Search:
    """Changes to one valid node."""

    def __init__(self, spec: OperatorSpec, choices: Choices, row: Row) -> None:
        self._spec, self._choices, self._row = spec, choices, row
        self._valid = make_node(spec, self._scope({}))
        self._operands = self._valid.inputs + self._valid.outputs

    def _scope(self, changed: dict[str, Any]) -> Scope:
        scope = self._choices.scope(self._row, self._spec.name)
        for name, value in changed.items():
            scope.set(name, value)
        return scope

    def profile(self, node: Node) -> Profile:
        with suppress(Mismatch, UserError):
            return Binding.of(self._spec, node).profile()
        return Binding.of(self._spec, self._valid).profile()

    def changes(self, far: bool) -> Iterator[tuple[_Site, Any, Node, str]]:
        for site in (*self._variables(), *self._shapes()):
            values = list(site.others)
            if type(site.value) is int:
                values += [self._past_limit(site, sign) for sign in (1, -1) if far]
                values += [site.value + 1, site.value - 1, 0, -1]
            for value in dict.fromkeys(values):
                if value is not None and value != site.value:
                    for node in site.nodes(value):
                        if len(broken := self._broken(node)) == 1:
                            yield site, value, node, broken[0]
                            break

    def _broken(self, node: Node, most: int | None = None) -> list[str]:
        """The rules that a node breaks, or the first few."""
        try:
            with np.errstate(all="ignore"):
                binding = Binding.of(self._spec, node)
                binding.row()
                return list(dict.fromkeys(itertools.islice(binding.broken_rules(), most)))
        except Mismatch as error:
            return [shape_rule(error.operand)] if error.operand else []
        except UserError:
            return []

    def _past_limit(self, site: _Site, sign: int) -> int | None:
        """The nearest value in one direction that breaks a rule."""

        def breaks(distance: int) -> bool:
            nodes = itertools.islice(site.nodes(site.value + sign * distance), 1)
            return any(self._broken(node, most=1) for node in nodes)

        near, far = 0, _FURTHEST
        if not breaks(far):
            return None
        while far - near > 1:
            middle = (near + far) // 2
            near, far = (near, middle) if breaks(middle) else (middle, far)
        return int(site.value + sign * far)

    def _variables(self) -> Iterator[_Site]:
        """Numbers, flags and enums; what is derived from one of them follows its change."""
        scope, space = self._scope({}), self._spec.space
        types = self._spec.rows[0].values
        for name in [name for name in space.variables if name.isidentifier()]:
            if name not in (ROW, *types, *space.shapes):
                with suppress(UserError):  # One that does not apply may have no value.
                    for path, value in _leaves(scope[name]):
                        label = name + "".join(f"[{index}]" for index in path)
                        nodes = partial(self._with_variable, name, scope[name], path)
                        yield _Site(label, value, nodes, self._others(name, value))

    def _others(self, name: str, value: Any) -> tuple[Any, ...]:
        if isinstance(value, bool):
            return (not value,)
        if isinstance(value, float):
            return (0.0, -value, *[math.nan] * (name in self._spec.attrs))
        if isinstance(value, str) and (factor := self._spec.space.factors.get(name)):
            return tuple(self._choices.witnesses(lambda scope: scope[name], factor.place))
        return ()

    def _with_variable(
        self, name: str, whole: Any, path: tuple[int, ...], value: Any
    ) -> Iterator[Node]:
        changed = _replaced(whole, path, value)
        with suppress(UserError), np.errstate(all="ignore"):
            yield make_node(self._spec, self._scope({name: changed}))
        # Then the change alone, with every shape left as it was.
        valid = self._valid
        if name in valid.attrs:
            yield replace(valid, attrs=valid.attrs | {name: with_lists(changed)})
        for place, each in enumerate(valid.inputs):
            # Other constants are small or drawn; these hold sizes, and so any value tried here.
            if each.name == name and each.type in ("shape", "int32") and each.value is not None:
                constant = np.broadcast_to(np.array(changed, np.int64), each.shape)
                yield self._with_operand(place, replace(each, value=constant.astype(each.dtype)))

    def _shapes(self) -> Iterator[_Site]:
        """Each operand's sizes and rank; of a list, only the last tensor's, and its length."""
        valid, operands = self._valid, self._operands
        for name, place in {each.name: place for place, each in enumerate(operands)}.items():
            shape = operands[place].shape
            for axis, size in enumerate(shape) if operands[place].value is None else ():
                yield _Site(f"{name}.shape[{axis}]", size, partial(self._with_size, place, axis))
            if operands[place].type != "shape" and operands[place].value is None:
                yield _Site(f"{name}.rank", len(shape), partial(self._with_rank, place))
        for name in [each.name for each in self._spec.inputs if each.loop]:
            rest = tuple(each for each in valid.inputs if each.name != name)
            yield _Site(name, "some", partial(_only, replace(valid, inputs=rest)), ("none",))

    def _with_size(self, place: int, axis: int, size: int) -> Iterator[Node]:
        operand = self._operands[place]
        if size >= (operand.type != "shape") and abs(size - operand.shape[axis]) == 1:
            shape = put(operand.shape, axis, size)
            yield self._with_operand(place, replace(operand, shape=shape))

    def _with_rank(self, place: int, rank: int) -> Iterator[Node]:
        operand = self._operands[place]
        if rank == len(operand.shape) + 1 <= MOST_RANK:
            yield self._with_operand(place, replace(operand, shape=(*operand.shape, 1)))

    def _with_operand(self, place: int, operand: Operand) -> Node:
        count = len(self._valid.inputs)
        operands = put(self._operands, place, operand)
        return replace(self._valid, inputs=operands[:count], outputs=operands[count:])


def _only(node: Node, _: object) -> Iterator[Node]:
    yield node


def _leaves(value: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from _leaves(each, (*path, index))
    elif isinstance(value, int | float | str):
        yield path, value


def _replaced(whole: Any, path: tuple[int, ...], value: Any) -> Any:
    return put(whole, path[0], _replaced(whole[path[0]], path[1:], value)) if path else value
