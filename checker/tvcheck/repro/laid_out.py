"""Writes a reproducer's case with the backend's layouts. It runs as a program, to load that."""

import pickle
import sys
from pathlib import Path

from tvcheck.harness.adapter import Backend
from tvcheck.layouts.storage import LOGICAL, Storage
from tvcheck.repro.folders import write_case
from tvcore import Node
from tvcore.cli.commands import clean_errors


def rewrite(folder: Path) -> None:
    """The run's configuration and the failed result come on standard input."""
    config, result = pickle.load(sys.stdin.buffer)
    backend = Backend.load(config.backend, config.keywords)

    def storing(node: Node) -> Storage:
        try:
            return backend.layouts.resolve(node)
        except Exception:  # The backend declines this node, or crashes on it, in the script too.
            return LOGICAL

    write_case(folder, config, result, storing)


if __name__ == "__main__":
    with clean_errors():
        rewrite(Path(sys.argv[1]))
