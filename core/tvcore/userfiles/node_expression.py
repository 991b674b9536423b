"""Expressions about one node, as kernels' YAML and known failures have them."""

import ast
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NoReturn

from tvcore.model.types import respelled
from tvcore.userfiles.cost import product
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import MISTAKES, Language, constant, names_in, parse, with_lists
from tvcore.userfiles.node_names import OperandFields
from tvcore.userfiles.scope import Scope, Variable

Names = Mapping[str, Any]

_LONGEST = 400


def _field(field: str, tensor: Any) -> Any:
    if not isinstance(tensor, OperandFields):
        raise TypeError(f"{with_lists(tensor)!s:.80} is not an operand, so it has no {field}")
    return getattr(tensor, field)


def _compared(value: Any) -> Any:
    """Respell types, so that an attribute's `FP32` equals an operand's `float32`."""
    if isinstance(value, OperandFields):
        raise TypeError("an operand cannot be compared; use a field, such as shape or value")
    return respelled(value)


def node_language(name: str, manual: str, fields: Iterable[str]) -> Language:
    """Return the language in which operands have these `fields`."""
    functions: dict[str, Callable[..., Any]] = {
        "min": min,
        "max": max,
        "len": len,
        "sum": lambda values: sum(values),
        "product": product,
        "ceil_div": lambda size, step: -(-size // step),
        "round_up": lambda size, step: -(-size // step) * step,
    }
    readers = {field: partial(_field, field) for field in fields}
    return Language(name, manual, _LONGEST, functions, fields=readers, compared=_compared)


class NodeExpression:
    """An expression that is called with the names of one node, and whose errors name that node."""

    def __init__(self, item: Item, language: Language) -> None:
        self.text, self.place = " ".join(item.text().split()), item.place
        if len(self.text) > _LONGEST:
            self.place.fail(f"an expression has at most {_LONGEST} characters; shorten it")
        tree = parse(self.text, self.place)
        try:
            # Which names there are depends on the node, so any name compiles.
            self._compiled = language.compile(tree, self.place, names_in(tree))
        except RecursionError:
            self.fail("it is nested too deeply; simplify it")
        self.fields = {part.attr for part in ast.walk(tree) if isinstance(part, ast.Attribute)}
        comparisons = [part for part in ast.walk(tree) if isinstance(part, ast.Compare)]
        # The enum values and quoted words that it compares something with.
        self.words = [word for c in comparisons for word in map(_word, ast.walk(c)) if word]

    def __call__(self, names: Names) -> Any:
        others = {
            name: Variable(self.place, partial(self._constant, name, names))
            for name in self._compiled.names - names.keys()
        }
        try:
            return with_lists(self._compiled.run(Scope(names, others)))
        except MISTAKES as error:
            operands = ", ".join(map(str, names["inputs"] + names["outputs"]))
            self.fail(f"{error}, for {names['op']} of {operands}; correct it, or narrow `when`")

    def fail(self, message: str) -> NoReturn:
        self.place.fail(f'in "{self.text}": {message}')

    def _constant(self, name: str, names: Names, _: Scope) -> Any:
        if (value := constant(name)) is None:
            self.fail(f'for {names["op"]}, unknown name "{name}"; choose from {", ".join(names)}')
        return value


def _word(tree: ast.AST) -> str | None:
    match tree:
        case ast.Constant(str() as word):
            return word
        case ast.Name(name) if isinstance(constant(name), str):
            return name
    return None
