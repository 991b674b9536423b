"""Writes each group's folder, and tries its script before vouching for it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tvcheck import sanitizer
from tvcheck.diagnosis.groups import Group
from tvcheck.dumps import file_name
from tvcheck.plan import Plan
from tvcheck.reports.wording import details, support
from tvcheck.repro.steps import Recording
from tvcheck.results import Result, Run
from tvcheck.selection import Address
from tvcore.case import Case
from tvcore.errors import UserError, printable, writing_to

_SCRIPT = Path(__file__).with_name("replay.py")
_OWN = {"README.txt", "repro.py", "case.json", "data.npz", "backend", "__pycache__"}
_PATIENCE = 300.0


class Reproducer(NamedTuple):
    folder: Path
    # Whether its script failed when it was tried.
    confirmed: bool


def write_reproducers(
    folder: Path, plan: Plan, run: Run, groups: Sequence[Group], advance: Callable[[int], None]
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
                draft, plan, group, lambda script: _status([str(script)], plan) == 1
            )
            attached = _attach(draft, plan, result.entry.address)
            readme = _readme(plan, run, group, result, confirmed, attached)
            (draft / "README.txt").write_text(printable(readme), encoding="utf-8")
            target = folder / f"{number}-{file_name(group.ops[0])}"
            _clear(target)
            written[group] = Reproducer(draft.rename(target), confirmed)
        advance(1)
    return written


def write_script(
    folder: Path, plan: Plan, group: Group, fails: Callable[[Path], bool]
) -> tuple[Result, bool]:
    """The failure that was written, and whether it came back. It may need earlier cases."""
    for result in _candidates(group):
        _write_case(folder, plan, result)
        if fails(folder / "repro.py"):
            return result, True
    return result, False


def _candidates(group: Group) -> Iterator[Result]:
    """The smallest failure in each mode, and then some larger ones."""
    results = group.results
    first = {result.mode: at for at, result in reversed(list(enumerate(results)))}
    spread = (len(results) * step // 4 for step in (1, 2, 3))
    return (results[at] for at in dict.fromkeys([*sorted(first.values()), *spread]))


def _write_case(folder: Path, plan: Plan, result: Result) -> None:
    def read(address: Address) -> Case:
        return plan.suite.read(plan.suite.parts[address[0]]).case(address[1])

    entry, mode, outcome = result
    recording = Recording(plan, read(entry.address))
    environment = {"PYOPENCL_NO_CACHE": "1"} if plan.sanitize else {}
    record = {
        "id": entry.id,
        "mode": mode,
        "status": outcome.status,
        "backend": _from_anywhere(plan.backend),
        "options": plan.settings,
        "folder": str(Path.cwd()),
        "timeout": plan.timeout,
        "launcher": ["oclgrind", *sanitizer.launcher()[1:]] if plan.sanitize else [],
        "environment": {"TVCHECK_DEVICE": plan.device} if plan.device else environment,
        **recording.record(mode, outcome, list(map(read, outcome.partners))),
    }
    (folder / "case.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
    np.savez_compressed(folder / "data.npz", **recording.arrays)
    shutil.copyfile(_SCRIPT, folder / "repro.py")


def _from_anywhere(backend: str) -> str:
    source, _, name = backend.rpartition(":")
    if source.endswith(".py") and not source.startswith("exec:"):
        return f"{Path(source).expanduser().resolve()}:{name}"
    return backend


def _attach(folder: Path, plan: Plan, address: Address) -> bool:
    arguments = plan.backend, json.dumps(plan.settings), plan.suite.folder, *address, folder
    return _status(["-P", "-m", "tvcheck.repro.attachments", *map(str, arguments)], plan) == 0


def _status(arguments: list[str], plan: Plan) -> int | None:
    """Run Python, and end whatever it starts. None if it does not finish."""
    # A program from pyopencl's cache has lost its source.
    environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
    if plan.device:
        environment["TVCHECK_DEVICE"] = plan.device
    quiet = subprocess.DEVNULL
    command = [sys.executable, *arguments]
    with subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment, start_new_session=True
    ) as process:
        try:
            return process.wait(min(plan.call_seconds, 1e6) + _PATIENCE)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _clear(target: Path) -> None:
    """Make way, if all that is there is an earlier reproducer."""
    if not target.exists():
        return
    if target.is_symlink() or not target.is_dir() or {p.name for p in target.iterdir()} - _OWN:
        raise UserError(
            f"{target}: this is not a reproducer; move it, or give --repro a new folder"
        )
    shutil.rmtree(target)


def _readme(
    plan: Plan, run: Run, group: Group, result: Result, confirmed: bool, attached: bool
) -> str:
    lines = [
        f"operator  {', '.join(group.ops)}",
        f"backend   {plan.title}{': ' * bool(run.description)}{run.description}",
        f"suite     {plan.suite.tier} tier, seed {plan.suite.seed}, {plan.suite.digest}",
        f"when      {group.when}",
        f"          {support(group)}",
        f"pattern   {group.pattern}",
        f"case      {result.entry.id}, mode {result.mode}",
        *(f"          {line}" for line in details(result.outcome)),
        "",
        "To see it:  python repro.py [BACKEND]",
        "It needs NumPy and the backend, and ml_dtypes for bfloat16 and fp8.",
    ]
    if not confirmed:
        lines.append("It did NOT fail when tried: the fault may need earlier cases, or chance.")
    if not attached:
        lines.append("The backend failed to add its own files.")
    return "\n".join(lines) + "\n"
