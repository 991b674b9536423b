import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from building import build, cases_of, tvgen, write_spec
from tvgen.build.job import Job
from tvgen.explore.draws import Draws
from tvgen.explore.finds import Find, save
from tvgen.explore.rounds import Tally
from tvgen.explore.search import Limits, Search
from tvgen.plan.choices import Settings
from tvgen.plan.planner import plan
from tvgen.shrink.oracle import Failure
from tvgen.spec.catalog import Catalog
from tvgen.spec.loader import load_spec

BACKENDS = """\
def right(node, inputs):
    if node.inputs[0].type != "float32":
        raise NotImplementedError
    return inputs[0] @ inputs[1]

def splits_badly(node, inputs):
    a, b = inputs[:2]
    if min(a.shape[1], b.shape[2]) > 4:
        a, b = a[..., : a.shape[2] // 4 * 4], b[:, : a.shape[2] // 4 * 4]
    return right(node, [a, b])

def declines(node, inputs):
    raise NotImplementedError
"""


@pytest.fixture(autouse=True)
def backends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_spec(tmp_path, BACKENDS, "kernels.py")


def explore(kernel, *words, cases=40):
    words = ("--op", "matmul", "--memory", "1M", "--cases", cases, "-j", 1, *words)
    return tvgen("explore", "--backend", f"kernels.py:{kernel}", *words)


def drawn(numbers, ops=(), seed=0, most=1 << 16):
    draws = Draws(Job(Catalog.open([]), ops, Settings(seed=seed)), most)
    return list(filter(None, map(draws.case, numbers)))


@pytest.mark.slow
def test_a_fault_is_found_shrunk_and_in_the_suite_from_then_on_under_any_seed(tmp_path):
    result = explore("splits_badly", "--seed", 3)
    assert result.exit_code == 1 and "FOUND: " in result.output
    saved = sorted(Path("tvgen-found").iterdir())
    # The least that fails has 5 rows and columns, and a depth that is no multiple of 4.
    assert any("N: 1, H: 5, C: 1, W: 5" in path.read_text() for path in saved)
    build(tmp_path / "suite", "--op", "matmul", "--tier", "smoke", "--seed", 9)
    words = ["suite", "--backend", "kernels.py:splits_badly", "--json", "r.json"]
    subprocess.run([sys.executable, "-m", "tvcheck", *words], check=False)
    results = json.loads(Path("r.json").read_text())["results"]
    failed = {each["id"] for each in results if each["status"] == "fail"}
    assert {plan(load_spec(path), Settings())[0].id for path in saved} <= failed


def test_a_right_backend_has_no_find_and_the_report_says_what_was_tried():
    result = explore("right")
    assert result.exit_code == 0 and not Path("tvgen-found").exists()
    assert "from 40 draws" in result.output and "by spec      matmul" in result.output
    assert "unsupported" in result.output and "PASS" not in result.output


def test_a_search_in_which_nothing_ran_fails():
    result = explore("declines", cases=4)
    assert result.exit_code == 1 and "took no case" in result.output


@pytest.mark.slow
def test_a_known_failure_is_counted_and_not_saved():
    Path("known.yaml").write_text("- {op: matmul, id: 'matmul/float32/*', reason: known}\n")
    result = explore("splits_badly", "--seed", 3, "--check-with", "--expect known.yaml")
    assert result.exit_code == 0 and "excused" in result.output


@pytest.mark.slow
def test_shards_share_the_draws():
    outputs = [explore("right", "--shard", shard, cases=21).output for shard in ("1/2", "2/2")]
    assert "from 11 draws" in outputs[0] and "from 10 draws" in outputs[1]


@pytest.mark.parametrize("words", [("--for", "10"), ("--for", "0m"), ("--memory", "lots")])
def test_a_limit_needs_a_number_and_a_unit(words):
    result = tvgen("explore", "--backend", "cpu", *words)
    assert result.exit_code == 2 and "a number and its unit" in result.output


def test_draws_follow_from_the_seed_and_reach_every_magnitude():
    def ids(seed):
        return [planned.id for _, planned in drawn(range(20), ("matmul",), seed)]

    assert ids(1) == ids(1) != ids(2)
    sizes = [planned.elements for _, planned in drawn(range(300), ("matmul",), most=1 << 19)]
    assert {size.bit_length() for size in sizes} >= set(range(6, 20)) and max(sizes) <= 1 << 19


@pytest.mark.slow
def test_any_drawn_case_can_be_stated_and_then_has_the_same_data(tmp_path):
    job, expected = Job(Catalog.open([]), (), Settings(seed=5)), {}
    for spec, planned in drawn(range(60), seed=5, most=1 << 10):
        for _, case in job.cases(spec, [planned]):
            if case:
                save(Find(spec.place.path, planned, Failure("plain", "fail", "", "")), Path("f"), 5)
                expected[case.id] = case.data
    stated = {case.id: case for case in cases_of(build(tmp_path / "suite", "f"))}
    assert stated.keys() == expected.keys() and len(stated) > 30
    for id, sets in expected.items():
        bits = [[x.tobytes() for x in data.inputs] for data in stated[id].data]
        assert [x.tobytes() for x in sets[0].inputs] in bits, id


def test_each_named_operator_must_run():
    job = Job(Catalog.open([]), ("abs", "add", "sub"), Settings())
    tally = Tally(ran=Counter({("abs", "int32"): 1}))
    tally.unsupported.update([("abs", "float32"), ("add", "int32")])

    def unmet(shard):
        return list(Search(job, None, Limits(1, 1, 1, shard), Path(), print, tally).unmet())

    declined, undrawn = unmet((1, 1))
    assert declined == "--op add: nothing ran, since the backend takes none of its cases"
    assert undrawn.startswith("--op sub: ") and unmet((1, 2)) == [declined]
