"""The spec files that a suite was built from, and which of them have changed since.

The record is a file beside the manifest, so that a suite's digest is the same from any checkout.
"""

import hashlib
import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from tvcore.errors import UserError
from tvcore.model.case import GRAPH
from tvcore.suite.reader import Suite, file_digest
from tvcore.suite.writer import staging
from tvcore.userfiles.document import read_document
from tvcore.userfiles.renamed_graphs import means_graph

SOURCES = "sources.json"
FOUND = Path("tvgen-found")
SPEC_ENDINGS = (".yaml", ".yml")
_MOST_PARENTS = 8
# A key that only a spec or a kernel's recipe would start a line with.
_FIRST_KEY = re.compile(rb"""^[ {-]{0,4}["']?(op|extends|graph)["']? *:""", re.MULTILINE)
_BYTES_SEARCHED = 1 << 14
# It starts the digest of a file that a reference read, which is compared byte by byte.
_BYTES = "bytes "


def built_in_folder() -> Path:
    """The built-in specs: in the generator's package in a wheel, and at the top of a checkout."""
    packages = Path(__file__).resolve().parents[2]
    installed = packages / "tvgen" / "specs"
    return installed if installed.is_dir() else packages.parent / "specs"


@cache
def generator_digest() -> str:
    """A digest of the code that builds suites. It imports none of it, so the checker may ask."""
    digest = hashlib.sha256()
    for package in filter(None, map(find_spec, ("tvcore", "tvref", "tvgen"))):
        for path in sorted(Path(package.origin).parent.rglob("*.py")) if package.origin else ():
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def visible_files(folder: Path, skips: Callable[[Path], bool] = _is_hidden) -> Iterator[Path]:
    """Yield a folder's files by name, but for hidden ones, and then those of each sub-folder.

    Links are followed once. `skips` says which sub-folders to leave out.
    """
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not skips(Path(parent, name)))
        yield from filterfalse(_is_hidden, (Path(parent, name) for name in sorted(names)))


def yaml_files(folder: Path) -> list[Path]:
    return sorted(path for path in visible_files(folder) if path.suffix.lower() in SPEC_ENDINGS)


def specs_in(folder: Path) -> list[Path]:
    """The specs that a folder stands for. A name that starts with _ is only to be extended."""
    return [path for path in yaml_files(folder) if not path.name.startswith("_")]


def refuse_misnamed(files: Iterable[Path]) -> None:
    """Refuse a spec or a recipe that is passed over only because its ending has slipped.

    Endings such as `.bak`, and names that start with _, set a file aside on purpose.
    """
    for path in files:
        ending = path.suffix.lower()
        is_slip = ending in ("", ".txt") or get_close_matches(ending, SPEC_ENDINGS, cutoff=0.75)
        if not is_slip or ending.rstrip("~") in SPEC_ENDINGS or path.name.startswith(("_", ".")):
            continue
        if not path.is_file():
            continue
        with suppress(OSError), path.open("rb") as file:
            if _FIRST_KEY.search(file.read(_BYTES_SEARCHED).removeprefix(BOM_UTF8)):
                raise UserError(
                    f"{path}: only .yaml and .yml files are read; "
                    "correct its ending, or start its name with _ to set it aside"
                )


def record_sources(suite: Path, files: Iterable[Path], folders: Iterable[Path]) -> dict[str, Any]:
    """Note each file's digest and each folder's specs, for the suite in the folder `suite`."""
    roots = _roots(suite)
    record: dict[str, Any] = {owner: {"files": {}, "folders": {}} for owner in roots}

    def note(section: str, path: Path, content: object) -> None:
        owner = "built_in" if path.is_relative_to(roots["built_in"]) else "own"
        record[owner][section][os.path.relpath(path, roots[owner])] = content

    for file in files:
        note("files", file.parent.resolve() / file.name, _digest(file))
    for folder in folders:
        note("folders", folder.resolve(), _listing(folder))
    return record


def read_digest(file: Path) -> str:
    """What the record holds for a module or a data file that a reference read, or did not find."""
    try:
        return _BYTES + file_digest(file)
    except OSError:
        return _BYTES + "missing"


def record_reads(record: dict[str, Any], suite: Path, reads: Mapping[Path, str]) -> None:
    """Add what the references have read, each file with its `read_digest`."""
    for file, digest in reads.items():
        record["own"]["files"].setdefault(os.path.relpath(file, suite.resolve()), digest)


def write_sources(suite: Suite, record: dict[str, Any], stage: Path) -> None:
    """Put the record into the suite in one step, by way of the build's folder `stage`."""
    text = json.dumps({"suite": suite.digest, **record}, indent=1, sort_keys=True)
    (stage / SOURCES).write_text(text + "\n", encoding="utf-8")
    (stage / SOURCES).replace(suite.folder / SOURCES)


def copy_sources(suite: Suite, copy: Suite, private: Path) -> None:
    """Give a copy of a suite its record, less the specs in the folder `private`."""
    record = json.loads((suite.folder / SOURCES).read_bytes())
    del record["suite"]
    old, new = suite.folder.resolve(), copy.folder.resolve()
    for section, entries in record["own"].items():
        paths = {_at(old, name): content for name, content in entries.items()}
        if section == "folders":
            paths.setdefault(FOUND.resolve(), [])  # The first find will go there.
        record["own"][section] = {
            os.path.relpath(path, new): content
            for path, content in paths.items()
            if not path.is_relative_to(private.resolve())
        }
    with staging(copy.folder) as stage:
        write_sources(copy, record, stage)


def changed_specs(suite: Suite) -> tuple[str, ...]:
    """The specs, `ref` files and files that those read, if edited, added or removed since.

    It is empty if the suite has no usable record, or was moved away from all its specs.
    """
    try:
        record = json.loads((suite.folder / SOURCES).read_bytes())
        if record["suite"] != suite.digest:
            return ()
        roots = _roots(suite.folder)
        changed = {path for owner in roots for path in _changed(roots[owner], record[owner])}
        added = {path for owner in roots for path in _added(roots[owner], record[owner])}
        if any(_has_unused_specs(record[owner]) for owner in roots):
            # The build chose some operators, and would pass over the specs of others again.
            ops = {None, *(part.op for part in suite.parts)}
            added = {path for path in added if operator_of(path) in ops}
        changed |= added
        return tuple(sorted(map(shown_path, changed)))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        return ()


def own_specs(suite: Suite, built: Collection[str]) -> tuple[list[str], set[str]]:
    """The user's folders and files that hold the `built` specs, and the names of all specs there.

    Both are empty if the suite has no usable record, or only the default specs.
    """
    try:
        whole, root = json.loads((suite.folder / SOURCES).read_bytes()), suite.folder
        record = whole["own"]
        folders = {root / name: specs for name, specs in record["folders"].items()}
        names = {Path(spec).stem for specs in folders.values() for spec in specs}
        files = [
            file
            for name, digest in record["files"].items()
            if (file := root / name).suffix != ".py" and not str(digest).startswith(_BYTES)
            if file.stem in built and file.stem not in names
        ]
        has_only_finds = not files and {path.name for path in folders} == {FOUND.name}
        if whole["built_in"]["folders"] and has_only_finds:
            return [], set()
        paths = [shown_path(path.resolve()) for path in (*folders, *files)]
        return paths, names | {file.stem for file in files}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        return [], set()


def reference_files(suite: Suite) -> set[Path]:
    """The user's `ref` files behind a suite, and the modules that those read."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        names = json.loads((suite.folder / SOURCES).read_bytes())["own"]["files"]
        return {_at(suite.folder.resolve(), name) for name in names if str(name).endswith(".py")}
    return set()


def stored_specs(folder: Path) -> list[Path]:
    """The user's folders and files of specs behind the suite in `folder`, if there is one."""
    with suppress(UserError, OSError):
        suite = Suite.open(folder)
        return list(map(Path, own_specs(suite, {name for name, _ in suite.specs})[0]))
    return []


def _roots(suite: Path) -> dict[str, Path]:
    """Where paths start. A project moves with its suite, and the built-in specs do not."""
    return {"built_in": built_in_folder(), "own": suite.resolve()}


def _changed(root: Path, recorded: dict[str, Any]) -> set[Path]:
    if _is_elsewhere(root, recorded):
        return set()
    files = {_at(root, name): digest for name, digest in recorded["files"].items()}
    return {
        path
        for path, digest in files.items()
        if digest != (read_digest if str(digest).startswith(_BYTES) else _digest)(path)
    }


def _added(root: Path, recorded: dict[str, Any]) -> set[Path]:
    folders = {} if _is_elsewhere(root, recorded) else recorded["folders"]
    return {
        _at(root, folder) / name
        for folder, names in folders.items()
        for name in set(_listing(_at(root, folder))) - set(names)
    }


def _is_elsewhere(root: Path, recorded: dict[str, Any]) -> bool:
    files = [_at(root, name) for name in recorded["files"]]
    return bool(files) and not any(map(Path.is_file, files))


def _at(root: Path, name: str) -> Path:
    return Path(os.path.normpath(root / name))


def _has_unused_specs(recorded: dict[str, Any]) -> bool:
    return any(
        os.path.normpath(Path(folder, name)) not in recorded["files"]
        for folder, names in recorded["folders"].items()
        for name in names
    )


def operator_of(spec: Path, depth: int = 0) -> str | None:
    """The operator of a spec's cases, or None if that is not plain to see."""
    try:
        keys = read_document(spec).mapping()
        if "op" in keys or GRAPH in keys:
            return keys["op"].text() if "op" in keys else GRAPH
        (parent,) = keys["extends"].items()
        built_in = (path for path in yaml_files(built_in_folder()) if path.stem == parent.text())
        path = next(chain(_beside(spec, parent.text()), built_in))
        is_own = not spec.resolve().is_relative_to(built_in_folder())
        if is_own and path.is_relative_to(built_in_folder()) and means_graph(path, keys):
            return GRAPH
        return operator_of(path, depth + 1) if depth < _MOST_PARENTS else None
    except (UserError, OSError, KeyError, ValueError, StopIteration):
        return None


def has_ref(spec: Path) -> bool:
    """Whether building a spec would run its author's Python."""
    files = [spec.resolve()]
    for file in files:
        if "ref" in (keys := read_document(file).mapping()):
            return True
        for parent in keys["extends"].items() if "extends" in keys else ():
            files += {path.resolve() for path in _beside(file, parent.text())}.difference(files)
    return False


def _beside(spec: Path, name: str) -> Iterator[Path]:
    named = (spec.parent / (name + ending) for ending in ("", *SPEC_ENDINGS))
    return (path for path in named if path.is_file() and path != spec)


def source_content(file: Path) -> Any:
    """A spec as it is read, so that comments, line ends and the encoding change nothing."""
    if file.suffix == ".py":
        return file.read_bytes().replace(b"\r\n", b"\n").hex()
    return read_document(file).plain()


def _digest(file: Path) -> str | None:
    """None for a missing file."""
    if not file.is_file():
        return None
    try:
        return hashlib.sha256(json.dumps(source_content(file)).encode()).hexdigest()
    except (UserError, OSError):
        return "unreadable"


def _listing(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in specs_in(folder)]


def shown_path(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
