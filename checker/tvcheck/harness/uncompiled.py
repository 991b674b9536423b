"""Finds a source that was edited after the program or library that holds its code was built."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tvcheck.backends.source_files import is_set_aside
from tvcore.userfiles.spec_sources import shown_path

_COMPILED = frozenset({".c", ".cc", ".cpp", ".cxx", ".cu"})
_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"\0]+)"', re.MULTILINE)
# A copy of a folder writes its files in any order.
_SLACK_SECONDS = 1.0


def sources_of(binary: Path, is_runner: bool) -> list[Path]:
    """The sources and headers of a program or library, as far as they can be found."""
    with suppress(OSError):
        return _with_headers(list(_sources(binary, is_runner)))
    return []


def uncompiled_edit(binary: Path, sources: Iterable[Path]) -> str:
    """Return a sentence if one of the sources is newer. Empty if none is."""
    with suppress(OSError):
        # An artifact that is unpacked into a fresh checkout keeps its old mtime, but not its ctime.
        built = binary.stat().st_ctime + _SLACK_SECONDS
        for source in sources:
            if built < source.stat().st_mtime <= time.time():
                return (
                    f"{shown_path(source)} has changed since {shown_path(binary)} was built, "
                    "so old code ran; compile it again"
                )
    return ""


def _sources(binary: Path, is_runner: bool) -> Iterator[Path]:
    """Yield the sources that its symbols name: those beside it, and for a runner those nearby."""
    beside, nearby = _compiled_in(binary.parent), []
    top = binary.parent if binary.parent == Path.cwd() else binary.parent.parent
    if is_runner and top.is_relative_to(Path.cwd()):
        folders = [top, *(path for path in top.iterdir() if not is_set_aside(path))]
        nearby = [path for folder in folders for path in _compiled_in(folder)]
    if not (beside or nearby) or not (code := binary.read_bytes()).startswith(b"\x7fELF"):
        return
    for name in sorted({path.name for path in (*beside, *nearby)}):
        same = [p for p in beside if p.name == name] or [p for p in nearby if p.name == name]
        is_named = any(b"%c%s\0" % (start, os.fsencode(name)) in code for start in b"\0/")
        # A stripped runner names none, and the starter's are then taken for its own.
        is_usual = is_runner and name == "backend.c" and b"tvrunner.c\0" not in code
        if len(same) == 1 and (is_named or (is_usual and same[0] in beside)):
            yield same[0]


def _compiled_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.c*") if path.suffix in _COMPILED]


def _with_headers(files: list[Path]) -> list[Path]:
    for file in files:
        named = (file.parent / os.fsdecode(name) for name in _INCLUDE.findall(file.read_bytes()))
        files += sorted({path.resolve() for path in named if path.is_file()}.difference(files))
    return files
