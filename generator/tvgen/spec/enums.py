"""Finds misspelt enums in a user's spec. Any word in capitals is an expression, so none shows."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from tvcore.errors import UserError, unknown
from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.expression import constant, parse
from tvgen.spec.files import Source, is_built_in
from tvgen.spec.model import AttributeType

_DEFINING = ("vary", "derive", "types")
_STATING = ("cases", "fast_paths")
_NO_EXPRESSIONS = ("op", "graph", "summary", "extends", "ref", "attrs")
# How alike two words must be, from 0 to 1, for one to count as a slip for the other.
_ALIKE = 0.85


@dataclass(frozen=True)
class _Use:
    """A word that a variable is defined with, stated as, or compared with."""

    variable: str
    word: str
    place: Place
    role: str


def check_enums(
    source: Source,
    names: Collection[str],
    types: Mapping[str, AttributeType],
    references: Collection[Path],
) -> None:
    """Refuse a word that is no value of its variable. `references` are the files of `ref`."""
    own = {file.place.path for file in source.files if not is_built_in(file.place.path)}
    if not own:
        return
    uses = [use for file in source.files for use in _uses(file, names)]
    code = {word for path in references for word in _identifiers(path)}
    for use in uses:
        if use.place.path not in own:
            continue
        known: Collection[str] | None
        if isinstance(declared := types.get(use.variable), tuple):
            known = None if use.word in declared else declared
        else:
            others = [other for other in uses if other.variable == use.variable]
            known = None if use.word in code else _contradicting(use, others, source, own)
        if known is not None:
            problem = unknown(f"value of {use.variable}", use.word, known)
            use.place.fail(
                problem if known else f'"{use.variable}" takes no enum, as {use.word} is'
            )


def _contradicting(
    use: _Use, uses: list[_Use], source: Source, own: Collection[Path]
) -> Collection[str] | None:
    """For a variable with no declared type: its values, if they show the word to be a slip."""
    if any(other.word == use.word and _confirms(other, use, own) for other in uses):
        return None
    inherited = any(
        use.variable in _definitions(file) for file in source.files if file.place.path not in own
    )
    defined = [other for other in uses if other.role in _DEFINING]
    if inherited:
        return {other.word for other in defined if other.place.path not in own}
    # A spec need not list all values of its own variable, so only a near miss is refused.
    words = {other.word for other in defined}
    return words if use not in defined and get_close_matches(use.word, words, 1, _ALIKE) else None


def _confirms(other: _Use, use: _Use, own: Collection[Path]) -> bool:
    """A word is meant if a built-in spec has it, or if the user's has it in two roles."""
    return other.place.path not in own or other.role != use.role


def _identifiers(path: Path) -> list[str]:
    return re.findall(r"\w+", path.read_text(encoding="utf-8", errors="replace"))


def _definitions(file: Item) -> set[str]:
    keys = file.mapping()
    return {name for key in _DEFINING if key in keys for name, _ in _entries(keys[key])}


def _entries(item: Item) -> Iterator[tuple[str, Item]]:
    """The names and values in a mapping, or in a list of mappings."""
    for entry in item.items():
        if isinstance(entry.value, dict):
            yield from entry.value.items()


def _uses(file: Item, names: Collection[str]) -> Iterator[_Use]:
    for key, item in file.mapping().items():
        if key in (*_DEFINING, *_STATING):
            for variable, entry in _entries(item):
                for tree, place in _trees(entry) if variable in names else ():
                    yield from (_Use(variable, word, place, key) for word in _words(tree, names))
        if key not in (*_STATING, *_NO_EXPRESSIONS):
            for tree, place in _trees(item):
                yield from _comparisons(tree, place, names)


def _comparisons(tree: ast.expr, place: Place, names: Collection[str]) -> Iterator[_Use]:
    for comparison in ast.walk(tree):
        if isinstance(comparison, ast.Compare):
            sides = [comparison.left, *comparison.comparators]
            variables = [s.id for s in sides if isinstance(s, ast.Name) and s.id in names]
            for word in (word for side in sides for word in _words(side, names)):
                yield from (_Use(variable, word, place, "compared") for variable in variables)


def _trees(item: Item) -> Iterator[tuple[ast.expr, Place]]:
    """The expressions at any depth in a YAML value."""
    if isinstance(item.value, str):
        with suppress(UserError):  # Ranges and steps have a syntax of their own.
            yield parse(item.value, item.place), item.place
    else:
        for child in item.value.values() if isinstance(item.value, dict) else item.value:
            yield from _trees(child)


def _words(tree: ast.expr, names: Collection[str]) -> Iterator[str]:
    """The enums that an expression may give, as itself or in a list. Types' names are none."""
    word: object = None
    match tree:
        case ast.Name(name) if name not in names:
            word = constant(name)
        case ast.Constant(value):
            word = value
        case ast.List(parts) | ast.Tuple(parts):
            yield from (word for part in parts for word in _words(part, names))
        case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
            yield from (*_words(first, names), *_words(second, names))
        case ast.Subscript(whole) | ast.Starred(whole):
            yield from _words(whole, names)
    if isinstance(word, str) and type_name(word) not in TYPES:
        yield word
