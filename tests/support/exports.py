"""Runs `tvgen export`, and reads what it wrote."""

import json

from click.testing import CliRunner

from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, read_cases, select
from tvgen.cli import main


def export(suite, format, folder, *options):
    arguments = ["export", str(suite), "--format", format, "-o", str(folder), *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def exported(suite, format, folder, *options):
    """The index of an export that must succeed."""
    result = export(suite, format, folder, *options)
    assert result.exit_code == 0, result.output
    return json.loads((folder / "export.json").read_text())


def cases(suite, *ops):
    """In the order of an export."""
    opened = Suite.open(suite)
    return sorted(read_cases(opened, select(opened, Filter(ops))), key=lambda case: case.op)


def reasons(index):
    return {each["reason"]: each["count"] for each in index["left_out"]}
