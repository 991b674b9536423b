"""Where the finds of `tvgen explore` are sought, and which of them a suite lacks."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.userfiles.document import read_document
from tvcore.userfiles.spec_sources import (
    FOUND,
    built_in_folder,
    operator_of,
    refuse_misnamed,
    shown_path,
    specs_in,
    visible_files,
)


def default_specs(near: Iterable[Path] = ()) -> list[Path]:
    """The built-in specs, and the folders of finds."""
    return [built_in_folder(), *found_folders(near)]


def found_folders(near: Iterable[Path] = ()) -> list[Path]:
    """The folders with finds: in the current folder, in those of `near`, and above them."""
    found: dict[Path, None] = {}
    for start in (path.resolve() for path in (Path(), *near)):
        for parent in (start, *start.parents):
            with suppress(OSError):
                # A spec may run code, and anyone can write to a folder such as /tmp.
                owner = (parent / FOUND).stat().st_uid
                if parent == start or owner == start.stat().st_uid:
                    refuse_misnamed(visible_files(parent / FOUND))
                    found |= {(parent / FOUND).resolve(): None} if specs_in(parent / FOUND) else {}
    return [Path(shown_path(folder)) for folder in found]


def unbuilt_finds(suite: Suite, folders: Iterable[Path], ops: Collection[str]) -> Iterator[Path]:
    """Yield the finds for `ops` that the suite lacks, though it has the specs that they extend.

    A find's name holds a digest of its case, so it tells wherever the suite has been moved.
    """
    built = {name for name, _ in suite.specs}
    for path in (path for folder in folders for path in specs_in(folder)):
        with suppress(UserError, OSError, KeyError):
            parents = () if path.stem in built else read_document(path).mapping()["extends"].items()
            if built & {Path(item.text()).stem for item in parents} and operator_of(path) in ops:
                yield path
