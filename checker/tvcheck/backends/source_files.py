"""Which files in a folder of kernels count as its own."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

_REPRODUCER = "repro.py"


def is_set_aside(folder: Path) -> bool:
    return folder.name.startswith((".", "_")) or (folder / _REPRODUCER).exists()


def files_below(folder: Path, suffixes: Collection[str] = ()) -> Iterator[Path]:
    """A folder's files in the order of their names, and then those of each sub-folder."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_set_aside(Path(parent, name)))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if not suffixes or path.suffix.lower() in suffixes)
