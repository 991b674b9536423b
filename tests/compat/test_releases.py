"""What was written for a release still works. Each has a folder here, which is never edited."""

import json
import shutil
from pathlib import Path

import pytest

from building import build, cases_of
from checking import reported, tvcheck
from surface import surface
from tvcore.suite.reader import Suite

RELEASES = sorted(Path(__file__).parent.glob("v[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def earlier(request, tmp_path, monkeypatch):
    """The release's report. Its folder is the current one."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    return json.loads(Path("report.json").read_text())


def lines(suite, part):
    return (suite.folder / part.records).read_text().splitlines()


def told(report):
    fields = ("id", "op", "mode", "status", "expected", "actual")
    return [[each.get(name) for name in fields] for each in report["results"]]


def test_nothing_has_left_the_public_surface(earlier):
    assert set(Path("surface.txt").read_text().splitlines()) - set(surface()) == set()


@pytest.mark.parametrize(("version", "count"), [(1, 18), (2, 23)])
def test_a_suite_of_each_format_opens_whole(version, count):
    suite = Suite.open(Path(__file__).parent / f"v{version}/suite")
    suite.verify(suite.parts)
    stored = [json.loads(line) for part in suite.parts for line in lines(suite, part)]
    cases = cases_of(suite)
    assert (suite.version, len(cases)) == (version, count)
    for case, record in zip(cases, stored, strict=True):
        assert case.id == record["id"]
        assert version > 1 or (case.freedoms, case.built_for) == ((), ())
        names = [[output["name"] for output in data["outputs"]] for data in record["data"]]
        assert [[output.name for output in data.outputs] for data in case.data] == names


def test_a_suite_of_format_1_serves_finite_and_says_how_to_build_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "release"))
    assert tvcheck("--expect=known.yaml", "--precision=finite,conv2d=tf32").exit_code == 0
    result = tvcheck("--precision=matmul=tf32")
    assert result.exit_code == 2
    assert "--precision matmul=tf32 -o suite" in result.stderr


@pytest.mark.parametrize(
    ("kernels", "count"), [("--backend=functions.py", 5), ("--kernels=kernels", 2)]
)
def test_functions_and_recipes_of_the_second_release_pass(kernels, count, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v2", tmp_path / "release"))
    result, report = reported(tmp_path, "suite", "--no-config", kernels)
    assert (result.exit_code, report["summary"]["pass"]) == (0, count)


def test_its_backend_gets_the_same_results_on_its_suite(earlier, tmp_path):
    result, report = reported(tmp_path)
    assert (result.exit_code, report["summary"]) == (1, earlier["summary"])
    assert told(report) == told(earlier)
    assert tvcheck("--expect", "known.yaml").exit_code == 0
    assert tvcheck("--backend", "backend.py:run").exit_code == 0


def test_its_report_serves_as_a_baseline_a_selection_and_a_shard(earlier, tmp_path):
    failures = earlier["summary"]["fail"]
    _, report = reported(tmp_path, "--baseline", "report.json", "--rerun-failed", "report.json")
    assert report["baseline"]["still_failing"] == len(report["results"]) == failures
    tvcheck("suite", "--no-config", "--merge", "report.json", "--json", "merged.json")
    assert told(json.loads(Path("merged.json").read_text())) == told(earlier)


def test_its_specs_build_into_its_suite_and_give_the_cases_that_they_state(earlier):
    options = ("--tier", "smoke", "--precision", "matmul=tf32")
    ids = {case.id for case in cases_of(build(Path("suite"), "specs", *options))}
    assert {"matmul/float32/N=1,H=2,C=3,W=2", "scaled_sum/int8/shape1=2x3,shape2=1x3"} < ids
    assert tvcheck("--expect", "known.yaml").exit_code == 0
    assert tvcheck("--backend", "cpu", "--op", "max_pool2d,matmul,graph").exit_code == 0
