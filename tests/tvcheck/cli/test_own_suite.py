"""With no suite, tvcheck has one built for the backend."""

import json
import os
import shlex
import shutil
from pathlib import Path
from textwrap import indent

import pytest
import yaml

from building import build, tvgen
from checking import tvcheck
from tvcheck.session import own_suite
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import built_in_folder, changed_specs

MINE = """\
import numpy as np

def run(node, inputs):
    result = np.abs(inputs[0])
    FAULT
    return result

run.takes = {"op": "abs", "types": "int32", "when": "output.size % 6 == 0"}
"""
SMOKE = "mine.py:run", "--tier=smoke", "--mode=plain"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    write()


def write(fault="", old="", new=""):
    Path("mine.py").write_text(MINE.replace("FAULT", fault).replace(old, new))


def test_an_empty_folder_gets_the_standard_tier_once_and_an_edit_builds_nothing():
    first = tvcheck("mine.py:run", "--mode=plain", "--json=r.json")
    assert first.exit_code == 0 and "building the standard tier for abs" in first.stderr
    assert "abs, by when: output.size % 6 == 0" in " ".join(first.stdout.split())
    assert "within the kernels' types and conditions" in first.stdout.splitlines()[-1]
    report = json.loads(Path("r.json").read_text())
    assert report["summary"]["pass"] > 50 and not report["summary"].get("unsupported")
    assert not Path("vectors").exists()

    write("result.flat[-1] += result.size == 18")
    again = tvcheck("mine.py:run", "--mode=plain")
    assert again.exit_code == 1 and "building" not in again.stderr
    rerun = next(line for line in again.stdout.splitlines() if line.startswith("  rerun"))
    assert "1 fail; 1 case" in tvcheck(*shlex.split(rerun)[2:]).stdout


def test_a_changed_condition_gets_another_suite_and_one_that_never_holds_fails_the_run():
    assert tvcheck(*SMOKE).exit_code == 0
    write(old="% 6 == 0", new="< 0")
    result = tvcheck(*SMOKE)
    assert result.exit_code == 1 and "building" in result.stderr
    assert '"output.size < 0" holds for no abs case' in " ".join(result.stdout.split())


def test_a_cache_that_has_lost_files_is_built_again(cache):
    tvcheck(*SMOKE)
    for path in cache.rglob("*.safetensors"):
        path.unlink()
    result = tvcheck(*SMOKE)
    assert result.exit_code == 0 and "building" in result.stderr


@pytest.mark.parametrize(
    "words", [("mine.py:run", "--shard=1/1"), ("--merge=shards",), ("--results=out",), ("--audit",)]
)
def test_a_lost_suite_never_turns_into_another(words):
    result = tvcheck(*words)
    assert result.exit_code == 2 and "needs a stored suite" in result.stderr
    assert "building" not in result.stderr


def test_a_named_or_damaged_suite_is_never_replaced():
    assert "no such suite" in tvcheck("vectors", "--backend=mine.py:run").stderr
    Path("vectors/abs").mkdir(parents=True)
    assert "not a suite" in tvcheck("mine.py:run").stderr


def test_a_stored_suite_serves_shards_until_the_kernel_takes_something_else():
    assert tvcheck(*SMOKE[:2], "--build=vectors").exit_code == 0
    assert tvcheck("mine.py:run", "--shard=1/2").exit_code == 0
    assert tvcheck("--backend=cpu").exit_code == 0
    gone = "run.takes", "unused"
    for old, new in (('"int32"', '["int32", "float32"]'), ('"abs"', '["abs", "clz"]'), gone):
        write(old=old, new=new)
        result = tvcheck("mine.py:run")
        assert result.exit_code == 1 and "--build vectors" in " ".join(result.stdout.split())


def test_a_stored_suite_does_not_stand_for_an_edited_reference():
    text = """import tvcheck
def reference(x): return x * 2
@tvcheck.kernel(reference=reference, types="float32")
def twice(x): return x + x
"""
    Path("twice.py").write_text(text)
    assert tvcheck("twice.py", "--tier=smoke", "--build=vectors").exit_code == 0
    assert tvcheck("twice.py").exit_code == 0
    Path("twice.py").write_text(text.replace("x * 2", "x * 3"))
    result = tvcheck("twice.py")
    assert result.exit_code == 1 and "reference or specs have changed" in result.stdout


def test_a_general_suite_is_held_to_the_conditions(smoke):
    write("assert result.size % 3 == 0", "% 6", "% 3")
    result = tvcheck(smoke.folder, "--backend=mine.py:run", "--op=abs")
    assert result.exit_code == 0 and "unsupported" in result.stdout.splitlines()[-1]
    assert "abs, by when: output.size % 3 == 0" in " ".join(result.stdout.split())


@pytest.mark.slow
def test_require_gets_the_whole_profile_whatever_the_backend_takes():
    result = tvcheck(*SMOKE, "--require=EXT-FFT", "--json=r.json")
    results = json.loads(Path("r.json").read_text())["results"]
    assert result.exit_code == 1
    assert {each["op"] for each in results if each["status"] == "fail"} == {"fft2d", "rfft2d"}


def test_a_misspelt_operator_fails_the_run_before_anything_is_built():
    write(old='"abs"', new='"absolute"')
    result = tvcheck(*SMOKE)
    assert result.exit_code == 1 and "building" not in result.stderr
    assert 'mine.py:3:1: unknown operator "absolute"' in " ".join(result.stdout.split())


def test_a_profile_outside_the_kernels_types_is_named():
    result = tvcheck(*SMOKE, "--profile=PRO-FP")
    assert result.exit_code == 1
    assert "PRO-FP within the kernels' operators and types" in " ".join(result.stdout.split())


def test_specs_that_a_stored_suite_was_not_built_from_are_refused():
    Path("shapes.yaml").write_text("extends: abs\n")
    tvcheck(*SMOKE[:2], "--build=vectors")
    result = tvcheck("mine.py:run", "--specs=shapes.yaml")
    assert result.exit_code == 2 and "first run: tvgen build shapes.yaml" in result.stderr


def test_a_folder_that_is_no_suite_is_not_built_into():
    result = tvcheck(*SMOKE[:2], "--build=.")
    assert result.exit_code == 2 and result.stderr.endswith("; name a new or empty folder\n")


def test_only_old_suites_make_way_and_only_beyond_the_limit(cache, monkeypatch):
    tvcheck(*SMOKE, "--json=r.json")
    home = Path(json.loads(Path("r.json").read_text())["suite"]["path"]).parent
    old = Path(shutil.copytree(home, home.with_name("old")))
    os.utime(old / "lock", (0, 0))
    own_suite._evict(home.parent)
    assert old.exists()
    monkeypatch.setattr(own_suite, "_MOST_BYTES", 0)
    own_suite._evict(home.parent)
    assert not old.exists() and Suite.open(home / "suite").parts


FIND = "extends: abs\ncases:\n  - {T: int32, shape: [7, 666]}\n"
LARGE_FAULT = "result += result.size == 7 * 666"


def save_find(folder="."):
    Path(folder, "tvgen-found").mkdir(parents=True)
    Path(folder, "tvgen-found/abs_1.yaml").write_text(FIND)


def test_a_stored_suite_does_not_pass_without_a_later_find(tmp_path):
    assert tvcheck(*SMOKE[:2], "--build=vectors").exit_code == 0
    assert "outdated" not in tvcheck("mine.py:run", "--mode=plain", "--json=r.json").stdout
    save_find()
    for words in (["mine.py:run"], ["mine.py:run", "--shard=1/2"], ["--merge=r.json"]):
        result = tvcheck(*words)
        said = " ".join(result.stdout.split())
        assert result.exit_code == 1 and "outdated suite" in said
        assert "such as tvgen-found/abs_1.yaml; build it again with --build vectors" in said
    assert tvcheck("mine.py:run", "-k", "abs/").exit_code == 0
    moved = shutil.copytree("vectors", tmp_path / "cache" / "moved")
    assert tvcheck(moved, "--backend=mine.py:run").exit_code == 1
    assert tvcheck(*SMOKE[:2], "--build=vectors").exit_code == 0
    result = tvcheck("mine.py:run")
    assert result.exit_code == 0 and "outdated" not in result.stdout
    write(LARGE_FAULT)
    assert "shape=7x666" in tvcheck("mine.py:run").stdout


def test_finds_run_from_any_folder_and_two_projects_keep_theirs_apart(tmp_path, monkeypatch):
    write(LARGE_FAULT)
    for project in ("a", "b"):
        save_find(project)
        Path(project, "src").mkdir()
        shutil.copy("mine.py", Path(project, "src"))
    for folder, path in (("a", "src/"), ("a/src", ""), (".", "a/src/"), ("b", "src/")):
        if folder == "b":
            (tmp_path / "a/tvgen-found/abs_1.yaml").rename(tmp_path / "a/tvgen-found/abs_2.yaml")
        monkeypatch.chdir(tmp_path / folder)
        result = tvcheck(f"{path}mine.py:run", *SMOKE[1:])
        assert result.exit_code == 1 and "shape=7x666" in result.stdout
        assert "outdated" not in result.stdout


def test_a_suite_of_own_specs_is_not_passed_over_from_another_folder(monkeypatch):
    Path("shapes.yaml").write_text(FIND)
    build(Path("vectors"), "shapes.yaml")
    save_find()  # It extends a spec that this suite was not meant to hold.
    assert tvcheck("mine.py:run").exit_code == 0
    monkeypatch.chdir("tvgen-found")
    result = tvcheck("../mine.py:run")
    assert result.exit_code == 2 and "vectors: this suite has your own specs" in result.stderr


def test_a_type_that_passed_in_the_baseline_may_not_leave_a_fitted_suite():
    assert tvcheck(*SMOKE, "--json=r.json").exit_code == 0
    rolling = *SMOKE, "--json=r.json", "--baseline=r.json"
    write(old='"int32"', new='["int32", "float32"]')
    assert tvcheck(*rolling).exit_code == 0
    write()
    result = tvcheck(*rolling)
    assert result.exit_code == 1 and "abs on float32 passed there" in result.stdout


def save_shapes(text=FIND):
    Path("specs").mkdir()
    Path("specs/shapes.yaml").write_text(text)
    write(LARGE_FAULT)


@pytest.mark.parametrize("named", ["specs", "specs/shapes.yaml"])
def test_a_suite_that_is_built_keeps_the_users_own_shapes(named):
    save_shapes()
    build(Path("vectors"), named)
    result = tvcheck(*SMOKE, "--experiments=0", "--json=r.json")
    assert result.exit_code == 1 and "shape=7x666" in result.stdout
    for _ in range(2):
        assert tvcheck(*SMOKE[:2], "--build=vectors").exit_code == 0
        assert "shape=7x666" in tvcheck("mine.py:run", "--experiments=0").stdout
    shutil.move("specs", "moved")
    result = tvcheck(*SMOKE[:2], "--build=vectors")
    assert result.exit_code == 2 and "which is gone" in result.stderr
    shutil.move("moved", "specs")
    shutil.rmtree("vectors")
    rerun = json.loads(Path("r.json").read_text())["groups"][0]["rerun"]
    assert "1 fail; 1 case" in tvcheck(*shlex.split(rerun)[1:], "--experiments=0").stdout


def test_shapes_above_the_backend_and_the_current_folder_count(monkeypatch):
    save_shapes()
    Path("specs/shapes.yaml").write_text(FIND, encoding="utf-16")
    Path("src").mkdir()
    shutil.move("mine.py", "src")
    monkeypatch.chdir("src")
    result = tvcheck(*SMOKE, "--experiments=0")
    assert result.exit_code == 1 and "shape=7x666" in result.stdout


@pytest.mark.parametrize("is_json", [False, True])
def test_shapes_are_found_in_any_form_of_yaml(is_json):
    save_shapes(json.dumps(yaml.safe_load(FIND)) if is_json else indent(FIND, "    "))
    assert "shape=7x666" in tvcheck(*SMOKE, "--experiments=0").stdout


def test_a_build_that_names_no_specs_does_not_lose_the_users():
    Path("shapes.yaml").write_text(FIND)
    build(Path("vectors"), "shapes.yaml")
    with pytest.raises(AssertionError, match="would lose them"):
        build(Path("vectors"), "--op=abs", "--tier=smoke")
    Path("more.yaml").write_text(FIND.replace("666", "6"))
    assert "removed: the earlier suite's shapes.yaml" in tvgen("build", "more.yaml").stdout


def test_the_settings_files_suite_and_a_folder_of_specs_that_was_never_built_count_too():
    save_shapes()
    Path("specs/api.yaml").write_text("openapi: 3.1.0")
    assert "shape=7x666" in tvcheck(*SMOKE, "--experiments=0").stdout
    shutil.move("specs/shapes.yaml", ".")
    build(Path("elsewhere"), "shapes.yaml")
    Path("tvcheck.toml").write_text('suite = "elsewhere"\nexperiments = 0')
    assert "shape=7x666" in tvcheck(*SMOKE).stdout
    shutil.rmtree("elsewhere")
    save_find("specs")
    assert "shape=7x666" in tvcheck(*SMOKE).stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shapes.yaml", FIND.replace("cases", "case")),
        ("shapes.yaml", FIND.replace("extends", "extend")),
        ("shapes.yaml", FIND.replace("abs", "abss")),
        ("shapes.yaml", FIND.replace("]}", "]")),
        ("shapes.yam", FIND),
    ],
)
def test_a_slip_in_a_file_of_shapes_is_refused(name, text, capfd):
    save_shapes(text)
    Path("specs/shapes.yaml").rename(f"specs/{name}")
    result = tvcheck(*SMOKE)
    assert result.exit_code == 2 and name in result.stderr + capfd.readouterr().err


@pytest.mark.parametrize("slip", [("abs", "negate"), ("int32", "float32"), ("666", "5")])
def test_named_specs_must_give_a_case(slip):
    Path("shapes.yaml").write_text(FIND.replace(*slip))
    result = tvcheck(*SMOKE, "--specs=shapes.yaml")
    assert result.exit_code == 1 and "takes none of its cases" in result.output


def test_a_stored_suite_is_outdated_by_new_shapes_until_it_is_built_again():
    words = "--op=abs", "--tier=smoke"
    build(Path("vectors"), *words)
    save_shapes()
    Path("specs/lint.yaml").write_text("extends: default")
    assert "specs/shapes.yaml" in tvcheck("mine.py:run").stdout.splitlines()[-1]
    for _ in range(2):
        build(Path("vectors"), *words)
        result = tvcheck("mine.py:run", "--experiments=0")
        assert "shape=7x666" in result.stdout and "outdated" not in result.stdout


def test_the_settings_files_specs_are_not_dropped_for_a_stored_suite():
    build(Path("vectors"), "--op=abs", "--tier=smoke")
    Path("abs.yaml").write_text(FIND)  # The suite has a built-in spec of that name.
    Path("other.yaml").write_text(FIND.replace("abs", "negate"))
    Path("tvcheck.toml").write_text('specs = ["other.yaml"]')
    assert tvcheck("mine.py:run").exit_code == 0
    Path("tvcheck.toml").write_text('specs = ["abs.yaml"]')
    assert "the suite was not built from this" in tvcheck("mine.py:run").stderr


@pytest.mark.parametrize("text", [FIND, FIND.replace("extends", "op")])
def test_shapes_that_a_suite_was_not_built_from_are_named(text):
    Path("model.yaml").write_text(FIND.replace("666", "6"))
    build(Path("vectors"), "model.yaml")
    save_shapes(text)
    line = tvcheck("mine.py:run").stdout.splitlines()[-1]
    assert line.endswith(
        "not checked: specs/shapes.yaml, which is not among the suite's specs; "
        "the built-in cases of abs, which the suite lacks"
    )


@pytest.mark.parametrize(
    "name", ["slip.yaml", "spec/shapes.yml", "tests/specs/shapes.yaml", "specs/a.json"]
)
def test_shapes_that_lie_outside_specs_are_named(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(FIND.replace("abs", "Abs.") if "slip" in name else FIND)
    assert tvcheck(*SMOKE).stdout.endswith(f"{name}, which is not among the suite's specs\n")


def test_the_command_that_adds_a_precision_keeps_the_built_in_specs_beside_the_users():
    save_shapes("extends: matmul\ncases: [{T: float32, N: 1, H: 2, C: 3, W: 2}]")
    build(Path("vectors"), "--op=matmul", "--tier=smoke")
    message = tvcheck("--backend=cpu", "--precision=tf32").stderr
    words = shlex.split(message.partition("tvgen build")[2])
    assert words[0] == str(built_in_folder()) and "specs" in words, message


def test_a_ref_that_only_a_suite_names_is_not_run():
    save_shapes("extends: _own\n" + FIND.partition("\n")[2])
    Path("specs/_own.yaml").write_text("extends: abs\nref: own.py:mine")
    Path("specs/own.py").write_text("def mine(x): return abs(x)")
    build(Path("vectors"), "specs")
    result = tvcheck(*SMOKE)
    assert result.exit_code == 2 and "only if you give --specs specs" in result.stderr
    assert "shape=7x666" in tvcheck(*SMOKE, "--specs=specs", "--experiments=0").stdout


def test_no_suite_stands_for_a_reference_whose_data_has_changed():
    text = """import pathlib, tvcheck
def reference(x): return x * int(pathlib.Path("factor").read_text())
@tvcheck.kernel(reference=reference, types="float32")
def twice(x): return x + x
"""
    words = "--mode=plain", "--experiments=0"
    Path("twice.py").write_text(text)
    Path("factor").write_text("2")
    assert tvcheck("twice.py", "--tier=smoke", "--build=stored").exit_code == 0
    result = tvcheck("twice.py", "--tier=smoke", *words)
    assert result.exit_code == 0 and "building" not in result.stderr
    Path("factor").write_text("4")
    result = tvcheck("stored", "--backend=twice.py", *words)
    assert result.exit_code == 1 and "factor, which a reference uses" in result.stdout
    assert "FAIL twice" in tvcheck("twice.py", "--tier=smoke", *words).stdout


def test_caches_that_fill_while_a_ref_runs_do_not_outdate_its_suite():
    Path("ref.py").write_text(
        "import contextlib, pathlib\n"
        "for name in ('memo', 'numba.nbi'):\n"
        "    with contextlib.suppress(OSError): open(name).close()\n"
        "pathlib.Path('new').write_text('1'), pathlib.Path('new').replace('memo')\n"
        "def f(x): return x"
    )
    spec = "op: own\nextends: _unary\nref: ref.py:f\ntypes: [{T: int32}]\naccuracy: exact"
    Path("own.yaml").write_text(spec)
    build(Path("vectors"), "own.yaml", "--tier=smoke")
    Path("numba.nbi").write_text("by another process")
    assert changed_specs(Suite.open(Path("vectors"))) == ()


def test_each_ref_has_its_own_modules_and_a_suite_knows_when_they_change():
    sources = {
        "a": "from helper import K\ndef f(x): return x * 0 + K",
        "b": "def f(x):\n    from helper import K\n    return x * 0 + K",
    }
    for number, (name, source) in enumerate(sources.items(), 1):
        Path(name).mkdir()
        Path(name, "ref.py").write_text(source)
        Path(name, "helper.py").write_text(f"K = {number}")
        spec = f"op: {name}\nextends: _unary\nref: ref.py:f\ntypes: [{{T: int32}}]\n"
        Path(name, f"{name}.yaml").write_text(spec + "accuracy: exact")
    build(Path("vectors"), "a", "b", "--tier=smoke")
    Path("mine.py").write_text("def run(node, x): return x[0] * 0 + 1 + (node.op == 'b')")
    result = tvcheck("mine.py:run", "--mode=plain")
    assert result.exit_code == 0 and "outdated" not in result.stdout
    for name in sources:
        Path(name, "helper.py").write_text("K = 3")
    assert changed_specs(Suite.open(Path("vectors"))) == ("a/helper.py", "b/helper.py")


@pytest.mark.parametrize(
    ("when", "status"),
    [("% 12 == 0", 1), ("% 6 == 0 and output.size != 18", 1), ("% 6 == 1", 1), ("% 3 == 0", 0)],
)
def test_a_narrower_condition_fails_under_a_baseline_and_a_wider_one_does_not(when, status):
    assert tvcheck(*SMOKE, "--json=r.json").exit_code == 0
    write(old="% 6 == 0", new=when)
    for _ in range(2):
        result = tvcheck(*SMOKE, "--json=r.json", "--baseline=r.json")
        assert (result.exit_code, "now takes less" in result.stdout) == (status, bool(status))
