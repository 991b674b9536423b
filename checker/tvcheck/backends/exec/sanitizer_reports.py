"""Recognises the reports of sanitizers and of Valgrind in what a runner prints."""

import re

from tvcore.errors import printable

_LONGEST_LINE = 1 << 12
_LONGEST_QUOTE = 500
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A chunk without one of these starts no report, which keeps a flood of other text cheap.
_HINT = re.compile(rb"Sanitizer|runtime error|==")
# UBSan's whole report is one line. Its place tells it from a library's own "runtime error".
_UNDEFINED = re.compile(r"(?<!\S)\S*(?::\d+|<unknown>|\+0x[0-9a-f]+\)): runtime error: .*")
# The others start with a title, whose addresses differ from run to run, and end with a summary.
_TITLE = re.compile(
    r"(?:ERROR|WARNING): (\w+Sanitizer: (?!memory layout|unexpected memory mapping).*?)"
    r"(?: on (?:unknown )?address| \(pid=|:? [(\[]?0x|$)"
)
_SUMMARY = re.compile(r"SUMMARY: (\w+Sanitizer: .*)")
_VALGRIND_TITLE = re.compile(
    r"==\d+== ((?:Invalid (?:read|write|free)|Mismatched free|Conditional jump or move"
    r"|Use of uninitialised|Syscall param|Source and destination overlap|Possible data race"
    r"|\d.* are definitely lost).*)"
)
_VALGRIND_PLACE = re.compile(r"==\d+== +(?:at|by) 0x\w+: (?!.*vg_?(?:replace|preload))(.*)")


class Findings:
    """All that sanitizers have reported, across restarts of a runner.

    A sanitizer reports each place only once, so a finding is kept even if a result shows it.
    """

    def __init__(self) -> None:
        self._new: list[str] = []
        # Each finding, and the words in which it was first reported.
        self._wordings: dict[str, str] = {}

    def add(self, finding: str) -> None:
        self._new.append(printable(finding.strip()[:_LONGEST_QUOTE]))

    def take(self) -> list[str]:
        """Return the findings that have come since the last call."""
        taken, self._new = self._new, []
        for finding in taken:
            self._wordings.setdefault(finding, finding)
        return taken

    def quote_in(self, message: str) -> str:
        """Return a crash's message with the latest new finding, which is worded so from now on."""
        if not self._new:
            return message
        finding = self._new[-1]
        if finding.removeprefix("UndefinedBehaviorSanitizer: ") not in message:
            message += f"\n{finding}"
        self._wordings.setdefault(finding, message)
        self.take()
        return message

    def all(self) -> list[str]:
        """Return each distinct finding, as it was first reported."""
        self.take()
        return list(self._wordings.values())


class Scanner:
    """Finds the reports in one stream, however it is cut into chunks."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._line = b""
        # The start of a report whose place is still to come.
        self._title = ""
        self._follows_undefined = False

    @property
    def is_inside_report(self) -> bool:
        line = _text(self._line)
        starts = _UNDEFINED, _TITLE, _SUMMARY, _VALGRIND_TITLE
        return bool(self._title) or any(start.search(line) for start in starts)

    def feed(self, chunk: bytes) -> None:
        ended, _, rest = (self._line + chunk).rpartition(b"\n")
        self._line = rest[-_LONGEST_LINE:]
        if self._title or _HINT.search(ended):
            for line in ended.split(b"\n"):
                self._read(_text(line[-_LONGEST_LINE:]))

    def finish(self) -> None:
        """Record an unfinished report as far as it has come."""
        self.feed(b"\n")
        self._begin("")

    def _read(self, line: str) -> None:
        if found := _UNDEFINED.search(line):
            self._findings.add(f"UndefinedBehaviorSanitizer: {found[0]}")
            self._follows_undefined = True
        elif found := _TITLE.search(line):
            self._begin(found[1])
        elif found := _VALGRIND_TITLE.search(line):
            self._begin(f"Valgrind: {found[1]}")
        elif found := _SUMMARY.search(line):
            # Clang's UBSan adds a summary, which says less than the line before it.
            if not (self._follows_undefined and found[1].startswith("Undefined")):
                self._end(found[1])
        elif self._title.startswith("Valgrind") and (found := _VALGRIND_PLACE.search(line)):
            self._end(f"{self._title}, at {found[1]}")

    def _begin(self, title: str) -> None:
        if self._title:
            self._findings.add(self._title)
        self._title, self._follows_undefined = title, False

    def _end(self, finding: str) -> None:
        self._findings.add(finding)
        self._title = ""


def _text(line: bytes) -> str:
    return _COLOUR.sub("", line.decode(errors="replace")).rstrip()
