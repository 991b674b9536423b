"""Where the finds of `tvgen explore` and the user's shapes are sought, and which a suite lacks."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from filecmp import cmp
from functools import cache
from itertools import islice, product
from pathlib import Path

from tvcore.errors import UserError, listing
from tvcore.suite.reader import Suite
from tvcore.userfiles.document import read_document, read_text
from tvcore.userfiles.spec_sources import (
    FOUND,
    built_in_folder,
    changed_specs,
    has_ref,
    operator_of,
    own_specs,
    refuse_misnamed,
    shown_path,
    specs_in,
    visible_files,
)

_SPECS = "specs"
_KEY = re.compile(r"""^ *["']?(\w+)["']? *:""", re.MULTILINE)
# Where `tvgen explore` and `tvgen explore specs` save them.
_PLACES = FOUND, _SPECS / FOUND
_LOOSE = [f"{folder}[!_.]*.y*ml" for folder in ("", "[!_.]*/", f"[!_.]*/{_SPECS}/")]
_LOOSE += [f"{_SPECS}/[!_.]*.json"]
_MOST_LOOSE, _MOST_BYTES = 500, 1 << 20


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
    keys = _keys(path)
    if {"op", "graph", "ref"} & set(keys) or not get_close_matches("extends", keys, cutoff=0.8):
        return False
    with suppress(UserError):
        if has_ref(path):
            return False
    return bool(get_close_matches("cases", keys, cutoff=0.8) or operator_of(path))


def _keys(path: Path) -> list[str]:
    """A file's top-level keys. If it does not parse, they are the words that look like such."""
    try:
        text = read_text(path).lower()
    except UserError:  # The build says so, if it is a spec.
        text = path.read_text(errors="replace").lower()
    with suppress(UserError):
        # Most other tools' files are not worth parsing.
        if "case" in text or "exten" in text:
            return [key.lower() for key in read_document(path).mapping()]
    return _KEY.findall(text)


def unbuilt_specs(suite: Suite, places: Iterable[Path], ops: Collection[str]) -> Iterator[Path]:
    """Yield the finds or shapes for `ops` that the suite lacks, though it has what they extend.

    A find's name holds a digest of its case, so it tells wherever the suite has been moved.
    """
    built = {name for name, _ in suite.specs}
    for path in (path for place in places for path in (specs_in(place) or [place])):
        with suppress(UserError, OSError, KeyError):
            parents = (
                () if is_built(suite, path) else read_document(path).mapping()["extends"].items()
            )
            if built & {Path(item.text()).stem for item in parents} and operator_of(path) in ops:
                yield path


def newer_specs(suite: Suite, near: Iterable[Path] = ()) -> tuple[str, ...]:
    """The specs that have changed since the build, and the user's shapes that it never had."""
    unbuilt = unbuilt_specs(suite, own_shapes(near), {part.op for part in suite.parts})
    return tuple(sorted({*changed_specs(suite), *map(str, unbuilt)}))


def outdated_words(specs: Sequence[str]) -> str:
    """How a verdict's line says that its suite is behind these specs."""
    return f"outdated suite, without the changes to {listing(specs, 1)}"


def passed_over(suite: Suite, ops: Collection[str], near: Iterable[Path] = ()) -> Iterator[str]:
    """Yield each file around the run that states cases of `ops`, and is not in the suite.

    They are sought in the folders `specs`, and just below the current and `near` ones.
    """
    starts = [path.resolve() for path in (Path(), *near)]
    loose = (path for start in starts for pattern in _LOOSE for path in sorted(start.glob(pattern)))
    kept = (path for folder in _folders_around(starts, [Path(_SPECS)]) for path in specs_in(folder))
    for path in dict.fromkeys([*kept, *islice(loose, _MOST_LOOSE)]) if suite.specs else ():
        with suppress(OSError):
            is_own = not path.is_relative_to(built_in_folder()) and FOUND.name not in path.parts
            is_small = path.is_file() and path.stat().st_size <= _MOST_BYTES
            keys = _keys(path) if is_own and is_small else ()
            # One with a slip in it does not tell its operator.
            is_unnamed = "extends" in keys or (keys == ["cases"] and _SPECS in path.parts)
            wanted = [*ops, None] if is_unnamed else ops
            if "cases" in keys and not is_built(suite, path) and operator_of(path) in wanted:
                yield shown_path(path)


def is_built(suite: Suite, spec: Path) -> bool:
    """Whether the suite has a spec of this name. A built-in one does not stand for the user's."""
    names = [name for name, _ in suite.specs if name == spec.stem]
    namesake = _built_in_specs().get(spec.stem)
    if len(names) == 1 and namesake and spec.is_file() and not cmp(namesake, spec, shallow=False):
        return spec.stem in own_specs(suite, names)[1]
    return bool(names)


def without_built_in_cases(suite: Suite, ops: Iterable[str]) -> Iterator[str]:
    """Yield the built-in operators of which the suite has only the user's own cases."""
    names = Counter(name for name, _ in suite.specs)
    if own := own_specs(suite, names)[1]:
        ours = names - Counter(own)
        for op in ops:
            specs = {stem: path for stem, path in _built_in_specs().items() if stem.startswith(op)}
            if ours.keys().isdisjoint(specs) and op in map(operator_of, specs.values()):
                yield op


@cache
def _built_in_specs() -> dict[str, Path]:
    return {path.stem: path for path in specs_in(built_in_folder())}
