"""Finds spec files, and merges each with those that it extends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tvcore.errors import UserError, unknown
from tvcore.model.case import GRAPH
from tvcore.userfiles.document import Item, read_document
from tvcore.userfiles.renamed_graphs import RENAMED_GRAPHS, means_graph
from tvcore.userfiles.spec_sources import (
    SPEC_ENDINGS,
    built_in_folder,
    refuse_misnamed,
    specs_in,
    visible_files,
    yaml_files,
)
from tvgen.spec.keys import (
    Keys,
)

_MOST_EXTENDED = 32


@cache
def built_in_files() -> dict[str, Path]:
    return {path.stem: path for path in yaml_files(built_in_folder())}


@cache
def is_built_in(path: Path) -> bool:
    return built_in_files().get(path.stem) == path.resolve()


def built_in_candidates(op: str) -> list[Path]:
    """The built-in specs that may define `op`. Their names start with it."""
    return [path for stem, path in built_in_files().items() if stem.startswith(op)]


def find_specs(paths: Sequence[Path]) -> list[Path]:
    """The given spec files, and those in the given folders."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder; give a spec or a folder of specs")
        refuse_misnamed(visible_files(path))
        files = specs_in(path) if path.is_dir() else [path]
        if not files:
            raise UserError(f"{path}: no specs in this folder; their names end in .yaml or .yml")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


@dataclass(frozen=True)
class Source:
    """A file's keys on top of all that it extends. `own` are those in the file itself."""

    document: Item
    own: frozenset[str]
    # This file and all that it extends, each as it is written.
    files: tuple[Item, ...]


def read_source(path: Path, keys: Keys, through: tuple[Path, ...] = ()) -> Source:
    document = read_document(path)
    own = dict(document.mapping())
    merged: dict[str, Item] = {}
    files = [document]
    for entry in own.pop("extends").items() if "extends" in own else ():
        parent = _resolve(entry)
        if parent.resolve() in (ancestors := (*through, path.resolve())):
            entry.place.fail(f'"{entry.text()}" extends this file in turn; break the circle')
        if len(files) + len(ancestors) > _MOST_EXTENDED:
            entry.place.fail(f"a spec may extend {_MOST_EXTENDED} files in all; merge some")
        source = read_source(parent, keys, ancestors)
        inherited, name = source.document.mapping(), parent.stem
        is_by_name = is_built_in(parent) and not is_built_in(path) and "/" not in entry.text()
        if is_by_name and means_graph(parent, own):
            source = read_source(built_in_files()[RENAMED_GRAPHS[name][0]], keys, ancestors)
            inherited = source.document.mapping() | {GRAPH: replace(entry, value=name)}
        merged = _merge(merged, inherited, keys)
        files += source.files
    return Source(replace(document, value=_merge(merged, own, keys)), frozenset(own), tuple(files))


def _resolve(entry: Item) -> Path:
    name = entry.text()
    for ending in ("", *SPEC_ENDINGS):
        beside = entry.place.path.parent / (name + ending)
        if beside.is_file() and beside != entry.place.path:
            return beside
    if (stem := name.removesuffix(".yaml")) not in built_in_files():
        problem = unknown("spec", name, built_in_files())
        entry.place.fail(f"{problem} (or give a path from this file's folder)")
    return built_in_files()[stem]


def _merge(base: dict[str, Item], top: dict[str, Item], keys: Keys) -> dict[str, Item]:
    merged = base | top
    for key in base.keys() & top.keys() & keys.keys():
        if keys[key].extending == "merges":
            merged[key] = replace(top[key], value=base[key].mapping() | top[key].mapping())
        elif keys[key].extending == "appends":
            merged[key] = replace(top[key], value=base[key].items() + top[key].items())
    return merged
