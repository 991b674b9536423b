"""Reads the YAML files that say how to call each kernel."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tvcheck.backends.kernels.arguments import Argument, is_number_type
from tvcheck.backends.kernels.expressions import Expression, Names
from tvcore import Node
from tvcore.document import Item, read_document
from tvcore.errors import UserError, unknown
from tvcore.types import TYPES, type_name

_REQUIRED = ("entry", "op", "types", "args", "global")
_KEYS = (*_REQUIRED, "when", "local", "source", "options", "defines", "modes")
_MODES = ("plain", "repeat", "strided", "inplace")
_MACRO = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to call one kernel. `keys` has the place of each key, for errors."""

    keys: dict[str, Item]
    source: Path
    entry: str
    ops: list[str]
    # The types that each named operand may have; without a name, the first input and output.
    types: dict[str, list[str]]
    when: list[Expression]
    args: list[Argument]
    global_size: list[Expression]
    local_size: list[Expression]
    options: list[str]
    defines: dict[str, Expression]
    modes: list[str]

    def takes(self, node: Node, names: Names) -> bool:
        return node.op in self.ops and self._has_types(node) and all(e(names) for e in self.when)

    def _has_types(self, node: Node) -> bool:
        operands = node.inputs + node.outputs
        for name, allowed in self.types.items():
            named = [each for each in operands if each.name == name]
            if name and not named:
                problem = unknown("operand", name, {each.name for each in operands})
                self.keys["types"].mapping()[name].key.fail(f"for {node.op}, {problem}")
            if any(e.type not in allowed for e in named or node.inputs[:1] + node.outputs[:1]):
                return False
        return True


def read_recipes(folder: Path) -> list[Recipe]:
    """In the order of the files' names, and then as they are written."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder; give --kernels the folder of your .cl files")
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
    ]
    recipes = [_recipe(item, path) for path in paths for item in read_document(path).items()]
    if not recipes:
        raise UserError(
            f"{folder}: no YAML file describes a kernel; put NAME.yaml beside each NAME.cl "
            "(tvcheck --init opencl DIR writes an example)"
        )
    return recipes


def _recipe(item: Item, path: Path) -> Recipe:
    keys = item.mapping(_KEYS, _REQUIRED)

    def listed(key: str) -> list[Item]:
        if key in _REQUIRED and not keys[key].items():
            keys[key].key.fail(f'"{key}" is empty; give it a value')
        return keys[key].items() if key in keys else []

    source = path.parent / keys["source"].text() if "source" in keys else path.with_suffix(".cl")
    if not source.is_file():
        keys.get("source", item).place.fail(f'there is no file {source}; name one in "source"')
    return Recipe(
        keys,
        source,
        keys["entry"].text(),
        [word.lower() for each in listed("op") for word in _words(each)],
        _types(keys["types"]),
        list(map(Expression, listed("when"))),
        list(map(_argument, listed("args"))),
        list(map(Expression, listed("global"))),
        list(map(Expression, listed("local"))),
        [each.text() for each in listed("options")],
        dict(_defines(keys["defines"])) if "defines" in keys else {},
        _choices(keys["modes"], "mode", _MODES) if listed("modes") else [],
    )


def _words(item: Item) -> list[str]:
    return item.text().replace(",", " ").split()


def _choices(item: Item, kind: str, known: Collection[str]) -> list[str]:
    chosen = [(type_name(word.lower()), each) for each in item.items() for word in _words(each)]
    if not chosen:
        item.key.fail(f"this names no {kind}; choose from {', '.join(known)}")
    for word, each in chosen:
        if word not in known:
            each.place.fail(unknown(kind, word, known))
    return [word for word, _ in chosen]


def _types(item: Item) -> dict[str, list[str]]:
    named = item.value if isinstance(item.value, dict) and item.value else {"": item}
    return {name: _choices(each, "type", TYPES) for name, each in named.items()}


def _argument(item: Item) -> Argument:
    if not isinstance(item.value, dict):
        return Argument(Expression(item))
    if len(item.value) != 1 or not is_number_type(name := next(iter(item.value))):
        item.place.fail('expected an expression, or an OpenCL type and one, as in "uint: axis"')
    return Argument(Expression(item.value[name]), name)


def _defines(item: Item) -> Iterator[tuple[str, Expression]]:
    for name, each in item.mapping().items():
        if not _MACRO.fullmatch(name):
            each.key.fail(f'"{name}" is not a macro\'s name; leave out any -D')
        yield name, Expression(each)
