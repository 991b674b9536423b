"""A place for drivers' caches. Without one, PoCL has no device."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_VARIABLE = "XDG_CACHE_HOME"


def provide_cache() -> None:
    """Where the home is read-only or absent, a temporary folder serves until this process ends."""
    with suppress(OSError, RuntimeError):
        usual = Path(os.environ.get(_VARIABLE) or Path.home() / ".cache").absolute()
        if os.access(next(each for each in (usual, *usual.parents) if each.exists()), os.W_OK):
            return
    os.environ[_VARIABLE] = tempfile.mkdtemp(prefix="tvcheck-cache-")
    atexit.register(shutil.rmtree, os.environ[_VARIABLE], ignore_errors=True)
