"""Reads the YAML files that say how to call each kernel."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tvcheck.backends.opencl.user_kernels.arguments import NUMBER_TYPE, Argument
from tvcheck.backends.opencl.user_kernels.tensors import FIELDS
from tvcore.errors import UserError
from tvcore.model.precision import PRECISIONS
from tvcore.userfiles.document import Item, read_document
from tvcore.userfiles.node_expression import NodeExpression, node_language
from tvcore.userfiles.takes import KEYS as TAKES_KEYS
from tvcore.userfiles.takes import Takes, choices, words

_REQUIRED = ("entry", "op", "types", "args", "global")
_KEYS = (
    *_REQUIRED,
    *("when", "local", "source", "options", "defines", "modes", "precision", "unchecked"),
)
_MODES = ("plain", "repeat", "strided", "views", "inplace")
_MACRO = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_KEY = re.compile(r"(\w+)\W?\s*:")
_NAMES_SOURCE = re.compile(r"\bsource\W?\s*:\s*\S+\.cl\b")
# A reproducer holds a copy of its kernel.
_REPRODUCER = "repro.py"
_LANGUAGE = node_language("recipe", "docs/own-kernels.md", FIELDS)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to call one kernel. `keys` has the place of each key, for errors."""

    keys: dict[str, Item]
    source: Path
    entry: str
    takes: Takes
    args: list[Argument]
    global_size: list[NodeExpression]
    local_size: list[NodeExpression]
    options: list[str]
    defines: dict[str, NodeExpression]
    modes: list[str]
    # Its declarations, each as `OP=NAME`.
    precision: list[str]
    # Patterns for the kernels and files that have no recipe on purpose.
    unchecked: list[str]

    @property
    def passes_base(self) -> bool:
        return any("base" in argument.expression.fields for argument in self.args)

    def expressions(self) -> list[NodeExpression]:
        """All but its conditions."""
        arguments = [argument.expression for argument in self.args]
        return [*self.defines.values(), *arguments, *self.global_size, *self.local_size]


def read_recipes(folder: Path) -> list[Recipe]:
    """In the order of `files_below`, and then as they are written."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder; give --kernels the folder of your .cl files")
    paths = [
        path
        for path in files_below(folder, (".yaml", ".yml"))
        if path.parent == folder or _looks_like_recipe(path)
    ]
    recipes = [_recipe(item, path) for path in paths for item in read_document(path).items()]
    if not recipes:
        raise UserError(
            f"{folder}: no YAML file describes a kernel; put NAME.yaml beside each NAME.cl "
            "(tvcheck --init opencl DIR writes an example)"
        )
    return recipes


def files_below(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """A folder's files in the order of their names, and then those of each sub-folder."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "_")) and not Path(parent, name, _REPRODUCER).exists()
        )
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in suffixes)


def _looks_like_recipe(path: Path) -> bool:
    """A sub-folder may hold YAML for other purposes, such as specs or a pipeline."""
    if path.with_suffix(".cl").is_file():
        return True
    text = path.read_text("utf-8", "replace").lower() if path.is_file() else ""
    keys = set(_KEY.findall(text)) & {*_REQUIRED, "local", "defines"}
    # No one key is needed, since any may be misspelt.
    return len(keys) >= (2 if _NAMES_SOURCE.search(text) else 4) or {"entry", "global"} <= keys


def _recipe(item: Item, path: Path) -> Recipe:
    keys = item.mapping(_KEYS, _REQUIRED)

    def listed(key: str) -> list[Item]:
        if key in _REQUIRED and not keys[key].items():
            keys[key].key.fail(f'"{key}" is empty; give it a value')
        return keys[key].items() if key in keys else []

    source = path.parent / keys["source"].text() if "source" in keys else path.with_suffix(".cl")
    if not source.is_file():
        keys.get("source", item).place.fail(f'there is no file {source}; name one in "source"')
    entry = keys["entry"]
    name = f"{entry.place.path}:{entry.place.line}: {entry.text()}"
    takes = Takes({key: keys[key] for key in TAKES_KEYS if key in keys}, name)
    precisions = choices(keys["precision"], "precision", PRECISIONS) if listed("precision") else []
    return Recipe(
        keys,
        source,
        entry.text(),
        takes,
        list(map(_argument, listed("args"))),
        list(map(expression_of, listed("global"))),
        list(map(expression_of, listed("local"))),
        [each.text() for each in listed("options")],
        dict(_defines(keys["defines"])) if "defines" in keys else {},
        choices(keys["modes"], "mode", _MODES) if listed("modes") else [],
        [f"{op}={name}" for op in takes.ops for name in precisions],
        [word for item in listed("unchecked") for word in words(item)],
    )


def _argument(item: Item) -> Argument:
    if not isinstance(item.value, dict):
        return Argument(expression_of(item))
    if len(item.value) != 1 or not NUMBER_TYPE.fullmatch(name := next(iter(item.value))):
        item.place.fail('expected an expression, or an OpenCL type and one, as in "uint: axis"')
    return Argument(expression_of(item.value[name]), name)


def _defines(item: Item) -> Iterator[tuple[str, NodeExpression]]:
    for name, each in item.mapping().items():
        if not _MACRO.fullmatch(name):
            each.key.fail(f'"{name}" is not a macro\'s name; leave out any -D')
        yield name, expression_of(each)


def expression_of(item: Item) -> NodeExpression:
    return NodeExpression(item, _LANGUAGE)
