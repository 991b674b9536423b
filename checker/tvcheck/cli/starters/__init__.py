"""Backends that work at once, which `tvcheck --init` copies from the folders beside this file."""

import os
import shlex
from pathlib import Path

import click

from tvcore.cli import commands
from tvcore.errors import UserError
from tvcore.formats import C_HEADER

_KINDS = ("python", "torch", "triton", "opencl", "c")


def write_starter(kind: str, folder: Path) -> list[Path]:
    """Copy all of a starter's files, or none if one of them is there already."""
    sources = sorted(
        source for source in Path(__file__).with_name(kind).iterdir() if source.is_file()
    )
    sources += [C_HEADER] * (kind == "c")
    targets = [folder / source.name for source in sources]
    if os.path.lexists(folder) and not folder.is_dir():
        raise UserError(f"{folder}: not a folder; give --init a new or an existing folder")
    for target in targets:
        if os.path.lexists(target):
            raise UserError(f"{target}: it exists, so nothing was written; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for source, target in zip(sources, targets, strict=True):
        with target.open("xb") as file:
            file.write(source.read_bytes())
    return targets


def next_commands(kind: str, folder: Path) -> list[str]:
    # So that no command takes it for an option, or looks for it on PATH.
    place = str(folder) if folder.is_absolute() or not folder.parts else f"./{folder}"
    runner, sources = f"{place}/runner", [f"{place}/backend.c", f"{place}/tvrunner.c"]
    backend = {
        "python": [f"{place}/backend.py:Backend"],
        "torch": [f"{place}/rms_norm.py"],
        "triton": [f"{place}/softmax.py"],
        "opencl": ["--kernels", place],
        "c": ["--backend", f"exec:{shlex.quote(runner)}", "--op", "add"],
    }
    steps = [["cc", "-std=c99", "-O2", "-pthread", *sources, "-o", runner]] * (kind == "c")
    return [shlex.join(words) for words in [*steps, ["tvcheck", *backend[kind]]]]


def _init(context: click.Context, _: click.Parameter, given: tuple[str, Path] | None) -> None:
    if given and not context.resilient_parsing:
        with commands.clean_errors():
            lines = [f"wrote {path}" for path in write_starter(*given)]
        lines += ["", "Next:", *(f"  {command}" for command in next_commands(*given))]
        click.echo("\n".join(lines))
        context.exit()


init_option = click.option(
    "--init",
    metavar="KIND DIR",
    type=(click.Choice(_KINDS, case_sensitive=False), click.Path(path_type=Path)),
    is_eager=True,
    expose_value=False,
    callback=_init,
    help="Write a working backend into DIR, and print the next commands. "
    f"KIND is one of: {', '.join(_KINDS)}.",
)
