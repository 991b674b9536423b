"""Operators that refuse values of the wrong kind, where Python would give one answer for all.

With `strict`, they also refuse what a spec may mean, and an expression about a node hardly does.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tvcore.model.types import TYPES, type_name

Binary = Callable[[Any, Any], Any]

FLAGS = bool, np.bool_
NUMBERS = int, float, np.number, np.bool_


class KindError(TypeError):
    """Its message has the remedy too."""


def described(value: Any) -> str:
    if isinstance(value, FLAGS):
        return str(value).lower()
    kinds = (
        ("the word ", str),
        ("the list ", tuple),
        ("the number ", NUMBERS),
        ("the array ", np.ndarray),
    )
    return next((kind for kind, types in kinds if isinstance(value, types)), "") + _shown(value)


def _shown(value: Any) -> str:
    text = f"[{', '.join(map(_shown, value[:40]))}]" if isinstance(value, tuple) else str(value)
    return text if len(text) <= 60 else f"{text[:56]} ..."


def no_condition(value: Any) -> KindError:
    remedy = "compare one of its fields, or test len(inputs)"
    if isinstance(value, str):
        remedy = f"write each comparison out, as in x == {value:.40}"
    elif isinstance(value, tuple):
        remedy = "join conditions with and, or test max(x) or len(x)"
    elif isinstance(value, np.ndarray):
        remedy = "use any(x) or all(x)"
    elif isinstance(value, NUMBERS):
        remedy = "compare it, as in x != 0 or x % 4 == 0"
    return KindError(f"{described(value)} is not true or false; to give a condition, {remedy}")


def truth(value: Any, allows_lists: bool) -> bool:
    """Whether a value counts as true. A word or an operand always would, so it is refused."""
    if value is None or isinstance(value, (*NUMBERS, np.ndarray)):
        return bool(value)
    if allows_lists and isinstance(value, tuple):
        return bool(value)
    raise no_condition(value)


def equality(test: Binary) -> Binary:
    def run(a: Any, b: Any) -> Any:
        if (type(a) is not type(b) or type(a) is tuple) and _never_equal(a, b):
            raise _unlike(a, b, "is never equal to")
        return test(a, b)

    return run


def ordering(test: Binary, strict: bool) -> Binary:
    def run(a: Any, b: Any) -> Any:
        if type(a) is not int or type(b) is not int:
            _refuse_unordered(a, b, strict)
        return test(a, b)

    return run


def is_in(item: Any, items: Any) -> bool:
    if not isinstance(items, (tuple, np.ndarray)):
        raise KindError(f"in needs a list, not {described(items)}; write it in square brackets")
    if item in items:
        return True
    if isinstance(items, tuple) and items and all(_never_equal(item, each) for each in items):
        raise _unlike(item, items[0], "is never equal to an element such as")
    return False


def bitwise(join: Binary) -> Binary:
    """For expressions about a node, in which `flag & N > 1` would be `(flag & N) > 1`."""

    def run(a: Any, b: Any) -> Any:
        if _holds_flags(a) != _holds_flags(b) or isinstance(a, str) or isinstance(b, str):
            sign, word = ("&", "and") if join is operator.and_ else ("|", "or")
            raise KindError(
                f"{sign} joins {described(a)} and {described(b)}, before any comparison; "
                f"write {word}, or put brackets round each comparison"
            )
        return join(a, b)

    return run


def _holds_flags(value: Any) -> bool:
    return value.dtype == np.bool_ if isinstance(value, np.ndarray) else isinstance(value, FLAGS)


def _never_equal(a: Any, b: Any) -> bool:
    """A variable may be an enum in one case and a number or list in the next, but not a type."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return bool(a and b) and _never_equal(a[0], b[0])
    for one, other in ((a, b), (b, a)):
        is_type = isinstance(one, str) and type_name(one) in TYPES
        if isinstance(one, tuple) and isinstance(other, NUMBERS):
            return True
        if is_type and isinstance(other, (tuple, *NUMBERS)):
            return True
    return False


def _refuse_unordered(a: Any, b: Any, strict: bool) -> None:
    if isinstance(a, str) or isinstance(b, str):
        word = a if isinstance(a, str) else b
        raise KindError(f"{described(word)} has no order; compare it with ==, != or in")
    if isinstance(a, tuple) and isinstance(b, tuple):
        if strict:
            raise KindError(
                "of two lists, only the first elements that differ would count; "
                "compare each element, or max(x) or min(x)"
            )
    elif _never_equal(a, b):
        raise _unlike(a, b, "cannot be compared with")


def _unlike(a: Any, b: Any, relation: str) -> KindError:
    remedy = "compare a type with a type, such as float32"
    if isinstance(a, tuple) != isinstance(b, tuple) and str not in (type(a), type(b)):
        remedy = "use one element, as in x[0], or max(x), or compare whole lists with =="
    elif isinstance(a, tuple) or isinstance(b, tuple):
        remedy = "compare like with like, and use in to look for a value in a list"
    return KindError(f"{described(a)} {relation} {described(b)}; {remedy}")
