import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = "argmax,avg_pool2d,cast,clamp,conv2d,exp,graph,matmul,add_shape,resize,stack"


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A real suite with every type, exact and inexact results, constants and graphs."""
    folder = tmp_path_factory.mktemp("sample") / "suite"
    tvgen = Path(sys.executable).with_name("tvgen")
    command = [tvgen, "build", "--tier", "smoke", "--op", SAMPLE, "-j1", "-o", folder]
    subprocess.run(command, check=True, capture_output=True)
    return folder
