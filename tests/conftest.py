import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tvcore.suite.reader import Suite


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The smoke tier of the built-in specs, built once for all test processes. Only read it."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    folder = shared / "smoke"
    with (shared / "smoke.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "manifest.json").exists():
            tvgen = Path(sys.executable).parent / "tvgen"
            subprocess.run([tvgen, "build", "--tier", "smoke", "-o", folder], check=True)
    return Suite.open(folder)
