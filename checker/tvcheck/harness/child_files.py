"""Which files a child process is likely to read. Its reads themselves cannot be watched."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tvcheck.api import SOURCE_ENDINGS

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_SCRIPT_ENDINGS = frozenset({".sh", ".bash", ".mk"})
_ENDINGS = SOURCE_ENDINGS | _SCRIPT_ENDINGS | {".py"}
_SHELL_SCRIPT = re.compile(rb"#!.*sh\b")
_LONGEST_SCRIPT = 1 << 20
# A shell's word, less a compiler's -I. Comments and the targets of redirections give none.
_WORD = re.compile(r"""(?<!\S)#.*|>+\s*[^\s;|&]+|(?:-I)?([^\s"'`;|&<>()=,:]+)""")


def child_files(command: Iterable[str], folder: str, installed: tuple[str, ...]) -> set[str]:
    """Find the files that a command names, and those that its scripts name in turn.

    The sources beside a named source or script count too, and those in a named folder. A pattern
    also gives its folder's listing, as FOLDER/*. Nothing under `installed` is searched.
    """
    texts, folders = list(command), [folder]
    named: set[str] = set()
    others: set[str] = set()
    for text in texts:
        for word in filter(None, dict.fromkeys([text, *_WORD.findall(text)])):
            for path in sorted(set(_meanings(word, folders)) - named):
                named.add(path)
                with suppress(OSError, ValueError):
                    if not f"{path}/".startswith(installed):
                        others.update(_follow(Path(path), texts, folders))
    if any(Path(path).name in ("make", "gmake") for path in named) and "Makefile" not in texts:
        return child_files([*texts, *_MAKEFILES], folder, installed)
    return named | others


def _meanings(word: str, folders: list[str]) -> Iterator[str]:
    """The paths that a word may stand for, in any folder that the command may have entered."""
    with suppress(OSError, ValueError):
        if "/" not in word and (program := shutil.which(word)):
            yield os.path.realpath(program)
        for folder in folders:
            path = os.path.normpath(Path(folder, word))
            if os.path.lexists(path):
                yield path
            elif re.fullmatch(r"[^*]*\*[^/]*", word) and word != "*" and Path(path).parent.is_dir():
                yield f"{Path(path).parent}/*"
                yield from glob.glob(path)  # noqa: PTH207


def _follow(path: Path, texts: list[str], folders: list[str]) -> Iterator[str]:
    """Queue a script's text or a folder for the search, and yield the sources that go with it."""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_LONGEST_SCRIPT)
        if path.suffix in _SCRIPT_ENDINGS or path.name in _MAKEFILES or _SHELL_SCRIPT.match(head):
            texts.append(os.fsdecode(head))
        elif path.suffix not in _ENDINGS:
            return
        path = path.parent
    if path.is_dir() and str(path) not in folders:
        folders.append(str(path))
    yield from (str(file) for file in path.iterdir() if file.suffix in _ENDINGS)
