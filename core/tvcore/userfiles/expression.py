"""Compiles the expressions of specs and of kernels' YAML into closures.

The syntax is a part of Python's, checked against a whitelist; nothing is passed to `eval`.
Lists are tuples. Each kind of file brings its own names, functions and fields.
"""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from tvcore.errors import unknown
from tvcore.model.types import TYPES, respelled, type_name
from tvcore.userfiles import cost, kinds
from tvcore.userfiles.cost import Run
from tvcore.userfiles.document import Place
from tvcore.userfiles.scope import Scope
from tvcore.userfiles.text_slips import slips_in

MOST_CHARACTERS = 2000
# What a mistake in an expression may raise when it is evaluated.
MISTAKES = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(MemoryError, RecursionError),
)

_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
_ENUM = re.compile(r"[A-Z][A-Z0-9_]{3,}")
_NUMPY = np.ndarray, np.generic
_OTHER_FLAGS = ("yes", "no", "on", "off")
_AS_IN_C = re.compile(r"&&|\|\||!(?!=)")
_ORDERINGS: dict[type, kinds.Binary] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: cost.add,
    ast.Sub: operator.sub,
    ast.Mult: cost.multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: cost.remainder,
    ast.Pow: cost.power,
    ast.LShift: cost.shift_left,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: kinds.equality(operator.eq),
    ast.NotEq: kinds.equality(operator.ne),
    **{node: kinds.ordering(test, strict=False) for node, test in _ORDERINGS.items()},
    ast.In: kinds.is_in,
    ast.NotIn: lambda item, items: not kinds.is_in(item, items),
}
_STRICT_OPERATORS: dict[type, Callable[..., Any]] = _OPERATORS | {
    ast.BitAnd: kinds.bitwise(operator.and_),
    ast.BitOr: kinds.bitwise(operator.or_),
    **{node: kinds.ordering(test, strict=True) for node, test in _ORDERINGS.items()},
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
        except kinds.KindError as error:
            self.place.fail(f'in "{self.text}": {error}')
        except MISTAKES as error:
            self.place.fail(f'cannot work out "{self.text}" ({error}); correct the expression')

    def holds(self, scope: Scope) -> bool:
        """Return whether the expression is true; for an array, in every element.

        A number counts as in Python, as stored specs may have it.
        """
        value = self(scope)
        if value is True or value is False:
            return value
        if isinstance(value, str):
            self.place.fail(f'"{self.text}" is the word {value}; give a condition, true or false')
        if isinstance(value, tuple) or (not self.names and value not in (0, 1)):
            self.place.fail(f'in "{self.text}": {kinds.no_condition(value)}')
        return bool(value.all() if isinstance(value, np.ndarray) else value)

    def whole(self, scope: Scope) -> int:
        value = self(scope)
        if not isinstance(value, (int, np.integer)):
            self.place.fail(f'"{self.text}" is {value!r}; a whole number is needed here')
        return int(value)


@dataclass(frozen=True)
class Language:
    """What the expressions of one kind of file may use, beyond the syntax that all share."""

    name: str
    manual: str
    most_depth: int
    functions: Mapping[str, Callable[..., Any]]
    # Functions that get the scope and the text of the call before their arguments.
    scoped_functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # The steps that a slow function takes from a loop's allowance.
    steps: Mapping[str, int] = field(default_factory=dict)
    # What reads each field off a value. Without any, `x.shape` is a name like others.
    fields: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    # What each side of a comparison passes through first.
    compared: Callable[[Any], Any] | None = None
    # Whether to refuse what only a spec may mean, such as `M and N > 1` or `kernel < [3, 3]`.
    is_strict: bool = False

    def compile(self, tree: ast.expr, place: Place, names: Collection[str]) -> Expression:
        """Compile a tree that may use `names`, which its scope must then provide."""
        run = _Compiler(self, place, frozenset(names)).compile(tree)
        text, used = _text_and_names(tree)
        return Expression(text, place, run, used)


@lru_cache(maxsize=4096)
def _text_and_names(tree: ast.expr) -> tuple[str, frozenset[str]]:
    return ast.unparse(tree), names_in(tree)


def parse(text: str, place: Place) -> ast.expr:
    """Parse an expression. Only `Language.compile` checks the tree against the whitelist."""
    if len(text) > MOST_CHARACTERS:
        place.fail(f"an expression may have {MOST_CHARACTERS} characters; name its parts in derive")
    line = " ".join(text.split())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line, mode="eval").body
        slip = next(slips_in(line, tree), "")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        remedy = "write it as in Python, and a range as 1..3"
        if text.count("(") != text.count(")"):
            remedy = (
                "close the bracket; inside [...] or {...}, put quotes round a value with a comma"
            )
        elif _AS_IN_C.search(text):
            remedy = "write and, or and not in place of &&, || and !"
        place.fail(f'cannot read "{text[:60]}" ({getattr(error, "msg", "too deep")}); {remedy}')
    if slip:
        place.fail(f'in "{line[:200]}": {slip}')
    return tree


def constant(word: str) -> bool | float | str | None:
    """Return the flag, number, enum or type that a word stands for without a definition."""
    if word.lower() in ("true", "false"):  # As in YAML, `FALSE` is false, and no enum.
        return word.lower() == "true"
    if _ENUM.fullmatch(word):
        return word
    return type_name(word) if type_name(word) in TYPES else _CONSTANTS.get(word)


def names_in(tree: ast.expr) -> frozenset[str]:
    return frozenset(part.id for part in ast.walk(tree) if isinstance(part, ast.Name))


def with_tuples(value: Any) -> Any:
    """Convert a value that holds lists to the form that expressions work on."""
    return tuple(map(with_tuples, value)) if isinstance(value, list) else value


def with_lists(value: Any) -> Any:
    """Convert an expression's value to what backends see: Python numbers and lists."""
    if isinstance(value, _NUMPY):
        return value.tolist()
    return list(map(with_lists, value)) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class _Compiler:
    language: Language
    place: Place
    names: frozenset[str]
    depth: int = 0
    loops: int = 0

    def fail(self, tree: ast.expr, message: str) -> NoReturn:
        self.place.shifted(tree.col_offset).fail(message)

    @property
    def operators(self) -> Mapping[type, Callable[..., Any]]:
        return _STRICT_OPERATORS if self.language.is_strict else _OPERATORS

    def compile(self, tree: ast.expr) -> Run:
        run = self._compile(tree)
        if not self.loops:
            return run
        called = ast.unparse(tree.func) if isinstance(tree, ast.Call) else ""
        return cost.charged(run, self.language.steps.get(called, 1))

    def _compile(self, tree: ast.expr) -> Run:
        if self.depth > self.language.most_depth:
            self.fail(tree, "this expression is nested too deeply; name its parts in derive")
        inner = _Compiler(self.language, self.place, self.names, self.depth + 1, self.loops)
        match tree:
            case ast.Constant(value) if isinstance(value, int | float | str):
                return lambda _: value
            case ast.Name(name):
                return self._name(tree, name)
            case ast.Attribute(owner, name) if fields := self.language.fields:
                if name not in fields:
                    self.fail(tree, unknown("field", name, fields))
                read, whole = fields[name], inner.compile(owner)
                return lambda scope: read(whole(scope))
            case ast.Attribute(ast.Name(name), "shape"):
                return self._name(tree, f"{name}.shape")
            case ast.List(items) | ast.Tuple(items):
                return inner._list(items)
            case ast.UnaryOp(ast.Not(), operand):
                denied = inner._test(operand)
                return lambda scope: not denied(scope)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                unary, only = _OPERATORS[type(op)], inner.compile(operand)
                return lambda scope: unary(only(scope))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                binary, a, b = self.operators[type(op)], inner.compile(left), inner.compile(right)
                return lambda scope: binary(a(scope), b(scope))
            case ast.BoolOp(op, values):
                return inner._joined(values, stops_at=isinstance(op, ast.Or))
            case ast.Compare(left, ops, rights) if all(type(op) in _OPERATORS for op in ops):
                return inner._comparison([left, *rights], ops)
            case ast.IfExp(test, body, orelse):
                asked, yes, no = inner._test(test), inner.compile(body), inner.compile(orelse)
                return lambda scope: yes(scope) if asked(scope) else no(scope)
            case ast.Subscript(value, index):
                return inner._subscript(value, index)
            case ast.Call(ast.Name(name), args, []):
                return inner._call(tree, name, args)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return inner._comprehension(item, loop)
        self.fail(
            tree,
            f'"{ast.unparse(tree)}" is not part of the {self.language.name} language; '
            f"use arithmetic, comparisons, lists and the functions in {self.language.manual}",
        )

    def _all(self, trees: list[ast.expr]) -> list[Run]:
        return [self.compile(tree) for tree in trees]

    def _test(self, tree: ast.expr) -> Run:
        """Compile what `not` or `if` asks about. An empty shape is false, as in Python."""
        part = self.compile(tree)
        allows_lists = not self.language.is_strict or ".shape" in ast.unparse(tree)
        return lambda scope: kinds.truth(part(scope), allows_lists)

    def _joined(self, trees: list[ast.expr], stops_at: bool) -> Run:
        """As in Python, `and` and `or` give the last value that they look at."""
        parts, is_strict = self._all(trees), self.language.is_strict
        needs_flags = is_strict and any(map(_is_condition, trees))

        def run(scope: Scope) -> Any:
            for part in parts:
                if type(value := part(scope)) is not bool:
                    is_true = kinds.truth(value, allows_lists=not is_strict)
                    if isinstance(value, (np.bool_, np.ndarray)):
                        value = is_true
                    elif needs_flags:
                        raise kinds.no_condition(value)
                if bool(value) is stops_at:
                    break
            return value

        return run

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
        parts = self._all([i.value if isinstance(i, ast.Starred) else i for i in items])
        if len(parts) == 1 and not spread[0]:
            (only,) = parts
            return lambda scope: (only(scope),)
        names = [item.id for item in items if isinstance(item, ast.Name) and item.id in self.names]
        if names and len(names) == len(items) and not self.loops:  # As most shapes are.
            return operator.itemgetter(*names)
        if not any(spread):
            return lambda scope: tuple([part(scope) for part in parts])

        pairs = list(zip(parts, spread, strict=True))

        def run(scope: Scope) -> tuple[Any, ...]:
            values: list[Any] = []
            for part, starred in pairs:
                values.extend(part(scope)) if starred else values.append(part(scope))
                cost.check_length(len(values))
            return tuple(values)

        return run

    def _comparison(self, operands: list[ast.expr], ops: list[ast.cmpop]) -> Run:
        parts, tests = self._all(operands), [self.operators[type(op)] for op in ops]
        words = [each.id for each in operands if isinstance(each, ast.Name)]
        if len(words) == len(operands) and self.names.isdisjoint(words):
            for word in (w for w in words if constant(w) == w and w not in TYPES and self.names):
                self.fail(operands[0], unknown("name", word, self.names))
        if compared := self.language.compared:
            parts = [partial(_applied, compared, part) for part in parts]
        if any(map(_misspells_a_type, operands)):
            parts = [partial(_applied, respelled, part) for part in parts]
        if len(tests) == 1:
            (left, right), (test,) = parts, tests
            return lambda scope: test(left(scope), right(scope))

        def run(scope: Scope) -> Any:
            values = [part(scope) for part in parts]
            result = tests[0](values[0], values[1])
            for position in range(1, len(tests)):
                if result is False and not any(isinstance(v, _NUMPY) for v in values):
                    break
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
        functions, scoped = self.language.functions, self.language.scoped_functions
        if name in scoped:
            text = ast.unparse(tree)
            return lambda scope: scoped[name](scope, text, *arguments(scope))
        if name not in functions:
            self.fail(tree, unknown("function", name, [*functions, *scoped]))
        function = functions[name]
        return lambda scope: function(*arguments(scope))

    def _comprehension(self, item: ast.expr, loop: ast.comprehension) -> Run:
        if not isinstance(loop.target, ast.Name) or self.loops == 2:
            self.fail(item, "a loop takes one name, and loops nest two deep; simplify this one")
        name, source = loop.target.id, self.compile(loop.iter)
        inner = replace(self, names=self.names | {name}, loops=self.loops + 1)
        element, tests = inner.compile(item), list(map(inner._test, loop.ifs))
        most = math.isqrt(cost.MOST_LIST)

        def scopes(scope: Scope) -> Iterator[Scope]:
            if len(values := source(scope)) > most:
                raise ValueError(f"a loop may take {most} steps")
            return cost.turns(scope, name, values)

        def run(scope: Scope) -> tuple[Any, ...]:
            kept = scopes(scope)
            for test in tests:
                kept = filter(test, kept)
            return tuple(map(element, kept))

        return run if self.loops else cost.with_allowance(run)


def _is_condition(tree: ast.expr) -> bool:
    """Return whether a tree's form shows that it is meant to be true or false."""
    if isinstance(tree, ast.BoolOp):
        return any(map(_is_condition, tree.values))
    is_denial = isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not)
    return is_denial or isinstance(tree, ast.Compare)


def _misspells_a_type(tree: ast.expr) -> bool:
    """Return whether a tree spells a type otherwise than we do, as TOSA's `FP32` does."""
    words = (getattr(part, "id", getattr(part, "value", "")) for part in ast.walk(tree))
    return any(isinstance(word, str) and type_name(word) != word for word in words)


def _applied(function: Callable[[Any], Any], part: Run, scope: Scope) -> Any:
    return function(part(scope))
