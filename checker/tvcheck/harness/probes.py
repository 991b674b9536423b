"""Tells which paths a backend asks about, as with os.path.exists. No audit event does."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any


def watch_probes(note: Callable[[object], None]) -> None:
    """Have `note` called with the path of each later `os.stat` and `os.access`."""
    for name in ("stat", "access"):
        setattr(os, name, _noting(getattr(os, name), note))
    # `lexists` does not go through `os.stat`.
    os.path.lexists = _noting(os.path.lexists, note)


def _noting(function: Callable[..., Any], note: Callable[[object], None]) -> Callable[..., Any]:
    def call(path: object, *others: Any, **keywords: Any) -> Any:
        if keywords.get("dir_fd") is None:
            note(path)
        return function(path, *others, **keywords)

    # Like the original, it must not become a method if a class holds it.
    noting = staticmethod(wraps(function)(call))
    # shutil looks functions up in these.
    for abilities in (
        os.supports_fd,
        os.supports_dir_fd,
        os.supports_follow_symlinks,
        os.supports_effective_ids,
    ):
        if function in abilities:
            abilities.add(noting)
    return noting
