"""Splits a kernel's condition into clauses, and measures how far a node is from meeting one."""

import ast
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tvcore.errors import UserError
from tvcore.userfiles.expression import parse
from tvcore.userfiles.node_expression import Names, NodeExpression


class Gap(NamedTuple):
    """`distance` is 0 if the clause holds. `sides` are unequal whole numbers that it compares."""

    distance: float
    sides: tuple[tuple[int, int], ...] = ()


class Clause:
    def __init__(self, condition: NodeExpression, tree: ast.expr) -> None:
        self._whole = condition.part(tree)
        self._is_equality = isinstance(tree, ast.Compare) and _is_equality(tree)
        self._pairs = [
            (condition.part(left), condition.part(right))
            for part in ast.walk(tree)
            if isinstance(part, ast.Compare)
            for left, right in zip([part.left, *part.comparators], part.comparators, strict=False)
        ]
        trees = [tree, *(parse(v.item.text(), v.item.place) for v in self._whole.let.values())]
        parts = (part for each in trees for part in ast.walk(each))
        constants = (part.value for part in parts if isinstance(part, ast.Constant))
        # Those in the text, the largest first.
        self.numbers = tuple(sorted({n for n in constants if type(n) is int}, reverse=True))

    def gap(self, names: Names) -> Gap:
        """Two lists that should be equal are as far apart as they have unequal elements."""
        try:
            if self._whole(names):
                return Gap(0)
        except UserError:
            return Gap(math.inf)
        unequal: list[tuple[Any, Any]] = []
        for left, right in self._pairs:
            with suppress(UserError):  # A side may need a comprehension's variable.
                unequal += _unequal(left(names), right(names))
        sides = tuple((a, b) for a, b in unequal if type(a) is type(b) is int)
        return Gap(len(unequal) or 1 if self._is_equality else 1, sides)


def clauses_of(condition: NodeExpression) -> Iterator[Clause]:
    """Yield the parts that `and` joins."""

    def split(tree: ast.expr) -> Iterator[ast.expr]:
        if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
            yield from (part for value in tree.values for part in split(value))
        else:
            yield tree

    return (Clause(condition, tree) for tree in split(condition.tree))


def _is_equality(tree: ast.Compare) -> bool:
    return all(isinstance(op, ast.Eq) for op in tree.ops)


def _unequal(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):  # Further off than any lists of one length.
            yield from [(len(left), len(right))] * (len(left) + len(right) + 1)
        else:
            yield from (pair for pair in zip(left, right, strict=True) if pair[0] != pair[1])
    elif isinstance(right, list):
        yield from ((left, each) for each in right)
    elif left != right:
        yield left, right
