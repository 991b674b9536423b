"""Writes each group's folder, and tries its script before vouching for it."""

import hashlib
import inspect
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import Group
from tvcheck.harness import sanitizer
from tvcheck.harness.dumps import file_name
from tvcheck.harness.modes import Storing
from tvcheck.layouts import packing
from tvcheck.reports.report import Reproducer
from tvcheck.reports.wording import details, support
from tvcheck.repro.steps import Recording
from tvcheck.results.outcome import Result, Run
from tvcore.errors import printable, writing_to
from tvcore.model import acceptance, node
from tvcore.model.case import Case
from tvcore.suite.reader import file_digest
from tvcore.suite.selection import Address

_SCRIPT = Path(__file__).with_name("replay.py")
_IMPORTS = re.compile(r"(^from tv(core|check)\..*\n)+", re.MULTILINE)
# A digest of all else in a reproducer, which shows whether anyone has edited it.
_SEAL = ".digest"
_PATIENCE = 300.0


def write_reproducers(
    folder: Path,
    config: RunConfig,
    run: Run,
    groups: Sequence[Group],
    advance: Callable[[int], None],
) -> dict[Group, Reproducer]:
    written = {}
    for number, group in enumerate(groups, 1):
        folder.mkdir(parents=True, exist_ok=True)
        with (
            writing_to(folder),
            tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as temporary,
        ):
            draft = Path(temporary, "case")
            draft.mkdir()
            result, confirmed = write_script(
                draft,
                config,
                group,
                lambda script: _status([str(script)], config) == 1,
                run.states_layouts,
            )
            attached = _attach(draft, config, result.entry.address)
            readme = _readme(config, run, group, result, confirmed, attached)
            (draft / "README.txt").write_text(printable(readme), encoding="utf-8")
            (draft / _SEAL).write_text(_digest(draft))
            target = _make_way(folder, f"{number}-{file_name(group.ops[0])}")
            written[group] = Reproducer(draft.rename(target), confirmed)
        advance(1)
    return written


def write_script(
    folder: Path,
    config: RunConfig,
    group: Group,
    fails: Callable[[Path], bool],
    states_layouts: bool = False,
) -> tuple[Result, bool]:
    """The failure that was written, and whether it came back. It may need earlier cases."""
    for result in _candidates(group):
        write_case(folder, config, result)
        if states_layouts:
            program = ["-P", "-m", "tvcheck.repro.laid_out", str(folder)]
            _status(program, config, pickle.dumps((config, result)))
        if fails(folder / "repro.py"):
            return result, True
    return result, False


def _candidates(group: Group) -> Iterator[Result]:
    """The smallest failure in each mode, and then some larger ones."""
    results = group.results
    first = {result.mode: at for at, result in reversed(list(enumerate(results)))}
    spread = (len(results) * step // 4 for step in (1, 2, 3))
    return (results[at] for at in dict.fromkeys([*sorted(first.values()), *spread]))


def write_case(
    folder: Path, config: RunConfig, result: Result, storing: Storing | None = None
) -> None:
    """Write the script and its files. With `storing`, they hold the laid-out calls too."""

    def read(address: Address) -> Case:
        return config.suite.read(config.suite.parts[address[0]]).case(address[1])

    entry, mode, outcome = result
    recording = Recording(config, read(entry.address), list(map(read, outcome.partners)))
    environment = {"PYOPENCL_NO_CACHE": "1"} if config.sanitize else {}
    record = {
        "id": entry.id,
        "mode": mode,
        "status": outcome.status,
        "backend": _from_anywhere(config.backend),
        "options": config.keywords,
        "folder": str(Path.cwd()),
        "timeout": config.timeout,
        "launcher": ["oclgrind", *sanitizer.launcher()[1:]] if config.sanitize else [],
        "environment": {"TVCHECK_DEVICE": config.device} if config.device else environment,
        **recording.record(mode, outcome, storing),
    }
    (folder / "case.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
    np.savez_compressed(folder / "data.npz", **recording.arrays)
    (folder / "repro.py").write_text(script_text(), encoding="utf-8")


def script_text() -> str:
    """Return replay.py with the text of the modules of ours that it imports, in their place."""
    modules = packing, acceptance, node
    pasted = "".join(_IMPORTS.sub("", inspect.getsource(module)) for module in modules)
    return _IMPORTS.sub(lambda _: pasted, _SCRIPT.read_text(encoding="utf-8"))


def _from_anywhere(backend: str) -> str:
    source = backend if backend.endswith(".py") else backend.rpartition(":")[0]
    if source.endswith(".py") and not source.startswith(("exec:", "kernels:")):
        return f"{Path(source).expanduser().resolve()}{backend.removeprefix(source)}"
    return backend


def _attach(folder: Path, config: RunConfig, address: Address) -> bool:
    arguments = config.backend, json.dumps(config.keywords), config.suite.folder, *address, folder
    return _status(["-P", "-m", "tvcheck.repro.attachments", *map(str, arguments)], config) == 0


def _status(arguments: list[str], config: RunConfig, given: bytes = b"") -> int | None:
    """Run Python, and end whatever it starts. None if it does not finish."""
    # A program from pyopencl's cache has lost its source.
    environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
    if config.device:
        environment["TVCHECK_DEVICE"] = config.device
    quiet = subprocess.DEVNULL
    command = [sys.executable, *arguments]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            process.communicate(given, min(config.call_seconds, 1e6) + _PATIENCE)
            return process.returncode
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _make_way(folder: Path, name: str) -> Path:
    """A free path. An untouched reproducer is replaced, and anything else keeps its name."""
    for number in count(1):
        target = folder / (name if number == 1 else f"{name}.{number}")
        with suppress(OSError):
            if (
                not target.is_symlink()
                and (target / _SEAL).read_bytes() == _digest(target).encode()
            ):
                shutil.rmtree(target)
        if not os.path.lexists(target):
            break
    return target


def _digest(folder: Path) -> str:
    paths = (
        p for p in sorted(folder.rglob("*")) if not {_SEAL, "__pycache__"} & {p.name, p.parent.name}
    )
    listing = [(str(p.relative_to(folder)), p.is_file() and file_digest(p)) for p in paths]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _readme(
    config: RunConfig, run: Run, group: Group, result: Result, confirmed: bool, attached: bool
) -> str:
    lines = [
        f"operator  {', '.join(group.ops)}",
        f"backend   {config.title}{': ' * bool(run.description)}{run.description}",
        f"suite     {config.suite.tier} tier, seed {config.suite.seed}, {config.suite.digest}",
        *([f"precision {', '.join(config.excuses.precision)}"] if config.excuses.precision else []),
        f"when      {group.when}",
        f"          {support(group)}",
        f"pattern   {group.pattern}",
        *([f"computed  {group.instead}"] if group.instead else []),
        f"case      {result.entry.id}, mode {result.mode}",
        *(f"          {line}" for line in details(result.outcome)),
        "",
        "To see it:  python repro.py [BACKEND]",
        "It needs NumPy and the backend, and ml_dtypes for types that NumPy lacks.",
    ]
    if not confirmed:
        lines.append("It did NOT fail when tried: the fault may need earlier cases, or chance.")
    if not attached:
        lines.append("The backend failed to add its own files.")
    return "\n".join(lines) + "\n"
