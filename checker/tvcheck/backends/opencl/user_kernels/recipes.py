"""Reads the YAML files that say how to call each kernel."""

import re
from dataclasses import dataclass
from pathlib import Path

from tvcheck.backends.opencl.user_kernels import launches
from tvcheck.backends.opencl.user_kernels.differences import StatedDifference, read_differences
from tvcheck.backends.opencl.user_kernels.launches import Launch, read_launch
from tvcheck.backends.opencl.user_kernels.scratch import Scratch, read_scratch
from tvcheck.backends.source_files import files_below
from tvcheck.layouts import Layout, parse_layout
from tvcore.errors import UserError
from tvcore.model.precision import PRECISIONS
from tvcore.userfiles.document import Item, read_document
from tvcore.userfiles.named_values import Let, read_let
from tvcore.userfiles.node_expression import NodeExpression
from tvcore.userfiles.spec_sources import SPEC_ENDINGS, refuse_misnamed
from tvcore.userfiles.takes import KEYS as TAKES_KEYS
from tvcore.userfiles.takes import Takes, choices, words

_REQUIRED = ("op", "types")
_LAUNCH_KEYS = (*launches.OWN_KEYS, *launches.SHARED_KEYS)
_KEYS = (
    *(*TAKES_KEYS, *_LAUNCH_KEYS, "launches", "scratch", "layouts"),
    *("modes", "precision", "differences", "unchecked"),
)
_MODES = ("plain", "repeat", "strided", "views", "inplace")
_KEY = re.compile(r"(\w+)\W?\s*:")
_NAMES_SOURCE = re.compile(r"\bsource\W?\s*:\s*\S+\.cl\b")


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to compute the nodes that it takes. `path` is its YAML file."""

    path: Path
    takes: Takes
    layouts: dict[str, Layout]
    scratch: list[Scratch]
    launches: list[Launch]
    modes: list[str]
    # Its declarations, each as `OP=NAME`.
    precision: list[str]
    differences: list[StatedDifference]
    # Patterns for the kernels and files that have no recipe on purpose.
    unchecked: list[str]

    @property
    def name(self) -> str:
        return _name(self.launches)

    @property
    def passes_base(self) -> bool:
        arguments = (argument for launch in self.launches for argument in launch.args)
        return any("base" in argument.expression.fields for argument in arguments)

    def expressions(self) -> list[NodeExpression]:
        """All but its conditions."""
        parts: list[Scratch | Launch | StatedDifference]
        parts = [*self.scratch, *self.launches, *self.differences]
        return [expression for part in parts for expression in part.expressions()]


def read_recipes(folder: Path) -> list[Recipe]:
    """In the order of `files_below`, and then as they are written."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder; give --kernels the folder of your .cl files")
    refuse_misnamed(files_below(folder))
    paths = [
        path
        for path in files_below(folder, SPEC_ENDINGS)
        if path.parent == folder or _looks_like_recipe(path)
    ]
    recipes = [_recipe(item, path) for path in paths for item in read_document(path).items()]
    if not recipes:
        raise UserError(
            f"{folder}: no YAML file describes a kernel; put NAME.yaml beside each NAME.cl "
            "(tvcheck --init opencl DIR writes an example)"
        )
    return recipes


def _looks_like_recipe(path: Path) -> bool:
    """A sub-folder may hold YAML for other purposes, such as specs or a pipeline."""
    if path.with_suffix(".cl").is_file():
        return True
    text = path.read_text("utf-8", "replace").lower() if path.is_file() else ""
    keys = set(_KEY.findall(text)) & {*_REQUIRED, *launches.OWN_KEYS, "defines", "launches"}
    # No one key is needed, since any may be misspelt.
    return len(keys) >= (2 if _NAMES_SOURCE.search(text) else 4) or {"entry", "global"} <= keys


def _recipe(item: Item, path: Path) -> Recipe:
    keys = item.mapping(_KEYS, _REQUIRED)

    def listed(key: str) -> list[Item]:
        return keys[key].items() if key in keys else []

    let = read_let(keys.get("let"))
    steps = _launches(item, keys, let)
    place = steps[0].keys["entry"].place
    label = f"{place.path}:{place.line}: {_name(steps)}"
    takes = Takes({key: keys[key] for key in TAKES_KEYS if key in keys}, label)
    precisions = choices(keys["precision"], "precision", PRECISIONS) if listed("precision") else []
    layouts = keys["layouts"].mapping() if "layouts" in keys else {}
    return Recipe(
        path,
        takes,
        {name: parse_layout(each.text(), each.place) for name, each in layouts.items()},
        list(read_scratch(keys.get("scratch"), let)),
        steps,
        choices(keys["modes"], "mode", _MODES) if listed("modes") else [],
        [f"{op}={name}" for op in takes.ops for name in precisions],
        list(read_differences(keys.get("differences"), let)),
        [word for item in listed("unchecked") for word in words(item)],
    )


def _launches(item: Item, keys: dict[str, Item], let: Let) -> list[Launch]:
    if "launches" not in keys:
        return [read_launch(item, item.mapping(_KEYS, launches.REQUIRED), {}, let)]
    for key in launches.OWN_KEYS:
        if key in keys:
            keys[key].key.fail(f'each launch has its own "{key}"; move it under launches')
    if not (items := keys["launches"].items()):
        keys["launches"].key.fail('"launches" is empty; give it a value')
    return [read_launch(i, i.mapping(_LAUNCH_KEYS, launches.REQUIRED), keys, let) for i in items]


def _name(steps: list[Launch]) -> str:
    return " + ".join(dict.fromkeys(launch.entry for launch in steps))
