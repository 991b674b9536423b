"""Reads the YAML values of a spec as expressions."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tvcore.userfiles.cost import size_limited
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import Expression, Language, parse
from tvcore.userfiles.scope import Scope
from tvgen.language.functions import FUNCTIONS, draw

SPEC_LANGUAGE = Language(
    name="spec",
    manual="docs/specs.md",
    most_depth=40,
    functions=FUNCTIONS,
    scoped_functions={"draw": draw},
    # A search for factors takes long, and gives few.
    steps={"factors": 5000},
)
# Each text is parsed once, though all the specs of a family inherit it.
_TREES: dict[str, ast.expr] = {}


def expression(item: Item, names: Collection[str]) -> Expression:
    """Compile a YAML value, which may use `names`. A YAML list is a list of expressions."""
    if isinstance(item.value, list):
        parts = [expression(entry, names) for entry in item.value]
        text = f"[{', '.join(part.text for part in parts)}]"
        used = frozenset(name for part in parts for name in part.names)
        return Expression(text, item.place, lambda s: tuple(part(s) for part in parts), used)
    if (text := item.text()) not in _TREES:
        _TREES[text] = parse(text, item.place)
    return SPEC_LANGUAGE.compile(_TREES[text], item.place, names)


def optional(keys: Mapping[str, Item], key: str, names: Collection[str]) -> Expression | None:
    """Compile the value of a key that may be left out."""
    return expression(keys[key], names) if key in keys else None


def literal(item: Item) -> Any:
    """Evaluate a YAML value that may use no names."""
    return expression(item, ())(Scope({}))


def definition(item: Item, names: Collection[str]) -> Expression:
    """Compile a YAML value that gets a name, and so has a limit on its size."""
    plain = expression(item, names)
    return replace(plain, run=size_limited(plain.run)) if plain.names else plain


def span(item: Item, names: Collection[str]) -> tuple[Expression, Expression] | None:
    """Compile the ends of `low..high`, or return None if the value is no such range."""
    if not isinstance(item.value, str) or ".." not in item.value:
        return None
    low, _, high = item.text().partition("..")
    later = item.place.shifted(len(low) + 2)
    return (
        SPEC_LANGUAGE.compile(parse(low, item.place), item.place, names),
        SPEC_LANGUAGE.compile(parse(high, later), later, names),
    )
