"""The one error that commands print without a traceback, and helpers that word messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

_MOST_LISTED = 16
_LONGEST_WORD = 200
# Control characters, and all else that XML 1.0 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class UserError(Exception):
    """The command cannot do its job. The message says where, what, and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class NothingRuns(UserError):
    """No case can run under an operator or a profile that the user named. That fails a check."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def printable(text: str) -> str:
    """Escape what could steer a terminal or break a file, in a user's or a backend's text."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 case" and "2,000 cases"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listing(items: Sequence[object], most: int) -> str:
    """Write the first of some items, as in "add, sub and 3 more"."""
    more = f" and {len(items) - most:,} more" * (len(items) > most)
    return ", ".join(map(str, items[:most])) + more


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Say that `word` is no known `kind`, and offer the nearest or all of those there are."""
    by_case = {name.lower(): name for name in sorted(known)}
    word = word[:_LONGEST_WORD]
    start = f'unknown {kind} "{word}"'
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f'{start}; did you mean "{by_case[close[0]]}"?'
    names = list(by_case.values())
    if not names:
        return f"{start}; there are none"
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return f"{start}; choose from {', '.join(names[:_MOST_LISTED])}{more}"
