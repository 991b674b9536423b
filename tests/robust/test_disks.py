"""Disks that are full, and folders that cannot be written."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import tvcheck
import tvcore
import tvgen
import tvref
from building import DOUBLING, build, files_of, write_spec
from checking import backend_file
from hardship import run, small_disk, temporary_in
from tiny_suites import ADD, ADD_ROW, binary, write_suite
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import built_in_folder

FULL = "No space left on device"
WRONG = "def run(node, inputs): return inputs[0]"


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk") as mounted:
        yield mounted


def with_ever_more_room(disk, *words):
    """Run tvgen with a page more each time, until it has enough."""
    for pages in count():
        disk.leave(pages)
        done = run("tvgen", *words, "-o", disk.inside / "out", under=disk.under)
        if done.status == 0:
            assert pages > 2
            return
        assert (done.status, FULL in done.output) == (2, True), done.output
        assert done.output.startswith(str(disk.inside / "out"))
        yield


@pytest.mark.tools
def test_a_build_that_fills_the_disk_at_any_point_leaves_the_old_suite(disk, tmp_path):
    before = files_of(write_suite(disk.outside / "out", [ADD]))
    spec = write_spec(tmp_path, DOUBLING.replace("[2, 3]", "[300]"))
    for _ in with_ever_more_room(disk, "build", spec, "-j1"):
        assert files_of(disk.outside / "out") == before
    assert Suite.open(disk.outside / "out").parts == build(tmp_path / "out", spec).parts


@pytest.mark.tools
@pytest.mark.parametrize("format", ["npy", "c"])
def test_an_export_that_fills_the_disk_at_any_point_leaves_the_old_one(disk, tmp_path, format):
    words = "export", write_suite(tmp_path / "suite", [ADD, ADD_ROW]), "--format", format
    assert run("tvgen", *words, "-k2x3", "-o", disk.inside / "out", under=disk.under).status == 0
    before = files_of(disk.outside / "out")
    for _ in with_ever_more_room(disk, *words, "-k", ADD_ROW.id):
        assert files_of(disk.outside / "out") == before


def check(disk, folder, *words, cases=20, jobs=1):
    cases = [binary("add", size, {"ones": ([1], [2], [3])}) for size in range(cases)]
    suite, backend = write_suite(folder / "suite", cases), backend_file(folder, WRONG)
    words = suite, f"-j{jobs}", "--mode=plain", "--backend", backend, *words
    return run("tvcheck", *words, under=disk.under)


@pytest.mark.tools
@pytest.mark.parametrize("pages", [0, 32])
def test_a_journal_that_fills_the_disk_ends_the_run_and_can_be_resumed(disk, tmp_path, pages):
    (disk.outside / "r.json").write_text("earlier")
    disk.leave(pages)
    done = check(disk, tmp_path, "--json", disk.inside / "r.json", cases=250)
    assert (done.status, FULL in done.output, "r.json" in done.output) == (2, True, True)
    assert (disk.outside / "r.json").read_text() == "earlier"
    disk.free()
    done = check(disk, tmp_path, "--json", disk.inside / "r.json", "--resume", cases=250)
    assert (done.status, "no earlier results" in done.output) == (1, pages == 0)
    assert json.loads((disk.outside / "r.json").read_text())["summary"]["fail"] == 250


@pytest.mark.tools
def test_a_report_that_fills_the_disk_is_not_left_half_written_and_costs_no_other(disk, tmp_path):
    disk.leave(1)
    reports = "--json", tmp_path / "r.json", "--junit", disk.inside / "r.xml"
    done = check(disk, tmp_path, *reports, "--html", tmp_path / "r.html")
    assert (done.status, f"r.xml: cannot write the report ({FULL})" in done.output) == (2, True)
    assert [each.name for each in disk.outside.iterdir()] == ["ballast"]
    assert "FAIL add: 20 of 20" in done.output and (tmp_path / "r.html").exists()


@pytest.mark.tools
@pytest.mark.parametrize("option", ["--dump-intermediates", "--repro"])
def test_a_full_disk_under_dumps_or_reproducers_is_no_crash(disk, tmp_path, option):
    disk.leave(1)
    done = check(disk, tmp_path, option, disk.inside / "out")
    assert (done.status, FULL in done.output, "crash" in done.output.lower()) == (2, True, False)


@pytest.mark.tools
def test_a_full_temporary_folder_is_not_the_backends_fault(disk, tmp_path):
    disk.leave(1)
    under = [*disk.under, (temporary_in, disk.inside)]
    done = check(disk._replace(under=under), tmp_path, jobs=2)
    assert (done.status, done.output.startswith(f"{disk.inside}: {FULL}")) == (2, True)


def test_a_right_backend_that_prints_to_a_full_disk_passes(tmp_path):
    backend = backend_file(tmp_path, "def run(n, i): print('x', flush=True); return i[0] + i[1]")
    command = [sys.executable, "-m", "tvcheck", write_suite(tmp_path / "s", [ADD]), "--backend"]
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([*command, backend], stderr=full, check=False).returncode == 0


@pytest.mark.tools
def test_both_commands_work_from_a_read_only_install_home_and_suite(tmp_path):
    fixed, out = tmp_path / "fixed", tmp_path / "out"
    for package in (tvcore, tvref, tvgen, tvcheck):
        source = Path(package.__file__).parent
        shutil.copytree(source, fixed / source.name, ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copytree(built_in_folder(), fixed / "tvgen" / "specs", dirs_exist_ok=True)
    spec = write_spec(
        fixed, "extends: matmul\ncases: {T: float32, N: 1, H: 70, C: 70, W: 70}", "mine.yaml"
    )
    environment = {k: v for k, v in os.environ.items() if "CACHE" not in k and "XDG" not in k}
    environment |= {"HOME": str(fixed), "PYTHONPATH": str(fixed)}
    # Root may write anywhere, until it gives that right up.
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []

    def python(*words):
        command = [*humble, sys.executable, *words]
        return subprocess.run(command, cwd=fixed, env=environment, capture_output=True, text=True)

    subprocess.run(["chmod", "-R", "a-w", fixed], check=True)
    assert "PermissionError" in python("-c", "open('file', 'w')").stderr
    start = "import atexit, sys, tvgen.cli; atexit.register(lambda: print('numba' in sys.modules))"
    built = python("-c", f"{start}; tvgen.cli.main()", "build", spec, "-o", out)
    assert (built.returncode, built.stderr, built.stdout.split()[-1]) == (0, "", "True")
    subprocess.run(["chmod", "-R", "a-w", out], check=True)
    checked = python("-m", "tvcheck", out, "--backend=opencl", "--mode=plain", "-j1")
    assert (checked.returncode, checked.stderr) == (0, "")
    refused = python("-c", f"{start}; tvgen.cli.main()", "build", spec, "-o", out)
    assert (refused.returncode, "Permission denied" in refused.stderr) == (2, True)
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
