"""Reads the text of the user's sources: what they include, and the kernels that lack a recipe."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.source_text import MACRO, read_source, without_comments
from tvcheck.backends.source_files import files_below
from tvcore.errors import listing

_INCLUDE = re.compile(r'^[ \t]*#\s*include\s*["<]([^">\n\0]{1,200})', re.MULTILINE)
_INCLUDE_FOLDER = re.compile(r"(?:^|\s)-I\s*(\S+)")
_OPTION_MACRO = re.compile(r"(?:^|\s)-D\s*(\w+)(?:=(\S*))?")
_KEYWORD = re.compile(r"\b(?:__)?kernel\b")
# Attributes may stand on either side of `void`.
_KERNEL = re.compile(
    r"\b(?:__)?kernel\b[^;{]{0,400}?\bvoid\s+(?:__attribute__[^;{]{0,200}?\)\)\s*)?(\w+)\s*\("
)


def include_folders(launch: Launch) -> list[Path]:
    """The folders that the launch's options add to the search for included files."""
    names = _INCLUDE_FOLDER.findall(" ".join(launch.options))
    return [launch.source.parent / name for name in names]


def files_of(launch: Launch) -> set[Path]:
    """The launch's source, and all that it includes."""
    return with_included([launch.source], [launch.source.parent, *include_folders(launch)])


def with_included(files: Iterable[Path], folders: Sequence[Path] = ()) -> set[Path]:
    """The files and all that they include, from beside themselves or from the folders."""
    waiting = [path.resolve() for path in files]
    found = set(waiting)
    while waiting:
        source = waiting.pop()
        for name in _INCLUDE.findall(source.read_text(errors="replace")):
            for folder in (source.parent, *folders):
                if (path := (folder / name).resolve()) not in found and path.is_file():
                    found.add(path)
                    waiting.append(path)
    return found


def kernels_without_recipe(folder: Path, recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield a sentence for each file with a kernel that no recipe calls or lists as unchecked."""
    for file, kernels in _uncalled(folder, recipes):
        if left := [name for name, is_listed in kernels.items() if not is_listed]:
            yield (
                f"{file}: no recipe calls {listing(left, 1)}; "
                f"write one, or add `unchecked: {left[0]}` to another"
            )


def kernels_set_aside(folder: Path, recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield the kernels that `unchecked` covers, since a pattern may cover more than was meant."""
    for file, kernels in _uncalled(folder, recipes):
        yield from (f"{name} in {file.name}" for name, is_listed in kernels.items() if is_listed)


def _all_macros(launch: Launch) -> set[str]:
    """Those that the launch defines, and those of its sources."""
    sources = (name for file in files_of(launch) for name in MACRO.findall(code_in(file)))
    return macros_of(launch).union(sources)


def macros_of(launch: Launch) -> set[str]:
    """The macros that a launch defines."""
    return {*launch.defines, *option_macros(launch)}


def option_macros(launch: Launch) -> dict[str, str]:
    """Those that its options define, each with its text."""
    return {name: text or "1" for name, text in _OPTION_MACRO.findall(" ".join(launch.options))}


def _uncalled(folder: Path, recipes: Sequence[Recipe]) -> Iterator[tuple[Path, dict[str, bool]]]:
    """Yield each file with the kernels that no recipe calls, and whether each is `unchecked`."""
    # For each file that is built, the entries that are called and the names that are macros.
    explained: dict[Path, set[str]] = {}
    for launch in (launch for recipe in recipes for launch in recipe.launches):
        names = {launch.entry, *_all_macros(launch)}
        for file in files_of(launch):
            explained.setdefault(file, set()).update(names)
    patterns = [pattern for recipe in recipes for pattern in recipe.unchecked]

    def is_listed(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    endings = {".cl", ".ocl", *(launch.source.suffix for r in recipes for launch in r.launches)}
    present = {path.resolve(): path for path in files_below(folder, endings) if path.is_file()}
    for file in sorted(present.keys() | explained.keys()):
        shown = present.get(file) or Path(os.path.relpath(file))
        code = code_in(file)
        kernels = list(dict.fromkeys(_KERNEL.findall(MACRO.sub("", code))))
        if not kernels and file not in explained and _KEYWORD.search(code):
            kernels = [shown.name]  # Macros make its kernels.
        left = (name for name in kernels if name not in explained.get(file, ()))
        is_whole = is_listed(os.path.relpath(shown, folder))
        yield shown, {name: is_whole or is_listed(name) for name in left}


def code_in(file: Path) -> str:
    return without_comments(read_source(file))
