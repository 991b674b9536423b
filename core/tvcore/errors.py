"""The one error that commands print without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 16


class UserError(Exception):
    """The command cannot do its job. The message says where, what, and what to do."""


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Say that `word` is no known `kind`, and offer the nearest or all of those there are."""
    by_case = {name.lower(): name for name in sorted(known)}
    start = f'unknown {kind} "{word}"'
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f'{start}; did you mean "{by_case[close[0]]}"?'
    names = list(by_case.values())
    if not names:
        return f"{start}; there are none"
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return f"{start}; choose from {', '.join(names[:_MOST_LISTED])}{more}"
