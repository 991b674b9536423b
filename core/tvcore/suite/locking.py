"""Keeps two commands from writing to one place."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tvcore.errors import UserError, writing_to


def lock(descriptor: int, path: Path, command: str, remedy: str) -> None:
    """Hold an open file or folder until it is closed."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"{path}: another {command} is writing here; wait for it, or {remedy}"
        ) from None


@contextmanager
def workplace(folder: Path, name: str, command: str) -> Iterator[Path]:
    """Take `folder`, and give an empty one inside it that is removed afterwards."""
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    stage = folder / name
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock(descriptor, folder, command, "choose another -o")
        shutil.rmtree(stage, ignore_errors=True)
        try:
            stage.mkdir()
            with writing_to(folder):
                yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            if created:
                with suppress(OSError):  # It is empty only if the command failed.
                    folder.rmdir()
    finally:
        os.close(descriptor)
