"""The options of the command tvcheck. A new one is a field here, and a line in its group."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import click

from tvcheck.caches import provide_cache
from tvcheck.cli.starters import init_option
from tvcheck.config import TIMEOUT
from tvcheck.diagnosis.experiments.record import A_CAUSE
from tvcheck.loading import GROUP
from tvcore.cli import commands
from tvcore.cli.help import Decorator, completing, completion_option, only_one
from tvcore.errors import unknown
from tvcore.model.profiles import PROFILES
from tvcore.suite.selection import MODES, TIERS


@dataclass(frozen=True)
class Options:
    suite: Path | None
    # What runs.
    backend: str | None
    backend_options: tuple[tuple[str, str], ...]
    kernels: str | None
    results: Path | None
    merge: tuple[Path, ...]
    audit: bool
    build: Path | None
    device: str | None
    sanitize: bool
    # Which cases.
    ops: tuple[str, ...]
    tier: str | None
    text: str
    profiles: tuple[str, ...]
    modes: tuple[str, ...]
    shard: tuple[int, int]
    rerun_failed: Path | None
    # How.
    jobs: int | None
    timeout: float
    fail_fast: bool
    experiments: int | None
    specs: tuple[Path, ...]
    resume: bool
    cluster: str | None
    no_config: bool
    # What passes.
    tolerances: Path | None
    precisions: tuple[str, ...]
    expect: Path | None
    require: tuple[str, ...]
    # What is written.
    json_path: Path | None
    junit_path: Path | None
    html_path: Path | None
    repro: Path | None
    baseline: Path | None
    dump: Path | None
    # The names of those that were typed.
    typed: frozenset[str] = frozenset()
    # The file that gave the defaults, and its keys that were passed over.
    settings_file: Path | None = None
    settings_digest: str = ""
    unused_keys: tuple[str, ...] = ()


def _modes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> object:
    modes = commands.split_commas(context, option, given)
    for mode in modes:
        if mode not in MODES:
            raise click.BadParameter(unknown("mode", mode, MODES))
    return modes


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> object:
    pairs = []
    for pair in given:
        key, equals, value = pair.partition("=")
        if not equals or not (key := key.strip().replace("-", "_")).isidentifier():
            raise click.BadParameter(f'expected KEY=VALUE, as in threads=2; found "{pair}"')
        pairs.append((key, value.strip()))
        only_one(f"--option {key}", (text for name, text in pairs if name == key))
    return tuple(pairs)


def _seconds(_: click.Context, __: click.Parameter, given: float) -> float:
    if math.isnan(given) or given <= 0:
        raise click.BadParameter("give a number of seconds above 0")
    return given


def _list_devices(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        with commands.clean_errors():
            provide_cache()
            from tvcheck.backends.opencl import devices

            click.echo("\n".join(devices.listing()))
        context.exit()


def _path(*names: str, metavar: str, help: str) -> Decorator:
    return click.option(*names, metavar=metavar, type=commands.PATH, help=help)


_WHAT_RUNS = (
    click.argument("suite", type=commands.PATH, required=False),
    click.option(
        "--backend",
        metavar="BACKEND",
        shell_complete=completing(lambda _: metadata.entry_points(group=GROUP).names),
        help="cpu, opencl, tosa, onnxruntime, litert, iree, torch, ggml, an installed name, "
        "FILE.py, FILE.py:NAME, MODULE:NAME or exec:COMMAND.",
    ),
    click.option(
        "--option",
        "backend_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_pairs,
        help="A setting of the backend, such as its provider. Repeats.",
    ),
    click.option(
        "--device",
        metavar="TEXT",
        help="Short for --option device=TEXT. For OpenCL, an index or part of a name.",
    ),
    click.option(
        "--kernels",
        metavar="DIR",
        type=click.Path(),
        help="Short for --backend kernels:DIR: your own .cl files, each with a YAML file.",
    ),
    click.option("--sanitize", is_flag=True, help="Run an OpenCL backend under Oclgrind."),
)
_WHICH_CASES = (
    commands.op_option(),
    click.option(
        "--tier",
        type=click.Choice(TIERS),
        help="Build this tier for the backend.  [default: standard, if there is no suite]",
    ),
    commands.text_option,
    commands.profile_option,
    click.option(
        "--mode",
        "modes",
        metavar="A,B",
        multiple=True,
        callback=_modes,
        shell_complete=completing(MODES),
        help=f"Run these modes on every case: {', '.join(MODES)}.  [default: those that the "
        "backend promises; repeat and concurrent on a sample of the cases]",
    ),
    commands.shard_option,
    _path(
        "--rerun-failed",
        metavar="REPORT",
        help="Only what failed or never ran in this JSON report.",
    ),
)
_HOW = (
    click.option(
        "-j",
        "--jobs",
        metavar="N",
        type=commands.JOBS,
        help="Worker processes.  [default: one a core, and at most two on a GPU]",
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        default=TIMEOUT,
        callback=_seconds,
        help=f"The longest that one call to the backend may take.  [default: {TIMEOUT:g}]",
    ),
    click.option("--fail-fast", is_flag=True, help="Stop at the first failure."),
    click.option(
        "--experiments",
        metavar="N",
        type=click.IntRange(0, 10_000),
        envvar="TVCHECK_EXPERIMENTS",
        help=f"The most extra cases to diagnose a cause; 0 for none.  [default: {A_CAUSE}]",
    ),
    click.option(
        "--specs",
        metavar="PATH",
        type=click.Path(exists=True, path_type=Path),
        multiple=True,
        help="Your specs, for a suite that is built, and experiments. Runs their Python. Repeats.",
    ),
    click.option("--resume", is_flag=True, help="Continue an interrupted run of this command."),
    commands.cluster_option,
    click.option("--no-config", is_flag=True, help="Ignore tvcheck.toml and pyproject.toml."),
)
_WHAT_PASSES = (
    _path("--tolerances", metavar="FILE", help="Judge by your own tolerances."),
    commands.precision_option,
    _path("--expect", metavar="FILE", help="Known failures, which do not fail the run."),
    click.option(
        "--require",
        metavar="PROFILE",
        multiple=True,
        callback=commands.read_profiles,
        shell_complete=completing(PROFILES),
        help="Fail the unsupported cases of these profiles and extensions.",
    ),
)
_WHAT_IS_WRITTEN = (
    _path("--json", "json_path", metavar="FILE", help="Write a JSON report."),
    _path("--junit", "junit_path", metavar="FILE", help="Write JUnit XML."),
    _path("--html", "html_path", metavar="FILE", help="Write a page that works offline."),
    _path("--repro", metavar="DIR", help="Write a reproducer for each cause."),
    _path("--baseline", metavar="REPORT", help="Compare with this JSON report."),
    _path(
        "--dump-intermediates",
        "dump",
        metavar="DIR",
        help="Write every tensor as expected and as computed, and print shape values.",
    ),
)
_OTHER_JOBS = (
    _path("--results", metavar="DIR", help="Judge outputs that were computed elsewhere."),
    click.option(
        "--merge",
        metavar="PATH",
        type=commands.PATH,
        multiple=True,
        help="Join the JSON reports of all shards. A file or a folder; repeats.",
    ),
    click.option("--audit", is_flag=True, help="Say which known faults the suite would miss."),
    _path("--build", metavar="DIR", help="Only build the backend's suite, and store it here."),
    init_option,
    click.option(
        "--list-devices",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_list_devices,
        help="List the OpenCL devices, and say which work.",
    ),
    completion_option,
)
# The heading of each group above, by its first option.
SECTIONS = {
    "backend": "What runs",
    "ops": "Which cases",
    "jobs": "How",
    "tolerances": "What passes",
    "json_path": "What is written",
    "results": "In place of a run",
}


def declare(command: Callable[..., None]) -> Callable[..., None]:
    groups = _WHAT_RUNS, _WHICH_CASES, _HOW, _WHAT_PASSES, _WHAT_IS_WRITTEN, _OTHER_JOBS
    for option in reversed([member for group in groups for member in group]):
        command = option(command)
    return command
