"""Runs workers under Oclgrind, and reads what it finds."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tvcore.errors import UserError

# Oclgrind exits with 0 whatever it finds, and by default falls silent after 1000 findings.
_OPTIONS = ("--data-races", "--max-errors", str(2**31 - 1))
# A finding is a title, and below it lines that start with a tab.
_FINDING = re.compile(r"^(\S.*)\n((?:\t.*\n|\n(?=\t))+)", re.MULTILINE)
_KERNEL = re.compile(r"Kernel: +(\S+)")
_LINE = re.compile(r"At line (\d+).*:\n\s*(.*)")
_ADDRESS = re.compile(r" at (\w+ memory) address 0x\w+")
_MOST_BYTES = 1 << 16
_LOADED = Path("/proc/self/maps")


def launcher() -> list[str]:
    """The command that runs a worker under Oclgrind, without the worker's own words."""
    if not (program := shutil.which("oclgrind")):
        raise UserError(
            "--sanitize needs Oclgrind; install it with: sudo apt-get install oclgrind "
            "(or: conda install -c conda-forge oclgrind)"
        )
    return [program, *_OPTIONS]


class Findings:
    """Reads Oclgrind's findings from standard error, since each context empties its log."""

    def __init__(self) -> None:
        if "pyopencl" not in sys.modules and b"libOpenCL" not in _LOADED.read_bytes():
            raise UserError(
                "--sanitize would check nothing, since this backend has not loaded OpenCL; "
                "leave it out, or load OpenCL when the backend is imported or constructed"
            )
        self._stderr = os.dup(2)
        with tempfile.TemporaryFile() as log:
            os.dup2(log.fileno(), 2)

    def take(self) -> str | None:
        """The first finding since the last call. Other output is passed on."""
        if not (content := os.pread(2, _MOST_BYTES, 0)):
            return None
        finding = first_finding(content.decode(errors="replace"))
        size = os.fstat(2).st_size
        if not finding and size > len(content):
            finding = first_finding(os.pread(2, size, 0).decode(errors="replace"))
        os.ftruncate(2, 0)
        os.lseek(2, 0, os.SEEK_SET)
        if not finding:
            os.write(self._stderr, content)
        return finding


def first_finding(log: str) -> str | None:
    for title, body in (match.groups() for match in _FINDING.finditer(log)):
        if kernel := _KERNEL.search(body):
            title = _ADDRESS.sub(r" in \1", title)
            lines = dict.fromkeys(f"line {at}: {text.strip()}" for at, text in _LINE.findall(body))
            return "\n".join([f"Oclgrind: {title}, in the kernel {kernel[1]}", *lines])
    return None
