"""Has `tvgen` build the suite for a backend's own operators, and keeps it for the next run."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tvcheck.backends.cpu.registry import OPERATORS
from tvcheck.caches import cache_folder
from tvcore.cli.commands import CANNOT_RUN
from tvcore.errors import NothingRuns, UserError, unknown
from tvcore.model.case import GRAPH
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import MANIFEST, Suite
from tvcore.userfiles.spec_sources import (
    SOURCES,
    SPEC_ENDINGS,
    built_in_folder,
    changed_specs,
    generator_digest,
    operator_of,
    yaml_files,
)
from tvcore.userfiles.takes import Takes

# Suites that have not been used today make way, once all together are larger than this.
_MOST_BYTES = 4 << 30
_DAY = 24 * 3600
_OP = re.compile(r"""^["']?op["']?\s*:\s*["']?(\w+)""", re.MULTILINE)
_TVGEN = sys.executable, "-P", "-m", "tvgen"


@dataclass(frozen=True)
class Order:
    """All that decides which suite is built."""

    tier: str
    takes: Sequence[Takes]
    # The backend's own specs: each file's text, by its name.
    specs: Mapping[str, str]
    ops: Sequence[str]
    require: Sequence[str]
    precision: Sequence[str]
    # The user's files and folders of specs, and the folders of finds.
    paths: Sequence[Path]
    # Those of them that must each give a case.
    named: Sequence[Path]

    def __str__(self) -> str:
        ops = self.ops or list(dict.fromkeys(op for kernel in self.takes for op in kernel.ops))
        named = ", ".join(ops) if len(ops) <= 6 else f"{len(ops)} operators"
        required = f", and all of {','.join(self.require)}" * bool(self.require and ops)
        return f"the {self.tier} tier for {named if ops else 'all operators'}{required}"

    def files(self) -> dict[str, str]:
        takes = json.dumps([kernel.encode() for kernel in self.takes], indent=1, ensure_ascii=False)
        own = {f"specs/{name}": text for name, text in self.specs.items()}
        return own | ({"takes.yaml": takes} if self.takes else {})

    def spec_files(self) -> list[Path]:
        nested = ([path] if path.is_file() else yaml_files(path) for path in self.paths)
        return [file for files in nested for file in files]

    def options(self) -> list[str]:
        # Without --takes, every case is built anyway.
        lists = {"--op": self.ops, "--require": self.require if self.takes else ()}
        given = {**lists, "--precision": self.precision, "--tier": [self.tier]}
        return [f"{option}={','.join(sorted(words))}" for option, words in given.items() if words]

    def key(self) -> str:
        """A digest of this order and of the generator, so that no old suite stands for either."""
        # A suite records where its finds lie, and they may extend other files there.
        places = [str(path.resolve()) for path in (*self.paths, *self.named)]
        # A reference may read variables, and files by their paths from the current folder.
        named = set(re.findall(r"\w+", " ".join(self.specs.values())))
        variables = {name: os.environ[name] for name in sorted(named & os.environ.keys())}
        places += [str(Path.cwd())] * bool(self.specs or self.paths)
        about = generator_digest(), self.files(), self.options(), places, variables
        digest = hashlib.sha256(json.dumps(about).encode())
        for path in (*yaml_files(built_in_folder()), *self.spec_files()):
            digest.update(path.name.encode() + path.read_bytes())
        return digest.hexdigest()[:16]


def cached_suite(order: Order, jobs: int | None, say: Callable[[str], None]) -> Suite:
    """Return the suite for an order, and build it if the cache lacks it."""
    _refuse_unknown_operators(order)
    cache = cache_folder() / "tvcheck" / "suites"
    home = cache / order.key()
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another command may be building the same suite.
        if not (home / "done").exists() or not _is_current(home / "suite"):
            say(f"building {order}; it is kept in {home / 'suite'}")
            if not order.takes and not order.ops:
                say("to build less, give --op, or list a backend's operators in its member takes")
            _build(order, home, jobs)
            _evict(cache)
        (home / "done").touch()
    return Suite.open(home / "suite")


def _refuse_unknown_operators(order: Order) -> None:
    own = {op for text in order.specs.values() for op in _OP.findall(text)}
    known = {*OPERATORS, *STRUCTURAL, GRAPH, *own}
    known.update(filter(None, map(operator_of, order.spec_files())))
    for kernel in order.takes:
        for op in (op for op in kernel.ops if op not in known):
            problem = unknown("operator", op, known)
            remedy = "for one of your own, give a reference or build its spec"
            raise NothingRuns(f"{kernel.keys['op'].place}: {problem} ({remedy})")
    taken = {op for kernel in order.takes for op in kernel.ops} | STRUCTURAL | {GRAPH}
    for op in order.ops:
        if op not in known:
            raise NothingRuns(f"--op: {unknown('operator', op, known)}")
        if order.takes and op not in taken:
            raise NothingRuns(f"--op {op}: the backend has no kernel for it; leave it out")


def _is_current(folder: Path) -> bool:
    """A cleaner of caches may have removed some files. The run itself checks their contents."""
    try:
        suite = Suite.open(folder)
    except UserError:
        return False
    names = [SOURCES, *(name for part in suite.parts for name in part.files)]
    return all((folder / name).is_file() for name in names) and not changed_specs(suite)


def _build(order: Order, home: Path, jobs: int | None) -> None:
    (home / "done").unlink(missing_ok=True)
    for name, text in order.files().items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    _refuse_idle_specs(order, home)
    _start_from_latest(home)
    own = [home / "specs" / name for name in order.specs if Path(name).suffix in SPEC_ENDINGS]
    specs = built_in_folder(), *order.paths, *own
    words = [*map(str, specs), *order.options(), "-o", str(home / "suite")]
    words += ["--takes", str(home / "takes.yaml")] * bool(order.takes)
    words += [f"--jobs={jobs}"] * bool(jobs)
    # Its summary would name folders that mean nothing to the user.
    status = subprocess.run([*_TVGEN, "build", *words], stdout=subprocess.DEVNULL).returncode
    if status:
        why = "" if status == CANNOT_RUN else f", with status {status}"
        raise UserError(f"tvgen could not build {order}{why}; correct that, or give a suite")


def _refuse_idle_specs(order: Order, home: Path) -> None:
    """Refuse named specs of whose cases the kernels take none. The build reports other mistakes."""
    options = f"--takes={home / 'takes.yaml'}", f"--tier={order.tier}", "--jobs=1"
    for path in order.named if order.takes else ():
        listed = subprocess.run([*_TVGEN, "list", *options, "--", path], capture_output=True)
        if not listed.returncode and not listed.stdout:
            raise NothingRuns(
                f"--specs {path}: the backend takes none of its cases; "
                "check their operator, types and sizes against the kernel's"
            )


def _start_from_latest(home: Path) -> None:
    """Link the latest suite's files, since `tvgen` keeps the parts that would come out alike."""
    with suppress(OSError, ValueError):
        latest = max(home.parent.glob("*/done"), key=lambda done: done.stat().st_mtime).parent
        if not (home / "suite" / MANIFEST).exists():
            shutil.copytree(latest / "suite", home / "suite", copy_function=os.link)


def _evict(cache: Path) -> None:
    with suppress(OSError):
        total = 0
        for lock in sorted(cache.glob("*/lock"), key=lambda lock: -lock.stat().st_mtime):
            total += sum(path.stat().st_size for path in lock.parent.rglob("*"))
            if total > _MOST_BYTES and time.time() - lock.stat().st_mtime > _DAY:
                shutil.rmtree(lock.parent)
