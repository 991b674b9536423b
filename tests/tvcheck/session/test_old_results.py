"""Old results never stand for new code, and no file of the user's is lost to a new run."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from building import build
from checking import backend_file, started, tvcheck
from planted import BACKEND, REPORTS, passes, plant, reasons, spot, verdict
from tiny_suites import ADD, NODES, write_suite
from tvcheck import cli
from tvcore.errors import UserError

COMMAND = sys.executable, "-m", "tvcheck", "-j1"
# It reads a module and a file only once it runs, and kills the command at its first clamp.
LAZY = """
    import os, time
    def run(node, inputs):
        if node.op == "clamp" and os.path.exists("deadly"):
            os.remove("deadly")
            while open("r.json.journal").read().count('"task"') < 4:
                time.sleep(0.01)
            os.kill(os.getppid(), 9)
        if node.op != "add":
            raise NotImplementedError
        try:
            import fast as helper
        except ImportError:
            import helper
        with open("log", "a") as log, open("kernel.txt") as kernel:
            log.write("add ")
            return inputs[0] + inputs[1] + helper.ERROR + int(kernel.read())
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), NODES)
    plant({})


@pytest.mark.parametrize("changed", [None, "mine.py", "helper.py", "kernel.txt", "fast.py"])
def test_resume_starts_afresh_if_any_of_the_backends_code_has_changed(changed):
    options = "--backend", backend_file(Path(), LAZY), "--mode=plain", "--json=r.json", "--resume"
    for name, text in {"helper.py": "ERROR = 0", "kernel.txt": "0", "deadly": ""}.items():
        Path(name).write_text(text)
    assert started([*COMMAND, *options]).returncode == -9
    Path("log").write_text("")
    if changed == "fast.py":
        Path(changed).write_text("ERROR = 1")
    elif changed:
        # The same size and time must not pass for the same content.
        path, before = Path(changed), Path(changed).stat()
        path.write_text(path.read_text().replace("0", "1"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = tvcheck(*options)
    assert (result.exit_code, "add" in Path("log").read_text()) == (bool(changed), bool(changed))
    assert ("starting afresh" if changed else "going on after") in result.stderr


@pytest.mark.parametrize(
    ("reads", "changed"),
    [
        ("subprocess.run('sh tools/build.sh', shell=True)", "tools/build.sh"),
        ("subprocess.run(['sh', 'build.sh'], cwd='tools')", "tools/flags"),
        ("os.system('cd tools && sh build.sh > log')", "tools/beside.h"),
        ("os.system('cat kernels/*.txt')", "kernels/new.txt"),
        ("glob.glob('kernels/*.txt')", "kernels/new.txt"),
        ("os.listdir('kernels')", "kernels/new.txt"),
        ("glob.glob('*.txt')", "new.txt"),
        ("os.path.exists('tools/tuned.cfg')", "tools/tuned.cfg"),
        ("__import__('pathlib').Path('tuned').is_file()", "tuned"),
        ("with __import__('contextlib').suppress(OSError): open('tuned')", "tuned"),
    ],
)
def test_resume_sees_what_a_script_names_and_what_a_folder_holds(reads, changed):
    source = f"""
        import glob, os, subprocess
        def run(node, inputs):
            if node.op != "add":
                os.kill(os.getppid(), 9 * ('"task"' in open("r.json.journal").read()))
                raise NotImplementedError
            {reads}
            return inputs[0] + inputs[1]
    """
    options = "--backend", backend_file(Path(), source), "--mode=plain", "--json=r.json", "--resume"
    for name in ("tools/build.sh", "tools/flags", "tools/beside.h", "kernels/old.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("test -f flags")

    def start():
        return subprocess.run([*COMMAND, *options], capture_output=True, text=True).stderr

    start()
    Path("r.json.previous").touch()
    assert "going on after" in start()
    Path(changed).write_text("true")
    assert "starting afresh" in start()


def test_shards_that_used_different_files_are_not_merged():
    options = "--backend", backend_file(Path(), LAZY), "--mode=plain"
    Path("kernel.txt").write_text("0")
    for index in (1, 2):
        Path("helper.py").write_text(f"ERROR = 0  # Version {index}")
        assert tvcheck(*options, f"--shard={index}/2", f"--json={index}.json").exit_code == 0
    assert "another ./helper.py" in tvcheck("--merge=1.json", "--merge=2.json").stderr


def test_a_merge_needs_the_code_and_the_settings_that_the_shards_had():
    Path("tvcheck.toml").write_text('op = ["add"]')
    for index in (1, 2):
        tvcheck(*BACKEND, f"--shard={index}/2", f"--json={index}.json")
    merge = "--merge=1.json", "--merge=2.json"
    Path("tvcheck.toml").write_text('op = ["add", "clamp"]')
    assert "did not run with the settings that tvcheck.toml has" in tvcheck(*merge).stderr
    Path("tvcheck.toml").write_text('jobs = 2\nop = ["add"]')
    assert passes(*merge)
    plant({spot(ADD, "small"): "1"})
    assert reasons(*merge) == "./faults.json has changed since the shards ran; run them again"
    Path("faults.json").unlink()  # The merge needs no backend.
    assert passes(*merge)


def test_a_merge_sees_code_that_came_or_went_and_nothing_else():
    source = """
        import os
        [open(f"{top}/{name}").read() for top, _, names in os.walk("k") for name in names]
        os.listdir()
        try:
            import fast
        except ImportError:
            pass
        def run(node, inputs):
            return inputs[0] + inputs[1]
    """
    options = "--backend", backend_file(Path(), source), "--mode=plain", "--op=add"

    def create(name):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()

    for name in ("k/a.cl", "k/b.cl", "k/a.ptx", "k/empty/.keep"):
        create(name)
    tvcheck(*options, "--json=whole.json")
    Path("shards").mkdir()
    for index in (1, 2):
        tvcheck(*options, f"--shard={index}/2", f"--json=shards/{index}.json")
    for name in ("job.log", "k/notes.md", "k/_old/c.cl", "repro/1/repro.py", "repro/1/a.cl"):
        create(name)
    assert passes("--merge=shards") and Path("r.json").read_text() == Path("whole.json").read_text()
    for name in ("k/c.cl", "k/c.yaml", "k/c.ptx", "k/empty/c.cl", "k/new/deep/c.cl", "fast.py"):
        create(name)
        assert "has been added since the shards ran" in reasons("--merge=shards"), name
        Path(name).unlink()
    Path("k/a.cl").unlink()
    assert reasons("--merge=shards").startswith("./k/a.cl has been removed")
    shutil.rmtree("k")  # The merge needs no backend.
    assert passes("--merge=shards")


def test_a_merge_from_another_folder_sees_changed_code(tmp_path_factory, monkeypatch):
    source = Path("mine.py").absolute()
    source.write_text("import os\nos.path.exists('tuned')\n" + source.read_text())
    away = tmp_path_factory.mktemp("away")
    shutil.copytree("vectors", away / "vectors")
    for index in (1, 2):
        tvcheck(*BACKEND, f"--shard={index}/2", f"--json={away}/{index}.json")
    monkeypatch.chdir(away)
    merge = "--merge=1.json", "--merge=2.json"
    assert passes(*merge)
    source.with_name("tuned").touch()
    assert reasons(*merge).startswith("./tuned has been added")
    source.write_text("# Edited")
    assert reasons(*merge).startswith("./mine.py has changed")


@pytest.mark.parametrize(
    ("flags", "edited"),
    [
        ("-omine/runner", "backend.c"),
        ("-s -omine/runner", "backend.c"),
        ("-flto -orunner", "tvrunner.c"),
        ("-orunner", "tvrunner.h"),
    ],
)
def test_a_runner_that_was_not_compiled_again_fails(flags, edited):
    tvcheck("--init", "c", "mine")
    command = ["cc", "-pthread", "mine/backend.c", "mine/tvrunner.c", *flags.split()]
    options = f"--backend=exec:./{flags.partition('-o')[2]}", "--mode=plain"
    subprocess.run(command, check=True)
    time.sleep(1.1)  # Less is taken for one copy of a whole folder.
    Path("mine/other.c" if flags.startswith("-o") else "other.c").touch()
    assert passes(*options)
    Path("mine", edited).touch()
    assert reasons(*options).startswith(f"mine/{edited} has changed since")
    subprocess.run(command, check=True)
    assert tvcheck(*options, "--json=1.json").exit_code == 0
    Path("mine", edited).write_text("/* Edited */")
    assert reasons("--merge=1.json").startswith(f"./mine/{edited} has changed since the shards")


def test_sources_and_headers_are_found_anywhere_in_the_project():
    files = {
        "src/kernels/one.c": '#include "one.h"\n#include <lib/two.h>\n#include <limits.h>',
        "headers/one.h": "",
        "third/include/lib/two.h": "",
        "unused/limits.h": "",
        "old/tvrunner.c": "",
        "build/release/.keep": "",
    }
    tvcheck("--init", "c", "src/runner")
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    sources = "src/runner/backend.c", "src/runner/tvrunner.c", "src/kernels/one.c"
    flags = "-pthread", "-Iheaders", "-Ithird/include", "-obuild/release/runner"
    subprocess.run(["cc", *sources, *flags], check=True)
    options = "--backend=exec:build/release/runner", "--mode=plain"
    time.sleep(1.1)
    Path("unused/limits.h").touch()
    Path("old/tvrunner.c").touch()
    assert passes(*options)
    for name in ("third/include/lib/two.h", "headers/one.h", "src/kernels/one.c"):
        Path(name).touch()
        assert reasons(*options).startswith(f"{name} has changed since")


def test_a_runner_is_held_to_the_source_that_it_names_from_its_build_folder(monkeypatch):
    tvcheck("--init", "c", "mine")
    for name in ("CMakeLists.txt", "build/Makefile", "mine/one.c", "mine/avx2/one.c"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    monkeypatch.chdir("build")
    Path("../mine/avx2/one.c").write_text("int one;")
    sources = (f"../mine/{name}.c" for name in ("backend", "tvrunner", "avx2/one"))
    subprocess.run(["cc", "-g", "-pthread", *sources, "-orunner"], check=True)
    options = "../vectors", "--backend=exec:./runner", "--mode=plain"
    time.sleep(1.1)
    Path("../mine/one.c").touch()
    assert passes(*options)
    Path("../mine/avx2/one.c").touch()
    assert "mine/avx2/one.c has changed since" in reasons(*options)


def test_a_library_that_was_not_compiled_again_fails(monkeypatch):
    Path("k.c").write_text("int one(void) { return 1; }")
    subprocess.run(["cc", "-shared", "k.c", "-o", "libk.so"], check=True)
    loads = "import ctypes\nctypes.CDLL('./libk.so')\n"
    Path("mine.py").write_text(loads + Path("mine.py").read_text())
    assert passes(*BACKEND)
    time.sleep(1.1)
    Path("k.c").touch()
    assert reasons(*BACKEND).startswith("k.c has changed since libk.so was built")
    source = "import ctypes; ctypes.CDLL('../libk.so')\ndef run(_, inputs): return sum(inputs)"
    Path("tests").mkdir()
    monkeypatch.chdir("tests")
    options = "../vectors", "--op=add", "--backend", backend_file(Path(), source)
    assert "k.c has changed since" in reasons(*options)


def test_a_new_module_fails_a_merge_only_if_the_backend_would_import_it():
    Path("mine.py").write_text(
        "try: import fast\nexcept ImportError: pass\n" + Path("mine.py").read_text()
    )
    tvcheck(*BACKEND, "--json=1.json")
    Path("plot.py").touch()
    assert passes("--merge=1.json")
    Path("fast").mkdir()
    Path("fast/__init__.py").touch()
    assert reasons("--merge=1.json").startswith("./fast has been added")


def test_resume_starts_afresh_in_another_environment(monkeypatch):
    def fail(*_):
        raise UserError("the disk is full")

    monkeypatch.setattr(cli.files, "write_report", fail)  # So the journal stays.
    options = *BACKEND, "--json=r.json", "--resume"
    tvcheck(*options)
    monkeypatch.setenv("CI_JOB_ID", "2")
    assert "going on after" in tvcheck(*options).stderr
    monkeypatch.setenv("KERNEL_VARIANT", "secret")
    assert "afresh, since the variable KERNEL_VARIANT has changed" in tvcheck(*options).stderr
    assert "secret" not in Path("r.json.journal").read_text()


def test_a_file_in_a_reports_way_is_kept():
    Path("r.xml").write_text("<project/>")
    assert passes(*BACKEND) and passes(*BACKEND)
    assert [path.read_text() for path in Path().glob("*.replaced*")] == ["<project/>"]


def test_shards_of_different_code_are_not_merged():
    tvcheck(*BACKEND, "--shard=1/2", "--json=1.json")
    Path("mine.py").write_text(Path("mine.py").read_text() + "# Edited\n")
    tvcheck(*BACKEND, "--shard=2/2", "--json=2.json")
    assert "another version of the backend" in tvcheck("--merge=1.json", "--merge=2.json").stderr


@pytest.mark.parametrize(
    "slip",
    ["--backend=gone.py:run", "--require=PRO-ITN", "--no-such-option", "missing_suite", "--json=b"],
)
def test_a_run_that_cannot_start_leaves_no_earlier_report(slip):
    assert passes(*BACKEND)
    green = Path("r.json").read_text()
    assert tvcheck(*([] if "gone" in slip else BACKEND), *REPORTS, slip).exit_code == 2
    assert sorted(path.suffix for path in Path().glob("r.*")) == [".previous"] * 3
    assert Path("r.json.previous").read_text() == green


def test_a_broken_settings_file_leaves_no_earlier_report():
    Path("tvcheck.toml").write_text('junit = "r.xml"\n')
    assert tvcheck(*BACKEND).exit_code == 0
    Path("tvcheck.toml").write_text('junit = "r.xml"\njobs = one')
    assert (tvcheck(*BACKEND).exit_code, Path("r.xml").exists()) == (2, False)


def test_a_report_can_be_its_own_baseline_across_a_run_that_cannot_start():
    assert passes(*BACKEND)
    assert tvcheck("--backend=gone.py:run", "--baseline=r.json", *REPORTS).exit_code == 2
    plant({spot(ADD, "small"): "1"})
    changes = verdict(*BACKEND, "--baseline=r.json")["baseline"]
    assert (changes["path"], changes["newly_failing"][0]["id"]) == ("r.json", ADD.id)
    assert not list(Path().glob("*.previous"))


def test_a_suite_older_than_its_spec_runs_and_says_so():
    Path("s.yaml").write_text("extends: add\ncases:\n  - {T: int32, shape: [4]}\n")
    build(Path("own"), "s.yaml")
    assert "outdated" not in tvcheck("own", *BACKEND).stdout
    Path("s.yaml").write_text("extends: add\ncases:\n  - {T: int32, shape: [5]}\n")
    result = tvcheck("own", *BACKEND)
    assert (result.exit_code, "outdated    s.yaml changed" in result.stdout) == (0, True)
    assert result.stdout.count("; outdated suite, without the changes to s.yaml;")


def test_a_pasted_rerun_line_and_a_rerun_leave_the_settings_files_report():
    plant({spot(ADD, "small"): "1"})
    Path("tvcheck.toml").write_text('backend = "mine.py:Planted"\njson = "all.json"')
    tvcheck()
    whole = Path("all.json").read_text()
    rerun = shlex.split(json.loads(whole)["groups"][0]["rerun"])[1:]
    assert tvcheck(*rerun).exit_code == tvcheck("--rerun-failed=all.json").exit_code == 1
    assert Path("all.json").read_text() == whole


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("known.json", "--expect=known.json --json"),
        ("old.json", "--rerun-failed=old.json --json"),
        ("old.json", "--baseline=old.json --junit"),
        ("vectors/manifest.json", "--json"),
        ("mine.py", "--html"),
    ],
)
def test_a_report_never_replaces_an_input(path, options):
    Path("known.json").write_text('[{"reason": "r", "op": "sub"}]')
    plant({spot(ADD, "small"): "1"})
    tvcheck(*BACKEND, "--json=old.json")
    before = Path(path).read_bytes()
    result = tvcheck(*BACKEND, *options.split(), path)
    assert (result.exit_code, Path(path).read_bytes()) == (2, before)
    assert "another name" in result.stderr


def test_an_error_in_the_diagnosis_loses_no_result(monkeypatch):
    monkeypatch.setattr(cli, "diagnose", lambda *_: 1 // 0)
    plant({spot(ADD, "small"): "1"})
    report = verdict(*BACKEND)
    assert (report["summary"]["fail"], report["groups"][0]["smallest"]["id"]) == (1, ADD.id)


def test_a_report_on_standard_output_stands_alone():
    done = subprocess.run([*COMMAND, *BACKEND, "--json=/dev/stdout"], capture_output=True)
    assert json.loads(done.stdout)["summary"]["pass"] == 5 and b"PASS" in done.stderr


@pytest.mark.parametrize("faults", [{}, {spot(ADD, "small"): "1"}])
def test_a_closed_pipe_changes_no_exit_status_and_leaves_no_journal(faults):
    plant(faults)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *BACKEND, "--json=r.json"], stdout=writer)
    os.close(writer)
    assert (done.returncode, Path("r.json.journal").exists()) == (len(faults), False)


def test_pytest_leaves_no_earlier_report_and_keeps_the_baseline():
    Path("tvcheck.toml").write_text('json = "r.json"\njunit = "r.xml"')
    assert tvcheck(*BACKEND).exit_code == 0
    plant({spot(ADD): "decline"})
    arguments = f"--tvcheck={' '.join(BACKEND)} --baseline r.json"
    assert subprocess.run([sys.executable, "-m", "pytest", arguments]).returncode == 1
    assert sorted(path.suffix for path in Path().glob("r.*")) == [".previous"] * 2


@pytest.mark.parametrize("name", ["r.json.previous", "r.json.journal"])
def test_a_file_in_the_way_of_a_journal_or_an_earlier_report_is_kept(name):
    Path(name).write_text("mine")
    assert passes(*BACKEND) and passes(*BACKEND, "--resume")
    assert [path.read_text() for path in Path().glob("*.replaced*")] == ["mine"]


def test_an_input_named_like_an_earlier_report_is_not_removed():
    tvcheck(*BACKEND, "--json=r.json.previous")
    assert tvcheck(*BACKEND, "--baseline=r.json.previous", *REPORTS).exit_code == 2
    assert Path("r.json.previous").exists()
