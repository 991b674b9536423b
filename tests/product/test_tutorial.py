"""The tutorial's files and commands, used as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def without_figures(text):
    """Hide counts and times, which move with the specs and the machine, and ignore wrapping."""
    return " ".join(re.sub(r"\d[\d.,]*", "N", text).split())


def test_the_tutorials_kernel_fails_as_shown_and_passes_once_fixed(tmp_path, monkeypatch):
    monkeypatch.delenv("TVCHECK_EXPERIMENTS")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    blocks = re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    (tmp_path / "mine").mkdir()
    runs = []
    for name, language, text in blocks:
        if language == "sh":
            program, *words = shlex.split(text)
            command = [Path(sys.executable).parent / program, *words]
            runs.append(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True))
        elif language == "text":
            printed = without_figures(runs[-1].stdout)
            for line in text.splitlines():
                assert without_figures(line) in printed, runs[-1].stdout + runs[-1].stderr
        else:
            (tmp_path / name).write_text(text)
    assert [run.returncode for run in runs] == [1, 0]
    assert "input.size is not a multiple of 4\n" in runs[0].stdout
