"""Puts an export in place, and never removes a file that no export wrote."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tvcore.errors import UserError
from tvcore.formats.folders import FORMAT, INDEX
from tvcore.suite.locking import workplace

_LISTING = "files.txt"
_STAGE = ".tvgen-export"
# While one export gives way to the next, this lists the files of both.
_UNFINISHED = ".tvgen-unfinished"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose contents replace those of `folder` if all goes well."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder}: this is a file; give -o a new or empty folder")
    with workplace(folder, _STAGE, "command") as stage:
        _refuse_foreign(folder)
        new, old = stage / "new", stage / "old"
        new.mkdir()
        old.mkdir()
        yield new
        _list(new / _LISTING, _files(new))
        _refuse_foreign(folder)  # Files may have come while the export was written.
        _list(stage / _UNFINISHED, [*_files(folder), *_files(new)])
        (stage / _UNFINISHED).replace(folder / _UNFINISHED)
        # The index is the first to go and the last to come, so half an export has none.
        leaving = [(entry, old / entry.name) for entry in _index_first(folder)]
        try:
            _move_all(leaving + [(entry, folder / entry.name) for entry in _index_first(new)[::-1]])
        finally:
            if (folder / INDEX).exists() or not _index_first(folder):
                (folder / _UNFINISHED).unlink()


def _list(path: Path, names: Iterable[str]) -> None:
    path.write_text("".join(f"{name}\n" for name in names))


def _index_first(folder: Path) -> list[Path]:
    contents = (entry for entry in folder.iterdir() if entry.name not in (_STAGE, _UNFINISHED))
    return sorted(contents, key=lambda entry: entry.name != INDEX)


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yield the path of every file under `folder`, in order. A link counts as a file."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name
        elif prefix + entry.name != _STAGE:
            yield from _files(Path(entry), f"{prefix}{entry.name}/")


def _refuse_foreign(folder: Path) -> None:
    if all(entry.name == _STAGE for entry in folder.iterdir()):
        return
    index, listing = folder / INDEX, folder / _LISTING
    if (folder / _UNFINISHED).is_file():
        listing = folder / _UNFINISHED
    elif not (index.is_file() and listing.is_file() and FORMAT.encode() in index.read_bytes()):
        raise UserError(
            f"{folder}: this folder is not an export, so it is left alone; "
            "give -o a new or empty folder"
        )
    ours = {_LISTING, _UNFINISHED, *listing.read_text(errors="replace").splitlines()}
    if added := next((name for name in _files(folder) if name not in ours), None):
        raise UserError(
            f"{folder}: files were added to this export, such as {added!r}, so it is left alone; "
            "move them out, or choose another -o"
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise
