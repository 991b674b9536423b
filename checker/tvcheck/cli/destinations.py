"""The files that a command writes. None may be one of its inputs, or hold an earlier verdict."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tvcheck.cli.options import Options
from tvcheck.cli.settings_file import named_reports
from tvcheck.reports import files
from tvcheck.session.merge import report_files
from tvcore.cli.commands import DEFAULT_SUITE
from tvcore.errors import UserError
from tvcore.formats import folders
from tvcore.suite.reader import MANIFEST

# Each report's field in the options, with its option and the endings of such files.
REPORTS = {
    "json_path": ("--json", (".json",)),
    "junit_path": ("--junit", (".xml",)),
    "html_path": ("--html", (".html", ".htm")),
}


def set_aside_earlier_reports(given: Mapping[str, Any]) -> None:
    """Move the reports that the command names. Options in `given` may have failed to parse."""
    is_filed = not given.get("no_config") and not given.get("audit")
    defaults = named_reports() if is_filed else {}
    for field, (option, _) in REPORTS.items():
        path = _path(given.get(field)) or defaults.get(option.removeprefix("--"))
        if path and not _input_named(path, field, given):
            files.set_aside(path)


def check_destinations(options: Options) -> Options:
    """Refuse what cannot be written, or would cost the user a file."""
    taken: dict[Path, str] = {}
    for field, (option, endings) in REPORTS.items():
        if not (path := getattr(options, field)):
            continue
        if str(path).startswith("--"):
            raise UserError(f"{option} needs a file's name, and {path} is an option")
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise UserError(f"{path}: {other} and {option} name the same file; give each its own")
        files.check_writable(path, option)
        reader = _input_named(path, field, vars(options))
        if reader in ("--merge", "--rerun-failed") and field not in options.typed:
            click.echo(f"{path}: not written, since {reader} reads it", err=True)
            options = replace(options, **{field: None})  # type: ignore[arg-type]
        elif reader:
            raise UserError(
                f"{path}: writing it would replace what {reader} reads; give {option} another name"
            )
        elif _is_other_file(path, endings):
            raise UserError(f"{path}: this is no report; remove it, or give {option} another name")
    for option, folder in (("--dump-intermediates", options.dump), ("--repro", options.repro)):
        if folder:
            nearest = next(
                parent for parent in (folder, *folder.resolve().parents) if parent.exists()
            )
            files.check_folder(nearest, folder, option)
    return options


def _is_other_file(path: Path, endings: tuple[str, ...]) -> bool:
    """Whether the path holds something like a kernel or a spec, and was named by mistake."""
    has_content = path.is_file() and not files.is_stream(path) and path.stat().st_size > 0
    return has_content and path.suffix.lower() not in endings and not files.is_report(path)


def _input_named(path: Path, field: str, given: Mapping[str, Any]) -> str:
    """The option under which the command reads this file or its `.previous`, if it does."""
    for option, read in _inputs(given):
        if read.resolve() == files.previous(path):
            return option
        # A run may be compared with the report that it replaces.
        if read.resolve() == path.resolve() and (option, field) != ("--baseline", "json_path"):
            return option
    return ""


def _inputs(given: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    for name in ("rerun_failed", "baseline", "expect", "tolerances"):
        if path := _path(given.get(name)):
            yield f"--{name.replace('_', '-')}", path
    for name, option, file in (
        ("suite", "the suite", MANIFEST),
        ("results", "--results", folders.INDEX),
    ):
        if folder := _path(given.get(name)) or {"suite": DEFAULT_SUITE}.get(name):
            yield option, folder / file
    for shards in given.get("merge") if isinstance(given.get("merge"), tuple) else ():  # type: ignore[union-attr]
        with suppress(UserError):
            yield from (("--merge", path) for path in report_files([shards]))


def _path(value: object) -> Path | None:
    return value if isinstance(value, Path) else None
