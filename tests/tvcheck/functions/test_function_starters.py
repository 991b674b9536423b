"""`--init torch` and `--init triton`, with the commands that they print."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from checking import tvcheck

pytestmark = pytest.mark.tools


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)

    def start(kind):
        """Return the file that the printed command runs."""
        command, file = shlex.split(tvcheck("--init", kind, "mine").output.partition("Next:")[2])
        assert command == "tvcheck"
        return Path(file)

    return start


def test_the_torch_starter_passes_under_pytest(start, smoke):
    options = f"--tvcheck-options={smoke.folder} --op rms_norm --device cpu"
    command = [sys.executable, "-m", "pytest", "-q", start("torch"), options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "tvcheck mine/rms_norm.py: PASS" in done.stdout, done.stdout


def test_the_triton_starter_passes_and_its_tail_faults_fail(start, smoke):
    """One file holds all three kernels, since PyTorch and Triton take long to import."""
    right = start("triton").read_text()
    planted = {
        "unmasked": ("True), mask=inside)", "True), mask=row < rows)"),
        "zero_padded": ('other=-float("inf")', "other=0.0"),
    }
    files = {name: right.replace(*change) for name, change in planted.items()}
    assert right not in files.values()
    for name, source in (files | {"right": right}).items():
        Path(f"{name}.py").write_text(source)
    script = """
import json, sys
from decorated import Backend, Path, cases_of, outcomes
from tvcore.suite.reader import Suite

cases, found = cases_of(Suite.open(Path(sys.argv[1])), "softmax"), {}
for name in sys.argv[2:]:
    backend = Backend.load(f"{name}.py", {"device": "cpu"})
    found[name] = sorted({(*each.symptoms, each.status)[0] for each in outcomes(backend, cases)})
print(json.dumps([backend.description, found]))
"""
    environment = os.environ | {"TVCHECK_DEVICE": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, smoke.folder, "right", *planted]
    description, found = json.loads(subprocess.check_output(command, env=environment))
    assert "the interpreter of Triton" in description and found["right"] == ["pass"]
    assert "overrun" in found["unmasked"] and "values" in found["zero_padded"]


TUNED = """
import torch, triton, triton.language as tl, tvcheck

@triton.autotune([triton.Config({"BLOCK": size}) for size in (512, 1024)], key=[])
@triton.jit
def magnitudes(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * STEP + tl.arange(0, BLOCK)
    tl.store(out + at, tl.abs(tl.load(x + at, mask=at < n)), mask=at < n)

@tvcheck.kernel("abs", types="float32")
def launch(x):
    out = torch.empty_like(x)
    magnitudes[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel())
    return out
"""


def test_autotuned_configs_share_the_cases_in_the_interpreter(start, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    options = "tuned.py", "--tier=smoke", "--device=cpu"
    Path("tuned.py").write_text(TUNED.replace("STEP", "BLOCK"))
    line = tvcheck(*options).stdout.splitlines()[-1]
    assert line.startswith("PASS") and "not checked: magnitudes under all its configs" in line
    for size in (512, 1024):
        Path("tuned.py").write_text(TUNED.replace("STEP +", f"BLOCK + (BLOCK == {size}) +"))
        line = tvcheck(*options).stdout.splitlines()[-1]
        assert re.match(r"FAIL: \d+ pass, \d+ fail", line), line


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [("triton", "True), mask=inside)", "True), mask=row < rows)"), ("torch", " + eps", "")],
)
def test_a_starter_passes_on_a_gpu_until_it_is_spoilt(kind, right, wrong, start, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    file = start(kind)
    passed = tvcheck(file, "--tier=smoke")
    assert passed.exit_code == 0 and ", cuda (" in passed.output, passed.output
    assert "interpreter" not in passed.output
    file.write_text(file.read_text().replace(right, wrong))
    assert tvcheck(file, "--tier=smoke").exit_code == 1
