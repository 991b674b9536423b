"""Runs the checker: one mode in this process, or the whole command."""

import json
import os
import subprocess
import textwrap

from click.testing import CliRunner

from tvcheck.cli import main
from tvcheck.compare.excuses import Excuses
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial


def check(target, case, mode="plain", tolerances=None, **harness):
    """The outcome of a function, class or instance on one case."""
    return Trial(Harness(Backend(target), excuses=Excuses(tolerances), **harness), case).run(mode)


def with_kernel(kernel):
    """A class backend that runs `kernel` for every node."""
    return type("Mine", (), {"prepare": lambda self, node: kernel})


def tvcheck(*arguments):
    words = list(map(str, arguments))
    jobs = [] if any(word.startswith(("-j", "--jobs")) for word in words) else ["-j1"]
    return CliRunner().invoke(main, [*jobs, *words], catch_exceptions=False)


def started(command):
    """Run a program in the environment that `tvcheck` above has, so that one resumes the other.

    A child would also inherit what C libraries have set, as PoCL sets HWLOC_PLUGINS_PATH.
    """
    return subprocess.run(command, env=os.environ, check=False)


def reported(folder, *arguments):
    """The command's result, and its JSON report."""
    path = folder / "report.json"
    return tvcheck(*arguments, "--json", path), json.loads(path.read_text())


def backend_file(folder, source, name="run"):
    path = folder / "mine.py"
    path.write_text(textwrap.dedent(source).lstrip())
    return f"{path}:{name}"
