"""Loads a file of decorated functions, and runs it in this process."""

import sys
import textwrap
from collections import Counter
from pathlib import Path
from unittest import mock

from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcore.suite.selection import Filter, read_cases, select

HEAD = "import numpy as np, tvcheck\n"


def write(folder, source, name="mine.py"):
    """The source starts on line 2."""
    path = Path(folder, name)
    path.write_text(HEAD + textwrap.dedent(source).lstrip())
    return path


def load(folder, source, suffix="", **options):
    path = write(folder, source)
    with mock.patch.multiple(
        sys, path=sys.path[:], meta_path=sys.meta_path[:], dont_write_bytecode=True
    ):
        try:
            return Backend.load(f"{path}{suffix}", options)
        finally:
            for name, module in list(sys.modules.items()):
                if str(vars(module).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]


def conditions(backend):
    return [condition.text for takes in backend.takes for condition in takes.when]


def outcomes(backend, cases, mode="plain"):
    """The outcomes of the cases that the backend takes."""
    found = (Trial(Harness(backend), case).run(mode) for case in cases)
    return [outcome for outcome in found if outcome.status != "unsupported"]


def cases_of(suite, *ops):
    entries = select(suite, Filter(ops))
    return list(read_cases(suite, [each for each in entries if each.valid]))


def statuses(backend, suite, mode="plain"):
    ops = {op for takes in backend.takes for op in takes.ops}
    found = outcomes(backend, cases_of(suite, *ops), mode)
    return Counter(f"{each.status} {each.message}".strip() for each in found)
