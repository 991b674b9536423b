"""Reads one spec file into a `Spec`."""

import ast
from collections.abc import Collection, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from tvcore.errors import unknown
from tvcore.model.case import GRAPH
from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import Expression, parse
from tvcore.userfiles.scope import Scope, Variable
from tvgen.language.reading import SPEC_LANGUAGE, definition, expression, literal
from tvgen.spec.accuracy import read_accuracy
from tvgen.spec.attributes import attribute_entries, read_attribute_types
from tvgen.spec.blame import blaming_user
from tvgen.spec.broadcast import add_broadcast, broadcast_names
from tvgen.spec.enums import check_enums
from tvgen.spec.files import Source, is_built_in, read_source
from tvgen.spec.model import (
    MOST_CASES,
    ROW,
    SMALL,
    TAILS,
    Factor,
    GraphBody,
    GraphSpec,
    OperandSpec,
    OperatorSpec,
    Pin,
    Space,
    Spec,
    TypeRow,
)
from tvgen.spec.operands import read_operands
from tvgen.spec.reference import find_reference
from tvgen.spec.space import add_choice, add_factor, add_variable, checked_name, read_domain
from tvgen.spec.steps import GRAPH_KEYS, read_graph
from tvgen.spec.type_rows import read_profile, read_rows
from tvgen.spec.values import read_data, read_limits
from tvgen.spec.window import add_window, window_names

_COMMON_KEYS = (
    *("extends", "summary", "types", "vary", "window", "broadcast", "derive"),
    *("inputs", "outputs", "limits", "data", "cover", "cases", "fast_paths"),
)
_OPERATOR_KEYS = (
    *_COMMON_KEYS,
    *("op", "attrs", "rules", "needs", "accuracy", "monotonic", "inplace", "ref"),
)
_GRAPH_SPEC_KEYS = (*_COMMON_KEYS, GRAPH, "steps", "graphs", "calls")
_MOST_CALLS = 16
_MOST_NAMES = 1000


@cache
def load_spec(path: Path) -> Spec:
    source = read_source(path)
    with blaming_user([file.place.path for file in source.files]):
        spec = _graph(source) if GRAPH in source.document.mapping() else _operator(source)
    types = spec.attribute_types if isinstance(spec, OperatorSpec) else {}
    references = [file for file in spec.sources if file.suffix == ".py"]
    check_enums(source, spec.space.variables, types, references)
    return spec


class _Keys:
    """A spec's top-level keys. One that is left out reads as empty."""

    def __init__(self, source: Source, allowed: Collection[str], required: Collection[str]) -> None:
        self.source = source
        self.given = source.document.mapping(allowed, required)

    def __getitem__(self, key: str) -> Item:
        place = self.source.document.place
        return self.given.get(key, Item("", place, place))


def _operator(source: Source) -> OperatorSpec:
    keys = _Keys(source, _OPERATOR_KEYS, ("op", "types", "inputs", "outputs", "accuracy"))
    if keys["op"].text() == GRAPH:
        keys["op"].place.fail(f'"{GRAPH}" selects graphs; give the operator another name')
    attrs = attribute_entries(keys["attrs"])
    common, names = _common(keys, keys["op"], attrs)
    for name, entry in attrs.items():
        if name not in names:
            entry.key.fail(f"{unknown('variable', name, names)} (define it in vary)")
    inputs, outputs = common["inputs"], read_operands(keys["outputs"], names)
    input_names = [each.name for each in inputs]
    for each in keys["inplace"].items():
        if each.text() not in input_names:
            each.place.fail(unknown("input", each.text(), input_names))
        if not outputs:
            each.place.fail("there is no output to take this input's place; add one")
    node_names = [*attrs, *_node_names(inputs + outputs)]
    reference, files = find_reference(keys["op"], keys.given.get("ref"))
    common["sources"] += files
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
        accuracy=read_accuracy(keys["accuracy"], input_names, node_names),
        monotonic="monotonic" in keys.given and keys["monotonic"].flag(),
        inplace=tuple(each.text() for each in keys["inplace"].items()),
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
    keys = _Keys(source, _GRAPH_SPEC_KEYS, ("types", *GRAPH_KEYS))
    common, names = _common(keys, keys[GRAPH], ())
    nested = keys["graphs"].mapping()
    calls = expression(keys["calls"], ()).whole(Scope({})) if "calls" in keys.given else 1
    if not 1 <= calls <= _MOST_CALLS:
        keys["calls"].place.fail(f"a graph may be called 1 to {_MOST_CALLS} times")
    graphs: dict[str, GraphBody] = {}
    for name, item in nested.items():
        if checked_name(name, item.key) in (*names, common["name"]):
            item.key.fail(f'"{name}" is in use already; give this graph another name')
        graphs[name] = read_graph(name, item.mapping(GRAPH_KEYS, GRAPH_KEYS), [*names, *graphs])
    main = read_graph(common["name"], keys.given, [*names, *graphs])
    return GraphSpec(**common, main=main, graphs=graphs, calls=calls)


def _common(keys: _Keys, name: Item, attrs: Collection[str]) -> tuple[dict[str, Any], list[str]]:
    """The fields of `Spec`, and the names that its expressions may use."""
    rows = read_rows(keys["types"], attrs)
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
        "cover": tuple(_terms(entry, names) for entry in keys["cover"].items()),
        "cases": _pins(keys, "cases", space, rows),
        "fast_paths": _pins(keys, "fast_paths", space, rows),
        "only_cases": "cases" in own and own <= {"cases", "summary", "types", "data"},
    }
    return fields, names


def _space(keys: _Keys, rows: tuple[TypeRow, ...]) -> tuple[Space, list[str]]:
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


def _varied_anew(keys: _Keys, space: Space) -> dict[str, Item]:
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


def _pins(keys: _Keys, key: str, space: Space, rows: tuple[TypeRow, ...]) -> tuple[Pin, ...]:
    """A spec may narrow the types that it inherits; an inherited pin then keeps those left."""
    pins, count = [], 0
    for entry in keys[key].items():
        pins.append(_pin(entry, space, rows, key in keys.source.own))
        if (count := count + len(pins[-1].rows)) > MOST_CASES:
            entry.place.fail(f"this gives more than {MOST_CASES:,} cases; list fewer")
    return tuple(pin for pin in pins if pin.rows)


def _pin(item: Item, space: Space, rows: tuple[TypeRow, ...], own: bool) -> Pin:
    """Values for some variables. Pinned types select rows; the rest must be constant."""
    entries = dict(item.mapping([n for n in space.variables if n.isidentifier() and n != ROW]))
    chosen = list(range(len(rows)))
    for name in [name for name in entries if name in rows[0].values]:
        entry = entries.pop(name)
        known = {str(row.values[name]) for row in rows}
        wanted = {_spelled(each, known): each for each in entry.items()}
        for word in wanted.keys() - known if own else ():
            wanted[word].place.fail(unknown("type for this spec", word, known))
        chosen = [index for index in chosen if str(rows[index].values[name]) in wanted]
    if own and not chosen:
        item.place.fail("no row of types has this combination; pick one from types")
    values = {name: _pinned(name, entry, space) for name, entry in entries.items()}
    try:
        implied: dict[str, Any] = {}
        for imply in space.implied:
            implied |= imply(values | implied)
    except (TypeError, ValueError) as error:
        item.place.fail(f"these values do not fit the spec: {error}")
    places = {name: entry.place for name, entry in entries.items()}
    for name in sorted(values.keys() & implied.keys()):
        if values[name] != implied[name]:
            needed = list(implied[name]) if isinstance(implied[name], tuple) else implied[name]
            places[name].fail(f'the other values here make "{name}" {needed}; leave it out')
    return Pin(item.place, tuple(chosen), values, implied, places)


def _pinned(name: str, item: Item, space: Space) -> Any:
    value = literal(item)
    try:
        return space.readers[name](value) if name in space.readers else value
    except ValueError as error:
        item.place.fail(f'this does not fit "{name}" ({error}); correct it')


def _spelled(item: Item, known: Collection[str]) -> str:
    return next((each for each in known if type_name(each) == type_name(item.text())), item.text())
