"""Puts an export in place, and never removes a file that no export wrote."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tvcore.errors import UserError
from tvcore.formats.folders import FORMAT, INDEX

_LISTING = "files.txt"
_STAGE = ".tvgen-export"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose contents replace those of `folder` if all goes well."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder}: this is a file; give -o a new or empty folder")
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        _refuse_foreign(folder)
        stage = folder / _STAGE
        new, old = stage / "new", stage / "old"
        shutil.rmtree(stage, ignore_errors=True)
        try:
            new.mkdir(parents=True)
            old.mkdir()
            yield new
            (new / _LISTING).write_text("".join(f"{name}\n" for name in _files(new)))
            _refuse_foreign(folder)  # Files may have come while the export was written.
            leaving = [(each, old / each.name) for each in folder.iterdir() if each != stage]
            _move_all(leaving + [(each, folder / each.name) for each in new.iterdir()])
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            if created:
                with suppress(OSError):  # It is empty only if the export failed.
                    folder.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"{folder}: another command is writing here; wait for it, or choose another -o"
            ) from None
        yield
    finally:
        os.close(lock)


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    """All but folders, in order. A link counts as a file."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name
        elif prefix + entry.name != _STAGE:
            yield from _files(Path(entry), f"{prefix}{entry.name}/")


def _refuse_foreign(folder: Path) -> None:
    if all(each.name == _STAGE for each in folder.iterdir()):
        return
    index, listing = folder / INDEX, folder / _LISTING
    if not (index.is_file() and listing.is_file() and FORMAT.encode() in index.read_bytes()):
        raise UserError(
            f"{folder}: this folder is not an export, so it is left alone; "
            "give -o a new or empty folder"
        )
    ours = {_LISTING, *listing.read_text(errors="replace").splitlines()}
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
