"""Parses expressions against a whitelist into closures. Nothing is passed to `eval`."""

import ast
import math
import operator
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from tvcore.errors import unknown
from tvcore.model.types import respelled, type_name
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.syntax import COMPARISONS, constant, parse
from tvgen.language.cost import STEPS_OF, Run, bounded, charged, with_allowance
from tvgen.language.functions import (
    FUNCTIONS,
    MOST_LIST,
    add,
    multiply,
    power,
    remainder,
    shift_left,
)
from tvgen.language.scope import Scope
from tvgen.values.patterns import draw_constant

_MOST_DEPTH = 40
_OTHER_FLAGS = ("yes", "no", "on", "off")
_MISTAKES = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(MemoryError, RecursionError),
)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: add,
    ast.Sub: operator.sub,
    ast.Mult: multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: remainder,
    ast.Pow: power,
    ast.LShift: shift_left,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    **COMPARISONS,
}


@dataclass(frozen=True)
class Expression:
    text: str
    place: Place
    run: Run
    names: frozenset[str]

    def __call__(self, scope: Scope) -> Any:
        try:
            return self.run(scope)
        except _MISTAKES as error:
            self.place.fail(f'cannot work out "{self.text}" ({error}); correct the expression')

    def holds(self, scope: Scope) -> bool:
        """Whether the value is true; for an array, in every element."""
        value = self(scope)
        if isinstance(value, str):
            self.place.fail(f'"{self.text}" is the word {value}; give a condition, true or false')
        return bool(value.all() if isinstance(value, np.ndarray) else value)

    def whole(self, scope: Scope) -> int:
        value = self(scope)
        if not isinstance(value, (int, np.integer)):
            self.place.fail(f'"{self.text}" is {value!r}; a whole number is needed here')
        return int(value)


def expression(item: Item, names: Collection[str]) -> Expression:
    """Compile a YAML value, which may use `names`. A YAML list is a list of expressions."""
    if isinstance(item.value, list):
        parts = [expression(each, names) for each in item.value]
        text = f"[{', '.join(part.text for part in parts)}]"
        used = frozenset(name for part in parts for name in part.names)
        return Expression(text, item.place, lambda s: tuple(part(s) for part in parts), used)
    return compile_tree(parse(item.text(), item.place), item.place, names)


def definition(item: Item, names: Collection[str]) -> Expression:
    """As `expression`, for a value that gets a name."""
    plain = expression(item, names)
    return replace(plain, run=bounded(plain.run)) if plain.names else plain


def span(item: Item, names: Collection[str]) -> tuple[Expression, Expression] | None:
    """The ends of `low..high`, if the value is such a range."""
    if not isinstance(item.value, str) or ".." not in item.value:
        return None
    low, _, high = item.text().partition("..")
    later = replace(item.place, column=item.place.column + len(low) + 2)
    return (
        compile_tree(parse(low, item.place), item.place, names),
        compile_tree(parse(high, later), later, names),
    )


def compile_tree(tree: ast.expr, place: Place, names: Collection[str]) -> Expression:
    run = _Compiler(place, frozenset(names)).compile(tree)
    used = frozenset(each.id for each in ast.walk(tree) if isinstance(each, ast.Name))
    return Expression(ast.unparse(tree), place, run, used)


@dataclass(frozen=True)
class _Compiler:
    place: Place
    names: frozenset[str]
    depth: int = 0
    loops: int = 0

    def fail(self, tree: ast.expr, message: str) -> NoReturn:
        replace(self.place, column=self.place.column + tree.col_offset).fail(message)

    def refuse(self, tree: ast.expr) -> NoReturn:
        self.fail(
            tree,
            f'"{ast.unparse(tree)}" is not part of the spec language; use arithmetic, '
            "comparisons, lists and the functions in docs/specs.md",
        )

    def compile(self, tree: ast.expr) -> Run:
        run = self._compile(tree)
        if not self.loops:
            return run
        called = ast.unparse(tree.func) if isinstance(tree, ast.Call) else ""
        return charged(run, STEPS_OF.get(called, 1))

    def _compile(self, tree: ast.expr) -> Run:
        if self.depth > _MOST_DEPTH:
            self.fail(tree, "this expression is nested too deeply; name its parts in derive")
        inner = replace(self, depth=self.depth + 1)
        match tree:
            case ast.Constant(value) if isinstance(value, int | float | str):
                return lambda _: value
            case ast.Name(name):
                return self._name(tree, name)
            case ast.Attribute(ast.Name(name), "shape"):
                return self._name(tree, f"{name}.shape")
            case ast.List(items) | ast.Tuple(items):
                return inner._list(items)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                unary, only = _OPERATORS[type(op)], inner.compile(operand)
                return lambda scope: unary(only(scope))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                binary, a, b = _OPERATORS[type(op)], inner.compile(left), inner.compile(right)
                return lambda scope: binary(a(scope), b(scope))
            case ast.BoolOp(op, values):
                join, parts = (all if isinstance(op, ast.And) else any), inner._each(values)
                return lambda scope: join(part(scope) for part in parts)
            case ast.Compare(left, ops, rights) if all(type(op) in _OPERATORS for op in ops):
                return inner._comparison([left, *rights], ops)
            case ast.IfExp(test, body, orelse):
                asked, yes, no = inner._each([test, body, orelse])
                return lambda scope: yes(scope) if asked(scope) else no(scope)
            case ast.Subscript(value, index):
                return inner._subscript(value, index)
            case ast.Call(ast.Name(name), args, []):
                return inner._call(tree, name, args)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return inner._comprehension(item, loop)
        self.refuse(tree)

    def _each(self, trees: list[ast.expr]) -> list[Run]:
        return [self.compile(tree) for tree in trees]

    def _name(self, tree: ast.expr, name: str) -> Run:
        if name in self.names:
            return operator.itemgetter(name)
        if (value := constant(name)) is not None:
            return lambda _: value
        if name.lower() in _OTHER_FLAGS:
            self.fail(tree, f'"{name}" is no value here; write true or false')
        if not self.names:
            self.fail(
                tree,
                f'"{name}" is no value; write a number, true, false, or an enum in capitals '
                "(in '' if it is shorter than four letters)",
            )
        self.fail(tree, unknown("name", name, self.names))

    def _list(self, items: list[ast.expr]) -> Run:
        spread = [isinstance(item, ast.Starred) for item in items]
        parts = self._each([i.value if isinstance(i, ast.Starred) else i for i in items])
        if not any(spread):
            return lambda scope: tuple([part(scope) for part in parts])

        def run(scope: Scope) -> tuple[Any, ...]:
            values: list[Any] = []
            for part, starred in zip(parts, spread, strict=True):
                values.extend(part(scope)) if starred else values.append(part(scope))
                if len(values) > MOST_LIST:
                    raise ValueError(f"a list of {MOST_LIST} values is the limit")
            return tuple(values)

        return run

    def _comparison(self, operands: list[ast.expr], ops: list[ast.cmpop]) -> Run:
        parts, tests = self._each(operands), [_OPERATORS[type(op)] for op in ops]
        if any(map(_misspells_a_type, operands)):
            parts = [partial(_respelled, part) for part in parts]
        if len(tests) == 1:
            (left, right), (test,) = parts, tests
            return lambda scope: test(left(scope), right(scope))

        def run(scope: Scope) -> Any:
            values = [part(scope) for part in parts]
            result = tests[0](values[0], values[1])
            for position in range(1, len(tests)):
                result = result & tests[position](values[position], values[position + 1])
            return result

        return run

    def _subscript(self, value: ast.expr, index: ast.expr) -> Run:
        whole = self.compile(value)
        if isinstance(index, ast.Slice):
            ends = [end and self.compile(end) for end in (index.lower, index.upper, index.step)]
            return lambda scope: whole(scope)[slice(*(end and end(scope) for end in ends))]
        position = self.compile(index)
        if isinstance(value, ast.Name) and (name := value.id) in self.names:
            return lambda scope: scope.element(name, position(scope))
        return lambda scope: whole(scope)[position(scope)]

    def _call(self, tree: ast.expr, name: str, args: list[ast.expr]) -> Run:
        arguments = self._list(args)
        if name == "draw":
            purpose = ast.unparse(tree)
            return lambda scope: draw_constant(scope.stream(purpose), *arguments(scope))
        if name not in FUNCTIONS:
            self.fail(tree, unknown("function", name, [*FUNCTIONS, "draw"]))
        function = FUNCTIONS[name]
        return lambda scope: function(*arguments(scope))

    def _comprehension(self, item: ast.expr, loop: ast.comprehension) -> Run:
        if not isinstance(loop.target, ast.Name) or self.loops == 2:
            self.fail(item, "a loop takes one name, and loops nest two deep; simplify this one")
        name, source = loop.target.id, self.compile(loop.iter)
        inner = replace(self, names=self.names | {name}, loops=self.loops + 1)
        element, tests = inner.compile(item), inner._each(loop.ifs)
        most = math.isqrt(MOST_LIST)

        def scopes(scope: Scope) -> Iterator[Scope]:
            if len(values := source(scope)) > most:
                raise ValueError(f"a loop may take {most} steps")
            return (Scope({name: value}, outer=scope) for value in values)

        def run(scope: Scope) -> tuple[Any, ...]:
            kept = (each for each in scopes(scope) if all(test(each) for test in tests))
            return tuple(map(element, kept))

        return run if self.loops else with_allowance(run)


def _misspells_a_type(tree: ast.expr) -> bool:
    """Whether it names a type otherwise than we do, as TOSA's `FP32` does."""
    words = (getattr(each, "id", getattr(each, "value", "")) for each in ast.walk(tree))
    return any(isinstance(word, str) and type_name(word) != word for word in words)


def _respelled(part: Run, scope: Scope) -> Any:
    return respelled(part(scope))
