import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tvcore.suite.reader import Suite

# Experiments would add seconds to each failing command. The tests that need them ask for them.
os.environ["TVCHECK_EXPERIMENTS"] = "0"


def pytest_ignore_collect(collection_path, config):
    """Do not import a file that `-m` leaves out for its tools: its packages may be absent."""
    if "not tools" in config.option.markexpr and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.tools\n" in collection_path.read_text("utf-8") or None


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Loading a backend in this process adds its folder, which later tests' workers would get."""
    monkeypatch.setattr(sys, "path", sys.path[:])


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
