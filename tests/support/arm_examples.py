"""Builds and runs the examples on Arm's libraries, and the programs that show their faults."""

import os
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from checking import reported

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Example:
    name: str
    folder: Path
    emulator: tuple[str, ...] = ()

    def build(self, source):
        """The command that runs a program. The packages are fetched once for all test runs."""
        scripts, kept = ROOT / "examples" / self.name, ROOT / "build" / self.name
        subprocess.run([scripts / "fetch.sh", kept], check=True)
        if not (self.folder / "packages").exists():
            (self.folder / "packages").symlink_to(kept / "packages")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = [scripts / "build.sh", self.folder, source]
        built = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True)
        assert (built.returncode, built.stderr.decode()) == (0, "")  # No warnings either.
        return [*self.emulator, str(self.folder / source.stem)]

    def check(self, suite, ops, *arguments):
        """The exit status and the report of a run against the example's expectations."""
        runner = self.build(ROOT / "examples" / self.name / "runner.cpp")
        known = ROOT / "expectations" / f"{self.name.replace('_', '-')}.yaml"
        options = "--backend", f"exec:{shlex.join(runner)}", "--op", ",".join(ops), *arguments
        result, report = reported(self.folder, suite.folder, *options, "--expect", known)
        return result, report["results"]

    def findings(self):
        """Each finding's exit status and last line. To save time, they are compiled as one."""
        sources = sorted((ROOT / "examples" / "findings" / self.name).glob("*.cpp"))
        lines = [f'#define main {each.stem}\n#include "{each}"\n#undef main' for each in sources]
        calls = [
            f'if (std::string(words[1]) == "{each.stem}") return {each.stem}();' for each in sources
        ]
        program = self.folder / "findings.cpp"
        program.write_text("\n".join([*lines, "int main(int, char **words) {", *calls, "}"]))
        command = self.build(program)
        runs = {
            each.stem: subprocess.run([*command, each.stem], capture_output=True, text=True)
            for each in sources
        }
        return {name: (run.returncode, run.stdout.splitlines()[-1]) for name, run in runs.items()}


def passes(results, key):
    """How many results passed, for each operator or each mode."""
    return Counter(each[key] for each in results if each["status"] == "pass")
