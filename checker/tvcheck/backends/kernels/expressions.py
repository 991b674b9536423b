"""The sizes and conditions in a kernel's YAML: Python's syntax, but never run as Python.

There are no loops or powers, and arithmetic takes only numbers, so length bounds the cost.
"""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tvcheck.backends.kernels.tensors import FIELDS, Tensor
from tvcore.document import Item
from tvcore.errors import unknown
from tvcore.types import TYPES, respelled, type_name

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
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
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
        try:
            with warnings.catch_warnings(action="ignore"):
                self._function = self._compile(ast.parse(self.text, mode="eval").body)
        except SyntaxError as error:
            is_cut = self.text.count("(") != self.text.count(")")
            remedy = "inside [...], put quotes round a value with a comma" if is_cut else _ALLOWED
            self.fail(f"{error.msg}; {remedy}")
        except (RecursionError, MemoryError):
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
            case ast.Compare(left, signs, rest) if all(type(s) in _COMPARISONS for s in signs):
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
        if name not in names:
            is_text = type_name(name) in TYPES or (name.isupper() and len(name) > 2)
            hint = "; text needs quotes" if is_text else ""
            self.fail(f"for {names['op']}, {unknown('name', name, names)}{hint}")
        return names[name]


def _apply(function: Callable[..., Any], *parts: _Function) -> _Function:
    return lambda names: function(*[part(names) for part in parts])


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
    return all(_COMPARISONS[type(sign)](left, right) for sign, left, right in pairs)
