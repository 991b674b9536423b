"""Reads `types`: the combinations of element types that an operator takes."""

import itertools
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tvcore.errors import UserError
from tvcore.model.interpreter import enum_of
from tvcore.model.profiles import Profile, parse_profile
from tvcore.model.types import element_type
from tvcore.userfiles.document import Item
from tvgen.language.reading import literal
from tvgen.spec.attributes import attribute_entries
from tvgen.spec.files import built_in_candidates, read_source
from tvgen.spec.model import TypeRow
from tvgen.spec.space import ACCUMULATOR, checked_name

_PROFILE = "profile"
_MOST_ROWS = 256


def read_profile(text: str, item: Item) -> Profile:
    try:
        return parse_profile(text)
    except UserError as error:
        item.place.fail(str(error))


def read_rows(item: Item, attrs: Collection[str]) -> tuple[TypeRow, ...]:
    """Each row gives a type to every type name, and may fix attributes. A list means each."""
    found: list[tuple[dict[str, Any], Profile]] = []
    for row in item.items():
        keys = dict(row.mapping())
        named = keys.pop(_PROFILE, None)
        profile = read_profile(named.text(), named) if named else ()
        if found and keys.keys() != found[0][0].keys():
            row.place.fail(f"give every row the names of the first: {', '.join(found[0][0])}")
        choices = [
            [_value(checked_name(name, entry.key), each, attrs) for each in entry.items()]
            for name, entry in keys.items()
        ]
        if not all(choices):
            row.place.fail("a name in this row has no type; give it one")
        for values in itertools.product(*choices):
            if (assigned := dict(zip(keys, values, strict=True))) in (each for each, _ in found):
                row.place.fail("this row repeats an earlier one; remove it")
            if len(found) == _MOST_ROWS:
                row.place.fail(f"a spec may have {_MOST_ROWS} rows of types; split it")
            found.append((assigned, profile))
    if not found:
        item.key.fail("there are no rows; add one, such as: - {T: float32}")
    every = [[str(value).lower() for value in values.values()] for values, _ in found]
    return tuple(
        TypeRow(_label(words, every), *row) for words, row in zip(every, found, strict=True)
    )


def with_built_in_profiles(op: str, rows: tuple[TypeRow, ...]) -> tuple[TypeRow, ...]:
    """Give a row that names no profile that of the built-in operator's row with its types.

    Otherwise `--require` and `--profile` would pass over a user's cases of a TOSA operator.
    """
    built_in: list[TypeRow] = []
    for path in built_in_candidates(op):
        # No key needs merging: `op`, `types` and `attrs` replace what they extend.
        keys = read_source(path, {}).document.mapping()
        if "op" in keys and keys["op"].text() == op:
            attrs = attribute_entries(keys["attrs"]) if "attrs" in keys else {}
            built_in += read_rows(keys["types"], attrs)

    def profile(row: TypeRow) -> Profile:
        return row.profile or next((b.profile for b in built_in if b.values == row.values), ())

    return tuple(replace(row, profile=profile(row)) for row in rows)


def _value(name: str, item: Item, attrs: Collection[str]) -> Any:
    if name in attrs:
        value = literal(item)
        return enum_of(value) if name == ACCUMULATOR else value
    try:
        return element_type(item.text()).name
    except ValueError as error:
        item.place.fail(str(error))


def _label(words: list[str], every: list[list[str]]) -> str:
    """The row's first value, and each later one in which it differs from a row alike so far."""
    label, alike = [], every
    for place, word in enumerate(words):
        fewer = [other for other in alike if other[place] == word]
        label += [word] * (place == 0 or fewer != alike)
        alike = fewer
    return "-".join(label) or "shape"
