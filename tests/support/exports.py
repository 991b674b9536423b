"""Runs `tvgen export`, and reads what it wrote."""

import json

from click.testing import CliRunner

from tvcore.suite import Suite
from tvgen.export.command import export_command
from tvgen.export.selection import select


def export(suite, format, folder, *options):
    arguments = [str(suite), "--format", format, "-o", str(folder), *options]
    return CliRunner().invoke(export_command, arguments, catch_exceptions=False)


def exported(suite, format, folder, *options):
    """The index of an export that must succeed."""
    result = export(suite, format, folder, *options)
    assert result.exit_code == 0, result.output
    return json.loads((folder / "export.json").read_text())


def cases(suite, *ops):
    """In the order of an export."""
    return list(select(Suite.open(suite), ops, "", ()))


def reasons(index):
    return {each["reason"]: each["count"] for each in index["left_out"]}
