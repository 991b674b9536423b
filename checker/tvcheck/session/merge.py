"""Joins the JSON reports of a run's shards into that run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from tvcheck.compare.tolerances import read_tolerances
from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import is_folder
from tvcheck.results import records
from tvcheck.results.earlier import report_fields
from tvcheck.results.lines import decode_lines
from tvcheck.results.outcome import Outcome, Result, Run
from tvcheck.session.code_changes import change_anywhere, joined_listings, project_folder
from tvcheck.session.demands import unmet
from tvcore.errors import UserError
from tvcore.suite.selection import select

_MOST_NAMED = 8


@dataclass(frozen=True)
class _Shard:
    path: Path
    config: RunConfig
    # The run without its results, which are in `outcomes`.
    run: Run
    outcomes: dict[tuple[str, str], Outcome]
    # Whether it failed against a baseline of its own.
    has_regressed: bool
    # The current folder in which it ran, if it says so.
    folder: Path

    @property
    def index(self) -> int:
        return self.config.selection.shard[0]

    @property
    def terms(self) -> dict[str, object]:
        """What all shards of a run have in common."""
        shared = {
            name: setting.value
            for name, setting in self.config.settings.items()
            if setting.is_shared
        }
        return shared | {"set of modes": self.run.modes, "version of the backend": self.run.code}


def merge(given: RunConfig, paths: Sequence[Path]) -> tuple[RunConfig, Run]:
    """Join shards' reports. `given` has the suite, and the excuses to apply to them."""
    started = time.monotonic()
    shards = sorted((_read(given, path) for path in report_files(paths)), key=lambda s: s.index)
    _check_set(shards)
    _check_settings(given, shards)
    config, run = _configuration(given, shards[0].config), shards[0].run
    entries = select(config.suite, config.selection)
    outcomes: dict[tuple[str, str], Outcome] = {}
    problems: dict[str, str] = {}
    for shard in shards:
        share = entries[shard.index - 1 :: len(shards)]
        # A shard's own baseline may have asked for more than is due.
        possible, due = (
            {(entry.id, mode) for entry in share for mode in modes_of(entry) if mode in run.modes}
            for modes_of in (attrgetter("modes"), config.modes_of)
        )
        if odd := (due - shard.outcomes.keys()) | (shard.outcomes.keys() - possible):
            id, mode = min(odd)
            problem = "lacks" if (id, mode) in due else "should not hold"
            raise UserError(f"{shard.path}: it {problem} {id} in mode {mode}; run the shard again")
        outcomes |= shard.outcomes
        problems |= shard.run.problems
        if shard.has_regressed and not config.baseline:
            problems["--baseline"] = f"{shard.path}: the backend declines what its baseline had run"
    results = tuple(
        config.excuses.review(run.modes, Result(entry, mode, outcomes[entry.id, mode]))
        for entry in entries
        for mode in entry.modes
        if (entry.id, mode) in outcomes
    )
    # The shards have asked the backend about the cases that lie outside the run.
    problems |= unmet(config, results, lambda _: True)
    description = "; ".join(dict.fromkeys(shard.run.description for shard in shards))
    lines = frozenset(line for shard in shards for line in shard.run.lines)
    run, seconds = replace(run, files=_files(shards), lines=lines), time.monotonic() - started
    near = [path.resolve() for path in (shards[0].path, given.suite.folder)]
    above = (parent for path in (Path.cwd(), *near) for parent in path.parents)
    folder = project_folder(run.files, [Path(), *(shard.folder for shard in shards), *above])
    if not folder:
        gap = "changes since the shards ran, as the backend's files are not here"
        run = replace(run, unchecked=(gap, *run.unchecked))
    changes = (change_anywhere(shard.run.files, folder or Path()) for shard in shards)
    if change := next(filter(None, changes), "") or _changed_tolerances(config, folder or Path()):
        problems["--merge"] = f"{change} since the shards ran; run them again"
    return config, replace(
        run, description=description, results=results, seconds=seconds, problems=problems
    )


def _changed_tolerances(config: RunConfig, folder: Path) -> str:
    """Say so if the file by which the shards were judged is here, and has other rules now."""
    used = config.excuses.tolerances
    if not used or not (folder / used.path).is_file():
        return ""
    is_same = read_tolerances(folder / used.path).encode()["rules"] == used.encode()["rules"]
    return "" if is_same else f"{used.path} has changed"


def report_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the reports that `--merge` names. A folder stands for its JSON files."""
    for path in paths:
        if not (found := sorted(path.rglob("*.json")) if path.is_dir() else [path]):
            raise UserError(
                f"{path}: there is no .json file here; give --merge the shards' reports"
            )
        yield from found


def _configuration(given: RunConfig, shard: RunConfig) -> RunConfig:
    theirs, ours = shard.excuses.require, given.excuses.require
    if theirs and ours and set(theirs) != set(ours):
        raise UserError(f"the shards ran with --require {','.join(theirs)}; give the same")
    return replace(
        shard,
        selection=replace(shard.selection, shard=(1, 1)),
        excuses=replace(shard.excuses, known=given.excuses.known, require=theirs or ours),
        baseline=given.baseline,
        settings_file=given.settings_file,
        unused_keys=given.unused_keys,
        has_settings_file=given.has_settings_file,
    )


def _files(shards: Sequence[_Shard]) -> dict[str, str]:
    """The digests of the files that the shards' backends used. They must agree."""
    first: dict[str, _Shard] = {}
    folders: dict[str, str] = {}
    for shard in shards:
        for path, digest in shard.run.files.items():
            if is_folder(path):
                folders[path] = joined_listings(folders.get(path, ""), digest)
            elif (other := first.setdefault(path, shard)).run.files[path] != digest:
                raise UserError(
                    f"{shard.path}: it ran with another {path} than {other.path}; "
                    "run all shards on one version of the backend"
                )
    files = {path: shard.run.files[path] for path, shard in first.items()}
    return dict(sorted((files | folders).items()))


def _check_settings(given: RunConfig, shards: Sequence[_Shard]) -> None:
    """Refuse shards that lacked settings which the merge has, and cannot apply."""
    for shard in shards if given.settings_digest else ():
        if shard.config.settings_digest not in (None, given.settings_digest):
            raise UserError(
                f"{shard.path}: it did not run with the settings that {given.settings_file} has "
                "now; run the shards again with that file, or give --no-config"
            )


def _check_set(shards: Sequence[_Shard]) -> None:
    first, count = shards[0], shards[0].config.selection.shard[1]
    seen: dict[int, _Shard] = {}
    for shard in shards:
        for name, value in shard.terms.items():
            if value != first.terms[name]:
                raise UserError(
                    f"{shard.path}: it has another {name} than {first.path}; "
                    "merge only the shards of one command"
                )
        if (other := seen.setdefault(shard.index, shard)) is not shard:
            raise UserError(
                f"{shard.path}: shard {shard.index}/{count} is in {other.path} too; give each once"
            )
    if lacking := count - len(seen):
        near = range(1, min(count, len(seen) + _MOST_NAMED) + 1)
        named = [f"{index}/{count}" for index in near if index not in seen]
        more = " and more" * (lacking > len(named))
        raise UserError(f"--merge: no report is of shard {', '.join(named)}{more}; give them all")


def _read(given: RunConfig, path: Path) -> _Shard:
    with report_fields(path) as report:
        if report["suite"]["digest"] != given.suite.digest:
            raise UserError(
                f"{path}: this is a report on another suite than {given.suite.folder}; "
                "give every shard, and --merge, the same suite"
            )
        if report["partial"] or report["error"]:
            raise UserError(f"{path}: the run was cut short; finish it, with --resume if you can")
        if not report["selection"]:
            raise UserError(f"{path}: a report of --rerun-failed cannot be merged; leave it out")
        outcomes = {
            (result["id"], result["mode"]): records.decode(result) for result in report["results"]
        }
        if len(outcomes) != len(report["results"]):
            raise ValueError("it holds a result twice")
        backend, baseline = report["backend"], report.get("baseline")
        run = Run(
            str(backend["description"]),
            tuple(report["modes"]),
            dict(report["modes_left_out"]),
            problems={str(name): str(text) for name, text in report.get("problems", {}).items()},
            code=str(backend.get("code", "")),
            files=dict(backend.get("files", {})),
            unchecked=tuple(map(str, backend.get("unchecked", ()))),
            lines=decode_lines(backend.get("lines", {})),
        )
        has_regressed = bool(baseline and baseline["newly_unsupported"])
        config, folder = RunConfig.decode(given.suite, report), Path(backend.get("folder", ""))
        return _Shard(path, config, run, outcomes, has_regressed, folder)
