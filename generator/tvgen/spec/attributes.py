"""Reads `attrs`: a node's attributes, and the type or the enum's values of each."""

from collections.abc import Collection

from tvcore.errors import unknown
from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Item
from tvgen.spec.files import built_in_candidates, is_built_in, read_source
from tvgen.spec.model import AttributeType


def attribute_entries(item: Item) -> dict[str, Item]:
    """For each attribute, its type as written; that is empty if it has only a name."""
    entries: dict[str, Item] = {}
    for entry in item.items():
        if isinstance(entry.value, dict):
            entries |= entry.value
        else:
            entries[entry.text()] = Item("", entry.place, entry.place)
    return entries


def read_attribute_types(
    keys: dict[str, Item], type_names: Collection[str]
) -> dict[str, AttributeType]:
    """The types that a spec declares, then those of the built-in operator that it describes."""
    entries = attribute_entries(keys["attrs"]) if "attrs" in keys else {}
    declared = {name: entry for name, entry in entries.items() if entry.value != ""}
    if "ref" in keys:
        # The user's own reference may take more than the built-in one does.
        declared = {n: entry for n, entry in declared.items() if not is_built_in(entry.place.path)}
    elif entries.keys() - declared.keys():
        declared = _built_in_entries(keys["op"].text()) | declared
    types = {name: _read(declared[name], type_names) for name in entries if name in declared}
    return {name: type for name, type in types.items() if type}


def _built_in_entries(op: str) -> dict[str, Item]:
    entries: dict[str, Item] = {}
    for path in built_in_candidates(op):
        # No key needs merging: `op` and `attrs` replace what they extend.
        keys = read_source(path, {}).document.mapping()
        if "attrs" in keys and keys["op"].text() == op:
            entries |= attribute_entries(keys["attrs"])
    return {name: entry for name, entry in entries.items() if entry.value != ""}


def _read(item: Item, type_names: Collection[str]) -> AttributeType | None:
    """None for a built-in spec's type name that the user's rows of types do not have."""
    if isinstance(item.value, list) and item.value:
        return tuple(word.text() for word in item.value)
    if (name := item.text()) in type_names:
        return name
    if type_name(name) in TYPES:
        return type_name(name)
    if not is_built_in(item.place.path):
        problem = unknown("type", name, [*TYPES, *type_names])
        item.place.fail(f"{problem} (or list an enum's values in [...])")
    return None
