"""Runs a `ref` file's Python with the modules beside it, and notes which files it reads."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import tvcore
import tvgen
import tvref
from tvcore.userfiles.installed import INSTALLED
from tvcore.userfiles.spec_sources import read_digest

_OURS = (f"{Path(package.__file__ or '').parent}/" for package in (tvcore, tvgen, tvref))
_NOT_THE_USERS = (*INSTALLED, *_OURS, "/proc/", "/sys/", "/dev/", "/etc/")
# Numba's cache of our own functions may lie anywhere, and any build may add to it.
_CACHED = ".nbi", ".nbc"
_loaded: dict[Path, "OwnCode"] = {}
_running: list["OwnCode"] = []


class OwnCode:
    def __init__(self, file: Path) -> None:
        self._folder = str(file.parent.resolve())
        # Another folder's reference may have other modules of the same names.
        self._modules: dict[str, ModuleType] = {}
        # Each file's digest when it was first read. None for one that the code itself writes.
        earlier = _loaded.get(file.resolve())
        self.reads: dict[Path, str | None] = earlier.reads if earlier else {}
        _loaded[file.resolve()] = self
        _watch()

    @contextmanager
    def running(self) -> Iterator[None]:
        sys.modules.update(self._modules)
        sys.path.insert(0, self._folder)
        # Python would take its cached bytecode for a source that was edited within the same second.
        was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        before = len(sys.modules)
        _running.append(self)
        try:
            yield
        finally:
            _running.pop()
            sys.dont_write_bytecode = was_off
            sys.path.remove(self._folder)
            added = list(sys.modules)[before:] if len(sys.modules) > before else ()
            self._modules |= {name: sys.modules[name] for name in added if self._is_beside(name)}
            for name in self._modules:
                sys.modules.pop(name, None)

    def _is_beside(self, name: str) -> bool:
        members = getattr(sys.modules[name], "__dict__", {})
        place = members.get("__file__") or next(iter(members.get("__path__", ())), "")
        return str(place).startswith(f"{self._folder}/{name.partition('.')[0]}")


def files_read(refs: Iterable[Path]) -> dict[Path, str]:
    """What these `ref` files have read in this process so far, each with its digest."""
    codes = filter(None, (_loaded.get(ref.resolve()) for ref in refs if ref.suffix == ".py"))
    return {file: digest for code in codes for file, digest in code.reads.items() if digest}


@cache
def _watch() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "ctypes.dlopen") or not _running:
        return
    with suppress(TypeError, ValueError, OSError):  # It may be a descriptor.
        name = os.fsdecode(arguments[event == "os.rename"])
        file = Path(source_from_cache(name) if name.endswith(".pyc") else name).absolute()
        if name in sys.path:  # A search for packages tries each as an archive.
            return
        reads = _running[-1].reads
        is_written = event == "os.rename" or file.suffix in _CACHED
        is_written |= event == "open" and arguments[2] & os.O_ACCMODE != os.O_RDONLY
        if is_written or (file not in reads and not str(file).startswith(_NOT_THE_USERS)):
            reads[file] = None  # Taking the digest opens it again.
            if not is_written and "__pycache__" not in file.parts and not file.is_fifo():
                reads[file] = read_digest(file)
