"""The command `tvgen`."""

import json
import shlex
import sys
import time
from collections.abc import Callable
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Any

import click

from tvcore.cli.commands import (
    SETTINGS,
    Group,
    cluster_option,
    jobs_option,
    op_option,
    precision_option,
    profile_option,
    read_profiles,
    shard_option,
    split_commas,
    suite_argument,
)
from tvcore.cli.help import Command, completion_option, examples
from tvcore.errors import UserError, count, printable
from tvcore.model.case import GRAPH
from tvcore.suite.reader import MANIFEST, Suite
from tvcore.suite.selection import TIERS
from tvcore.userfiles.spec_sources import FOUND, built_in_folder
from tvcore.userfiles.takes import read_takes_file
from tvgen.build.batches import plan_batches
from tvgen.build.job import Job, workers
from tvgen.build.pipeline import build
from tvgen.cases.assembly import CANNOT_FAIL, finish
from tvgen.coverage.measure import measure, report
from tvgen.explore import limits
from tvgen.explore.finds import Find
from tvgen.explore.report import tried
from tvgen.explore.search import Limits, Search
from tvgen.export.command import export_command
from tvgen.importing.command import import_command
from tvgen.inspection.lint import lint
from tvgen.inspection.lookup import find_case
from tvgen.inspection.show import describe
from tvgen.plan.choices import DEFAULT_TILES, Settings
from tvgen.shrink.oracle import Oracle, refuse_built_suite
from tvgen.shrink.search import Found, shrink
from tvgen.spec.catalog import Catalog
from tvgen.spec.loader import spec_schema
from tvref.registry import references

_MOST_TILE = 1024
_SECTIONS = {"tier": "Which cases", "jobs": "How"}


def _tiles(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    width = click.IntRange(1, _MOST_TILE)
    words = split_commas(context, option, values)
    return tuple(sorted({int(width(word, option, context)) for word in words})) or DEFAULT_TILES


def _takes_job(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments that say which cases are meant."""

    @click.argument("specs", nargs=-1, type=click.Path(path_type=Path))
    @click.option(
        "--tier",
        type=click.Choice(TIERS),
        default="standard",
        show_default=True,
        help="How many cases.",
    )
    @op_option(lambda _: [GRAPH, *references()])
    @profile_option
    @click.option(
        "--takes",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Plan within the operators, types and conditions of these kernels.",
    )
    @click.option(
        "--require",
        metavar="PROFILE",
        multiple=True,
        callback=read_profiles,
        help="With --takes, also all the cases of these profiles.",
    )
    @precision_option
    @click.option(
        "--tile",
        "tiles",
        metavar="N",
        multiple=True,
        callback=_tiles,
        help="Tile widths to set sizes around. Repeats or takes commas.  [default: 4,8,16]",
    )
    @click.option(
        "--seed", metavar="N", default=0, show_default=True, help="Changes the values drawn."
    )
    @jobs_option
    @wraps(command)
    def with_job(
        specs: tuple[Path, ...],
        tier: str,
        ops: tuple[str, ...],
        profiles: tuple[str, ...],
        takes: Path | None,
        require: tuple[str, ...],
        precisions: tuple[str, ...],
        tiles: tuple[int, ...],
        seed: int,
        jobs: int,
        **others: Any,
    ) -> None:
        if require and not takes:
            raise UserError("--require adds to --takes; to build a profile alone, give --profile")
        kernels = read_takes_file(takes) if takes else ()
        settings = Settings(tier, tiles, seed, profiles, precisions, True, kernels, require)
        command(Job(Catalog.open(specs), ops, settings, jobs), **others)

    return with_job


def _output_option(default: str, old: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        default=default,
        show_default=True,
        help=f"The suite's folder: new, empty, or {old} to replace.",
    )


def _command(name: str, *shown: str) -> Callable[[Callable[..., None]], click.Command]:
    epilog = examples(*(f"tvgen {name} {each}".strip() for each in shown))
    return main.command(name, cls=Command, sections=_SECTIONS, epilog=epilog)


@click.group(
    "tvgen",
    cls=Group,
    context_settings=SETTINGS,
    epilog=examples(
        "tvgen build --tier smoke      # then: tvcheck --backend opencl",
        "tvgen import model.onnx       # specs with the model's own shapes",
        "tvgen build --help",
    ),
)
@completion_option
@click.version_option(package_name="tvgen")
def main() -> None:
    """Build test vectors for neural-network operators from YAML specs.

    SPECS are spec files or folders of them; without any, the built-in specs are used.
    """


main.add_command(export_command)
main.add_command(import_command)


@_command("build", "--tier smoke", "--op conv2d,matmul --tile 32", "my_specs/ -o my_vectors")
@_takes_job
@_output_option("vectors", "a suite")
@cluster_option
def build_command(job: Job, output: Path, cluster: str | None) -> None:
    """Build a suite: inputs and expected outputs."""
    start = time.monotonic()
    made = build(job, output, cluster)
    click.echo(
        f"{output}: {count(made.cases, 'case')} with {count(made.data_sets, 'data set')} for "
        f"{made.operators} operator{'s' * (made.operators != 1)} ({job.settings.tier} tier, "
        f"{made.size / 1e6:,.1f} MB) in {time.monotonic() - start:.1f} s"
    )
    if made.unchanged:
        were = "was" if made.unchanged == 1 else "were"
        click.echo(f"unchanged: {count(made.unchanged, 'case')} {were} kept from the earlier build")
    if made.left_out:
        click.echo(
            f"left out: {count(made.left_out, 'case')} that cannot fail, or have no defined result"
        )
    for why, number in made.turned_away.most_common():
        click.echo(printable(f"turned away: {count(number, 'usual case')} of {why}"))
    for case in made.dropped:
        click.echo(f"dropped: {case}")
    if made.removed:
        click.echo(
            f"removed: the earlier suite's {', '.join(made.removed)}; "
            "to keep a suite, give -o another folder"
        )


@_command("lint", "my_op.yaml")
@_takes_job
def lint_command(job: Job) -> None:
    """Check specs, and print how wide their bounds are."""
    for line in lint(job):
        click.echo(line)
    click.echo(f"no problems in {len(job.specs)} spec{'s' * (len(job.specs) != 1)}")


@_command("schema", "> tvgen.schema.json")
def schema_command() -> None:
    """Print the JSON Schema of specs, for editors."""
    click.echo(json.dumps(spec_schema(), indent=1))


@_command("list", "--op matmul --tier smoke")
@_takes_job
def list_command(job: Job) -> None:
    """Print the id of each planned case."""
    with workers(job) as parallel_map:
        families = plan_batches(job.families, job.settings, parallel_map)
    for batch in chain.from_iterable(families):
        for drafted in job.drafts(*batch.open()):
            click.echo(drafted.case.id)


@_command("coverage", "", "my_vectors --op conv2d")
@suite_argument
@op_option()
def coverage_command(suite: Path, ops: tuple[str, ...]) -> None:
    """List what a built suite's tensors do not cover."""
    click.echo("\n".join(report(measure(Suite.open(suite), ops))))


@_command("show", "add/int32/shape1=17x33,shape2=17x33")
@click.argument("id")
@_takes_job
@click.option("--whole", is_flag=True, help="Print every element of large tensors too.")
def show_command(job: Job, id: str, whole: bool) -> None:
    """Print one case: its node, inputs and expected outputs."""
    job, drafted = find_case(job, id)
    if not (case := finish(drafted, job.settings)):
        raise UserError(f"{id} is left out of suites: {CANNOT_FAIL}")
    click.echo("\n".join(describe(case, whole)))


_backend_option = click.option(
    "--backend", metavar="BACKEND", required=True, help="As for tvcheck."
)
_check_with_option = click.option(
    "--check-with", metavar="TEXT", default="", help="Further options for tvcheck."
)


def _oracle(job: Job, backend: str, mode: str | None, check_with: str) -> Oracle:
    try:
        # A project's defaults would select other cases, and overwrite its reports.
        arguments = ["--no-config", "--backend", backend, *shlex.split(check_with)]
    except ValueError as error:
        raise UserError(f"--check-with: {error}; write it as you would in a shell") from None
    if given := job.settings.precisions:
        arguments += ["--precision", ",".join(given)]
    return Oracle(tuple(arguments), job.settings, mode)


@_command("shrink", "add/int32/shape1=17x33,shape2=17x33 --backend mine.py:run")
@click.argument("id")
@_takes_job
@_backend_option
@click.option("--mode", metavar="MODE", help="One mode.  [default: the first in which it fails]")
@_check_with_option
@_output_option("shrunk", "a shrunk case")
def shrink_command(
    job: Job, id: str, backend: str, mode: str | None, check_with: str, output: Path
) -> None:
    """Make a failing case smaller, while it still fails."""
    oracle = _oracle(job, backend, mode, check_with)
    refuse_built_suite(output)
    job, start = find_case(job, id)

    def tell(step: Found) -> None:
        click.echo(f"{step.draft.planned.elements:>9,} elements  {step.case.id}", err=True)

    found, oracle = shrink(job, start, oracle, tell)
    if (output / MANIFEST).exists():
        click.echo(f"{output}: replacing the case that was shrunk earlier", err=True)
    oracle.write([found.case], output)
    click.echo("\n".join(describe(found.case, whole=False)))
    click.echo(f"\n{found.failure.status} in mode {found.failure.mode}: {found.failure.message}")
    click.echo(f"rerun  {shlex.join(['tvcheck', *oracle.command(output), '-k', found.case.id])}")


@_command("explore", "--backend torch --for 10m", "--backend mine.py:run --op matmul --seed 7")
@_takes_job
@_backend_option
@click.option("--mode", metavar="MODES", help="Modes to run.  [default: all the backend's]")
@_check_with_option
@click.option(
    "--for", "seconds", metavar="TIME", default="10m", show_default=True,
    callback=limits.duration, help="How long to search, as in 90s or 2h.",
)  # fmt: skip
@click.option("--cases", metavar="N", type=click.IntRange(1), help="Stop after N draws.")
@click.option(
    "--memory", metavar="SIZE", default="2G", show_default=True, callback=limits.memory,
    help="For each worker. It sets the largest case.",
)  # fmt: skip
@shard_option
@click.option(
    "-o", "--output", type=click.Path(path_type=Path, file_okay=False),
    help=f"The folder for what is found.  [default: {FOUND}, inside a folder of SPECS]",
)  # fmt: skip
def explore_command(
    job: Job, backend: str, mode: str | None, check_with: str, output: Path | None, **given: Any
) -> None:
    """Search for failures among random cases, and save each as a spec.

    The exit status is 1 if a case failed, or none ran, in all or for an --op.
    """
    own = [f for f in job.catalog.folders if f != built_in_folder() and f.name != FOUND.name]
    folder = output or (own[0] / FOUND if own else FOUND)

    def tell(find: Find, path: Path) -> None:
        mode, status, _, message = find.failure
        click.echo(printable(f"{path}: {find.planned.id}\n  {status} in mode {mode}: {message}"))

    search = Search(job, _oracle(job, backend, mode, check_with), Limits(**given), folder, tell)
    start = time.monotonic()
    try:
        search.run()
    finally:
        if search.tally.drawn:
            click.echo("\n".join(tried(search.tally, time.monotonic() - start)))
    if search.saved:
        click.echo(f"FOUND: {count(len(search.saved), 'case')} saved in {folder}. To look at them:")
        click.echo(f"  {shlex.join(['tvgen', 'build', str(folder), '-o', 'found-vectors'])}")
        click.echo(f"  {shlex.join(['tvcheck', *search.oracle.command(Path('found-vectors'))])}")
    unmet = list(search.unmet()) if search.tally.ran else ["the backend took no case"]
    for reason in unmet:
        click.echo(f"FAIL: {reason}")
    if search.saved or unmet:
        sys.exit(1)
    click.echo("nothing found")
