"""The sizes and conditions in a kernel's YAML: Python's syntax, but never run as Python.

There are no loops or powers, and arithmetic takes only numbers, so length bounds the cost.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tvcheck.backends.opencl.user_kernels.tensors import FIELDS, Tensor
from tvcore.errors import unknown
from tvcore.model.types import respelled
from tvcore.userfiles.document import Item
from tvcore.userfiles.syntax import COMPARISONS, constant, parse

Names = Mapping[str, Any]
_Function = Callable[[Names], Any]

_LONGEST = 400
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "len": len,
    "sum": lambda values: sum(map(_number, values)),
    "product": lambda values: math.prod(map(_number, values)),
    "ceil_div": lambda size, step: -(-size // step),
    "round_up": lambda size, step: -(-size // step) * step,
}
_ALLOWED = "use + - * / // %, comparisons, and, or, not, if-else, lists and indices"


class Expression:
    """Called with the names of one node. Every mistake is a UserError at its place in the file."""

    def __init__(self, item: Item) -> None:
        self.text, self.place = " ".join(item.text().split()), item.place
        if len(self.text) > _LONGEST:
            self.place.fail(f"an expression has at most {_LONGEST} characters; shorten it")
        # The enum values and quoted words that it compares something with.
        self.words: list[str] = []
        self.fields: set[str] = set()
        try:
            self._function = self._compile(parse(self.text, self.place))
        except RecursionError:
            self.fail("it is nested too deeply; simplify it")

    def __call__(self, names: Names) -> Any:
        try:
            return self._function(names)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            operands = ", ".join(map(str, names["inputs"] + names["outputs"]))
            self.fail(f"{error}, for {names['op']} of {operands}; correct it, or narrow `when`")

    def fail(self, message: str) -> NoReturn:
        self.place.fail(f'in "{self.text}": {message}')

    def _compile(self, tree: ast.expr | None) -> _Function:
        part = self._compile
        match tree:
            case None:
                return lambda _: None
            case ast.Constant(int() | float() | str() as value):
                return lambda _: value
            case ast.Name(name):
                return lambda names: self._look_up(name, names)
            case ast.List(items) | ast.Tuple(items):
                return self._list(items)
            case ast.Attribute(owner, field):
                if field not in FIELDS:
                    self.fail(unknown("field", field, FIELDS))
                self.fields.add(field)
                return _apply(lambda tensor: _field(tensor, field), part(owner))
            case ast.Subscript(owner, index):
                return _apply(operator.getitem, part(owner), part(index))
            case ast.Slice(start, stop, step):
                return _apply(slice, part(start), part(stop), part(step))
            case ast.UnaryOp(ast.USub(), operand):
                return _apply(operator.neg, part(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return _apply(operator.not_, part(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                numbers = _apply(_number, part(left)), _apply(_number, part(right))
                return _apply(_ARITHMETIC[type(sign)], *numbers)
            case ast.BoolOp(sign, items):
                combine, parts = all if isinstance(sign, ast.And) else any, list(map(part, items))
                return lambda names: combine(each(names) for each in parts)
            case ast.Compare(left, signs, rest) if all(type(s) in COMPARISONS for s in signs):
                self.words += filter(None, map(_word, ast.walk(tree)))
                return _apply(lambda values: _compare(signs, values), self._list([left, *rest]))
            case ast.IfExp(test, body, otherwise):
                condition, first, second = part(test), part(body), part(otherwise)
                return lambda names: first(names) if condition(names) else second(names)
            case ast.Call(ast.Name(name), arguments, []):
                if name not in _FUNCTIONS:
                    self.fail(unknown("function", name, _FUNCTIONS))
                return _apply(_FUNCTIONS[name], *map(part, arguments))
        self.fail(f'"{ast.unparse(tree)}" is not allowed; {_ALLOWED}')

    def _list(self, items: list[ast.expr]) -> _Function:
        return _apply(lambda *values: list(values), *map(self._compile, items))

    def _look_up(self, name: str, names: Names) -> Any:
        if (value := names.get(name, constant(name))) is None:
            self.fail(f'for {names["op"]}, unknown name "{name}"; choose from {", ".join(names)}')
        return value


def _apply(function: Callable[..., Any], *parts: _Function) -> _Function:
    return lambda names: function(*[part(names) for part in parts])


def _word(tree: ast.AST) -> str | None:
    match tree:
        case ast.Constant(str() as word):
            return word
        case ast.Name(name) if isinstance(constant(name), str):
            return name
    return None


def _number(value: Any) -> int | float:
    if not isinstance(value, int | float):
        raise TypeError(f"{value!s:.80} is not a number")
    return value


def _field(tensor: Any, field: str) -> Any:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{tensor!s:.80} is not an operand, so it has no {field}")
    return getattr(tensor, field)


def _compare(signs: list[ast.cmpop], values: list[Any]) -> bool:
    if any(isinstance(each, Tensor) for each in values):
        raise TypeError("an operand cannot be compared; use a field, such as shape or value")
    values = list(map(respelled, values))
    pairs = zip(signs, values, values[1:], strict=False)
    return all(COMPARISONS[type(sign)](left, right) for sign, left, right in pairs)
