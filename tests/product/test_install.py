"""The project, installed outside its checkout."""

import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.tools

ROOT = Path(__file__).parents[2]
SOURCES = ["core", "refimpl", "generator", "checker", "specs"]


def run(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_both_commands_run_from_an_install_beside_tosa_tools(tmp_path, way):
    source, home, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    work.mkdir()
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", source, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "source"]):
            run(*git, *words, cwd=source)
        package = f"git+{source.as_uri()}"
    # The dependencies are borrowed from this environment, whose link to the checkout is not read.
    run(sys.executable, "-m", "venv", "--without-pip", home, cwd=tmp_path)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python = home / "bin" / "python"
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, *pip[1:], "install", *options, package, cwd=work)
    shutil.rmtree(source)

    probe = "import tosa_tools, tvgen, tvcheck; print(tvgen.__file__, tvcheck.__file__)"
    assert all(str(home) in path for path in run(python, "-c", probe, cwd=work).split())
    run(home / "bin" / "tvgen", "build", "--tier", "smoke", "--op", "add,transpose", cwd=work)
    assert "PASS" in run(home / "bin" / "tvcheck", "--backend", "opencl", cwd=work)
