"""Adds a backend's own files to a reproducer. It runs as a program, as all backend code does."""

import json
import sys
from pathlib import Path

from tvcheck.harness.adapter import Backend
from tvcheck.harness.dumps import file_name
from tvcore import Node
from tvcore.cli.commands import clean_errors
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Suite


def attach(text: str, options: str, suite_folder: str, part: str, index: str, folder: str) -> None:
    suite, backend = Suite.open(Path(suite_folder)), Backend.load(text, json.loads(options))
    subject = suite.read(suite.parts[int(part)]).case(int(index)).subject
    nodes = [subject] if isinstance(subject, Node) else list(subject.nodes())
    for number, node in enumerate(each for each in nodes if each.op not in STRUCTURAL):
        prefix = "" if node is subject else f"{number}-{node.op}-"
        for name, content in backend.attachments(node).items():
            path = Path(folder, "backend", file_name(prefix + name))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    with clean_errors():
        attach(*sys.argv[1:])
