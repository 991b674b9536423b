"""A place for built suites and drivers' caches. Without one, PoCL has no device."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_VARIABLE = "XDG_CACHE_HOME"


def cache_folder() -> Path:
    """The user's folder for caches, or a temporary one."""
    provide_cache()
    return _usual()


def _usual() -> Path:
    return Path(os.environ.get(_VARIABLE) or Path.home() / ".cache").absolute()


def provide_cache() -> None:
    """Point XDG_CACHE_HOME at a temporary folder, if the usual one cannot be written."""
    with suppress(OSError, RuntimeError):
        usual = _usual()
        if os.access(
            next(folder for folder in (usual, *usual.parents) if folder.exists()), os.W_OK
        ):
            return
    os.environ[_VARIABLE] = tempfile.mkdtemp(prefix="tvcheck-cache-")
    atexit.register(shutil.rmtree, os.environ[_VARIABLE], ignore_errors=True)
