"""What the two command lines share: error handling, and options that mean the same in both."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from tvcore.cli.help import Decorator, completing
from tvcore.errors import UserError, printable
from tvcore.model.precision import PRECISIONS, read_declarations
from tvcore.model.profiles import PROFILES, profile_names
from tvcore.parallel.processes import CORES

CANNOT_RUN = 2
INTERRUPTED = 130
# As a shell reports a program that SIGPIPE ended. Click would exit with 1, a failed kernel.
CLOSED_PIPE = 141
PATH = click.Path(path_type=Path)
JOBS = click.IntRange(1, 1024)
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "; make room, or write to another disk",
    errno.EDQUOT: "; make room, or write to another disk",
    errno.EROFS: "; write to another folder",
}


@contextmanager
def clean_errors() -> Iterator[None]:
    """Turn bad input and trouble with files into one message and an exit status."""
    try:
        yield
    except BrokenPipeError:
        discard_output()
        sys.exit(CLOSED_PIPE)
    except UserError as error:
        _end(str(error), CANNOT_RUN)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno, "")
        _end(f"{error.filename or 'error'}: {error.strerror or error}{remedy}", CANNOT_RUN)
    except UnicodeEncodeError as error:
        problem = f"{error.object[:200]!a} cannot be written in {error.encoding}"
        _end(f"{problem}; use a UTF-8 locale, as with LC_ALL=C.UTF-8", CANNOT_RUN)
    except MemoryError:
        _end("out of memory; try -j 1, fewer cases or smaller tensors", CANNOT_RUN)
    except KeyboardInterrupt:
        _end("interrupted", INTERRUPTED)


def _end(message: str, status: int) -> NoReturn:
    try:
        click.echo(printable(message), err=True)
    except OSError:  # Standard error may be a closed pipe, or a file on the disk that is full.
        discard_output()
    sys.exit(status)


def discard_output() -> None:
    """Drop output that cannot be written, or Python would exit with status 120 on flushing it."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that needs optional packages, or say which extra `purpose` needs."""
    try:
        return import_module(module)
    except ImportError as error:
        remedy = f'install it with: pip install ".[{extra}]"'
        raise UserError(f"{purpose} needs an extra ({error}); {remedy}") from error


class Group(click.Group):
    """Applies `clean_errors` to all its commands, and to their `--help` too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with clean_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with clean_errors():
            return super().invoke(ctx)


def split_commas(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """Collect the words of an option that repeats or takes commas."""
    words = [word.strip() for value in values for word in value.split(",") if word.strip()]
    if values and not words:
        raise click.BadParameter("it is empty")
    return tuple(dict.fromkeys(words))


def _read_words(
    read: Callable[[Iterable[str]], tuple[str, ...]],
    context: click.Context,
    option: click.Parameter,
    values: tuple[str, ...],
) -> tuple[str, ...]:
    try:
        return read(split_commas(context, option, values))
    except UserError as error:
        raise click.BadParameter(str(error)) from None


read_profiles = partial(_read_words, profile_names)


def _shard(_: click.Context, __: click.Parameter, given: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", given.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f'expected I/N with I from 1 to N, as in 1/4; found "{given}"')
    return int(match[1]), int(match[2])


def operators_in_suite(context: click.Context) -> list[str]:
    """List a suite's operators, for completion, from the names of its folders."""
    folder = Path(context.params.get("suite") or "vectors")
    return [entry.parent.name for entry in folder.glob("*/*.jsonl")]


def op_option(known: Callable[[click.Context], Iterable[str]] = operators_in_suite) -> Decorator:
    return click.option(
        "--op",
        "ops",
        metavar="NAME",
        multiple=True,
        callback=split_commas,
        shell_complete=completing(known),
        help='Only these operators ("graph" for graphs). Repeats or takes commas.',
    )


DEFAULT_SUITE = Path("vectors")
suite_argument = click.argument("suite", type=PATH, default=str(DEFAULT_SUITE))
text_option = click.option(
    "-k", "text", metavar="TEXT", default="", help="Only cases whose id holds TEXT."
)
profile_option = click.option(
    "--profile",
    "profiles",
    metavar="NAME",
    multiple=True,
    callback=read_profiles,
    shell_complete=completing(PROFILES),
    help="Only what these TOSA profiles and extensions require, as in PRO-INT,EXT-INT16.",
)
precision_option = click.option(
    "--precision",
    "precisions",
    metavar="[OP=]NAME",
    multiple=True,
    callback=partial(_read_words, read_declarations),
    shell_complete=completing(PRECISIONS),
    help=f"Reduced precisions to allow: {', '.join(PRECISIONS)}. Repeats or takes commas.",
)
shard_option = click.option(
    "--shard", metavar="I/N", default="1/1", callback=_shard, help="Every Nth case, from the Ith."
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Run on the workers of this Dask scheduler, which must share your file system.",
)
jobs_option = click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=JOBS,
    default=CORES,
    help="Worker processes.  [default: one a core]",
)
