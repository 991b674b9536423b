"""Finds a source that was edited after the program or library that holds its code was built."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from filecmp import cmp
from functools import cache
from itertools import islice, takewhile
from pathlib import Path
from subprocess import run

from tvcheck.backends.source_files import files_below
from tvcore.userfiles.spec_sources import shown_path

_SYMBOL = re.compile(rb"\0([\w+./ -]{1,400}\.(?:c|cc|cpp|cxx|cu))(?=\0)")
_PROJECT_FILES = ".git", "CMakeLists.txt", "Makefile", "meson.build", "pyproject.toml"
_BUILD_FOLDER = re.compile(r"(?i)(.*[-_.])?(build|out|bin|lib|release|debug)([-_.].*)?")
_INCLUDE = re.compile(rb'^\s*#\s*include\s*(["<])([^">\0\n]+)', re.MULTILINE)
_MOST_FILES = 100_000
# A copy of a folder writes its files in any order.
_SLACK_SECONDS = 1.0

# The files below a folder, by their names.
_Project = dict[str, list[Path]]


def project_of(binary: Path) -> Path:
    """The outermost folder round a file that is a project or the current one, up to a checkout."""
    top = binary.parent
    for folder in takewhile(lambda folder: folder != Path.home(), binary.parents[:-1]):
        is_marked = any((folder / name).exists() for name in _PROJECT_FILES)
        # Sources lie beside a folder such as `build`, unless it is in one that everybody shares.
        holds_build = folder == top.parent and _BUILD_FOLDER.fullmatch(top.name)
        if is_marked or folder == Path.cwd() or (holds_build and len(folder.parts) > 2):
            top = folder
        if (folder / ".git").exists():
            break
    return top


def sources_of(binary: Path, is_runner: bool) -> list[Path]:
    """The sources and headers of a program or library, as far as they can be found."""
    with suppress(OSError):
        with binary.open("rb") as file:
            is_machine_code = file.read(4) == b"\x7fELF"
        if is_machine_code:
            project = _by_name(project_of(binary))
            return _with_headers(list(_sources(binary, is_runner, project)), project)
    return []


def uncompiled_edit(binary: Path, sources: Iterable[Path]) -> str:
    """Return a sentence if one of the sources is newer. Empty if none is."""
    if source := next((each for each in sources if _is_edited_since(each, binary)), None):
        return (
            f"{shown_path(source)} has changed since {shown_path(binary)} was built, "
            "so old code ran; compile it again"
        )
    return ""


def older_product(binary: Path, sources: Sequence[Path]) -> tuple[Path, Path] | None:
    """Find an edited source with an older object file, static library or copy of the binary.

    That proves nothing: the object may be a leftover, and an edit may change no machine code.
    """
    if not sources or uncompiled_edit(binary, sources):
        return None
    project = _by_name(project_of(binary))
    with suppress(OSError):
        # A copy may have any name.
        programs = (
            path for paths in project.values() for path in paths if os.access(path, os.X_OK)
        )
        copies = [path for path in programs if cmp(path, binary, shallow=False)]
        archives = [path for name in project if name.endswith(".a") for path in project[name]]
        # A header has no object file of its own, and counts for the sources that include it.
        for unit in (path for path in sources if not path.suffix.startswith(".h")):
            source = max(_with_headers([unit], project), key=lambda path: path.stat().st_mtime)
            names = f"{unit.stem}.o", f"{unit.name}.o"
            objects = [path for name in names for path in project.get(name, ())]
            older = (path for path in archives if _is_edited_since(source, path))
            objects += (path for path in older if set(names).intersection(_members(path)))
            # Of several builds, one that is current will do.
            is_compiled = not all(_is_edited_since(source, path) for path in objects)
            for product in copies + objects * (not is_compiled):
                if _is_edited_since(source, product):
                    return source, product
    return None


def moved_in(binary: Path, sources: Iterable[Path]) -> Path | None:
    """Find a source that looks older than the binary, but was moved or unpacked after it."""
    with suppress(OSError):
        built = binary.stat().st_ctime + _SLACK_SECONDS
        return next((p for p in sources if p.stat().st_mtime <= built < p.stat().st_ctime), None)
    return None


@cache
def _members(archive: Path) -> list[str]:
    """The names of the object files in a static library. Empty if `ar` is not installed."""
    with suppress(OSError):
        return os.fsdecode(run(["ar", "t", archive], capture_output=True).stdout).splitlines()
    return []


def _is_edited_since(source: Path, product: Path) -> bool:
    with suppress(OSError):
        # An artifact that is unpacked into a fresh checkout keeps its old mtime, but not its ctime.
        return product.stat().st_ctime + _SLACK_SECONDS < source.stat().st_mtime <= time.time()
    return False


@cache
def _by_name(folder: Path) -> _Project:
    found: _Project = {}
    for path in islice(files_below(folder), _MOST_FILES):
        found.setdefault(path.name, []).append(path)
    return found


def _sources(binary: Path, is_runner: bool, project: _Project) -> Iterator[Path]:
    """Yield the sources that its symbols name."""
    code = binary.read_bytes()
    paths = {Path(os.fsdecode(path)) for path in _SYMBOL.findall(code)}
    named = {path.name for path in paths}
    for name in sorted(named):
        # Debugging information also has a source's folders.
        endings = [f"/{str(path).lstrip('./')}" for path in paths if path.match(f"*/{name}")]
        same = project.get(name, [])
        placed = (_nearest((p for p in same if str(p).endswith(end)), binary) for end in endings)
        yield from sorted({path for found in placed for path in found}) or _nearest(same, binary)
    # Stripping and link-time optimisation remove the names. All beside the starter's then count.
    if is_runner and not named & {"tvrunner.c", "backend.c"}:
        for usual in _nearest(project.get("backend.c", ()), binary):
            yield from sorted(usual.parent.glob("*.c"))


def _with_headers(files: list[Path], project: _Project) -> list[Path]:
    for file in files:
        named = _INCLUDE.findall(file.read_bytes())
        headers = (_header(file, os.fsdecode(name), mark == b'"', project) for mark, name in named)
        files += sorted({path.resolve() for found in headers for path in found}.difference(files))
    return files


def _header(file: Path, name: str, is_quoted: bool, project: _Project) -> list[Path]:
    if is_quoted and (beside := file.parent / name).is_file():
        return [beside]
    # A name in angle brackets is the system's, unless a folder `include` has it.
    ending = f"/{name}" if is_quoted else f"/include/{name}"
    return _nearest((p for p in project.get(Path(name).name, ()) if str(p).endswith(ending)), file)


def _nearest(paths: Iterable[Path], origin: Path) -> list[Path]:
    """The one that lies nearest in the tree of folders. None if that does not tell them apart."""
    places: dict[tuple[int, bool], list[Path]] = {}
    for path in paths:
        shared = len(Path(os.path.commonpath([path, origin])).parts)
        places.setdefault((shared, path.parent == origin.parent), []).append(path)
    nearest = places[max(places)] if places else []
    return nearest if len(nearest) == 1 else []
