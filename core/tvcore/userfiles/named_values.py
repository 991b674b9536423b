"""Reads the key `let`, which gives names to expressions about a node."""

import keyword
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tvcore.userfiles.built_in_names import ATTRIBUTE_WORDS
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import constant, names_in, parse


class NamedValue(NamedTuple):
    """A line of `let`. With several `names`, each stands for one element of the value."""

    key: str
    names: tuple[str, ...]
    item: Item
    # The names that its expression reads.
    reads: frozenset[str]


Let = Mapping[str, NamedValue]


def read_let(item: Item | None) -> Let:
    found: dict[str, NamedValue] = {}
    for key, value in (item.mapping() if item else {}).items():
        names = tuple(name.strip() for name in key.split(","))
        named = NamedValue(key, names, value, names_in(parse(value.text(), value.place)))
        for name in names:
            if len(names) == 1 or name != "_":
                check_name(name, value, found)
                found[name] = named
    return found


def check_name(name: str, item: Item, taken: Iterable[str]) -> None:
    """Refuse a new name that expressions could not tell from another. `item` is its value."""
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        item.key.fail(f'"{name}" is no name; use letters, digits and _')
    # Any other word in capitals is an enum only for as long as nothing defines it.
    is_free = constant(name) is None or (constant(name) == name and name.isupper())
    if name in taken or name in ATTRIBUTE_WORDS or not is_free:
        item.key.fail(f'"{name}" already means something; choose another name')


def reached(let: Let, names: Iterable[str]) -> Let:
    """Return the named values among `names`, and those that they read in turn."""
    found: dict[str, NamedValue] = {}
    waiting = sorted(names)
    for name in waiting:
        if name in let and name not in found:
            found[name] = let[name]
            waiting += sorted(let[name].reads)
    return found
