"""Whether the environment has changed between two runs. Any variable may choose a kernel."""

import hashlib
import os
import re
from typing import Any

# These name a login, a terminal or a job, and so differ when a run is resumed.
_INCIDENTAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|HOSTNAME|LINES|COLUMNS|DISPLAY|WINDOWID|STY|(NO|FORCE)_COLOR|LS_COLORS"
    r"|COLORTERM|TERM(_.*)?|TMUX(_PANE)?|GPG_TTY|TMPDIR|MAKE(FLAGS|LEVEL)|MFLAGS"
    r"|INVOCATION_ID|JOURNAL_STREAM|BUILD_(ID|NUMBER|TAG|URL|DISPLAY_NAME)|EXECUTOR_NUMBER"
    r"|(SSH|DBUS|XDG|VSCODE|PYTEST|CI|GITLAB|GITHUB|ACTIONS|RUNNER|JENKINS|HUDSON"
    r"|BUILDKITE|CIRCLE|SLURMD?|PBS|LSB)_.*"
)


def environment_record() -> dict[str, Any]:
    """One digest of the environment, and a byte for each variable, to name the one that changes.

    A variable may hold a secret, which a whole digest of its own would let a reader guess.
    """
    kept = {
        name: os.environ[name] for name in sorted(os.environ) if not _INCIDENTAL.fullmatch(name)
    }
    hints = {name: _digest(value)[:2] for name, value in kept.items()}
    return {"digest": _digest(kept), "hints": hints}


def environment_change(earlier: dict[str, Any]) -> str:
    """Say what has changed since `environment_record` gave this. Empty if nothing has."""
    now = environment_record()
    if now["digest"] == earlier.get("digest"):
        return ""
    changed = now["hints"].items() ^ earlier.get("hints", now["hints"]).items()
    return (
        f"the variable {min(changed)[0]} has changed" if changed else "the environment has changed"
    )


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
