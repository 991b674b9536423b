"""Conditions that are tested by experiment, on kernels whose faults have known triggers."""

import json
import os
import shlex
import shutil
import signal
import sys
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from random import Random

import jsonschema
import numpy as np
import pytest

from building import build, write_spec
from checking import backend_file, reported, tvcheck
from tvcheck.diagnosis.experiments import causes, generator
from tvcheck.diagnosis.experiments.corners import corner_terms, lucky_terms
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.experiments.revision import revised
from tvcheck.diagnosis.experiments.runners import InProcess
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.groups import diagnose
from tvcheck.diagnosis.instead.explain import explained
from tvcheck.diagnosis.search import Sample
from tvcheck.diagnosis.terms import Term
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Result
from tvcore.suite.selection import Filter, read_cases, select

SCHEMA = json.loads(files("tvcheck.reports").joinpath("report.schema.json").read_text())
OWN_OPERATOR = Path(__file__).parents[3] / "examples" / "own_operator"
SPEC = """\
op: abs
types:
  - {T: [int32, float32, float16]}
vary:
  M: small
  K: tails
inputs:
  input1: T[M, K]
outputs:
  output: T[M, K]
limits:
  input1: -100..100
data: [random, positive]
accuracy: exact
cases:
  - {M: 3, K: 135, T: int32}
"""
LARGEST = "abs/int32/M=3,K=135"
# It is wrong on the tails of int32 rows, in the way that is filled in.
TAILS = """
    import os, time
    def run(node, inputs):
        (x,) = inputs
        if x.dtype == "int32" and x.shape[1] % 4:
            {}
        return abs(x)
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    return build(folder / "suite", write_spec(folder, SPEC), "--tier", "smoke")


@pytest.fixture(scope="module")
def tvgen(suite):
    with closing(Generator(suite)) as process:
        yield process


def wrong_if(trigger, takes=None):
    """A kernel that is one too high where the trigger holds. It notes each shape that it meets."""

    def run(node, inputs):
        (x,) = inputs
        run.met.append((node.inputs[0].type, *x.shape))
        return np.abs(x) + x.dtype.type(bool(trigger(x)))

    run.met = []
    if takes:
        run.takes = {"op": "abs", **takes}
    return run


@pytest.fixture
def groups_of(suite, tvgen):
    def tested(kernel, text="", count=200, times=1):
        harness = Harness(Backend(kernel), diagnose=True)
        entries = [entry for entry in select(suite, Filter(text=text)) if entry.valid]
        cases = zip(entries, read_cases(suite, entries), strict=True)
        results = [Result(e, "plain", Trial(harness, case).run("plain")) for e, case in cases]
        kernel.met.clear()
        groups = diagnose(suite, results) * times
        return list(causes.tested_groups(groups, tvgen, InProcess(harness), count))

    return tested


def terms(group):
    [clause] = group.condition
    return set(map(str, clause))


def test_one_failing_case_gives_the_type_and_the_tail(groups_of):
    kernel = wrong_if(lambda x: x.dtype == np.int32 and x.shape[1] > 8 and x.shape[1] % 8)
    [group] = groups_of(kernel, LARGEST)
    assert terms(group) == {"type == int32", "K is not a multiple of 8", "K > 8"}
    assert group.experiments.is_confirmed and set(group.experiments.needed) == {*group.condition[0]}
    assert group.experiments.varied == ("K", "M", "type")
    assert (group.failing, group.passing, group.total, len(group.results)) == (1, 0, 1, 1)


def test_a_threshold_is_found_exactly_and_not_taken_for_a_product(groups_of):
    kernel = wrong_if(lambda x: x.shape[0] > 1 and x.shape[1] > 100)
    [group] = groups_of(kernel)
    assert terms(group) == {"M > 1", "K > 100"}
    assert group.experiments.is_confirmed and not group.experiments.gaps
    assert {100, 101} <= {length for _, rows, length in kernel.met if rows > 1}


def test_a_limit_that_only_fits_the_run_is_dropped(groups_of):
    [group] = groups_of(wrong_if(lambda x: x.size > 70))
    assert terms(group) == {"input.size > 70"} and group.experiments.is_confirmed
    [dropped] = group.experiments.dropped
    assert not dropped.holds({"input.size": 71})


def test_a_fault_that_no_change_removes_is_there_always(groups_of):
    [group] = groups_of(wrong_if(lambda x: True), LARGEST)
    assert group.when == "always" and group.experiments.passing_otherwise == 0


def test_a_case_that_the_kernel_does_not_take_shows_nothing(groups_of):
    def declining(x):
        if x.dtype != np.int32:
            raise NotImplementedError
        return x.shape[0] > 2

    stating = wrong_if(lambda x: x.shape[0] > 2, {"types": "int32"})
    [said], [learnt] = groups_of(stating, LARGEST), groups_of(wrong_if(declining), LARGEST)
    assert terms(said) == terms(learnt) == {"M > 2"}
    assert said.experiments.inconclusive == 0 < learnt.experiments.inconclusive


def test_experiments_keep_to_the_data_set_that_failed(groups_of):
    def trigger(x):  # Only "positive" has no negative value; float16 has a fault on other data.
        return x.shape[1] > 32 and (x.min() < 0 if x.dtype == np.float16 else x.min() >= 0)

    [group] = groups_of(wrong_if(trigger), LARGEST)
    assert terms(group) == {"bits > 16", "K > 32"}


def test_a_failure_that_comes_and_goes_is_never_confirmed(groups_of):
    calls, random = iter(range(10**6)), Random(1)
    [rare] = groups_of(wrong_if(lambda x: next(calls) < 12 or random.random() < 0.02), LARGEST)
    assert "comes and goes" in rare.experiments.doubt and rare.when == "no condition found"
    calls = iter(range(10**6))
    [once] = groups_of(wrong_if(lambda x: next(calls) == 0), LARGEST)
    assert "did not come back" in once.experiments.doubt


def test_a_condition_that_some_experiments_contradict_is_not_confirmed(groups_of):
    [group] = groups_of(wrong_if(lambda x: x.shape[1] % 7 in (1, 2, 4, 5)), LARGEST, count=80)
    assert not group.experiments.is_confirmed


def test_experiments_are_repeatable_and_limited_for_a_cause_and_for_a_run(groups_of):
    first, second = (wrong_if(lambda x: x.shape[1] % 4) for _ in range(2))
    groups = groups_of(first, LARGEST, count=8, times=7)
    groups_of(second, LARGEST, count=8, times=7)
    assert first.met == second.met
    assert all(0 < group.experiments.count <= 8 for group in groups[:5])
    assert not any(group.experiments.is_confirmed for group in groups)
    assert [group.experiments.count for group in groups[5:]] == [0, 0]


@pytest.mark.parametrize(("narrow", "corners"), [(2, 1), (30, 0)])
def test_a_term_that_only_excludes_a_few_cases_is_a_corner(narrow, corners):
    rows = [{"type": "int8", "C": 1 if row < narrow else 5} for row in range(100)]
    passing = (1 << narrow) - 1
    run = [Sample(FactTable(rows, ()), (1 << 100) - 1 - passing, passing)]
    condition = ((Term("type", "==", "int8"), Term("C", ">", 1)),)
    assert corner_terms(condition, condition, run) == (Term("C", ">", 1),) * corners


@pytest.mark.parametrize(("unexplained", "is_lucky"), [(3, True), (1, False)])
def test_a_term_that_explains_a_few_passes_is_luck_if_others_pass_too(unexplained, is_lucky):
    rows = [{"pad": row >= 20, "terms": 64 if row >= 96 else 9} for row in range(100)]
    passing = (1 << 20 + unexplained) - 1 | 0b1111 << 96
    run = [Sample(FactTable(rows, ()), (1 << 100) - 1 - passing, passing)]
    odd = Term("terms", "not a multiple of", 64)
    assert lucky_terms(((Term("pad", "==", True), odd),), run, run) == (odd,) * is_lucky


@pytest.mark.parametrize(("passing", "wanted"), [(0, "inner == 1"), (1, "axis is the last")])
def test_of_two_terms_that_fit_the_wider_is_stated_unless_a_case_between_passes(passing, wanted):
    pairs = [(False, 1)] + [(True, 1)] * 15 + [(False, 5)] * 15
    table = FactTable([{"axis is the last": last, "inner": inner} for last, inner in pairs], ())
    sample = Sample(table, 0xFFFE, 0x7FFF_0000 | passing)
    [[term]] = revised(((),), {"any": sample}, {})
    assert str(term) == wanted


def test_a_limit_is_sought_among_the_sizes_that_a_remainder_allows(groups_of):
    [group] = groups_of(wrong_if(lambda x: x.shape[1] > 32 and x.shape[1] % 8 == 7), LARGEST)
    table = FactTable([{"K": size} for size in (31, 38, 39, 47)], ())
    assert table.where(group.condition) == 0b1100


def test_a_fault_that_hardly_a_change_removes_is_there_nearly_always(groups_of):
    def trigger(x):  # The eighth shape passes.
        return list(dict.fromkeys(kernel.met)).index(kernel.met[-1]) != 7

    kernel = wrong_if(trigger)
    assert groups_of(kernel, LARGEST)[0].when == "nearly always"


def test_what_one_failure_suggests_must_hold_in_the_experiments_too(suite, tvgen):
    def kernel(node, inputs):
        """With 135 columns, the last 7 are negated. With any other number, all are wrong."""
        (x,) = inputs
        is_last = np.arange(x.shape[1]) >= 128
        return np.where(is_last, -abs(x), abs(x)) if x.shape[1] == 135 else abs(x) * 3 + 1

    harness = Harness(Backend(kernel), diagnose=True)
    [case] = read_cases(suite, entries := select(suite, Filter(text=LARGEST)))
    groups = diagnose(suite, [Result(entries[0], "plain", Trial(harness, case).run("plain"))])
    groups += (*causes.tested_groups(groups, tvgen, InProcess(harness), 30),)
    alone, tested = explained(suite, groups, lambda function: function(harness))
    for words in ("the last axis", "the sign is flipped"):
        assert words in alone.pattern and words not in tested.pattern
    assert "negated" in alone.instead and not tested.instead


def test_the_command_reports_experiments_apart_from_its_results(suite, tmp_path, monkeypatch):
    monkeypatch.delenv("TVCHECK_EXPERIMENTS")
    monkeypatch.chdir(tmp_path)
    Path("tvcheck.toml").write_text("jobs = 1\n")
    words = suite.folder, "--backend", backend_file(tmp_path, TAILS.format("return abs(x) + 1"))
    result, report = reported(tmp_path, *words, "-k", "int32")
    assert "K is not a multiple of 4\n" in result.stdout and "confirmed by" in result.stdout
    jsonschema.validate(report, SCHEMA)
    [group] = report["groups"]
    assert group["experiments"]["needed"] == group["clauses"][0]

    assert "a rerun makes no experiments" in tvcheck(*shlex.split(group["rerun"])[1:]).stdout
    Path("tvcheck.toml").write_text("experiments = 0\n")
    plain, without = reported(tmp_path, *words, "-k", "int32")
    assert "inferred, and not tested: --experiments is 0" in plain.stdout
    assert (without["results"], without["verdict"]) == (report["results"], report["verdict"])
    merged = tvcheck(suite.folder, "--merge", shutil.copy("report.json", "shard.json"))
    assert "inferred, and not tested: --merge runs no backend" in merged.stdout


def test_a_hang_takes_twenty_from_the_count(suite, tmp_path):
    log = tmp_path / "hangs"
    hang = f"print(file=open({str(log)!r}, 'a'), flush=True); time.sleep(1000)"
    words = "--backend", backend_file(tmp_path, TAILS.format(hang)), "--timeout", 1
    one = "-k", LARGEST, "--mode", "plain"
    _, report = reported(tmp_path, suite.folder, *words, *one, "--experiments", 40)
    assert log.read_text().count("\n") == 1 + 2
    assert report["groups"][0]["experiments"]["cases"]["failing"] == 2


def test_ctrl_c_ends_only_the_experiments(suite, tmp_path, request):
    # A shell's background job ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    interrupt = f"x.shape == (3, 135) or os.kill({os.getpid()}, 2) or time.sleep(9); return x"
    words = "--backend", backend_file(tmp_path, TAILS.format(interrupt)), "-k", LARGEST
    result, report = reported(tmp_path, suite.folder, *words, "--mode=plain", "--experiments=50")
    assert result.exit_code == 1 and not report["partial"]
    assert "inferred, and not tested: the experiments were interrupted" in result.stdout


def why_not(suite, **options):
    with closing(Generator(suite, **options)) as process:
        try:
            process.find(select(suite, Filter())[-1].address, "")
        except generator.Untestable as error:
            return str(error)


def test_without_tvgen_or_the_spec_as_it_was_there_is_a_reason(tmp_path, monkeypatch):
    spec = write_spec(tmp_path, SPEC)
    suite = build(tmp_path / "suite", spec, "--tier", "smoke")
    spec.write_text(SPEC.replace("100", "99"))
    assert "has changed" in why_not(suite)
    spec.unlink()
    assert "was not found" in why_not(suite)
    monkeypatch.setattr(generator, "_COMMAND", (sys.executable, "-S", "-I", "-m", "tvgen"))
    assert "tvgen could not run" in why_not(suite)


def test_a_ref_runs_only_if_the_user_names_its_spec(tmp_path):
    folder, mark = shutil.copytree(OWN_OPERATOR, tmp_path / "specs"), tmp_path / "ran"
    with (folder / "leaky_relu.py").open("a") as file:
        file.write(f"open({str(mark)!r}, 'w').close()\nprint('loaded')\n")
    outer = write_spec(tmp_path, "extends: specs/leaky_relu.yaml\n")
    suite = build(tmp_path / "suite", outer, "--tier", "smoke")
    mark.unlink()
    assert "has a ref" in why_not(suite) and not mark.exists()
    assert why_not(suite, specs=[outer]) is None and mark.exists()
