"""Tells whether a stored spec extends a graph of version 1, whose name is now an operator's."""

import re
from collections.abc import Mapping
from pathlib import Path

from tvcore.userfiles.document import Item, read_document

# The graphs of version 1 whose names went to operators: the file of each, and the names in it.
RENAMED_GRAPHS = {
    "softmax": ("softmax_steps", "N C x no_shift"),
    "attention": (
        "attention_block",
        "S D E x to_query to_key to_value to_output mask gamma beta zero no_shift temperature "
        "by_head joined first second one_head",
    ),
}
_GRAPH_KEYS = {"graph", "steps", "graphs", "calls"}
_OPERATOR_KEYS = {"accuracy", "attrs", "rules", "needs", "inplace", "monotonic", "ref"}


def means_graph(operator: Path, own: Mapping[str, Item]) -> bool:
    """Whether a spec with the keys `own` extends the graph that had a built-in file's name.

    It means the graph unless it says something that only the operator has, and nothing that only
    the graph has.
    """
    if operator.stem not in RENAMED_GRAPHS:
        return False
    if "op" in own or own.keys() & _GRAPH_KEYS:
        return "op" not in own
    defined, set_only = _names(own, "vary", "derive", "inputs"), _names_set(own)
    operator_names = _names_in(operator)
    graph_names = set(RENAMED_GRAPHS[operator.stem][1].split())
    if (defined | set_only) & graph_names - operator_names:
        return True
    # A name that the spec both defines and uses may be a helper of its own.
    used = {word for key in ("vary", "derive") if key in own for word in _words(own[key])}
    named = (defined | set_only) - (defined & used)
    return not (named & operator_names - graph_names or own.keys() & _OPERATOR_KEYS)


def _names_in(spec: Path) -> set[str]:
    """The variables and inputs of a built-in spec, and of those beside it that it extends."""
    keys = read_document(spec).mapping()
    parents = keys["extends"].items() if "extends" in keys else ()
    inherited = (_names_in(spec.with_stem(parent.text())) for parent in parents)
    return _names(keys, "vary", "derive", "inputs").union(*inherited)


def _names(keys: Mapping[str, Item], *sections: str) -> set[str]:
    return {name for section in sections if section in keys for name in keys[section].mapping()}


def _names_set(own: Mapping[str, Item]) -> set[str]:
    """The variables and operands to which cases, data sets and limits give values."""
    entries = [item for key in ("cases", "fast_paths") if key in own for item in own[key].items()]
    recipes = own["data"].items() if "data" in own else []
    entries += [
        body for item in recipes if isinstance(item.value, dict) for body in item.value.values()
    ]
    return _names(own, "limits").union(*(entry.mapping() for entry in entries))


def _words(item: Item) -> list[str]:
    if isinstance(item.value, str):
        return re.findall(r"\w+", item.value)
    parts = item.value.values() if isinstance(item.value, dict) else item.value
    return [word for part in parts for word in _words(part)]
