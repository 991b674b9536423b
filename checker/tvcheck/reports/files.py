"""Writes reports atomically, and moves old ones aside so that an aborted run leaves none."""

import os
import re
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import click

from tvcore.errors import UserError

# How each kind of report begins.
_REPORT_START = re.compile(
    rb'\A\{\n "version": \d+,\n "summary"|<testsuites [^>]*"tvcheck"|tvcheck</title>'
)
_PARTIAL = re.compile(rb'^ "partial": true', re.MULTILINE)
_HEAD_BYTES = 1 << 14
_STANDARD_OUTPUT = 1


def check_writable(path: Path, option: str) -> None:
    """Raise before the run, and not after it, if the report cannot be written."""
    if path.is_dir():
        raise UserError(f"{path}: this is a folder; give {option} the name of a file")
    if not is_stream(path):
        check_folder(path.resolve().parent, path, option)


def check_folder(folder: Path, given: Path, option: str) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"{given}: cannot write here ({error.strerror}); "
            f"give {option} a path in a folder that exists and is writable"
        ) from None


def is_report(path: Path) -> bool:
    return bool(_REPORT_START.search(_head(path)))


def previous(path: Path) -> Path:
    """Return where the earlier report is kept, from the start of a run until one ends."""
    return Path(f"{path.resolve()}.previous")


def set_aside(path: Path) -> None:
    """Rename an earlier report to `.previous`. A partial one does not replace a complete one."""
    if not is_report(path):
        return
    with suppress(OSError):  # The check that the new report can be written will tell.
        if os.path.lexists(previous(path)) and not is_report(previous(path)):
            keep_foreign_file(previous(path))
        if previous(path).exists() and _PARTIAL.search(_head(path)):
            path.resolve().unlink()
        else:
            path.resolve().replace(previous(path))


def write_report(path: Path, text: str, is_whole: bool = True) -> None:
    if is_stream(path):
        with suppress(BrokenPipeError), path.open("a", encoding="utf-8") as stream:
            stream.write(text)
        return
    target = path.resolve()
    draft = target.with_name(f".tvcheck-{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        if _head(target) and not is_report(target):
            keep_foreign_file(target)
        draft.replace(target)
    except OSError as error:
        raise UserError(f"{path}: cannot write the report ({error.strerror})") from None
    finally:
        draft.unlink(missing_ok=True)
    if is_whole and is_report(previous(path)):
        previous(path).unlink()


def keep_foreign_file(path: Path) -> None:
    """Move a file that is not ours to a name that no run touches."""
    names = (Path(f"{path}.replaced{number or ''}") for number in count())
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    click.echo(f"{path}: tvcheck did not write this, so it is kept as {kept.name}", err=True)


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe or a device, such as /dev/stdout, which must not be replaced."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


def is_standard_output(path: Path) -> bool:
    """Whether a report at this path would be mixed with the summary."""
    with suppress(OSError):
        is_same = os.path.samestat(path.stat(), os.fstat(_STANDARD_OUTPUT))
        return is_same and path != Path(os.devnull)
    return False


def _head(path: Path) -> bytes:
    with suppress(OSError, ValueError):
        if not is_stream(path):
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""
