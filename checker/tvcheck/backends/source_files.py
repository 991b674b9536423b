"""Which files in a folder of kernels count as its own."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tvcore.userfiles.spec_sources import visible_files

# A reproducer holds a copy of its kernel.
_REPRODUCER = "repro.py"


def is_set_aside(folder: Path) -> bool:
    return folder.name.startswith((".", "_")) or (folder / _REPRODUCER).exists()


def files_below(folder: Path, suffixes: Collection[str] = ()) -> Iterator[Path]:
    """A folder's files in the order of their names, and then those of each sub-folder."""
    paths = visible_files(folder, is_set_aside)
    return (path for path in paths if not suffixes or path.suffix.lower() in suffixes)
