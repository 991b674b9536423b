"""Brings what a spec of an earlier release says up to date, so that stored specs still build."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tvcore.userfiles.document import Item

# In version 1, the formulas of pow and resize became NaN where TOSA accepts anything.
_POW_ERROR = "result * expm1(inner) + outer"
_POW_BOUND = "where((input1 == 0) | (input2 == 0), 0, {})"
_RESIZE_BOUND = "max(20 * relative(max(abs(input)), T), 0.006 * max(abs(input)))"
_BOUNDS = {
    _RESIZE_BOUND: f"{_RESIZE_BOUND} if all(finite(input)) else inf",
    _POW_BOUND.format(_POW_ERROR): _POW_BOUND.format(
        f"where(finite({_POW_ERROR}), {_POW_ERROR}, inf)"
    ),
}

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


def migrate_bound(item: Item) -> Item:
    """The formula of a `bound`, with `inf` written out where a released spec only implied it."""
    is_outdated = isinstance(item.value, str) and item.text() in _BOUNDS
    return replace(item, value=_BOUNDS[item.text()]) if is_outdated else item


def means_graph(name: str, own: Mapping[str, Item], operator: Mapping[str, Item]) -> bool:
    """Whether a spec with the keys `own` extends the graph that version 1 called `name`.

    `operator` has the keys of the operator that has the name now. A spec means the graph unless
    it says something that only the operator has, and nothing that only the graph has.
    """
    if "op" in own or own.keys() & _GRAPH_KEYS:
        return "op" not in own
    defined, set_only = _names(own, "vary", "derive", "inputs"), _names_set(own)
    operator_names = _names(operator, "vary", "derive", "inputs")
    graph_names = set(RENAMED_GRAPHS[name][1].split())
    if (defined | set_only) & graph_names - operator_names:
        return True
    # A name that the spec both defines and uses may be a helper of its own.
    used = {word for key in ("vary", "derive") if key in own for word in _words(own[key])}
    named = (defined | set_only) - (defined & used)
    return not (named & operator_names - graph_names or own.keys() & _OPERATOR_KEYS)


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
