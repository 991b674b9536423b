"""Writes a report so that its file is whole, or as it was."""

import os
import tempfile
from pathlib import Path

from tvcore.errors import UserError


def check_writable(path: Path, option: str) -> None:
    """Fail before the run, and not after it."""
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


def write_report(path: Path, text: str) -> None:
    if is_stream(path):
        with path.open("a", encoding="utf-8") as stream:
            stream.write(text)
        return
    target = path.resolve()
    draft = target.with_name(f".tvcheck-{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise UserError(f"{path}: cannot write the report ({error.strerror})") from None
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, must not be replaced."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))
