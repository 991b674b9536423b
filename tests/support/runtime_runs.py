"""Runs a runtime's backend against its expectations file, and the scripts of its findings."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from checking import reported
from operator_table import required_results

ROOT = Path(__file__).parents[2]


def passes(folder, suite, runtime, *arguments):
    """Passes by operator, and the operators with none, in a run with only known failures."""
    # A name such as litert-builtin has the backend, and then its target.
    options = (
        "--backend",
        runtime.partition("-")[0],
        "--expect",
        ROOT / f"expectations/{runtime}.yaml",
    )
    result, report = reported(folder, suite.folder, *options, *arguments)
    assert result.exit_code == 0, result.output
    results = required_results(suite, report["results"])
    counts = Counter(each["op"] for each in results if each["status"] == "pass")
    return counts, {each["op"] for each in results} - set(counts)


def findings(runtime):
    return sorted(each.stem for each in (ROOT / "examples/findings" / runtime).glob("*.py"))


def named_findings(runtime):
    """The scripts that the reasons in the expectations file start with."""
    text = (ROOT / f"expectations/{runtime}.yaml").read_text()
    starts = re.findall(r'reason: "([\w, ]+):', text)
    return sorted({name for start in starts for name in start.split(", ")})


def shows_its_fault(runtime, finding):
    script = ROOT / "examples/findings" / runtime / f"{finding}.py"
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert re.match("right.*actual", result.stdout), result.stderr
    return result.returncode == 1
