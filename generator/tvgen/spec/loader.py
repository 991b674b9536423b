"""Declares a spec's top-level keys, and reads one spec file into a `Spec`."""

import ast
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from tvcore.errors import unknown
from tvcore.model.case import GRAPH
from tvcore.model.types import TYPES
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import Expression, parse
from tvcore.userfiles.scope import Scope, Variable
from tvgen.language.reading import SPEC_LANGUAGE, definition, expression, optional
from tvgen.spec.accuracy import ACCURACY, read_accuracy
from tvgen.spec.attributes import attribute_entries, read_attribute_types
from tvgen.spec.blame import blaming_user
from tvgen.spec.broadcast import add_broadcast, broadcast_names
from tvgen.spec.enums import check_enums
from tvgen.spec.files import Source, built_in_files, is_built_in, read_source
from tvgen.spec.keys import (
    FLAG,
    TEXT,
    VALUE,
    Key,
    Keys,
    Schema,
    either,
    named,
    read_keys,
    schema_of,
    some,
    suggesting,
)
from tvgen.spec.model import (
    ROW,
    SMALL,
    TAILS,
    Factor,
    GraphBody,
    GraphSpec,
    OperandSpec,
    OperatorSpec,
    Space,
    Spec,
    TypeRow,
)
from tvgen.spec.operands import INPUTS, OUTPUTS, read_operands
from tvgen.spec.pins import read_pins
from tvgen.spec.reference import find_reference
from tvgen.spec.space import (
    VARIABLE,
    add_choice,
    add_factor,
    add_variable,
    checked_name,
    read_domain,
)
from tvgen.spec.steps import BODY_KEYS, read_graph
from tvgen.spec.type_rows import read_profile, read_rows, with_built_in_profiles
from tvgen.spec.values import (
    DATA,
    LIMITS,
    general_data,
    read_data,
    read_limits,
    refuse_unlimited_integers,
)
from tvgen.spec.window import WINDOW_KEYS, add_window, window_names
from tvref.registry import references

_TYPE_NAMES = some(suggesting(TYPES))
_COMMON_KEYS = {
    "summary": Key(TEXT, "A line for people."),
    "extends": Key(
        lambda: some(suggesting(built_in_files())), "Specs to start from: paths or names."
    ),
    "types": Key(
        some(named(_TYPE_NAMES, profile=TEXT)),
        "Rows that give each type name a type, and may name their TOSA profile.",
        required=True,
    ),
    "vary": Key(
        named(VARIABLE),
        "Variables that the planner chooses. All pairs are covered.",
        extending="merges",
    ),
    "window": Key(
        schema_of(WINDOW_KEYS),
        "Kernels, strides and pads, and the sizes that follow from them.",
        extending="merges",
    ),
    "broadcast": Key(VALUE, "Inputs that may have size 1 on any axis of `shape`."),
    "derive": Key(named(VALUE), "Values that follow from others.", extending="merges"),
    "data": Key(
        DATA,
        "Data sets: a pattern, or a name with an expression for some inputs.",
        extending="appends",
    ),
    "data_per_case": Key(
        VALUE, "A case that is not explicit gets so many: the first two, and others in turn."
    ),
    "limits": Key(LIMITS, "What each input's values stay within.", extending="merges"),
    "cover": Key(
        some(VALUE),
        "Crosses: each combination of these expressions gets a case.",
        extending="appends",
    ),
    "cases": Key(some(named(VALUE)), "Cases to add as stated."),
    "work": Key(VALUE, "The steps that a data set takes, by which large cases are kept quick."),
    "seed": Key(VALUE, "The seed of this spec's values, in place of --seed."),
    "fast_paths": Key(some(named(VALUE)), "Values for which libraries keep a special kernel."),
}
_OPERATOR_KEYS = {
    "op": Key(lambda: suggesting(references()), "The operator's name.", required=True),
    **_COMMON_KEYS,
    "inputs": INPUTS,
    "outputs": OUTPUTS,
    "attrs": Key(
        some(either(TEXT, named(_TYPE_NAMES))),
        "The variables that are the node's attributes, each with its type or enum's values.",
    ),
    "rules": Key(
        named(VALUE),
        "Named conditions. Each yields invalid cases that break it alone.",
        extending="merges",
    ),
    "needs": Key(
        named(VALUE),
        "Extensions, each with the condition under which it is needed.",
        extending="merges",
    ),
    "accuracy": Key(ACCURACY, "How close a result must be.", required=True),
    "inplace": Key(some(TEXT), "Inputs whose buffer the output may share."),
    "monotonic": Key(FLAG, "Whether outputs move one way with each input, on either side of zero."),
    "ref": Key(TEXT, "FILE.py:FUNCTION, which computes your own operator. This runs Python."),
}
_GRAPH_KEYS = {
    GRAPH: Key(TEXT, "In place of op: the name of a graph of operators."),
    **_COMMON_KEYS,
    **BODY_KEYS,
    "graphs": Key(
        named(schema_of(BODY_KEYS)), "Named graphs, for the attributes of cond_if and while_loop."
    ),
    "calls": Key(VALUE, "How often a graph is called on each data set."),
}
_ALL_KEYS = _OPERATOR_KEYS | _GRAPH_KEYS
_MOST_CALLS = 16
_MOST_NAMES = 1000


def spec_schema() -> Schema:
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, "title": "tvgen spec", **schema_of(_ALL_KEYS)}


@cache
def top_level_keys(path: Path) -> Mapping[str, Item]:
    """A spec's keys, with those that it inherits. Unlike `load_spec`, this runs no `ref`."""
    return read_source(path, _ALL_KEYS).document.mapping()


@cache
def load_spec(path: Path) -> Spec:
    source = read_source(path, _ALL_KEYS)
    with blaming_user([file.place.path for file in source.files]):
        spec = _graph(source) if GRAPH in source.document.mapping() else _operator(source)
    types = spec.attribute_types if isinstance(spec, OperatorSpec) else {}
    ref_files = [file for file in spec.sources if file.suffix == ".py"]
    check_enums(source, spec.space.variables, types, ref_files)
    return spec


class _TopLevel:
    """A spec's top-level keys. One that is left out reads as empty."""

    def __init__(self, source: Source, declared: Keys) -> None:
        self.source = source
        self.given = read_keys(source.document, declared)

    def __getitem__(self, key: str) -> Item:
        place = self.source.document.place
        return self.given.get(key, Item("", place, place))


def _operator(source: Source) -> OperatorSpec:
    keys = _TopLevel(source, _OPERATOR_KEYS)
    if keys["op"].text() == GRAPH:
        keys["op"].place.fail(f'"{GRAPH}" selects graphs; give the operator another name')
    attrs = attribute_entries(keys["attrs"])
    common, names = _common(keys, keys["op"], attrs)
    for name, entry in attrs.items():
        if name not in names:
            entry.key.fail(f"{unknown('variable', name, names)} (define it in vary)")
    inputs, outputs = common["inputs"], read_operands(keys["outputs"], names)
    input_names = [each.name for each in inputs]
    inplace = tuple(entry.choice("input", input_names) for entry in keys["inplace"].items())
    if inplace and not outputs:
        keys["inplace"].items()[0].place.fail(
            "there is no output to take this input's place; add one"
        )
    node_names = [*attrs, *_node_names(inputs + outputs)]
    reference, files = find_reference(keys["op"], keys.given.get("ref"))
    common["sources"] += files
    output_names = [each.name for each in outputs]
    accuracy = read_accuracy(keys["accuracy"], input_names, output_names, node_names)
    if "data" not in keys.given and any(each.is_derived or each.is_returned for each in accuracy):
        common["data"] = general_data(inputs)
        refuse_unlimited_integers(inputs, common["limits"])
    return OperatorSpec(
        **common,
        outputs=outputs,
        attrs=tuple(attrs),
        attribute_types=read_attribute_types(keys.given, common["rows"][0].values),
        rules={
            checked_name(name, rule.key): expression(rule, node_names)
            for name, rule in keys["rules"].mapping().items()
        },
        needs={
            read_profile(name, need)[0][0]: expression(need, node_names)
            for name, need in keys["needs"].mapping().items()
        },
        accuracy=accuracy,
        monotonic="monotonic" in keys.given and keys["monotonic"].flag(),
        inplace=inplace,
        reference=reference,
    )


def _node_names(operands: Iterable[OperandSpec]) -> set[str]:
    """What can be read off a node alone, so that rules and accuracy hold for any node."""
    names = set()
    for each in operands:
        names |= {each.type} - TYPES.keys()
        if each.loop:
            names.add(each.loop[1])
        else:
            names |= {each.name, f"{each.name}.shape"}
            names |= {axis.lstrip("*") for axis in each.axes if axis} - {""}
    return names


def _graph(source: Source) -> GraphSpec:
    keys = _TopLevel(source, _GRAPH_KEYS)
    common, names = _common(keys, keys[GRAPH], ())
    nested = keys["graphs"].mapping()
    calls = _count(keys, "calls", 1, _MOST_CALLS, 1)
    graphs: dict[str, GraphBody] = {}
    for name, item in nested.items():
        if checked_name(name, item.key) in (*names, common["name"]):
            item.key.fail(f'"{name}" is in use already; give this graph another name')
        graphs[name] = read_graph(name, read_keys(item, BODY_KEYS), [*names, *graphs])
    main = read_graph(common["name"], keys.given, [*names, *graphs])
    return GraphSpec(**common, main=main, graphs=graphs, calls=calls)


def _count(keys: _TopLevel, key: str, least: int, most: int, default: int) -> int:
    count = expression(keys[key], ()).whole(Scope({})) if key in keys.given else default
    if not least <= count <= most:
        keys[key].place.fail(f'"{key}" is {count}; make it {least} to {most}')
    return count


def _common(
    keys: _TopLevel, name: Item, attrs: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """The fields of `Spec`, and the names that its expressions may use."""
    rows = read_rows(keys["types"], attrs)
    if keys.given.keys() & {"op", "ref"} == {"op"} and not is_built_in(keys["types"].place.path):
        rows = with_built_in_profiles(name.text(), rows)
    space, names = _space(keys, rows)
    inputs = read_operands(keys["inputs"], names)
    own = keys.source.own
    fields = {
        "name": checked_name(name.text(), name.place),
        "place": keys.source.document.place,
        "sources": tuple(file.place.path for file in keys.source.files),
        "summary": keys["summary"].text() if "summary" in keys.given else "",
        "rows": rows,
        "space": space,
        "inputs": inputs,
        "limits": read_limits(keys["limits"], inputs, names),
        "data": read_data(keys["data"], inputs, names),
        "data_per_case": _count(keys, "data_per_case", 2, _MOST_NAMES, _MOST_NAMES),
        "cover": tuple(_terms(entry, names) for entry in keys["cover"].items()),
        "cases": read_pins(keys["cases"], space, rows, "cases" in own),
        "fast_paths": read_pins(keys["fast_paths"], space, rows, "fast_paths" in own),
        "only_cases": "cases" in own and own <= {"cases", "summary", "types", "data", "seed"},
        "work": optional(keys.given, "work", names),
        "seed": expression(keys["seed"], ()).whole(Scope({})) if "seed" in keys.given else None,
    }
    return fields, names


def _space(keys: _TopLevel, rows: tuple[TypeRow, ...]) -> tuple[Space, list[str]]:
    vary, derive = keys["vary"].mapping(), keys["derive"].mapping()
    if len(vary) + len(derive) > _MOST_NAMES:
        keys["derive" if derive else "vary"].key.fail(
            f"a spec may define {_MOST_NAMES:,} names; split it"
        )
    for name, item in (vary | derive).items():
        if checked_name(name, item.key) in (ROW, TAILS, SMALL):
            item.key.fail(f'"{name}" is built in; choose another name')
    window, broadcast = keys.given.get("window"), keys.given.get("broadcast")
    shapes = broadcast_names(broadcast, keys["inputs"].mapping()) if broadcast else []
    names = [ROW, TAILS, SMALL, *rows[0].values, *vary, *derive, *shapes]
    names += window_names(window) if window else []

    space, place = Space(), keys["types"].place
    add_factor(space, Factor(ROW, ROW, place, lambda _: tuple(range(len(rows)))))
    for name in rows[0].values:
        add_variable(space, name, Variable(place, partial(_from_row, rows, name)))
    for name, item in vary.items():
        add_choice(space, name, item, names)
    if window:
        add_window(space, window, names)
    if broadcast:
        add_broadcast(space, broadcast, shapes)
    for name, item in derive.items():
        add_variable(space, name, Variable(item.key, definition(item, names)))
    space.derived = set(derive)
    for name, item in _varied_anew(keys, space).items():
        space.inherited[name] = read_domain(item, names).offered
    return space, names


def _varied_anew(keys: _TopLevel, space: Space) -> dict[str, Item]:
    """The built-in definitions of single values that the user's `vary` replaces."""
    if "ref" in keys.given:
        return {}
    vary = keys["vary"].mapping()
    replaced: dict[str, Item] = {}
    for file in reversed(keys.source.files):
        if is_built_in(file.place.path) and "vary" in file.mapping():
            replaced |= file.mapping()["vary"].mapping()
    return {
        name: item
        for name, item in replaced.items()
        if name in space.factors and not is_built_in(vary[name].place.path)
        if not isinstance(item.value, dict) or "values" in item.value
    }


def _from_row(rows: tuple[TypeRow, ...], name: str, scope: Scope) -> Any:
    return rows[scope[ROW]].values[name]


def _terms(item: Item, names: Collection[str]) -> tuple[Expression, ...]:
    """A cross: expressions in a list, or parted by commas."""
    if isinstance(item.value, list):
        return tuple(expression(each, names) for each in item.value)
    tree = parse(item.text(), item.place)
    trees = tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]
    return tuple(SPEC_LANGUAGE.compile(each, item.place, names) for each in trees)
