"""The command `tvgen import`."""

import hashlib
import re
import shlex
from pathlib import Path

import click

from tvcore.cli.commands import PATH, import_extra, split_commas
from tvcore.cli.help import Command, examples
from tvcore.errors import UserError, count
from tvgen.importing.model import Model, escaped
from tvgen.importing.node_map import map_nodes
from tvgen.importing.output import REPORT, report, require_empty, spec_files, summary, write_files
from tvgen.plan.planner import MOST_ELEMENTS

_USUAL_ELEMENTS = 1 << 24
_MOST_REASONS = 20
_LFS_POINTER = b"version https://git-lfs"
_EXTRAS = {"onnx": "onnx", "tflite": "litert", "gguf": "gguf"}


def _dims(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> object:
    sizes: dict[str, int] = {}
    for word in split_commas(context, option, values):
        name, _, size = (part.strip() for part in word.rpartition("="))
        if not name or not re.fullmatch("[0-9]{1,9}", size):
            raise click.BadParameter(f'"{escaped(word)}" is not a name and a size, as in batch=1')
        if sizes.setdefault(name, int(size)) != int(size):
            raise click.BadParameter(f'"{escaped(name)}" is given two sizes')
    return sizes


@click.command(
    "import", cls=Command, epilog=examples("tvgen import bert.onnx --dim batch=1,sequence=128")
)
@click.argument("model", type=PATH)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=PATH,
    help="A new or empty folder.  [default: the model's name, then _specs]",
)
@click.option(
    "--dim",
    "dims",
    metavar="NAME=N",
    multiple=True,
    callback=_dims,
    help="A size that the model leaves open. Repeats or takes commas.",
)
@click.option(
    "--max-elements",
    metavar="N",
    type=click.IntRange(1, MOST_ELEMENTS),
    default=_USUAL_ELEMENTS,
    help=f"Skip a node whose case has more elements.  [default: {_USUAL_ELEMENTS}]",
)
def import_command(
    model: Path, output: Path | None, dims: dict[str, int], max_elements: int
) -> None:
    """Write specs with the shapes of an ONNX, TFLite or GGUF model."""
    folder = output or Path(re.sub(r"\W", "_", model.stem) + "_specs")
    require_empty(folder)
    read = _read(model, dims)
    found = map_nodes(read, max_elements)
    if not found.cases:
        raise UserError("\n".join([f"{model}: no node gives a case", *summary(found)]))
    words = ["tvgen", "import", escaped(model.name)]
    words += [word for name, size in read.sizes.items() for word in ("--dim", f"{name}={size}")]
    words += ["--max-elements", str(max_elements)] * (max_elements != _USUAL_ELEMENTS)
    files = spec_files(found, model)
    with model.open("rb") as file:
        account = report(found, shlex.join(words), hashlib.file_digest(file, "sha256").hexdigest())
    write_files(folder, files | {REPORT: account})
    sizes = "".join(f", {name}={size}" for name, size in read.sizes.items())
    cases = count(len(found.cases), "case")
    click.echo(f"{folder}: {cases} in {count(len(files), 'spec')}{sizes}")
    click.echo("\n".join(summary(found, _MOST_REASONS)))
    click.echo(f"next  {shlex.join(['tvgen', 'build', str(folder)])}")


def _format(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise UserError(f"{path}: this is a Git LFS pointer; fetch the model with: git lfs pull")
    if start[4:8] == b"TFL3":
        return "tflite"
    format = "gguf" if start[:4] == b"GGUF" else path.suffix.lower().removeprefix(".")
    if format not in _EXTRAS:
        remedy = "give an .onnx, .tflite or .gguf file"
        raise UserError(f"{path}: this is no model that tvgen reads; {remedy}")
    return format


def _read(path: Path, dims: dict[str, int]) -> Model:
    format = _format(path)
    module = f"tvgen.importing.from_{format}"
    reader = import_extra(module, _EXTRAS[format], f"{path}: reading this")
    try:
        model: Model = reader.read(path, dims)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return model
