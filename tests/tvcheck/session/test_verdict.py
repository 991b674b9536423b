"""One verdict with its scope, and what the user names must run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from building import tvgen
from checking import backend_file, tvcheck
from planted import BACKEND, is_green, passes, plant, reasons, spot, verdict
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, NODES, write_suite
from tvcheck.backends.cpu import Cpu
from tvcheck.harness.adapter import Backend
from tvcheck.loading import is_same_backend
from tvcore.errors import UserError

INFERS = """
    class Mine:
        modes = {"validate"}

        def prepare(self, node):
            %s

        def infer(self, node):
            if node.inputs[0].shape != node.inputs[1].shape:
                raise ValueError
            return [node.inputs[0].shape]
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), NODES)
    plant({})


def test_the_last_line_says_what_the_pass_covers():
    line = tvcheck(*BACKEND, "-k", "int32", "--shard=1/2").stdout.splitlines()[-1]
    # Of add's five cases, three are int32, and the shard has the first and the third.
    scope = "covers 1 of the suite's 4 operators (add), 2 of their 5 cases"
    assert f"; {scope}; only -k int32 --shard 1/2 --mode plain; not checked: dim, sub," in line


def test_shape_inference_alone_passes_only_if_that_was_asked_for():
    backend = "--backend", backend_file(Path(), INFERS % "raise NotImplementedError('no')", "Mine")
    assert reasons(*backend, "-k", "add/") == "no kernel ran on data; the backend said: no"
    assert "--mode validate" in reasons(*backend, "-k", "add/invalid")
    assert passes(*backend, "--op=add", "--mode=validate", "--require=PRO-INT")


def test_a_backend_cannot_promise_its_way_out_of_plain():
    backend = backend_file(Path(), INFERS % "return lambda i, o: o[0].fill(1)", "Mine")
    assert verdict("--backend", backend, "--op=add")["summary"]["fail"] == 4


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--op=add,clamp", "--op clamp: nothing ran, since the backend takes none of its cases"),
        ("--op=add,clamp --shard=1/7", "--op clamp: nothing ran, since the backend takes none"),
        ("--op=add,greater -k add/", "--op greater: nothing ran, since -k add/ leaves it no case"),
        ("--op=add --require=EXT-FFT", "--require EXT-FFT: nothing ran, since the suite has no"),
    ],
)
def test_a_name_under_which_nothing_ran_fails_the_run(options, reason):
    assert reason in reasons(*BACKEND, *options.split())


def test_an_operator_that_no_chosen_mode_applies_to_fails_the_run():
    assert "--mode inplace applies to no" in reasons(*BACKEND[:3], "inplace", "--op=add,greater")


def test_narrowing_blames_no_right_kernel():
    assert passes(*BACKEND, "--op=add,greater", "--shard=1/6")
    assert passes(*BACKEND, "-k", ADD.id, "--require=PRO-FP")
    Path("tvcheck.toml").write_text('op = ["add", "greater"]')
    assert passes(*BACKEND, "-k", ADD.id)


def test_a_shard_with_no_pass_of_its_own_goes_by_the_other_shards():
    write_suite(Path("vectors"), [ADD, ADD_ROW])
    plant({spot(ADD): "decline"})
    assert passes(*BACKEND, "--shard=1/2")
    assert "PASS: passes only in other shards" in tvcheck(*BACKEND, "--shard=1/2").stdout
    plant({spot(ADD): "decline", spot(ADD_ROW): "decline"})
    assert "no kernel ran on data" in reasons(*BACKEND, "--shard=1/2")
    Path("k.yaml").write_text("- {reason: r, op: add}")
    plant({spot(ADD, "small"): "1"})
    assert passes(*BACKEND, "--shard=1/2", "--expect=k.yaml")
    plant({spot(ADD, "small"): "1", spot(ADD_ROW, "small"): "1"})
    assert "every result is an excused" in reasons(*BACKEND, "--shard=1/2", "--expect=k.yaml")


def test_an_operator_that_passed_in_the_baseline_may_not_leave_the_suite():
    assert passes(*BACKEND)
    write_suite(Path("vectors"), [ADD])
    assert passes(*BACKEND, "--baseline=r.json", "--op=add")
    for _ in range(2):
        assert "greater passed there, and this suite" in reasons(*BACKEND, "--baseline=r.json")


def test_a_profile_is_judged_before_narrowing_and_a_merge_keeps_the_reason():
    plant({spot(ADD_FLOAT): "decline"})
    assert "--require PRO-FP: nothing ran" in reasons(*BACKEND, "-k", ADD.id, "--require=PRO-FP")
    Path("r.json").rename("shard.json")
    assert "--require PRO-FP: nothing ran" in reasons("--merge=shard.json")


@pytest.mark.parametrize("option", ["--baseline", "--rerun-failed"])
def test_becoming_unsupported_fails(option):
    plant({spot(ADD, "small"): "1", spot(ADD_ROW, "small"): "1"})
    tvcheck(*BACKEND, "--json=before.json")
    plant({})
    assert passes(*BACKEND, option, "before.json")
    plant({spot(ADD): "decline"})
    assert (
        f"now declines 1 of the results that it gave in before.json, such as {ADD.id}"
        in reasons(*BACKEND, option, "before.json")
    )


def test_failures_that_the_suite_has_lost_are_not_fixed():
    plant({spot(ADD, "small"): "1", spot(ADD_ROW, "small"): "1"})
    tvcheck(*BACKEND, "--json=before.json")
    plant({})
    write_suite(Path("vectors"), [ADD])
    assert "lacks 1 of its failing cases" in reasons(*BACKEND, "--rerun-failed=before.json")


@pytest.mark.parametrize("between", ["", "-k greater", "--fail-fast", "--require=PRO-FP"])
def test_a_rolling_baseline_forgets_nothing_until_it_is_written_anew(between):
    rolling = *BACKEND, "--baseline=r.json"
    assert passes(*BACKEND)
    plant({spot(ADD_FLOAT): "decline", spot(ADD, "small"): "1"})
    verdict(*rolling, *between.split())
    plant({spot(ADD_FLOAT): "decline"})
    for _ in range(2):
        assert f"such as {ADD_FLOAT.id}, mode plain; to accept" in reasons(*rolling)
    assert passes(*BACKEND) and passes(*rolling)


def test_a_rolling_baseline_remembers_the_promised_modes():
    assert passes(*BACKEND[:2]) and passes(*BACKEND, "--baseline=r.json")
    with Path("mine.py").open("a") as file:
        file.write("Planted.modes = {'plain'}")
    for _ in range(2):
        assert "no longer promises" in reasons("--backend=./mine.py:Planted", "--baseline=r.json")


def test_a_baselines_failure_may_leave_the_suite_only_if_it_was_excused():
    plant({spot(ADD, "small"): "1"})
    Path("k.yaml").write_text("- {reason: r, op: add}")
    tvcheck(*BACKEND, "--expect=k.yaml", "--json=excused.json")
    assert not passes(*BACKEND)
    write_suite(Path("vectors"), NODES[1:])
    assert passes(*BACKEND, "--baseline=r.json", "--op=greater")
    for _ in range(2):
        assert "lacks 1 of its failing cases" in reasons(*BACKEND, "--baseline=r.json")
    assert passes(*BACKEND, "--baseline=excused.json")


@pytest.mark.parametrize("lists_pending", [True, False])
def test_a_rerun_also_runs_what_was_never_reached(lists_pending):
    # Cases run in order of type, so the float32 one passes first.
    plant({spot(ADD, "small"): "1", spot(ADD_ROW, "small"): "1"})
    report = verdict(*BACKEND, "--op=add", "--fail-fast")
    if not lists_pending:
        del report["pending"]
    Path("cut.json").write_text(json.dumps(report))
    plant({spot(ADD_ROW, "small"): "1"})
    again = verdict(*BACKEND[:2], "--rerun-failed=cut.json")
    ran = {result["id"]: result["status"] for result in again["results"]}
    assert (ran.get(ADD_FLOAT.id), ran[ADD.id], ran[ADD_ROW.id]) == (None, "pass", "fail")
    assert (len(ran) == 3) == lists_pending


def test_an_unused_kernel_fails_even_a_narrowed_run():
    assert tvcheck("--init", "opencl", "k").exit_code == 0
    options = "--kernels=k", "--mode=plain", "-k", ADD_FLOAT.id
    assert passes(*options)
    Path("k/z.yaml").write_text(Path("k/add.yaml").read_text() + "source: add.cl\n")
    assert "comes first" in reasons(*options)


def test_an_interrupted_run_is_not_green():
    source = """
        import os, signal, time
        def run(node, inputs):
            if node.op != "add":
                os.kill(os.getppid(), signal.SIGINT)
                time.sleep(60)
            return inputs[0] + inputs[1]
    """
    start = "import signal; signal.signal(2, signal.default_int_handler); import tvcheck.__main__"
    start += "; tvcheck.__main__.main()"
    options = "--backend", backend_file(Path(), source), "--mode=plain", "-j1"
    done = subprocess.run([sys.executable, "-c", start, *options, "--junit=x", "--json=j"])
    assert (done.returncode, is_green("x")) == (130, False)
    assert json.loads(Path("j").read_text())["verdict"]["word"] == "INTERRUPTED"


@pytest.mark.parametrize("processes", ["0", "1"])
def test_pytest_fails_for_the_same_reasons(processes):
    arguments = f"--tvcheck={' '.join(BACKEND)} --op add,clamp", "--junitxml=x", "-n", processes
    command = [sys.executable, "-m", "pytest", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, is_green("x")) == (1, False), done.stdout
    assert "--op clamp: nothing ran" in done.stdout
    assert "tvcheck: FAIL: 4 pass, 2 unsupported" in done.stdout


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"tvcheck.toml": "jobs = 1", "pyproject.toml": "[tool.tvcheck]\njobs = 1"}, "both hold"),
        ({"pyproject.toml": "\n[tvcheck]\njobs = 1"}, "pyproject.toml:2:1: [tvcheck] is not read"),
        ({"pyproject.toml": "[tool.tvchek]\njobs = 1"}, "[tool.tvchek] is not read"),
        ({"pyproject.toml": "\n[tool.tvgen]\njobs = 1"}, ":2:1: [tool.tvgen] is not read"),
        ({"setup.cfg": "[tvcheck]\njobs = 1"}, "move it to tvcheck.toml"),
        ({"tvchek.toml": "jobs = 1"}, "rename the file"),
        ({"tvcheck.yaml": "backend: cpu"}, "write it in TOML"),
        ({".tvcheck.yml": "tvcheck:\n  require: [PRO-INT]"}, "write it in TOML"),
        ({"tvcheck.json": '{"require": ["PRO-INT"]}'}, "write it in TOML"),
        ({".tvcheck.toml": "jobs = 1"}, "rename the file"),
    ],
)
def test_settings_that_would_not_be_read_are_refused(files, words):
    for name, text in files.items():
        Path(name).write_text(text)
    result = tvcheck(*BACKEND)
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_report_or_known_failures_may_be_named_after_the_command():
    Path("tvcheck.yaml").write_text("- {reason: r, op: add}")
    tvcheck("--audit", "--op=greater", "--json=tvcheck.json")
    for _ in range(2):
        assert tvcheck(*BACKEND, "--expect=tvcheck.yaml").exit_code == 0
        tvcheck(*BACKEND, "--json=tvcheck.json")


def test_a_misspelt_operator_in_known_failures_is_noted_in_a_narrowed_run():
    Path("k.yaml").write_text("- {reason: r, op: [add, clmap]}")
    said = tvcheck(*BACKEND, "--op=add", "--expect=k.yaml").stderr
    assert 'k.yaml:1:3: no case here: unknown operator "clmap"; did you mean "clamp"?' in said


def test_settings_that_are_passed_over_are_named():
    Path("tvcheck.toml").write_text('backend = "cpu"\noption = ["a=1"]')
    assert "from tvcheck.toml, but not its backend, option" in tvcheck(*BACKEND).stdout


@pytest.mark.parametrize("place", ["tvcheck.toml", "run/mine/tvcheck.toml"])
def test_settings_above_the_folder_or_beside_the_backend_stop_the_run(place, monkeypatch):
    Path("run/mine").mkdir(parents=True)
    Path(place).write_text('require = ["PRO-INT"]')
    monkeypatch.chdir("run")
    backend = backend_file(Path("mine"), "def run(node, inputs): return inputs[0] + inputs[1]")
    options = "../vectors", "--backend", backend, "-k", ADD.id
    result = tvcheck(*options)
    assert (result.exit_code, "tvcheck.toml: settings are read only" in result.stderr) == (2, True)
    assert tvcheck(*options, "--no-config").exit_code == 0


@pytest.mark.parametrize("typed", ["mine.py:run", "./mine.py:run", "mine:run"])
def test_the_files_options_apply_to_its_backend_even_if_that_is_typed(typed):
    source = """
        def run(node, inputs, error="0", other=""):
            return inputs[0] + inputs[1] + int(error)
    """
    backend_file(Path(), source)
    Path("tvcheck.toml").write_text('backend = "mine.py:run"\noption = ["error=1"]')
    assert not passes("-k", ADD.id, "--backend", typed, "--option=other=1")
    assert passes("-k", ADD.id, "--option=error=0")


def test_one_backend_has_many_spellings():
    assert is_same_backend("kernels:vectors/", f"kernels:{Path.cwd()}/vectors")
    assert is_same_backend("exec:python mine.py -v", "exec:python ./mine.py -v")
    assert not is_same_backend("exec:python mine.py -v", "exec:python mine.py")
    assert not is_same_backend("mine.py:run", "vectors/mine.py:run")
    assert not is_same_backend("cpu", "opencl")


def test_each_selected_profile_must_run_but_is_judged_before_narrowing():
    both = *BACKEND, "--profile=PRO-INT,PRO-FP"
    assert passes(*both, "-k", ADD.id) and passes(*both, "--shard=1/7")
    assert "--profile EXT-FFT: nothing ran" in reasons(*both, "--profile=EXT-FFT")
    plant({spot(ADD_FLOAT): "decline"})
    assert "--profile PRO-FP: nothing ran, since the backend takes none" in reasons(*both)


def test_a_chosen_mode_in_which_nothing_ran_fails_the_run():
    assert "--mode validate: nothing ran" in reasons(*BACKEND, "--mode=validate")


def test_a_mode_that_is_no_longer_promised_fails_against_the_baseline():
    tvcheck(*BACKEND[:2], "--json=before.json")
    with Path("mine.py").open("a") as file:
        file.write("Planted.modes = {'plain'}")
    assert "no longer promises the mode repeat" in reasons(*BACKEND[:2], "--baseline=before.json")
    Path("mine.py").rename("renamed.py")
    assert "no longer promises" in reasons("--backend=renamed.py:Planted", "--baseline=before.json")


def test_a_chosen_mode_that_failed_in_the_baseline_must_run_again():
    plant({spot(ADD, "small"): "1"})
    tvcheck(*BACKEND[:3], "strided", "--json=before.json")
    plant({})
    assert "the mode strided failed in" in reasons(*BACKEND[:2], "--baseline=before.json")


def test_an_infer_of_the_users_is_checked_without_a_promise():
    source = INFERS.replace("validate", "plain") % "raise NotImplementedError"
    assert "validate" in Backend.load(backend_file(Path(), source, "Mine")).modes
    assert Backend(type("Narrow", (Cpu,), {"modes": {"plain"}})).modes == ("plain",)


def test_a_function_keeps_its_modes_when_it_is_given_options():
    def run(node, inputs, tile): ...

    run.modes = {"inplace"}
    assert Backend(run, {"tile": "4"}).modes == ("plain", "inplace")


def test_a_module_beside_the_backend_may_not_lose_to_a_loaded_one():
    Path("kernels").mkdir()
    Path("kernels/operator.py").write_text("def add(a, b): return a - b")
    source = "from operator import add\ndef run(node, inputs): return add(*inputs)"
    result = tvcheck("--backend", backend_file(Path("kernels"), source), "-k", ADD.id)
    assert (result.exit_code, "Python imports operator from" in result.stderr) == (2, True)


def test_an_installed_copy_serves_only_while_it_equals_the_current_folders(monkeypatch):
    for folder in (Path("ours"), Path("installed/ours")):
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text("from ours.kernel import run")
        (folder / "kernel.py").write_text("def run(node, inputs): return inputs[0] + inputs[1]")
    monkeypatch.syspath_prepend(Path("installed").resolve())
    assert tvcheck("--backend=ours:run", "-k", ADD.id).exit_code == 0
    Path("ours/kernel.py").write_text("def run(node, inputs): return inputs[0]")
    result = tvcheck("--backend=ours:run", "-k", ADD.id)
    assert (result.exit_code, "Python imports ours.kernel from" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("modes = {'validate'}", "has no method infer"),
        ("def prepare_grpah(self, graph): ...", "name it prepare_graph"),
        ("def prepareGraph(self, graph): ...", "name it prepare_graph"),
        ("Differences = staticmethod(lambda node, inputs: ())", "name it differences"),
        ("Modes = 'inplace'", "name it modes"),
        ("MODES = {'inplace'}", "name it modes"),
        ("modes: {'inplace'}", "modes has no value"),
        ("def __init__(self): modes = {'inplace'}", "write self.modes"),
    ],
)
@pytest.mark.parametrize("base", ["pass", "modes = {'plain'}; prepare_graph = differences = print"])
def test_a_member_that_would_go_unread_is_refused(member, words, base):
    source = f"class Base: {base}\n"
    source += (
        f"class Mine(Base):\n    mode = 'fast'\n    def prepare(self, node): ...\n    {member}"
    )
    result = tvcheck("--backend", backend_file(Path(), source, "Mine"))
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_helper_beside_or_beneath_the_right_name_is_not_refused():
    with Path("mine.py").open("a") as file:
        file.write(
            "Planted.ALL_MODES, Planted.difference = {'strided'}, print\n"
            "class Mine(Planted): modes, differences, prepare_node = {'plain'}, print, print"
        )
    assert passes("--backend=mine.py:Mine")


def test_a_constructor_may_use_a_variable_named_modes():
    with Path("mine.py").open("a") as file:
        file.write(
            "class Mine(Planted):\n"
            "    def __init__(self): super().__init__(); modes = {'plain'}; self.modes = modes"
        )
    assert passes("--backend=mine.py:Mine")


def test_an_option_that_would_be_ignored_is_refused():
    assert "takes one value" in tvcheck(*BACKEND, "-k", "int32", "-k", "float32").stderr
    assert "takes no device" in tvcheck(*BACKEND, "--device=gpu").stderr
    with Path("mine.py").open("a") as file:
        file.write("assert os.environ['TVCHECK_DEVICE'] == 'gpu'")
    assert passes(*BACKEND, "--device=gpu")


@pytest.mark.parametrize(
    "words",
    [
        "--backend=cpu",
        "--expect=a --expect=b",
        "--shard=1/2 --shard=2/2",
        "-j1 --jobs=2",
        "--option=a=1 --option=a=2",
        "--device=a --option=device=b",
    ],
)
def test_an_option_with_two_values_is_refused(words):
    result = tvcheck(*BACKEND, *words.split())
    assert (result.exit_code, "takes one value" in result.stderr) == (2, True), result.stderr


def test_an_option_may_repeat_its_value():
    assert passes(*BACKEND, *BACKEND)


@pytest.mark.parametrize("command", ["build", "export", "import"])
def test_the_generator_refuses_two_values_too(command):
    assert "--output takes one value" in tvgen(command, "-o", "a", "-o", "b").stderr


def test_pytest_refuses_two_sets_of_arguments():
    command = [sys.executable, "-m", "pytest", "--tvcheck=--backend cpu", "--tvcheck=--op add"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "takes one value" in done.stderr) == (4, True)


def test_a_required_profile_that_another_filters_away_fails_the_run():
    options = *BACKEND, "--op=add", "--profile=PRO-FP"
    assert "--profile PRO-FP leaves it no case" in reasons(*options, "--require=PRO-INT")
    Path("tvcheck.toml").write_text('require = ["PRO-INT"]')
    assert passes(*options)


def test_modes_beside_the_backend_are_refused(monkeypatch):
    source = 'modes = {"strided"}\nclass Mine:\n    def prepare(self, node): pass\n'
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)
    with pytest.raises(UserError, match="move it into the class"):
        Backend.load(backend_file(Path(), source, "Mine"))
    beside_another = backend_file(Path(), f"{source}class Other(Mine):\n    modes = modes", "Mine")
    assert Backend.load(beside_another).modes == ("plain", "repeat")
