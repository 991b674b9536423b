"""Where the finds of `tvgen explore` and the user's shapes are sought, and which a suite lacks."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import product
from pathlib import Path

from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.userfiles.document import read_document, read_text
from tvcore.userfiles.spec_sources import (
    FOUND,
    built_in_folder,
    has_ref,
    operator_of,
    refuse_misnamed,
    shown_path,
    specs_in,
    visible_files,
)

_SPECS = "specs"
_KEY = re.compile(r"""^["']?(\w+)["']? *:""", re.MULTILINE)
# Where `tvgen explore` and `tvgen explore specs` save them.
_PLACES = FOUND, _SPECS / FOUND


def default_specs() -> list[Path]:
    """The built-in specs, the user's shapes, and the folders of finds."""
    return [built_in_folder(), *own_shapes(), *found_folders()]


def found_folders(near: Iterable[Path] = ()) -> list[Path]:
    """The folders with finds: in the current folder, in those of `near`, and above them."""
    found = []
    for folder in _folders_around(near, _PLACES):
        refuse_misnamed(visible_files(folder))
        found += [Path(shown_path(folder))] * bool(specs_in(folder))
    return found


def _folders_around(near: Iterable[Path], places: Collection[Path]) -> list[Path]:
    found: dict[Path, None] = {}
    for start in (path.resolve() for path in (Path(), *near)):
        for parent, place in product((start, *start.parents), places):
            with suppress(OSError):
                # A spec may run code, and anyone can write to a folder such as /tmp.
                owner = (folder := parent / place).stat().st_uid
                if parent == start or owner == start.stat().st_uid:
                    found[folder.resolve()] = None
    return list(found)


def own_shapes(near: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield the specs that only add cases, from each folder `specs` where finds are sought."""
    for folder in _folders_around(near, [Path(_SPECS)]):
        if folder == built_in_folder():
            continue
        refuse_misnamed(visible_files(folder))
        files = specs_in(folder)
        shapes = list(filter(_only_adds_cases, files))
        paths = [folder] if shapes and shapes == files else shapes
        yield from (Path(shown_path(path)) for path in paths)


def _only_adds_cases(path: Path) -> bool:
    """The folder may be another tool's. A file that is nearly such a spec counts, to be refused."""
    try:
        text = read_text(path)
    except UserError:  # The build says so, if it is a spec.
        text = path.read_text(errors="replace")
    keys = _KEY.findall(text.lower())
    if {"op", "graph", "ref"} & set(keys) or not get_close_matches("extends", keys, cutoff=0.8):
        return False
    with suppress(UserError):
        if has_ref(path):
            return False
    return bool(get_close_matches("cases", keys, cutoff=0.8) or operator_of(path))


def unbuilt_specs(suite: Suite, places: Iterable[Path], ops: Collection[str]) -> Iterator[Path]:
    """Yield the finds or shapes for `ops` that the suite lacks, though it has what they extend.

    A find's name holds a digest of its case, so it tells wherever the suite has been moved.
    """
    built = {name for name, _ in suite.specs}
    for path in (path for place in places for path in (specs_in(place) or [place])):
        with suppress(UserError, OSError, KeyError):
            parents = () if path.stem in built else read_document(path).mapping()["extends"].items()
            if built & {Path(item.text()).stem for item in parents} and operator_of(path) in ops:
                yield path
