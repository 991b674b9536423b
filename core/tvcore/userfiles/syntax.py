"""What the expressions of specs and of kernels' YAML share: their syntax, and their words."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Place

MOST_CHARACTERS = 2000
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}

_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
_ENUM = re.compile(r"[A-Z][A-Z0-9_]{3,}")


def parse(text: str, place: Place) -> ast.expr:
    """The tree, which the caller must check against its whitelist."""
    if len(text) > MOST_CHARACTERS:
        place.fail(f"an expression may have {MOST_CHARACTERS} characters; name its parts in derive")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cut = text.count("(") != text.count(")")
        remedy = (
            "close the bracket; inside [...] or {...}, put quotes round a value with a comma"
            if cut
            else "write it as in Python, and a range as 1..3"
        )
        place.fail(f'cannot read "{text[:60]}" ({getattr(error, "msg", "too deep")}); {remedy}')


def constant(word: str) -> bool | float | str | None:
    """The value of a word that needs no definition: a number, an enum or a type."""
    if word.lower() in ("true", "false"):  # As in YAML, `FALSE` is false, and no enum.
        return word.lower() == "true"
    if _ENUM.fullmatch(word):
        return word
    return type_name(word) if type_name(word) in TYPES else _CONSTANTS.get(word)
