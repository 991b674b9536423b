"""Takes from OpenCL C what would mislead a search of its text."""

import re
from pathlib import Path

MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:.*\\\n)*.*", re.MULTILINE)
_COMMENT_OR_STRING = re.compile(
    r"""/\*.*?(?:\*/|\Z)|//[^\n]*|"[^"\n]*"|'\\?[^\n]'""",
    re.DOTALL,
)


def read_source(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace")


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """Put spaces in the place of each match, so that all else stays where it is."""
    return pattern.sub(lambda match: " " * len(match[0]), text)


def without_comments(text: str) -> str:
    """Blank comments, strings and character constants."""
    return blanked(_COMMENT_OR_STRING, text)
