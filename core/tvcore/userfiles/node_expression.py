"""Expressions about one node, as kernels' YAML and known failures have them."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from tvcore.model.types import TYPES, respelled
from tvcore.userfiles.cost import check_length, product, size_limited
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import MISTAKES, Language, constant, names_in, parse, with_lists
from tvcore.userfiles.kinds import FLAGS, KindError, no_condition
from tvcore.userfiles.named_values import Let, reached
from tvcore.userfiles.node_names import OperandFields
from tvcore.userfiles.scope import Scope, Variable
from tvcore.userfiles.text_slips import (
    clashes,
    constant_as_condition,
    foreign_types,
    is_literal,
    self_comparisons,
)

Names = Mapping[str, Any]

_LONGEST = 400
_FLOAT32 = TYPES["float32"]


def _field(field: str, tensor: Any) -> Any:
    if not isinstance(tensor, OperandFields):
        raise TypeError(f"{with_lists(tensor)!s:.80} is not an operand, so it has no {field}")
    return getattr(tensor, field)


def _compared(value: Any) -> Any:
    """Respell types, so that an attribute's `FP32` equals an operand's `float32`.

    Round floats as attributes are, so that `epsilon == 1e-6` can hold.
    """
    if isinstance(value, float) and _FLOAT32.smallest_normal <= abs(value) <= _FLOAT32.highest:
        return float(_FLOAT32.dtype.type(value))
    if isinstance(value, tuple) and any(isinstance(item, float) for item in value):
        return tuple(map(_compared, value))
    if isinstance(value, OperandFields):
        raise TypeError("an operand cannot be compared; use a field, such as shape or value")
    return respelled(value)


def _with_rank(value: Any, rank: int) -> Any:
    """Put axes of length 1 before those of an operand or a shape."""
    shape = value.shape if isinstance(value, OperandFields) else value
    if len(shape) > rank:
        raise ValueError(f"{with_lists(value)!s:.80} has more than {rank} axes")
    check_length(rank)
    shape = (1,) * (rank - len(shape)) + shape
    if isinstance(value, OperandFields):
        return replace(value, operand=replace(value.operand, shape=shape))
    return shape


def node_language(
    name: str, manual: str, fields: Iterable[str], **more: Callable[..., Any]
) -> Language:
    """Return the language in which operands have these `fields`, with `more` functions."""
    functions: dict[str, Callable[..., Any]] = {
        "min": min,
        "max": max,
        "len": len,
        "sum": lambda values: sum(values),
        "product": product,
        "ceil_div": lambda size, step: -(-size // step),
        "round_up": lambda size, step: -(-size // step) * step,
        "with_rank": _with_rank,
    }
    readers = {field: partial(_field, field) for field in fields}
    functions |= more
    return Language(
        name, manual, _LONGEST, functions, fields=readers, compared=_compared, is_strict=True
    )


def parted(item: Item) -> list[Item]:
    """Return the expressions of a list, or those that commas part in one text."""
    if not isinstance(item.value, str) or "," not in item.value:
        return item.items()
    # Without the brackets, Python allows no star.
    text = f"[{' '.join(item.text().split())}]"
    tree = parse(text, item.place.shifted(-1))
    if not isinstance(tree, ast.List):
        return [item]
    return [
        Item(ast.get_source_segment(text, part) or "", place, item.key)
        for part in tree.elts
        for place in [item.place.shifted(part.col_offset - 1)]
    ]


class NodeExpression:
    """An expression that is called with the names of one node, and whose errors name that node.

    A value of `let` is worked out only if it is read, so it may suit only some nodes.
    """

    def __init__(self, item: Item, language: Language, let: Let | None = None) -> None:
        self.text, self.place = " ".join(item.text().split()), item.place
        if len(self.text) > _LONGEST:
            self.place.fail(f"an expression has at most {_LONGEST} characters; shorten it")
        self.tree = tree = parse(self.text, self.place)
        try:
            # Which names there are depends on the node, so any name compiles.
            self._compiled = language.compile(tree, self.place, names_in(tree))
            for slip in (*self_comparisons(tree), *foreign_types(tree, let or ())):
                self.fail(slip)
        except RecursionError:
            self.fail("it is nested too deeply; simplify it")
        self._language, self.all_named = language, let or {}
        self.let = reached(self.all_named, self._compiled.names)
        self._named = {name: NodeExpression(each.item, language) for name, each in self.let.items()}
        self._names = self._compiled.names.union(*(each.reads for each in self.let.values()))
        self.fields: set[str] = {p.attr for p in ast.walk(tree) if isinstance(p, ast.Attribute)}
        for named in self._named.values():
            self.fields |= named.fields

    def __call__(self, names: Names) -> Any:
        return with_lists(self.value(names))

    def holds(self, names: Names) -> bool:
        """Return the value of a condition, which must be true or false."""
        value = self.value(names)
        if not isinstance(value, FLAGS) and not isinstance(with_lists(value), bool):
            self.fail(f"for {names['op']}, {no_condition(value)}")
        return bool(value)

    def value(self, names: Names) -> Any:
        """Return the value as expressions hold it: with tuples for lists, and arrays as arrays."""
        others = {
            name: Variable(self.place, partial(self._constant, name, names))
            for name in self._names - names.keys()
        }
        for name, named in self.let.items():
            if name in names:
                named.item.key.fail(f'for {names["op"]}, "{name}" is taken; choose another name')
            part = partial(self._named[name]._named_value, named.names, name, names)
            others[name] = Variable(named.item.key, size_limited(part))
        return self._run(names, Scope(names, others))

    def part(self, tree: ast.expr) -> "NodeExpression":
        """Return a part of `tree` as an expression of its own, with the same named values."""
        item = Item(ast.get_source_segment(self.text, tree) or "", self.place, self.place)
        return NodeExpression(item, self._language, self.all_named)

    def with_named_values(self) -> list["NodeExpression"]:
        """Return this expression, and those of the named values that it reads."""
        items = (named.item for named in self.let.values())
        return [self, *(NodeExpression(item, self._language, self.all_named) for item in items)]

    def fail(self, message: str) -> NoReturn:
        self.place.fail(f'in "{self.text}": {message}')

    def fail_for(self, names: Names, problem: object) -> NoReturn:
        """Report a mistake that may show only with this node."""
        operands = ", ".join(map(str, names["inputs"] + names["outputs"]))
        self.fail(f"{problem}, for {names['op']} of {operands}; correct it, or narrow `when`")

    def _run(self, names: Names, scope: Scope) -> Any:
        try:
            return self._compiled.run(scope)
        except KindError as error:
            self.fail(f"for {names['op']}, {error}")
        except MISTAKES as error:
            self.fail_for(names, error)

    def _named_value(self, parts: Sequence[str], part: str, names: Names, scope: Scope) -> Any:
        """Return what a line of `let` gives to one of its names."""
        value = self._run(names, scope)
        if len(parts) == 1:
            return value
        if not isinstance(value, tuple) or len(value) != len(parts):
            self.fail_for(names, f"{with_lists(value)!s:.80} is no list of {len(parts)} values")
        return value[parts.index(part)]

    def _constant(self, name: str, names: Names, _: Scope) -> Any:
        if (value := constant(name)) is None:
            reader = next((e for e in self._named.values() if name in e._compiled.names), self)
            remedy = f"choose from {', '.join([*names, *self.all_named])}"
            if name in ("type", "dtype"):
                remedy = "each operand has its own type, as in outputs[0].type"
            reader.fail(f'for {names["op"]}, unknown name "{name}"; {remedy}')
        return value


def read_conditions(item: Item, language: Language, let: Let | None = None) -> list[NodeExpression]:
    """Read a key `when`: a list of conditions, or a text with commas between them."""
    if item.value == "":
        item.key.fail("this has no value; give it one, or remove the line")
    found = [NodeExpression(part, language, let) for each in item.items() for part in parted(each)]
    for condition in (each for each in found if is_literal(each.tree)):
        condition.fail(constant_as_condition(condition.tree))
    for slip in clashes([condition.tree for condition in found], must_all_hold=True):
        item.place.fail(slip)
    return found
