"""What makes the two commands pleasant to type: help in sections, examples, and completion."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import groupby
from typing import Any

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_SHELLS = ("bash", "zsh", "fish")


def only_one(name: str, values: Iterable[object]) -> None:
    """Refuse an option that is given two values. A parser would keep the last in silence."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{name} takes one value; run the command once for each")


class Command(click.Command):
    """A command that drops no option's value, and has its help in sections.

    `sections` has each heading by its first option's name.
    """

    def __init__(self, *args: Any, sections: Mapping[str, str] | None = None, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._sections = sections or {}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            for option, values in self.single_options(ctx, args).items():
                only_one(option.opts[-1], values)
        return super().parse_args(ctx, args)

    def single_options(self, ctx: click.Context, args: list[str]) -> dict[click.Option, list[str]]:
        """All the values typed for each option that takes only one."""
        parser, single = click.Command(None, add_help_option=False).make_parser(ctx), []
        for option in self.get_params(ctx):
            repeating = copy(option)
            if isinstance(option, click.Option) and not (option.is_flag or option.multiple):
                repeating.multiple = True
                single.append(option)
            repeating.add_to_parser(parser, ctx)
        found = parser.parse_args(args[:])[0]
        return {option: found[str(option.name)] for option in single if option.name in found}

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
