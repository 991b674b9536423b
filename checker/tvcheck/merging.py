"""Joins the JSON reports of a run's shards into that run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tvcheck import records
from tvcheck.history import report_fields
from tvcheck.plan import Plan
from tvcheck.results import Outcome, Result, Run
from tvcheck.selection import Filter, select
from tvcheck.tolerances import Tolerance, Tolerances
from tvcore.document import Place
from tvcore.errors import UserError
from tvcore.suite import Suite

_MOST_NAMED = 8


@dataclass(frozen=True)
class _Shard:
    path: Path
    index: int
    count: int
    wanted: Filter
    plan: Plan
    description: str
    left_out: dict[str, str]
    outcomes: dict[tuple[str, str], Outcome]

    @property
    def terms(self) -> dict[str, object]:
        """What all shards of a run have in common."""
        plan = self.plan
        return {
            "backend": plan.title,
            "number of shards": self.count,
            "selection": (set(self.wanted.ops), self.wanted.text, set(self.wanted.profiles)),
            "set of modes": plan.modes,
            "--sanitize": plan.sanitize,
            "--require": set(plan.require),
            "--tolerances": plan.tolerances and set(map(str, plan.tolerances.rules.values())),
        }


def merge(suite: Suite, paths: Sequence[Path]) -> tuple[Plan, Run]:
    started = time.monotonic()
    shards = sorted((_read(suite, path) for path in _files(paths)), key=lambda each: each.index)
    _check_set(shards)
    first = shards[0]
    entries, modes = select(suite, first.wanted), first.plan.modes
    outcomes: dict[tuple[str, str], Outcome] = {}
    for shard in shards:
        share = entries[shard.index - 1 :: shard.count]
        due = {(entry.id, mode) for entry in share for mode in entry.modes if mode in modes}
        if odd := due ^ shard.outcomes.keys():
            id, mode = min(odd)
            problem = "lacks" if (id, mode) in due else "should not hold"
            raise UserError(f"{shard.path}: it {problem} {id} in mode {mode}; run the shard again")
        outcomes |= shard.outcomes
    results = tuple(
        Result(entry, mode, outcomes[entry.id, mode])
        for entry in entries
        for mode in entry.modes
        if mode in modes
    )
    description = "; ".join(dict.fromkeys(each.description for each in shards))
    seconds = time.monotonic() - started
    return first.plan, Run(description, modes, first.left_out, results, 0, False, seconds)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not (found := sorted(path.rglob("*.json")) if path.is_dir() else [path]):
            raise UserError(
                f"{path}: there is no .json file here; give --merge the shards' reports"
            )
        yield from found


def _check_set(shards: Sequence[_Shard]) -> None:
    first = shards[0]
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
                f"{shard.path}: shard {shard.index}/{shard.count} is in {other.path} too; "
                "give each once"
            )
    if lacking := first.count - len(seen):
        near = range(1, min(first.count, len(seen) + _MOST_NAMED) + 1)
        named = [f"{index}/{first.count}" for index in near if index not in seen]
        more = " and more" * (lacking > len(named))
        raise UserError(f"--merge: no report is of shard {', '.join(named)}{more}; give them all")


def _read(suite: Suite, path: Path) -> _Shard:
    with report_fields(path) as report:
        if report["suite"]["digest"] != suite.digest:
            raise UserError(
                f"{path}: this is a report on another suite than {suite.folder}; "
                "give every shard, and --merge, the same suite"
            )
        if report["partial"] or report["error"]:
            raise UserError(f"{path}: the run was cut short; finish it, with --resume if you can")
        if not (chosen := report["selection"]):
            raise UserError(f"{path}: a report of --rerun-failed cannot be merged; leave it out")
        index, count = map(int, chosen["shard"])
        if not 1 <= index <= count:
            raise ValueError(f"there is no shard {index}/{count}")
        wanted = Filter(tuple(chosen["ops"]), str(chosen["text"]), tuple(chosen["profiles"]))
        backend = report["backend"]["name"]
        plan = Plan(
            suite,
            backend,
            {str(key): str(each) for key, each in report["backend"]["options"].items()},
            modes=tuple(report["modes"]),
            timeout=float(report["timeout"] or "inf"),
            device=report["device"],
            tolerances=report["tolerances"] and _tolerances(report["tolerances"]),
            sanitize=report["sanitize"],
            require=tuple(report["require"]),
            selection=wanted,
        )
        if backend.startswith("results:"):
            plan = replace(plan, results=Path(backend.removeprefix("results:")))
        outcomes = {(each["id"], each["mode"]): records.decode(each) for each in report["results"]}
        if len(outcomes) != len(report["results"]):
            raise ValueError("it holds a result twice")
        description, left_out = str(report["backend"]["description"]), report["modes_left_out"]
        return _Shard(path, index, count, wanted, plan, description, dict(left_out), outcomes)


def _tolerances(record: records.Record) -> Tolerances:
    path, rules = Path(record["path"]), {}
    for rule in map(dict, record["rules"]):
        op, type = rule.pop("op"), rule.pop("type")
        [(measure, amount)] = rule.items()
        rules[op, type] = Tolerance(op, type, measure, float(amount), Place(path))
    return Tolerances(path, rules)
