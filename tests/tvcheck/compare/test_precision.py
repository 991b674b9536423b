"""`--precision`, from the command line to the reports."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import tvcheck as package
from checking import backend_file, check, tvcheck
from declared_cases import ALL_NAN, LARGE, SMALL, TOP_K
from planted import passes, verdict
from tiny_suites import ADD_FLOAT, GREATER, array, write_suite
from tvcheck.compare.tolerances import read_tolerances
from tvcheck.harness.adapter import Backend
from tvcheck.reports.wording import details
from tvcore.errors import UserError

SOURCE = """
import numpy as np

class Mine:
    def __init__(self, error="0", declares="", longest="99", special="keep"):
        self.error, self.longest, self.special = float(error), int(longest), special
        self.precision = declares.split()

    def prepare(self, node):
        if node.op != "add" or node.outputs[0].shape[0] > self.longest:
            raise NotImplementedError

        def kernel(inputs, outputs):
            outputs[0][...] = inputs[0] + inputs[1] + self.error
            if self.special != "keep" and not np.isfinite(outputs[0]).all():
                outputs[0][...] = float(self.special)

        return kernel
"""
SCHEMA = json.loads((Path(package.__file__).parent / "reports/report.schema.json").read_text())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    backend_file(tmp_path, SOURCE)
    write_suite(Path("vectors"), [*SMALL, LARGE, GREATER])


def mine(*words, **options):
    pairs = (f"--option={key}={value}" for key, value in options.items())
    return "--backend=mine.py:Mine", "--mode=plain", *pairs, *words


def test_a_declaration_widens_the_bound_and_every_report_names_it():
    report = verdict(*mine("--precision=TF32,greater=half", error=1, longest=2))
    jsonschema.validate(report, SCHEMA)
    assert report["verdict"]["word"] == "PASS"
    assert (
        report["precision"] == report["verdict"]["scope"]["precision"] == ["greater=half", "tf32"]
    )
    assert [result.get("widened") for result in report["results"]] == [True, True, None, None]
    for path in ("r.xml", "r.html"):
        assert "; with --precision greater=half,tf32" in Path(path).read_text()
    Path("tvcheck.toml").write_text('precision = ["add=tf32"]')
    result = tvcheck(*mine(error=1.5, longest=2))
    assert result.exit_code == 1
    assert result.stdout.endswith("; with --precision add=tf32\n")
    assert "--precision add=tf32 --no-config -k add/float32/1" in result.stdout


def test_a_backend_may_declare_too_and_the_union_counts():
    result = tvcheck(*mine("--precision=finite", error=8, longest=2, declares="bfloat16 addd=half"))
    assert result.exit_code == 0
    assert "; with --precision addd=half,bfloat16,finite;" in result.stdout.splitlines()[-1]
    assert 'addd=half: unknown operator "addd"; did you mean "add"?' in result.stderr


@pytest.mark.parametrize(
    ("declared", "found"),
    [("tf32, add=half", ("add=half", "tf32")), ({"arm"}, ("arm",)), (None, ())],
)
def test_a_function_declares_in_an_attribute(declared, found):
    def run(node, inputs, speed="low"): ...

    run.precision = declared
    assert Backend(run).precision == Backend(run, {"speed": "high"}).precision == found


@pytest.mark.parametrize("declared", [["tf23"], 32, [32], "graph=tf32"])
def test_a_backends_wrong_declaration_is_refused(declared):
    with pytest.raises(UserError, match="the backend's precision"):
        Backend(type("Mine", (), {"prepare": print, "precision": declared}))


def test_a_misspelt_operator_is_refused_but_a_built_in_one_may_be_absent():
    result = tvcheck(*mine("--precision=matmull=tf32"))
    assert result.exit_code == 2
    assert 'unknown operator "matmull"; did you mean "matmul"?' in result.stderr
    assert tvcheck(*mine("--precision=matmul=tf32")).exit_code == 0


def test_a_case_without_its_bounds_stops_the_run_and_says_how_to_build_them():
    result = tvcheck(*mine("--precision=finite,conv2d=winograd", declares="tf32"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.endswith(
        "in 1 case, such as add/float32/9; build them with: "
        "tvgen build --tier smoke --seed 7 --op add,greater --precision tf32 -o vectors\n"
    )
    assert "in 3 cases" in tvcheck(*mine("--precision=tf32,bfloat16")).stderr
    # No declaration counts for these cases, so none needs bounds.
    assert tvcheck(*mine("--precision=tf32", "--require=PRO-FP")).exit_code == 0


def test_no_declaration_counts_for_a_required_profile_even_after_a_merge():
    write_suite(Path("vectors"), SMALL)
    for error, is_right in ((0, True), (1, False), (4, False)):
        options = mine("--precision=tf32", error=error)
        live = verdict(*options, "--require=PRO-FP")
        tvcheck(*options, "--json=shard.json")
        merged = verdict("--merge=shard.json", "--require=PRO-FP")
        assert merged["verdict"] == live["verdict"]
        assert (live["verdict"]["word"] == "PASS") == is_right
        assert "passes_under" not in json.dumps([live, merged])
    assert "with --precision tf32, but not for PRO-FP" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("words", "error", "name"),
    [((), 1, "tf32"), ((), 2, "bfloat16"), ((), 9, None), (["--precision=add=bfloat16"], 9, None)],
)
def test_a_failure_names_the_narrowest_precision_under_which_it_would_pass(words, error, name):
    [group] = verdict(*mine(*words, error=error, longest=2))["groups"]
    remedy = name and {"name": name, "passing": 2, "untried": 0, "failing": 0}
    assert group.get("precision") == remedy
    assert (f"it would pass under --precision {name}" in Path("r.xml").read_text()) == bool(name)


def test_a_cause_tells_the_cases_that_would_fail_from_those_without_bounds():
    write_suite(Path("vectors"), [*SMALL, LARGE, ADD_FLOAT])
    tvcheck(*mine("--json=shard.json", error=1))
    jsonschema.validate(json.loads(Path("shard.json").read_text()), SCHEMA)
    result = tvcheck("--merge=shard.json", "--html=r.html")
    words = (
        "2 of these 4 cases would pass under --precision tf32; 1 would still fail; "
        "to try 1 more, give tvgen build that option"
    )
    assert words in " ".join(result.stdout.split())
    assert words in Path("r.html").read_text()


def test_finite_needs_no_bounds_and_excuses_only_values():
    write_suite(Path("vectors"), [ADD_FLOAT])
    assert verdict(*mine(special=0))["groups"][0]["precision"]["name"] == "finite"
    assert passes(*mine("--precision=finite", special=0))
    assert not passes(*mine("--precision=finite", special=0, error=1))
    assert not passes(*mine("--precision=finite", special="no number"))


def test_a_case_that_finite_leaves_wholly_open_is_no_pass():
    write_suite(Path("vectors"), [ALL_NAN])
    report = verdict(*mine("--precision=finite", "--mode=repeat"))
    assert report["summary"]["unsupported"] == 2
    assert report["verdict"]["reasons"][0].startswith("no result was judged")
    for special, is_right in (("keep", True), ("0", False)):
        tvcheck(*mine("--precision=finite", "--json=shard.json", special=special))
        assert passes("--merge=shard.json", "--require=PRO-FP") == is_right


def test_a_run_does_not_resume_or_merge_with_other_declarations():
    for index, name in ((1, "tf32"), (2, "bfloat16")):
        tvcheck(
            *mine(f"--shard={index}/2", f"--json={index}.json", f"--precision={name}", longest=2)
        )
    assert "another --precision" in tvcheck("--merge=1.json", "--merge=2.json").stderr


@pytest.mark.slow
def test_a_reproducer_and_the_rerun_line_hold_the_declared_bound():
    [group] = verdict(*mine("--repro=repro", declares="tf32", error=2, longest=2))["groups"]
    assert group["reproducer"]["confirmed"]
    assert "(2 to 4), got 5.0" in tvcheck(*shlex.split(group["rerun"])[1:]).stdout
    Path("near.py").write_text("def run(node, inputs): return inputs[0] + inputs[1] + 1")
    script = Path(group["reproducer"]["path"], "repro.py")
    assert subprocess.run([sys.executable, script, "near.py:run"]).returncode == 0


def picking(indices, **others):
    return check(lambda *_: (array([9, 9, 5], "float32"), array(indices)), TOP_K, **others)


def test_a_wrong_tied_index_is_described_with_its_choices():
    assert picking([2, 0, 4]).status == "pass"
    assert (
        details(picking([0, 2, 5]))[-1]
        == "indices[2]: expected 1 (any of 1, 3, 4, each once), got 5"
    )
    repeated = picking([2, 2, 3], diagnose=True)
    assert details(repeated)[1:] == [
        "1 of 3 elements of indices wrong; a row has the index 2 twice",
        "indices[1]: expected 0 (any of 0, 2, each once), got 2",
    ]
    assert list(repeated.evidence.how) == ["an index is given twice"]


def test_a_tolerance_leaves_tied_indices_as_they_are():
    Path("own.yaml").write_text("top_k: {int32: {ulp: 1}}")
    tolerances = read_tolerances(Path("own.yaml"))
    assert picking([2, 0, 4], tolerances=tolerances).status == "pass"
    assert picking([1, 2, 1], tolerances=tolerances).status == "fail"
