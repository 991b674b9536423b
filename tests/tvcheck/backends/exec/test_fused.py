"""The fused operators reach a C backend whole, through the runner and through an export."""

import subprocess
from pathlib import Path

import pytest

from c_programs import run
from checking import reported, tvcheck
from exports import exported

pytestmark = pytest.mark.slow

SOURCE = Path(__file__).with_name("fused.c")
CASES = "--op", "top_k,attention", "-k", "/float32"


def built(folder, main, *flags):
    program = folder.parent / "program"
    command = ["gcc", "-std=c99", "-pthread", *flags, "-I", folder, SOURCE, folder / main]
    subprocess.run([*command, "-lm", "-o", program], check=True)
    return program


def runner(tmp_path, *flags):
    assert tvcheck("--init", "c", tmp_path / "mine").exit_code == 0
    return f"--backend=exec:{built(tmp_path / 'mine', 'tvrunner.c', *flags)}"


def test_right_kernels_pass_in_the_runner(smoke, tmp_path):
    _, report = reported(tmp_path, smoke.folder, runner(tmp_path), "--mode=plain,strided", *CASES)
    assert (report["verdict"]["word"], report["precision"]) == ("PASS", ["arm"])
    assert report["verdict"]["scope"]["ops"] == ["attention", "top_k"]


def test_an_index_given_twice_is_named_and_reproduced(smoke, tmp_path):
    options = runner(tmp_path, "-DREPEATS"), "--mode=plain", "--op=top_k", "--repro", tmp_path / "r"
    groups = reported(tmp_path, smoke.folder, *options)[1]["groups"]
    assert "an index is given twice" in groups[0]["pattern"]
    assert all(group["reproducer"]["confirmed"] for group in groups)


def test_right_kernels_pass_in_an_export(smoke, tmp_path):
    exported(smoke.folder, "c", tmp_path / "out", *CASES)
    assert run(built(tmp_path / "out", "tvtests.c")).stdout.startswith("PASS: ")
