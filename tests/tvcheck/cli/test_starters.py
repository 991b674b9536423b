"""The options --init and --kernels. Each starter is written, and its printed commands are run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from checking import tvcheck
from tiny_suites import ADD_FLOAT, write_suite
from tvcheck.cli import starters


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "file", "right", "wrong"),
    [
        ("python", "backend.py", "np.add(", "np.subtract("),
        ("opencl", "add.cl", "i < count", "i <= count"),
        pytest.param("c", "backend.c", "*a + *b", "*a | *b", marks=pytest.mark.tools),
    ],
)
def test_a_starter_passes_until_its_kernel_is_spoilt(
    kind, file, right, wrong, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = Path("-it's $mine")
    result = tvcheck("--init", kind, folder)
    assert result.exit_code == 0
    *steps, check = result.output.partition("Next:\n")[2].splitlines()

    def run(steps):
        script = "\n".join([*(f"{step} || exit 9" for step in steps), f"{check} --tier smoke -j1"])
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True)

    passed = run(steps)
    assert passed.returncode == 0, passed.stdout + passed.stderr
    (folder / file).write_text((folder / file).read_text().replace(right, wrong))
    failed = run(steps)
    assert failed.returncode == 1 and "FAIL add" in failed.stdout


def test_nothing_is_written_if_one_file_is_there(tmp_path):
    (tmp_path / "tvrunner.h").write_text("mine")
    result = tvcheck("--init", "c", tmp_path)
    assert result.exit_code == 2 and "tvrunner.h: it exists" in result.output
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"tvrunner.h": "mine"}


def test_a_file_is_no_folder_for_a_starter(tmp_path):
    (tmp_path / "file").touch()
    result = tvcheck("--init", "python", tmp_path / "file")
    assert result.exit_code == 2 and "not a folder" in result.output


def test_the_manual_shows_the_c_starter_as_it_is():
    manual = (Path(__file__).parents[3] / "docs" / "boards.md").read_text()
    shown = re.search("```c\n(.*?)```", manual, re.DOTALL)[1]
    assert (Path(starters.__file__).with_name("c") / "backend.c").read_text().endswith(shown)


@pytest.mark.parametrize(
    ("arguments", "defaults", "status", "words"),
    [
        ("--kernels dir", {"backend": "cpu"}, 0, "kernels:dir"),
        ("--backend cpu", {"kernels": "dir"}, 0, "cpu"),
        ("--backend cpu --kernels dir", {}, 2, "leave out --backend"),
        ("", {}, 2, "give --backend BACKEND or --kernels DIR"),
    ],
)
def test_exactly_one_backend_is_chosen(tmp_path, monkeypatch, arguments, defaults, status, words):
    monkeypatch.chdir(tmp_path)
    write_suite(tmp_path / "vectors", [ADD_FLOAT])
    starters.write_starter("opencl", tmp_path / "dir")
    Path("tvcheck.toml").write_text("".join(f'{k} = "{v}"' for k, v in defaults.items()))
    result = tvcheck("--mode", "plain", *arguments.split())
    assert result.exit_code == status and words in result.output
