"""Declares a spec's keys once, for both the loader and the JSON Schema that editors use.

The schema is more lenient than `tvgen lint`: most values are expressions, which it cannot check.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tvcore.userfiles.document import Item

Schema = dict[str, Any]

VALUE: Schema = {"type": ["string", "number", "boolean", "array"]}
TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}


@dataclass(frozen=True)
class Key:
    """A key of a mapping. A schema that is slow to make is given as a function."""

    schema: Schema | Callable[[], Schema]
    description: str
    required: bool = False
    # What a top-level key does to the same key in a spec that is extended.
    extending: Literal["replaces", "merges", "appends"] = "replaces"


Keys = Mapping[str, Key]
WHEN = Key(VALUE, "The condition under which this applies.")


def read_keys(item: Item, keys: Keys) -> dict[str, Item]:
    """Read a mapping, and refuse an unknown key or a missing one."""
    return item.mapping(keys, [name for name, key in keys.items() if key.required])


def schema_of(keys: Keys) -> Schema:
    properties = {
        name: (key.schema() if callable(key.schema) else key.schema)
        | {"description": key.description}
        for name, key in keys.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


def either(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def some(item: Schema) -> Schema:
    """Describe a list, for which one value may stand."""
    return either({"type": "array", "items": item}, item)


def named(value: Schema, **known: Schema) -> Schema:
    """Describe a mapping whose keys the user chooses."""
    return {"type": ["object", "null"], "properties": known, "additionalProperties": value}


def suggesting(words: Iterable[str]) -> Schema:
    return either({"enum": sorted(words)}, VALUE)
