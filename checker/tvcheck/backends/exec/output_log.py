"""What a runner prints besides its frames."""

import re
import sys

from tvcheck.backends.exec.sanitizer_reports import Findings, Scanner
from tvcore.errors import printable

_MOST_SHOWN = 1 << 16
_MOST_KEPT = 1 << 15
_MOST_LINES = 4
_LONGEST_LINE = 300
# A sanitizer's report ends with a legend, and these lines say what happened.
_FINDING = re.compile(r"^(?:SUMMARY: \w+Sanitizer|(?:READ|WRITE) of size).*", re.MULTILINE)


class OutputLog:
    """Shows one stream under its name, up to a limit, and keeps its end for a crash's message.

    The scanner reads all of it, whatever is shown.
    """

    def __init__(self, name: str, findings: Findings) -> None:
        self._name = name
        self.scanner = Scanner(findings)
        self._room = _MOST_SHOWN
        self._line = self._recent = b""

    def add(self, chunk: bytes) -> None:
        self.scanner.feed(chunk)
        self._recent = (self._recent + chunk)[-_MOST_KEPT:]
        if self._room <= 0:
            return
        *lines, self._line = (self._line + chunk).split(b"\n")
        for line in lines:
            self._show(line)
        if len(self._line) > self._room:
            self.flush()

    def flush(self) -> None:
        """Show a line that has not ended."""
        self._show(self._line)
        self._line = b""

    def clear_recent(self) -> None:
        self._recent = b""

    def last_lines(self) -> list[str]:
        text = self._recent.decode(errors="replace")
        lines = _FINDING.findall(text) or [line for line in text.splitlines() if line.strip()]
        return [f"{self._name}: {printable(line[:_LONGEST_LINE])}" for line in lines[-_MOST_LINES:]]

    def _show(self, line: bytes) -> None:
        if self._room <= 0 or not line.strip():
            return
        text = printable(line[: self._room].rstrip().decode(errors="replace"))
        shown = f"runner's {self._name}: {text}\n"
        self._room -= len(shown)
        if self._room <= 0:
            shown += f"runner's {self._name}: too much; the rest is not shown\n"
        sys.stderr.write(shown)
