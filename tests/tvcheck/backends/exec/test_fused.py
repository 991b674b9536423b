"""Fused and low-bit operators reach a C backend whole, through the runner and through an export."""

import subprocess
from pathlib import Path

import pytest

from c_programs import run
from checking import reported, tvcheck
from exports import exported

pytestmark = pytest.mark.slow

FUSED, LOW_BIT = (Path(__file__).with_name(name) for name in ("fused.c", "low_bit.c"))
CASES = "--op", "top_k,attention", "-k", "/float32"


def built(folder, main, *flags, source=FUSED):
    program = folder.parent / "program"
    command = ["gcc", "-std=c99", "-pthread", *flags, "-I", folder, source, folder / main]
    subprocess.run([*command, "-lm", "-o", program], check=True)
    return program


def runner(tmp_path, *flags, source=FUSED):
    assert tvcheck("--init", "c", tmp_path / "mine").exit_code == 0
    return f"--backend=exec:{built(tmp_path / 'mine', 'tvrunner.c', *flags, source=source)}"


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


@pytest.mark.parametrize(
    ("type", "flags", "word"), [("float6", (), "PASS"), ("float4", ("-DSIGN_AT_THE_TOP",), "FAIL")]
)
def test_the_runner_and_an_export_agree_on_low_bit_outputs(smoke, tmp_path, type, flags, word):
    cases = "--op", "mx_quantize", "-k", f"/float32-{type}"
    backend = runner(tmp_path, *flags, source=LOW_BIT)
    report = reported(tmp_path, smoke.folder, backend, "--mode=plain", *cases)[1]
    exported(smoke.folder, "c", tmp_path / "out", *cases)
    printed = run(built(tmp_path / "out", "tvtests.c", *flags, source=LOW_BIT)).stdout
    assert report["verdict"]["word"] == word
    assert f"{word}: {report['summary']['pass']} pass, {report['summary']['fail']} fail" in printed
