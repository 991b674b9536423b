"""Finds comparisons with a constant that no node of some operators could ever equal.

One node seldom shows that, since its shape may have another rank than the next one's. So what
each constant is compared with is watched over the nodes of a suite.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from tvcore.errors import UserError, count, unknown
from tvcore.model.types import TYPES, respelled
from tvcore.userfiles.built_in_names import (
    ENUM_WORDS,
    ENUMS,
    MIXED,
    OF_FIXED_RANK,
    built_in_operators,
)
from tvcore.userfiles.expression import constant, names_in
from tvcore.userfiles.kinds import NUMBERS, described
from tvcore.userfiles.node_expression import Names, NodeExpression

# Only the suite knows a user's enum, and it may lack a value. A word this like one is a slip.
_NEAR = 0.8


@dataclass
class _Comparison:
    """A `subject` and a constant: a word, a number, or a tuple as long as the list written."""

    whole: NodeExpression
    subject: NodeExpression
    constant: Any
    # The constant's text.
    written: str
    # What the subject has been: its words, and one value of each other kind or length.
    words: set[str] = field(default_factory=set)
    others: dict[int | None, Any] = field(default_factory=dict)
    # Whether the subject may be a word in one case and a number in another.
    may_mix: bool = False


class Comparisons:
    """Those that `expressions` make about the nodes of `ops`. Show it nodes, then ask for slips."""

    def __init__(self, expressions: Iterable[NodeExpression], ops: Collection[str]) -> None:
        self._ops = frozenset(ops)
        self._is_built_in = self._ops <= built_in_operators()
        self._seen_ops: set[str] = set()
        self._known = {*ENUM_WORDS, *TYPES, *built_in_operators(), *ops}
        wholes = {each.text: each for whole in expressions for each in whole.with_named_values()}
        self._open = [
            each
            for whole in wholes.values()
            for each in _comparisons(whole)
            if not isinstance(each.constant, tuple) or self._has_fixed_length(each.subject.tree)
        ]

    def see(self, names: Names, parameters: Collection[str] = ()) -> None:
        """Note a node. `parameters` are those of its names that are no attributes."""
        self._seen_ops.add(names["op"].lower())
        if self._open:
            self._known.update(value for value in names.values() if isinstance(value, str))
            mixed = MIXED.intersection(parameters) if self._is_built_in else parameters
            self._open = [each for each in self._open if not self._settles(each, names, mixed)]

    @property
    def is_in_doubt(self) -> bool:
        """Whether more nodes could change the slips."""
        return any(each.words or each.others or self._is_unknown(each) for each in self._open)

    def slips(self) -> Iterator[tuple[NodeExpression, str]]:
        for each in self._open:
            if problem := self._wrong_kind(each) or self._wrong_word(each):
                yield each.whole, problem

    def _has_fixed_length(self, tree: ast.expr) -> bool:
        match tree:
            case ast.Subscript(whole, ast.Slice() as ends):
                return not names_in(ends) and self._has_fixed_length(whole)
            case ast.Name() | ast.Attribute(_, "shape"):
                return self._ops <= OF_FIXED_RANK
        return False

    def _settles(self, each: _Comparison, names: Names, mixed: Collection[str]) -> bool:
        """Note the subject's value, and say whether the comparison has proved sound."""
        if each.written in names:  # It is a name after all.
            return True
        each.may_mix |= not names_in(each.subject.tree).isdisjoint(mixed)
        # A subject may need a guard, a loop's variable, or a call's memory.
        with suppress(UserError):
            value = respelled(each.subject.value(names))
            if isinstance(value, str):
                each.words.add(value)
            elif isinstance(value, (tuple, *NUMBERS)):
                each.others.setdefault(_length(value), value)
            else:
                return True
        if _is_constant(each.subject, names):
            return False
        if not isinstance(each.constant, str):
            return _length(each.constant) in each.others
        enums = self._enums(each) or [each.words]
        return all(respelled(each.constant) in values for values in enums)

    def _enums(self, each: _Comparison) -> list[Collection[str]]:
        """The whole enums, if any are known, that the subject's words may be from."""
        tree = each.subject.tree
        if isinstance(tree, ast.Attribute) and tree.attr == "type":
            return [TYPES]
        if each.subject.text == "op":
            return [built_in_operators() | self._ops] if self._is_built_in else []
        if not self._is_built_in or not each.words:
            return []
        if each.words.issubset(ENUMS.get(each.subject.text, ())):
            return [ENUMS[each.subject.text]]
        return [values for values in (*ENUMS.values(), TYPES) if each.words.issubset(values)]

    def _wrong_kind(self, each: _Comparison) -> str:
        subject = each.subject.text
        if each.words == {constant(subject)} or each.words == {subject.strip("'\"")}:
            return f"{subject} and {each.written} are both constants; name an attribute or a field"
        if isinstance(each.constant, str) or not each.others:
            if each.may_mix or (isinstance(each.constant, str) and each.words):
                return ""
            for value in (*sorted(each.words), *each.others.values()):
                return (
                    f"{subject} is never {described(each.constant)}; "
                    f"compare it with a value such as {described(value)}"
                )
        elif isinstance(each.constant, tuple) and self._seen_ops >= self._ops:
            for length in filter(None, each.others):
                return (
                    f"{subject} has {count(length, 'element')}, so it is never {each.written}; "
                    "give them all, or compare one element or a slice"
                )
        return ""

    def _wrong_word(self, each: _Comparison) -> str:
        if not isinstance(word := each.constant, str):
            return ""
        if enums := self._enums(each):
            values = set[str]().union(*enums)
            return "" if respelled(word) in values else _not_among(word, values)
        if not self._is_unknown(each):
            return ""
        by_case = {known.lower() for known in self._known}
        # With no words of its own, the subject is no enum that a user's spec has added.
        is_slip = self._is_built_in and self._seen_ops and not each.words
        if is_slip or get_close_matches(word.lower(), by_case, 1, _NEAR):
            return unknown("value", word, self._known)
        return ""

    def _is_unknown(self, each: _Comparison) -> bool:
        return isinstance(each.constant, str) and respelled(each.constant) not in self._known


def _not_among(word: str, values: Collection[str]) -> str:
    """`Q4_O` is as near to `Q4_K` as to `Q4_0`, so a guess among like values would mislead."""
    if values in ENUMS.values() and len(get_close_matches(word.upper(), values)) > 1:
        return f'unknown value "{word}"; choose from {", ".join(sorted(values))}'
    return unknown("value", word, values)


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, tuple) else None


def _is_constant(subject: NodeExpression, names: Names) -> bool:
    return isinstance(_constant(subject.tree, subject), str) and subject.text not in names


def _comparisons(whole: NodeExpression) -> Iterator[_Comparison]:
    for part in (part for part in ast.walk(whole.tree) if isinstance(part, ast.Compare)):
        for test, sides in zip(part.ops, pairwise([part.left, *part.comparators]), strict=True):
            for subject, other in _pairs(test, *sides):
                if _constant(other, whole) is None:
                    subject, other = other, subject
                if (value := _constant(other, whole)) is not None:
                    yield _Comparison(whole, whole.part(subject), value, ast.unparse(other))


def _pairs(test: ast.cmpop, a: ast.expr, b: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """What a comparison tests for equality, down to the elements of written lists."""
    if isinstance(test, ast.In | ast.NotIn):
        if (items := _items(b)) is not None:
            yield from (pair for item in items for pair in _pairs(ast.Eq(), a, item))
        elif isinstance(b, ast.ListComp | ast.GeneratorExp):
            yield b.elt, a
    elif isinstance(test, ast.Eq | ast.NotEq):
        if (first := _items(a)) and (second := _items(b)):
            yield from (p for ab in zip(first, second, strict=False) for p in _pairs(test, *ab))
        elif isinstance(b, ast.IfExp):
            yield from (*_pairs(test, a, b.body), *_pairs(test, a, b.orelse))
        else:
            yield a, b


def _items(tree: ast.expr) -> list[ast.expr] | None:
    is_plain = isinstance(tree, ast.List | ast.Tuple) and not any(
        isinstance(item, ast.Starred) for item in tree.elts
    )
    return tree.elts if is_plain else None  # type: ignore[attr-defined]


def _constant(tree: ast.expr, whole: NodeExpression) -> Any:
    match tree:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return value
        case ast.Name(name) if name not in whole.all_named:
            return constant(name)
    return None if (items := _items(tree)) is None else tuple(map(ast.unparse, items))
