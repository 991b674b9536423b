"""What makes the two commands pleasant to type: help in sections, examples, and completion."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_SHELLS = ("bash", "zsh", "fish")


class Command(click.Command):
    """A command with help in sections. `sections` has each heading by its first option's name."""

    def __init__(self, *args: Any, sections: Mapping[str, str] | None = None, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._sections = sections or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading, rows = "Options", []
        for option in self.get_params(ctx):
            heading = self._sections.get(option.name or "", heading)
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                rows.append((heading, record))
        for heading, members in groupby(rows, key=lambda row: row[0]):
            with formatter.section(heading):
                formatter.write_dl([record for _, record in members], col_max=26)


def examples(*lines: str) -> str:
    """Format examples as a command's epilog. The mark keeps click from wrapping the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def completing(
    words: Iterable[str] | Callable[[click.Context], Iterable[str]],
) -> Callable[[click.Context, click.Parameter, str], Sequence[str]]:
    """Return a callback that completes the last word of a list with commas."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        before, comma, last = typed.rpartition(",")
        known = sorted(set(words(context) if callable(words) else words))
        return [before + comma + word for word in known if word.lower().startswith(last.lower())]

    return complete


def _print_completion(context: click.Context, _: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        from click.shell_completion import get_completion_class

        program, completer = str(context.command.name), get_completion_class(shell)
        assert completer
        click.echo(completer(context.command, {}, program, f"_{program.upper()}_COMPLETE").source())
        context.exit()


completion_option = click.option(
    "--completion",
    type=click.Choice(_SHELLS),
    metavar="SHELL",
    is_eager=True,
    expose_value=False,
    callback=_print_completion,
    help=f"Print the script that completes this command in {', '.join(_SHELLS)}.",
)
