"""Runs `tvgen` in this process, and reads back what it built."""

import textwrap

from click.testing import CliRunner

from tvcore.suite.reader import Suite
from tvgen.cli import main
from tvgen.spec.loader import load_spec

DOUBLING = """\
op: add
types:
  - {T: int32}
vary:
  N: [2, 3]
inputs:
  input1: T[N]
  input2: T[N]
outputs:
  output: T[N]
limits:
  input1: -100..100
  input2: -100..100
accuracy: exact
"""


def tvgen(*words):
    """The result of the command; an exception other than an exit is raised."""
    load_spec.cache_clear()
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def write_spec(folder, text, name="spec.yaml"):
    path = folder / name
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def build(folder, *words):
    result = tvgen("build", *words, "-o", folder, "-j", 1)
    assert result.exit_code == 0, result.output
    return Suite.open(folder)


def cases_of(suite, op=None):
    parts = [part for part in suite.parts if op in (None, part.op)]
    return [case for part in parts for case in map(suite.read(part).case, range(part.cases))]


def build_text(tmp_path, text, *words):
    """The valid cases of a spec."""
    cases = cases_of(build(tmp_path / "suite", write_spec(tmp_path, text), *words))
    return [case for case in cases if not case.rule]


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}
