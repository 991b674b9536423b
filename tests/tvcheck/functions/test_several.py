"""Several functions in one file, and the command, reproducers and pytest on such a file."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from checking import reported, tvcheck
from decorated import load, outcomes, write
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, CLAMP_WIDE, GREATER, write_suite
from tvcheck.compare.excuses import Excuses
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcore.errors import UserError
from tvcore.suite.reader import Suite

TWO = """
    @tvcheck.kernel("add", when="a.rank == 2", modes=["views", "concurrent"], precision="tf32")
    def wrong(a, b):
        return a - b

    @tvcheck.kernel(precision="tf32")
    def add(a, b):
        return a + b
"""
UNUSED = """
    @tvcheck.kernel(types=["int32", "bfloat16"])
    def add(a, b):
        return a + b

    @tvcheck.kernel("add", types="int32")
    def late(a, b):
        return a + b
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(tmp_path / "vectors", [ADD, ADD_ROW, ADD_FLOAT, GREATER])
    return tmp_path


def test_the_first_taker_wins_and_keeps_its_own_modes(tmp_path):
    backend = load(tmp_path, TWO)
    assert (backend.modes, backend.precision) == (
        ("plain", "repeat", "concurrent", "views"),
        ("add=tf32",),
    )
    assert [each.status for each in outcomes(backend, [ADD, ADD_ROW])] == ["fail", "pass"]
    for mode in ("views", "concurrent"):
        assert [each.status for each in outcomes(backend, [ADD, ADD_ROW], mode)] == ["fail"]


def test_one_functions_precision_does_not_excuse_another(tmp_path):
    with pytest.raises(UserError, match=r"wrong declares the precision tf32.* excuse .*6: add too"):
        load(tmp_path, TWO.replace('(precision="tf32")', ""))
    other = TWO.replace('(precision="tf32")', '("sub")')
    assert load(tmp_path, other).precision == ("add=tf32",)


def test_a_name_chooses_one_function(tmp_path):
    assert [each.status for each in outcomes(load(tmp_path, TWO, ":add"), [ADD])] == ["pass"]


def test_a_file_has_the_functions_that_it_imports(tmp_path):
    write(tmp_path, TWO, "library_of_two.py")
    assert load(tmp_path, "from library_of_two import add").description.startswith("add on NumPy")
    assert load(tmp_path, "import library_of_two").description.startswith("wrong, add on NumPy")
    with pytest.raises(UserError, match=r"no function is decorated.*mine\.py:run"):
        load(tmp_path, "from library_of_two import np")


def test_a_function_or_a_type_that_nothing_reaches_is_named(project):
    type, function = load(project, UNUSED).unused_kernels(Suite.open(Path("vectors")))
    assert type.startswith("mine.py:2: add never runs on bfloat16")
    assert function.startswith("mine.py:6: late never runs: mine.py:2: add comes first")


def test_a_name_stands_for_every_function_that_has_it(tmp_path):
    source = TWO.replace("def wrong", "def add")
    write(tmp_path, source, "twins.py")
    for backend in (load(tmp_path, source, ":add"), load(tmp_path, "from twins import add")):
        assert [each.status for each in outcomes(backend, [ADD, ADD_ROW])] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("first", "second", "is_named"),
    [
        ("types='float32'", "", True),
        ("when='a.type == float32'", "", True),
        ("types='float32'", "types='int32'", False),
        ("when='a.rank == 2'", "", False),
    ],
)
def test_a_function_without_types_must_get_them_all(project, first, second, is_named):
    text = "@tvcheck.kernel('add', {})\ndef {}(a, b): return a + b\n"
    backend = load(project, text.format(first, "generic") + text.format(second, "fast"))
    found = backend.unused_kernels(Suite.open(Path("vectors")))
    words = "mine.py:4: fast never runs on float32: mine.py:2: generic comes first"
    assert [each[: len(words)] for each in found] == [words] * is_named


def test_a_stated_difference_is_that_of_the_function_that_ran(tmp_path):
    claim = ', differences=lambda node, inputs: [{"reason": "r", "source": "s"}])'
    for source, excuse in ((TWO, ""), (TWO.replace('"tf32")', f'"tf32"{claim}'), "stated")):
        outcome = Trial(Harness(load(tmp_path, source), excuses=Excuses()), ADD).run("plain")
        assert outcome.failed and outcome.excuse[:6] == excuse


def test_an_operator_that_only_the_suite_knows_is_read_off_its_nodes(tmp_path):
    case = replace(CLAMP_WIDE, subject=replace(CLAMP_WIDE.subject, op="limit"))
    source = "@tvcheck.kernel({})\ndef limit(x, min_val, max_val): return x.clip(min_val, max_val)"
    with pytest.raises(UserError, match="it does not take nan_mode"):
        outcomes(load(tmp_path, source.format("")), [case])
    [outcome] = outcomes(load(tmp_path, source.format('when="nan_mode == PROPAGATE"')), [case])
    assert outcome.status == "pass"


def test_the_command_finds_the_fault_and_its_reproducer_shows_it(project):
    write(project, TWO)
    result, report = reported(project, "--backend=mine.py", "--mode=plain", "--repro=repro")
    assert [each["status"] for each in report["results"]] == ["fail", "pass", "pass", "unsupported"]
    assert result.exit_code == 1
    script = [sys.executable, project / "repro/1-add/repro.py"]
    shown = subprocess.run(script, capture_output=True, text=True, cwd="vectors")
    assert shown.returncode == 1 and "expected 11, got -9" in shown.stdout


def test_numpy_functions_have_no_device(project):
    write(project, TWO)
    result = tvcheck("--backend=mine.py", "--device=cuda")
    assert result.exit_code == 2 and "takes no device" in result.output


def run_pytest(*words):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
def test_pytest_gives_each_file_the_commands_verdict_under_xdist(project):
    write(project, TWO + "\n    def test_own(): assert add(1, 2) == 3", "test_two.py")
    write(project, UNUSED, "unused.py")
    words = "test_two.py", "unused.py", "--tvcheck-options=--mode plain", "-n1"
    words += ("--junitxml=r.xml",)
    status, output = run_pytest(*words)
    assert status == 1 and "2 failed, 5 passed, 3 skipped" in output, output
    assert "FAILED test_two.py::tvcheck::add/int32/2x3[plain]" in output
    assert "FAILED unused.py::tvcheck::verdict" in output
    assert "tvcheck test_two.py: FAIL" in output and "tvcheck unused.py: FAIL" in output
    assert '<property name="tvcheck unused.py" value="FAIL: ' in Path("r.xml").read_text()


def test_pytest_reports_a_mistake_as_it_collects(project):
    write(project, "@tvcheck.kernel\ndef add(a): return a")
    status, output = run_pytest("mine.py")
    assert status == 2 and "mine.py:2: add: it has no parameter for the input input2" in output
