"""Calls a function in a fresh interpreter, on behalf of a cluster's worker.

A worker outlives many commands, and runs tasks in threads. A fresh interpreter has no stale spec
or module, shares no state with another task, and can start in the command's folder.
"""

import os
import pickle
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from tvcore.errors import UserError


class Origin(NamedTuple):
    """What a worker must have in common with the command."""

    release: str
    folder: Path
    shared: Path

    @staticmethod
    def here(shared: Path) -> "Origin":
        return Origin(version("tvgen"), Path.cwd(), shared.absolute())


def run(origin: Origin, call: bytes) -> bytes:
    """Make the pickled call. The answer is its result or its error, pickled."""
    if problem := _problem(origin):
        return pickle.dumps(UserError(f"a worker of the cluster {problem}"))
    command = [sys.executable, "-P", "-m", __name__]
    # The worker runs one errand for each of its threads.
    environment = {"NUMBA_NUM_THREADS": "1", **os.environ}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, cwd=origin.folder, env=environment
    ) as process:
        assert process.stdin and process.stdout
        pickle.dump(call, process.stdin)
        process.stdin.flush()
        answer = process.stdout.read()
        if status := process.wait():
            raise RuntimeError(f"its process ended with status {status}; see the worker's log")
    return answer


def _problem(origin: Origin) -> str | None:
    if (release := version("tvgen")) != origin.release:
        return f"has tvgen {release}; install {origin.release} there, as here"
    for path in (origin.folder, origin.shared):
        if not path.exists():
            return f"cannot see {path}; use a file system that all share, at the same path"
    return None


def _serve() -> None:
    call = pickle.load(sys.stdin.buffer)

    def end_with_worker() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_worker, daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        try:
            result = pickle.loads(call)()
        except (UserError, OSError) as error:
            result = error
        pickle.dump(result, answer)


if __name__ == "__main__":
    _serve()
