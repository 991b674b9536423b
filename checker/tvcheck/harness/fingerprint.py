"""Which files a backend's code comes from, so that old results never stand for new code.

A worker notes the modules, libraries and other files that it and its children use.
"""

import hashlib
import inspect
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import tvcheck
import tvcore
from tvcheck.api import SOURCE_ENDINGS
from tvcheck.caches import cache_folder
from tvcheck.harness import probes
from tvcheck.harness.child_files import child_files
from tvcheck.harness.uncompiled import project_of, sources_of, uncompiled_edit
from tvcore.suite.reader import Suite, file_digest
from tvcore.userfiles.installed import INSTALLED

# A stamp for each file, by its path. None marks one that the run itself has written.
Stamps = dict[str, str | None]

LISTING, PROBE = "/*", "/?"
# No name holds a null, so this is no listing either.
MISSING = "\0missing"

MODULE_ENDINGS = frozenset({".py", ".so"})
_OURS = tuple(f"{Path(package.__file__ or '').parent}/" for package in (tvcheck, tvcore))
_PYTHON = f"{Path(os.__file__).parent}/", "<frozen "
_NOT_CODE = re.compile(r"^/(proc|sys|dev)/|/__pycache__/|\.journal$")
_LIBRARY = re.compile(r"^\S+ ..x. .* \d+ +(/.*)$", re.MULTILINE)
_REMOTE = ("socket:", "/dev/tty", "/dev/bus/")
_SCAN_SECONDS = 1.0


def stamp(path: str) -> str:
    """Text that changes when the file does.

    A path that ends in / is a folder of modules, and one that ends in /* a folder's listing. One
    that ends in /? stands only for whether anything has that name.
    """
    try:
        if path.endswith(PROBE):
            Path(path.removesuffix(PROBE)).stat()
            return "there"
        if path.endswith(LISTING):
            return "/".join(_names(path[:-1]))
        if path.endswith("/") and not path.startswith(INSTALLED):
            return "/".join(name for name in _names(path) if _is_module(path + name))
        if not path.startswith(INSTALLED):
            return file_digest(Path(path))
        # These are too large to read on each run, and an installer changes their times.
        status = Path(path).stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    except OSError:
        return MISSING


def is_folder(path: str) -> bool:
    return path.endswith(("/", LISTING))


def joined(reports: Iterable[Stamps]) -> Stamps:
    """Each file's first stamp, unless the run has written it.

    Paths in the current folder become relative, since a project may be checked out anywhere.
    """
    stamps: Stamps = {}
    here = f"{Path.cwd()}/"
    for path, found in (item for report in reports for item in report.items()):
        path = f"./{path.removeprefix(here)}" if path.startswith(here) else path
        stamps[path] = found and stamps.get(path, found)
    return stamps


def is_own(path: str) -> bool:
    """Whether a path is the user's, and neither installed nor the checker's."""
    return not absolute(path).startswith(INSTALLED + _OURS)


def absolute(path: str) -> str:
    return f"{Path.cwd()}{path[1:]}" if path.startswith("./") else path


class Fingerprint:
    """Tracks a backend's files. Create it before loading; `watches` adds all opened files."""

    def __init__(self, suite: Suite, started: float, watches: bool) -> None:
        self._started = started
        self._cache = cache_folder()
        folder = suite.folder.absolute()
        self._known = {str(folder / name) for part in suite.parts for name in part.files}
        self._opened: list[tuple[str, bool]] = []
        self._written: set[str] = set()
        # The commands that it has started, each with its folder, and those not yet searched.
        self._commands: set[tuple[tuple[str, ...], str]] = set()
        self._unsearched: list[tuple[tuple[str, ...], str]] = []
        self._modules, self._scanned = 0, 0.0
        if watches:
            sys.addaudithook(self._audit)
            probes.watch_probes(self._probe)

    def sources(self, backend: object) -> list[Path]:
        """The backend's own Python modules, and the files that it names as its code."""
        top = sys.modules.get(module_name(backend).partition(".")[0])
        package = tuple(f"{folder}/" for folder in getattr(top, "__path__", ()))
        own = (*package, getattr(top, "__file__", None) or "\0")
        modules = [
            path
            for path in _module_files()
            if path.endswith(".py") and (path.startswith(own) or not path.startswith(INSTALLED))
        ]
        paths = {path for path in (*modules, *_named_files(backend)) if self._is_code(path)}
        return [Path(path) for path in paths if not self._is_new(path)]

    def own_sources(self, backend: object) -> list[Path]:
        """Those of its sources that are not the checker's."""
        return [path for path in self.sources(backend) if not str(path).startswith(_OURS)]

    def digest(self, backend: object) -> str:
        """A digest of the backend's sources, the same on any machine that has them."""
        digests = sorted(map(file_digest, self.sources(backend)))
        build = getattr(backend, "runner_build", "")
        return hashlib.sha256(" ".join([build, *digests]).encode()).hexdigest()

    def mentions(self, backend: object, word: str) -> bool:
        """Whether a source of the backend, other than ours, holds the word."""
        return any(word.encode() in path.read_bytes() for path in self.own_sources(backend))

    def first_stamps(self, backend: object) -> Stamps:
        """Stamp the files that loading the backend used, and the sources beside its own."""
        file = getattr(sys.modules.get(module_name(backend)), "__file__", None)
        beside = (
            [Path(file).parent / name for name in _names(f"{Path(file).parent}")] if file else ()
        )
        sources = (str(path.absolute()) for path in beside if path.suffix in SOURCE_ENDINGS)
        with self.unwatched():
            compiled = [str(path) for paths in self.compiled(backend).values() for path in paths]
        self._opened += [(path, False) for path in (*sources, *compiled, *_named_files(backend))]
        # A module that appears later may be imported in place of a fallback.
        packages = (Path(file).parent for file in _module_files() if is_own(file))
        places = [*map(Path, sys.path), *packages]
        folders = {f"{place.absolute()}/" for place in places if place.is_dir()}
        return self.new_stamps() | {folder: stamp(folder) for folder in sorted(folders)}

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """What the checker looks at in this block is not the backend's."""
        before = len(self._opened)
        yield
        del self._opened[before:]

    def uncompiled_edits(self, backend: object) -> list[str]:
        """Return a sentence for each program or library of the user's that lacks an edit."""
        found = (uncompiled_edit(*pair) for pair in self.compiled(backend).items())
        return list(filter(None, found))

    def compiled(self, backend: object) -> dict[Path, list[Path]]:
        """The runner, and the machine code of the current project, each with its sources."""
        named = {os.path.realpath(word) for word in getattr(backend, "runner_words", ())}
        own = filter(is_own, _libraries())
        near = {path for path in own if Path.cwd().is_relative_to(project_of(Path(path)))}
        return {
            Path(path): sources_of(Path(path), is_runner=path in named)
            for path in sorted(named | near)
            if is_own(path) and self._is_code(path)
        }

    def new_stamps(self) -> Stamps:
        """Stamp the files that have come into use since the last call."""
        while self._unsearched:
            with self.unwatched():
                found = list(child_files(*self._unsearched.pop(), INSTALLED))
            self._opened += [(path, False) for path in found]
        is_due = time.monotonic() - self._scanned > _SCAN_SECONDS
        if not (self._opened or is_due or len(sys.modules) != self._modules):
            return {}
        opened = self._opened[:]
        written = {path for path, is_written in opened if is_written} - self._written
        self._written |= written
        paths = {path for path, _ in opened}
        if is_due or len(sys.modules) != self._modules or not paths <= self._known:
            paths.update(_module_files(), _libraries())
            self._modules, self._scanned = len(sys.modules), time.monotonic()
        paths -= self._known
        self._known |= paths
        stamps: Stamps = {
            path: None
            if not path.endswith((".py", LISTING))
            and self._is_new(path.removesuffix(PROBE), missing=not path.endswith(PROBE))
            else stamp(path)
            for path in filter(self._is_code, paths)
        }
        self._opened.clear()  # Taking the stamps has opened files too.
        return stamps | dict.fromkeys(written)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._note(arguments[0], arguments[2] & os.O_ACCMODE != os.O_RDONLY)
            if not arguments[2] & os.O_CREAT:
                self._probe(arguments[0])
        elif event == "ctypes.dlopen":
            self._probe(arguments[0])
            self._scanned = 0.0
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            # Imports list the folders of the path, whose modules have a stamp of their own.
            caller = sys._getframe(1).f_code.co_filename
            if caller != __file__ and "importlib" not in caller:
                self._note(os.fsdecode(arguments[0] or ".") + LISTING, False)
        elif event in ("subprocess.Popen", "os.posix_spawn", "os.system"):
            words = arguments[:1] if event == "os.system" else arguments[1]
            folder = arguments[2] if event == "subprocess.Popen" else None
            with suppress(OSError, TypeError):  # The call itself will say what is wrong.
                command = (
                    tuple(map(os.fsdecode, words)),
                    str(Path(os.fsdecode(folder or ".")).absolute()),
                )
                self._unsearched += {command} - self._commands
                self._commands.add(command)

    def _probe(self, name: object) -> None:
        """Note a path that may be missing, if it is the backend that asks, and not the checker."""
        frame: FrameType | None = sys._getframe(2)
        while frame and _is_python(frame.f_code.co_filename):
            frame = frame.f_back
        is_backend = frame and not frame.f_code.co_filename.startswith(_OURS)
        if is_backend and isinstance(name, str | bytes | os.PathLike):
            self._note(os.fsdecode(name) + PROBE, False)

    def _note(self, name: object, is_written: bool) -> None:
        if isinstance(name, str | bytes | os.PathLike):
            with suppress(OSError):  # The current folder may be gone.
                self._opened.append((os.path.abspath(os.fsdecode(name)), is_written))  # noqa: PTH100

    def _is_code(self, path: str) -> bool:
        is_cached = path.startswith(f"{self._cache}/") and not path.startswith(INSTALLED)
        if is_cached or _NOT_CODE.search(path):
            return False
        if path.endswith(PROBE):
            # An installer changes the stamp of the folder of packages itself.
            is_package = path.startswith(_PYTHON + _OURS) or "-packages/" in path
            return not is_package and "\0" not in path
        return not path.startswith(INSTALLED) if path.endswith(LISTING) else os.path.isfile(path)  # noqa: PTH113

    def _is_new(self, path: str, missing: bool = True) -> bool:
        """Whether a file has been written since the run began. `missing` answers for no file."""
        try:
            return self._started <= Path(path).stat().st_mtime <= time.time()
        except OSError:
            return missing


def is_hidden(backend: object) -> bool:
    """Whether the backend is a runner elsewhere that has not said which build it is."""
    if getattr(backend, "runner_build", None) != "":
        return False
    children = (process for process in _processes() if process.name != str(os.getpid()))
    return any(target.startswith(_REMOTE) for child in children for target in open_files(child))


def open_files(process: Path) -> Iterator[str]:
    """What a process has open, beyond the standard streams."""
    with suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                if int(descriptor.name) > 2:
                    yield str(descriptor.readlink())


def _is_python(file: str) -> bool:
    """Whether a frame's file is part of the standard library, or stands in for a part of it."""
    return (file.startswith(_PYTHON) and "-packages/" not in file) or file == probes.__file__


def _names(folder: str) -> list[str]:
    return sorted(os.listdir(folder))  # noqa: PTH208


def _is_module(path: str) -> bool:
    return Path(path).suffix in MODULE_ENDINGS or os.path.isfile(f"{path}/__init__.py")  # noqa: PTH113


def module_name(backend: object) -> str:
    function = getattr(backend, "func", backend)  # A function with options is a partial.
    return (function if inspect.isroutine(function) else type(function)).__module__ or ""


def _named_files(backend: object) -> Iterable[str]:
    return (str(path.absolute()) for path in getattr(backend, "code_files", list)())


def own_modules() -> Iterator[ModuleType]:
    """The loaded modules that have a source of the user's."""
    for module in list(sys.modules.values()):
        # A lazy module would load if it were asked for an attribute.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and file.endswith(".py") and is_own(file):
            yield module


def _module_files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        # A lazy module would load if it were asked for an attribute.
        if inspect.ismodule(module):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield os.path.abspath(file)  # noqa: PTH100


def _libraries() -> Iterator[str]:
    """The machine code that this process and its children have mapped."""
    for process in _processes():
        with suppress(OSError):
            yield from _LIBRARY.findall((process / "maps").read_text(errors="replace"))


def _processes() -> Iterator[Path]:
    """The /proc folders of this worker and of all that it has started."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == os.getpid():
                yield process
