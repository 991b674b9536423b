"""Whether a backend's code has changed since it gave some results, for `--resume` and `--merge`.

Both hold stamps against the disk in one way. A resumed run is where it was, and a false alarm only
starts it afresh, so any difference counts. A merge may run in another checkout, among other jobs'
files, so there only a difference in what looks like the user's code does.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from tvcheck.api import SOURCE_ENDINGS
from tvcheck.backends.source_files import files_below, is_set_aside
from tvcheck.harness.fingerprint import (
    LISTING,
    MISSING,
    MODULE_ENDINGS,
    PROBE,
    Stamps,
    absolute,
    is_folder,
    is_own,
    stamp,
)
from tvcore.userfiles.spec_sources import SPEC_ENDINGS

_CODE_ENDINGS = MODULE_ENDINGS | SOURCE_ENDINGS


class _Change(NamedTuple):
    path: str
    what: Literal["has changed", "has been added", "has been removed"]
    # The stamp's path, if it is a folder's.
    folder: str = ""

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


def _changes(stamps: Mapping[str, str | None]) -> Iterator[_Change]:
    for path, earlier in stamps.items():
        if earlier is None or (now := stamp(absolute(path))) == earlier:
            continue
        if path.endswith(PROBE):
            file = path.removesuffix(PROBE)
            yield _Change(file, "has been removed" if now == MISSING else "has been added")
            continue
        if not (path.endswith(LISTING) or (is_folder(path) and is_own(path))):
            yield _Change(path, "has been removed" if now == MISSING else "has changed")
            continue
        for name in sorted(_names(now) ^ _names(earlier)):
            is_new = name in _names(now)
            file = path.removesuffix("*") + name
            yield _Change(file, "has been added" if is_new else "has been removed", path)


def change_here(stamps: Stamps, outputs: Collection[Path]) -> str:
    """Name a change since an interrupted run, other than the run's own and its `outputs`."""
    for change in _changes(stamps):
        path = Path(change.path)
        is_written = stamps.get(change.path, "") is None or path.resolve() in outputs
        if path.name != "__pycache__" and not is_written:
            return str(change)
    return ""


def own_files(stamps: Stamps) -> dict[str, str]:
    """The stamps for a report: of the user's files, and of the code in the folders around them.

    They are those in the current folder or sought there in vain, and code from elsewhere.
    """
    own = {path: found for path, found in stamps.items() if found is not None and is_own(path)}
    files = {
        path: digest
        for path, digest in own.items()
        if not is_folder(path) and not path.endswith(PROBE)
        if path.startswith("./") or _CODE_ENDINGS & set(Path(path).suffixes)
    }
    homes = {_parent(path) for path in files}
    # A folder in which the run makes code is a cache, to which each shard adds.
    made = [p for p in stamps if stamps[p] is None and Path(p).suffix in _CODE_ENDINGS]
    folders = {}
    for path in filter(is_folder, own):
        folder, is_listed = path.removesuffix("*"), path.endswith(LISTING)
        is_near = folder in homes or (is_listed and folder.startswith("./"))
        if is_near and not (is_listed and any(file.startswith(folder) for file in made)):
            names = _names(own[path])
            names = set(_code_among(folder, names, files)) if is_listed else names
            # The listing of its parent will show when such a folder gains code.
            if names or folder == "./" or f"{_parent(folder[:-1])}*" not in own:
                folders[path] = "/".join(sorted(names))
    sought = {
        path: found
        for path, found in own.items()
        if path.startswith("./") and path.endswith(PROBE) and found == MISSING
    }
    return dict(sorted((files | folders | sought).items()))


def project_folder(files: Collection[str], places: Iterable[Path]) -> Path | None:
    """The first place that has the most of a report's `own_files`. None if they are not here."""
    names = [path for path in files if path.startswith("./") and not is_folder(path)]
    counts = {place: sum(os.path.isfile(place / name) for name in names) for place in places}  # noqa: PTH113
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] or not names else None


def change_anywhere(files: Mapping[str, str], folder: Path) -> str:
    """Name a change in a report's `own_files`, as far as they are in this `folder` too."""
    with chdir(folder):
        return next((str(change) for change in _changes(files) if _is_of_code(change, files)), "")


def joined_listings(first: str, second: str) -> str:
    return "/".join(sorted(_names(first) | _names(second)))


def _is_of_code(change: _Change, files: Mapping[str, str]) -> bool:
    path, folder = Path(change.path), change.folder.removesuffix("*")
    if change.what == "has changed":
        # A library outside the current folder belongs to its machine.
        return change.path.startswith("./") or ".so" not in path.suffixes
    if change.what == "has been removed":
        # A merge needs no backend, so only a gap among files of one kind tells.
        is_listed = change.folder.endswith(LISTING) and change.path in files
        return is_listed and any(other.suffix == path.suffix for other in path.parent.glob("*"))
    if not change.folder:  # The backend sought it in vain.
        return path.is_file()
    if change.folder.endswith(LISTING):
        return any(_code_among(folder, [path.name], files))
    return _is_imported(path.name.partition(".")[0], files)


def _code_among(folder: str, names: Iterable[str], files: Collection[str]) -> Iterator[str]:
    """Yield the names of sources, of files like those that the backend used, and of folders."""
    used = {Path(file).suffix for file in files if _parent(file) == folder and not is_folder(file)}
    # Reports come and go in the current folder.
    used -= {"", ".json"} if folder == "./" else {""}
    endings = {*SOURCE_ENDINGS, *SPEC_ENDINGS, *MODULE_ENDINGS, *used}
    for path in (Path(folder, name) for name in names if not name.startswith(".")):
        with suppress(OSError):
            if path.is_dir():
                is_code = not is_set_aside(path) and any(files_below(path, endings))
            else:
                is_code = path.suffix.lower() in endings
            if is_code:
                yield path.name


def _is_imported(module: str, files: Iterable[str]) -> bool:
    """Whether one of the files names the module in an import, which may have had a fallback."""
    line = re.compile(rf"^(?=.*import).*\b{re.escape(module)}\b", re.MULTILINE)
    for path in (Path(file) for file in files if file.endswith(".py")):
        with suppress(OSError):
            if line.search(path.read_text("utf-8", "replace")):
                return True
    return False


def _names(listing: str) -> set[str]:
    return set() if listing == MISSING else set(listing.split("/")) - {""}


def _parent(path: str) -> str:
    return path.rpartition("/")[0] + "/"
