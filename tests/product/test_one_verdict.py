"""Random faults and excuses get one verdict, in every way to run and in every report."""

import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from checking import tvcheck
from clusters import loopback_cluster
from declared_cases import allowing
from planted import BACKEND, is_green, plant, spot, verdict
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, ADD_SCALAR, GREATER, write_suite
from tvcheck import cli
from tvcore.formats import folders

pytestmark = pytest.mark.tools

# Each shard holds a case that is never at fault, so that it has a pass to show.
SPOILT = tuple(allowing(case, {"add=tf32": 1}) for case in (ADD, ADD_ROW))
CASES = (*SPOILT, ADD_SCALAR, ADD_FLOAT, GREATER)
# What each fault needs an entry's `status` to name. Outputs on a disk can show the first three.
NEEDS = {
    "1": {"fail"},
    "100": {"fail"},
    "skip": {"unwritten"},
    "overrun": {"overrun"},
    "100 overrun": {"fail", "overrun"},
    "raise": {"crash"},
    "abort": {"crash"},
}
SAVED = "1", "100", "skip"
# Further scenarios, each with a second fault, whether a profile is required, and who declares.
DECLARED = {13: ("1", False, "user"), 15: ("100", False, "backend"), 17: ("1", True, "backend")}
SEEDS = [*range(12), *DECLARED]


@dataclass
class Scenario:
    faults: dict  # By case and data set.
    declined: object
    entries: list
    is_tolerant: bool
    is_required: bool
    # Who declares tf32, under which an error of 1 is right: "user", "backend" or nobody.
    declarer: str = ""

    @property
    def options(self):
        given = {"--tolerances=own.yaml": self.is_tolerant, "--require=PRO-INT": self.is_required}
        given["--precision=tf32"] = self.declarer == "user"
        return ["--expect=known.yaml", *(option for option in given if given[option])]

    @property
    def unexcused(self):
        """The ids that must fail the run, worked out from the manual's rules."""
        ids = {case.id for case, data in self.faults if not self._is_excused(case, data)}
        return ids | ({self.declined.id} if self.declined and self.is_required else set())

    def _is_excused(self, case, data):
        fault = self.faults[case, data]
        if fault == "1" and (self.is_tolerant or self.declarer) and not self.is_required:
            return True
        covered = set()
        for entry in self.entries:
            if entry.get("id", case.id) == case.id and entry.get("data", data) == data:
                named = set(entry.get("status", ["fail"]))
                if ("source" in entry and self.is_required) or (
                    "within" in entry and "100" in fault
                ):
                    named.discard("fail")
                covered |= named
        return NEEDS[fault] <= covered


def draw(seed):
    if seed in DECLARED:
        faults = {(SPOILT[0], "small"): "1", (SPOILT[1], "signs"): DECLARED[seed][0]}
        entries = [{"reason": "r", "data": "elsewhere"}]
        return Scenario(faults, None, entries, False, *DECLARED[seed][1:])
    return draw_faults(seed)


def draw_faults(seed):
    """Most faults get an entry that fits them, which is then sometimes changed in one key."""
    rng = random.Random(seed)
    kinds = SAVED if seed % 2 else list(NEEDS)
    spots = [(case, data.name) for case in SPOILT for data in case.data]
    faults = {each: rng.choice(kinds) for each in rng.sample(spots, rng.randint(1, 3))}
    faults[next(iter(faults))] = kinds[-(seed // 2) % len(kinds)]  # So that each kind has a turn.
    entries = []
    for (case, data), fault in faults.items():
        entry = {"reason": "r", "id": case.id, "data": data, "status": sorted(NEEDS[fault])}
        change = rng.choice(["status", "data", "id", "within", "source", "other", "", ""])
        if change in entry:
            del entry[change]
        elif change == "within":
            entry["within"] = 2
        elif change == "source" and NEEDS[fault] == {"fail"}:
            entry["source"] = "s"
        elif change == "other":
            entry["data"] = "elsewhere"
        entries.append(entry)
    declined = GREATER if not seed % 2 and rng.random() < 0.3 else None
    return Scenario(faults, declined, entries, rng.random() < 0.4, rng.random() < 0.4)


def test_the_scenarios_cover_both_verdicts_and_every_fault():
    scenarios = list(map(draw, SEEDS))
    assert 4 <= sum(bool(each.unexcused) for each in scenarios) <= len(SEEDS) - 4
    assert {fault for each in scenarios for fault in each.faults.values()} == set(NEEDS)


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(1) as cluster:
        yield cluster.scheduler_address


def unexcused(report):
    found = {each["id"] for each in report["results"] if "group" in each}
    assert (report["verdict"]["word"] == "PASS") == (not found)
    return found


def as_written(entry, seed):
    """In a third of the scenarios, a condition selects the case in place of its id."""
    if seed % 3 or "id" not in entry:
        return entry
    [shape] = [case.subject.inputs[0].shape for case in CASES if case.id == entry["id"]]
    when = f"output.type == int32 and output.shape == {list(shape)}"
    return entry | {"op": "add", "id": "*", "when": when}


def in_shards(options):
    for index in (1, 2):
        tvcheck(*BACKEND, *options, f"--shard={index}/2", f"--json={index}.json")
    return verdict("--merge=1.json", "--merge=2.json", "--expect=known.yaml")


def resumed(options, monkeypatch):
    """The first run is killed as it ends, and its journal keeps only the first two results."""
    with monkeypatch.context() as patch:
        patch.setattr(cli, "_conclude", lambda *_: 2)
        tvcheck(*BACKEND, *options, "--json=r.json")
    journal = Path("r.json.journal")
    lines = journal.read_text().splitlines(keepends=True)
    third = [number for number, line in enumerate(lines) if line.startswith('{"task"')][2]
    journal.write_text("".join(lines[:third]))
    return verdict(*BACKEND, *options, "--resume", says="going on after 2 results")


def from_saved_outputs(scenario):
    for case in CASES:
        for data in case.data:
            fault, output = (
                scenario.faults.get((case, data.name), "0"),
                data.outputs[0].value.copy(),
            )
            folder = Path("out", folders.data_folder(case, data))
            folder.mkdir(parents=True)
            if fault != "skip":
                output.flat[0] += output.dtype.type(int(fault))
                np.save(folder / "output_0.npy", output)
    return verdict(
        "--results=out", *scenario.options, *["--precision=tf32"] * bool(scenario.declarer)
    )


def under_pytest(options, is_declared):
    arguments = f"--tvcheck={' '.join([*BACKEND, *options])}", "--junitxml=p.xml", "-rf"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True
    )
    lines = [line for line in done.stdout.splitlines() if line.startswith("FAILED tvcheck::")]
    found = {line.removeprefix("FAILED tvcheck::").partition("[")[0] for line in lines}
    assert (done.returncode, is_green("p.xml")) == (bool(found), not found), done.stdout
    assert f"tvcheck: {'FAIL' if found else 'PASS'}: " in done.stdout
    assert ("; with --precision tf32" in done.stdout) == is_declared
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_to_run_gives_the_verdict_that_the_rules_do(seed, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario = draw(seed)
    write_suite(Path("vectors"), CASES)
    declined = {spot(scenario.declined): "decline"} if scenario.declined else {}
    declared = {"precision": ["tf32"]} if scenario.declarer == "backend" else {}
    plant({spot(*where): fault for where, fault in scenario.faults.items()} | declined | declared)
    Path("known.yaml").write_text(json.dumps([as_written(e, seed) for e in scenario.entries]))
    Path("own.yaml").write_text("add: {int32: {ulp: 1}}")
    options = scenario.options

    live = verdict(*BACKEND, *options)
    assert unexcused(live) == scenario.unexcused
    assert live["verdict"]["scope"]["precision"] == ["tf32"] * bool(scenario.declarer)
    assert in_shards(options) == live
    assert resumed(options, monkeypatch) == live
    assert verdict(*BACKEND, *options, "--cluster", cluster) == live
    assert under_pytest(options, bool(scenario.declarer)) == scenario.unexcused
    if seed % 2:
        assert unexcused(from_saved_outputs(scenario)) == scenario.unexcused
