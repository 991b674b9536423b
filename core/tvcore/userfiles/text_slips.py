"""Slips that show in an expression's text. Python would take each, and mean something else."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, pairwise

from tvcore.errors import unknown
from tvcore.model.types import TYPES, respelled, type_name
from tvcore.userfiles.built_in_names import ATTRIBUTE_WORDS, ENUM_WORDS

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_CODE = re.compile(r"\b(and|or|if|else|for)\b|[^\w\s.'#]")
# Many specs have a variable of this name.
_TYPES = TYPES.keys() - {"shape"}
_LIKE_A_TYPE = re.compile(r"(?i)(b?f[a-z]*|[su]?int|[isu])\d+\w*|double|u?(int|char|short|long)")
_BITWISE = {ast.BitAnd: ("&", "and"), ast.BitOr: ("|", "or")}


def slips_in(text: str, tree: ast.expr) -> Iterator[str]:
    """Yield each slip with its remedy. `text` is the one line that `tree` was parsed from."""
    if _CODE.search(_QUOTED.sub("", text).partition("#")[2]):
        yield "all that follows # would be left out; move the comment above the key"
    for part in ast.walk(tree):
        yield from (constant_as_condition(each) for each in _asked(part) if is_literal(each))
        if isinstance(part, ast.BoolOp):
            yield from clashes(part.values, isinstance(part.op, ast.And))
        elif isinstance(part, ast.Compare):
            yield from _unbracketed(text.encode(), part)
            sides = {getattr(side, "id", "") for side in (part.left, *part.comparators)}
            if "nan" in sides and isinstance(part.ops[0], ast.Eq | ast.NotEq):
                yield "nothing equals nan, not even a NaN; to find one in x, write x != x"


def constant_as_condition(tree: ast.expr) -> str:
    return (
        f"{ast.unparse(tree)} alone is no condition; write each comparison out, as in "
        "x == 1 or x == 2, or x in [1, 2]"
    )


def is_literal(tree: ast.expr) -> bool:
    """Whether a tree is surely a number, a word or a list, and so neither true nor false."""
    match tree:
        case ast.Name(name):
            return name in ATTRIBUTE_WORDS or name in _TYPES
        case ast.Constant(value) | ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant(value)):
            return not isinstance(value, bool)
    return isinstance(tree, ast.List | ast.Tuple)


def clashes(conditions: Sequence[ast.expr], must_all_hold: bool) -> Iterator[str]:
    """Find `x == 1 and x == 2`, which never holds, and `x != 1 or x != 2`, which always does."""
    stated: dict[str, list[tuple[ast.expr, object]]] = {}
    for condition in conditions:
        match condition:
            case ast.Compare(left, [test], [right]) if (
                isinstance(test, ast.Eq if must_all_hold else ast.NotEq)
                and (value := _value(right)) is not None
            ):
                stated.setdefault(ast.unparse(left), []).append((right, value))
    for subject, values in stated.items():
        for (first, a), (second, b) in combinations(values[:2], 2):
            if a == b:
                continue
            one, other = ast.unparse(first), ast.unparse(second)
            if must_all_hold:
                problem = f"all of these must hold, and {subject} is never both {one} and {other}"
                yield f"{problem}; write {subject} in [{one}, {other}]"
            else:
                problem = f"{subject} always differs from {one} or from {other}"
                yield f"{problem}; write {subject} not in [{one}, {other}]"


def self_comparisons(tree: ast.expr) -> Iterator[str]:
    """Find `x == x`. A test for NaN, of data or as `x != x`, is no slip."""
    for part in (part for part in ast.walk(tree) if isinstance(part, ast.Compare)):
        for test, (a, b) in zip(part.ops, pairwise([part.left, *part.comparators]), strict=True):
            fields = {each.attr for each in ast.walk(a) if isinstance(each, ast.Attribute)}
            may_seek_nan = fields & {"data", "value"} if fields else isinstance(test, ast.NotEq)
            if not may_seek_nan and ast.dump(a) == ast.dump(b):
                yield f"{ast.unparse(a)} is compared with itself; correct one side"


def foreign_types(tree: ast.expr, defined: Collection[str]) -> Iterator[str]:
    """Find `x.type != fp64`, even in a condition that no case of today's suite gets as far as."""
    for part in (part for part in ast.walk(tree) if isinstance(part, ast.Compare)):
        sides = [part.left, *part.comparators]
        if any(isinstance(side, ast.Attribute) and side.attr == "type" for side in sides):
            for item in (item for side in sides for item in getattr(side, "elts", [side])):
                word = getattr(item, "id", "")
                if _LIKE_A_TYPE.fullmatch(word) and word not in defined:
                    yield from [unknown("type", word, _TYPES)] * (type_name(word) not in TYPES)


def _asked(tree: ast.AST) -> Sequence[ast.expr]:
    """The children that count as true or false."""
    match tree:
        case ast.BoolOp(_, values) | ast.comprehension(ifs=values):
            return values
        case ast.UnaryOp(ast.Not(), test) | ast.IfExp(test):
            return [test]
    return []


def _value(tree: ast.expr) -> object:
    """None unless it is surely a constant. Another word in capitals may be a variable."""
    match tree:
        case ast.Name(name) if name in ENUM_WORDS or type_name(name) in _TYPES:
            return type_name(name)
        case ast.List(items) | ast.Tuple(items):
            values = tuple(map(_value, items))
            return None if None in values else values
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return respelled(tree.value) if isinstance(tree, ast.Constant) else None


def _unbracketed(text: bytes, comparison: ast.Compare) -> Iterator[str]:
    """Find `a > 1 & b > 1` and `a == 1 | 2`, in which `&` and `|` are worked out first."""
    sides = [comparison.left, *comparison.comparators]
    for at, side in enumerate(sides[1:], 1):
        if isinstance(side, ast.BinOp) and type(side.op) in _BITWISE:
            is_bracketed = text[: side.col_offset].rstrip().endswith(b"(")
            is_between = at < len(sides) - 1
            if not is_bracketed and (
                is_between or None not in map(_value, (side.left, side.right))
            ):
                sign, word = _BITWISE[type(side.op)]
                yield (
                    f"{ast.unparse(side)} is worked out before the comparison; write each "
                    f"comparison out, and join them with {word}, or as in (a > 1) {sign} (b > 1)"
                )
